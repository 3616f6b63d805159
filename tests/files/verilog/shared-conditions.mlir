// RUN: verilog %s --check
// Registers under one condition share an `if`, and wires are named after what they feed.
hw.module @top(in %clock: !seq.clock, in %reset: i1, in %valid: i1, in %state: i2, in %x: i8, out p: i8, out q: i8, out r: i8, out s: i1) {
  %zero = hw.constant 0 : i8
  %two = hw.constant 2 : i2
  %0 = comb.icmp eq %state, %two : i2
  %1 = comb.and %0, %valid : i1
  %2 = comb.add %x, %a : i8
  %3 = comb.mux %1, %2, %a : i8
  %a = seq.firreg %3 clock %clock reset sync %reset, %zero : i8
  %4 = comb.mux %1, %2, %b : i8
  %b = seq.firreg %4 clock %clock reset sync %reset, %zero : i8
  %5 = comb.mux %1, %c, %b : i8
  %c = seq.firreg %5 clock %clock : i8
  hw.output %a, %b, %c, %0 : i8, i8, i8, i1
}
