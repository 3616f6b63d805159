// RUN: equiv %s %s --top quotient --top-b saturated
// RUN: equiv %s %s --top element --top-b clamped
// RUN: equiv %s %s --top element --top-b complement
// RUN: equiv %s %s --top quotient --top-b saturated --undefined free
// RUN: equiv %s %s --top element --top-b clamped --undefined free
// RUN: equiv %s %s --top element --top-b complement --undefined free
// RUN: equiv %s %s --top clamped --top-b element --undefined free
// RUN: equiv %s %s --top held_x --top-b held_input
// RUN: equiv %s %s --top held_x --top-b held_input --undefined free
// RUN: equiv %s %s --top held_x --top-b held_unmasked --undefined free

hw.module @quotient(in %b: i4, out o: i4) {
  %ones = hw.constant -1 : i4
  %0 = comb.divu %ones, %b : i4
  hw.output %0 : i4
}

hw.module @saturated(in %b: i4, out o: i4) {
  %zero = hw.constant 0 : i4
  %ones = hw.constant -1 : i4
  %is_zero = comb.icmp eq %b, %zero : i4
  %0 = comb.divu %ones, %b : i4
  %1 = comb.mux %is_zero, %ones, %0 : i4
  hw.output %1 : i4
}

hw.module @element(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [7 : i4, 6 : i4, 5 : i4] : !hw.array<3xi4>
  %0 = hw.array_get %table[%at] : !hw.array<3xi4>, i2
  hw.output %0 : i4
}

hw.module @clamped(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [7 : i4, 7 : i4, 6 : i4, 5 : i4] : !hw.array<4xi4>
  %0 = hw.array_get %table[%at] : !hw.array<4xi4>, i2
  hw.output %0 : i4
}

// Differs only within range.
hw.module @complement(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [0 : i4, 7 : i4, 6 : i4, 2 : i4] : !hw.array<4xi4>
  %0 = hw.array_get %table[%at] : !hw.array<4xi4>, i2
  hw.output %0 : i4
}

// An X goes through a register and a memory. The mask keeps the high bit of the output defined.
hw.module @held_x(in %clk: !seq.clock, in %en: i1, in %at: i4, in %d: i2, out o: i2) {
  %x = sv.constantX : i2
  %next = comb.mux %en, %d, %x : i2
  %r = seq.firreg %next clock %clk : i2
  %m = seq.firmem 0, 1, undefined, port_order : <16 x 2>
  seq.firmem.write_port %m[%at] = %r, clock %clk : <16 x 2>
  %word = seq.firmem.read_port %m[%at], clock %clk : <16 x 2>
  %mask = hw.constant 1 : i2
  %o = comb.and %word, %mask : i2
  hw.output %o : i2
}

hw.module @held_input(in %clk: !seq.clock, in %en: i1, in %at: i4, in %d: i2, out o: i2) {
  %next = hw.wire %d : i2
  %r = seq.firreg %next clock %clk : i2
  %m = seq.firmem 0, 1, undefined, port_order : <16 x 2>
  seq.firmem.write_port %m[%at] = %r, clock %clk : <16 x 2>
  %word = seq.firmem.read_port %m[%at], clock %clk : <16 x 2>
  %mask = hw.constant 1 : i2
  %o = comb.and %word, %mask : i2
  hw.output %o : i2
}

hw.module @held_unmasked(in %clk: !seq.clock, in %en: i1, in %at: i4, in %d: i2, out o: i2) {
  %next = hw.wire %d : i2
  %r = seq.firreg %next clock %clk : i2
  %m = seq.firmem 0, 1, undefined, port_order : <16 x 2>
  seq.firmem.write_port %m[%at] = %r, clock %clk : <16 x 2>
  %word = seq.firmem.read_port %m[%at], clock %clk : <16 x 2>
  %mask = hw.constant 3 : i2
  %o = comb.and %word, %mask : i2
  hw.output %o : i2
}
