// RUN: verilog %s
// RUN: verilog %s --init zero --lowering-options=emittedLineLength=40,locationInfoStyle=plain,omitVersionComment
hw.module @state(in %clock: !seq.clock, in %reset: i1, in %en: i1, in %d: i8, in %address: i4, in %mask: i2,
    out held: i8, out slow: i8, out late: i8, out word: i8) {
  %zero = hw.constant 0 : i8
  %five = seq.initial () {
    %0 = hw.constant 5 : i8
    seq.yield %0 : i8
  } : () -> !seq.immutable<i8>
  %held = seq.compreg.ce %d, %clock, %en reset %reset, %zero initial %five : i8 loc("State.scala":3:7)
  %half = seq.clock_div %clock by 1
  %slow = seq.firreg %d clock %half reset async %reset, %zero : i8
  %gated = seq.clock_gate %clock, %en
  %late = seq.shiftreg [2] %d, %gated, %en : i8
  %ram = seq.firmem 1, 1, old, port_order : <16 x 8, mask 2>
  %word = seq.firmem.read_write_port %ram[%address] = %d if %en, clock %clock mask %mask : <16 x 8, mask 2>, i2
  hw.output %held, %slow, %late, %word : i8, i8, i8, i8
}
