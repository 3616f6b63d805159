// RUN: prove %s
// RUN: prove %s --reset rst --counterexample - --junit -
// RUN: prove %s --reset rst --bound 5
// RUN: prove %s --reset rts
// A decade counter without an initial value. It reaches 6 in the seventh cycle after its reset.
hw.module @top(in %clk: !seq.clock, in %rst: i1, in %en: i1) {
  %zero = hw.constant 0 : i4
  %one = hw.constant 1 : i4
  %six = hw.constant 6 : i4
  %nine = hw.constant 9 : i4
  %wraps = comb.icmp eq %count, %nine : i4
  %more = comb.add %count, %one : i4
  %stepped = comb.mux %wraps, %zero, %more : i4
  %next = comb.mux %en, %stepped, %count : i4
  %count = seq.compreg %next, %clk reset %rst, %zero : i4
  %is_digit = comb.icmp ule %count, %nine : i4
  %is_other = comb.icmp ne %count, %six : i4
  %is_beyond = comb.icmp ugt %count, %nine : i4
  %edge = seq.from_clock %clk
  verif.clocked_assert %is_digit, posedge %edge label "digit" : i1
  verif.clocked_assert %is_other, posedge %edge label "<not \22six\22 & more>" : i1
  verif.clocked_cover %wraps, posedge %edge label "wraps" : i1
  verif.cover %is_beyond label "beyond" : i1
}
