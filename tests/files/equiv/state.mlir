// RUN: equiv %s %s --top counter --top-b renamed
// RUN: equiv %s %s --top counter --top-b late_fault
// RUN: equiv %s %s --top counter --top-b preset
// RUN: equiv %s %s --top counter --top-b preset --reset rst

hw.module @counter(in %clk: !seq.clock, in %rst: i1, out o: i16) {
  %zero = hw.constant 0 : i16
  %one = hw.constant 1 : i16
  %next = comb.add %count, %one : i16
  %count = seq.firreg %next clock %clk reset sync %rst, %zero : i16
  hw.output %count : i16
}

// Holds the complement, twice, in a module of its own.
hw.module private @down(in %clk: !seq.clock, in %rst: i1, out o: i16) {
  %ones = hw.constant -1 : i16
  %next = comb.add %left, %ones : i16
  %left = seq.firreg %next clock %clk reset sync %rst, %ones preset 65535 : i16
  hw.output %left : i16
}

hw.module @renamed(in %clk: !seq.clock, in %rst: i1, out o: i16) {
  %ones = hw.constant -1 : i16
  %a = hw.instance "a" @down(clk: %clk: !seq.clock, rst: %rst: i1) -> (o: i16)
  %b = hw.instance "b" @down(clk: %clk: !seq.clock, rst: %rst: i1) -> (o: i16)
  %both = comb.and %a, %b : i16
  %0 = comb.xor %both, %ones : i16
  hw.output %0 : i16
}

hw.module @late_fault(in %clk: !seq.clock, in %rst: i1, out o: i16) {
  %zero = hw.constant 0 : i16
  %one = hw.constant 1 : i16
  %last = hw.constant 299 : i16
  %wraps = comb.icmp eq %count, %last : i16
  %clear = comb.or %wraps, %rst : i1
  %next = comb.add %count, %one : i16
  %count = seq.firreg %next clock %clk reset sync %clear, %zero : i16
  hw.output %count : i16
}

hw.module @preset(in %clk: !seq.clock, in %rst: i1, out o: i16) {
  %zero = hw.constant 0 : i16
  %one = hw.constant 1 : i16
  %next = comb.add %count, %one : i16
  %count = seq.firreg %next clock %clk reset sync %rst, %zero preset 7 : i16
  hw.output %count : i16
}
