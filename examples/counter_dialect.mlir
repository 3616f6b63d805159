// A decimal digit, made with the op of counter_dialect.rs.
hw.module @decade(in %clock: !seq.clock, in %reset: i1, in %tick: i1, out digit: i4) {
  %digit = toy.counter %clock, %reset, %tick to 9 : i4

  %ten = hw.constant 10 : i4
  %is_decimal = comb.icmp ult %digit, %ten : i4
  %edge = seq.from_clock %clock
  verif.clocked_assert %is_decimal, posedge %edge label "decimal" : i1
  hw.output %digit : i4
}
