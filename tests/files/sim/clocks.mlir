// RUN: sim %s --cycles 5 --set en=1 --record - --engine interp
// RUN: sim %s --cycles 2 --set en=0

// A divided clock rises with its input, so `slow` sees the count from before the edge; a register
// that drives a clock rises a round later, so `ripple` sees the count from after it.
hw.module @top(in %clk: !seq.clock, in %en: i1, out count: i4, out slow: i4, out ripple: i4, out falling: i4, out gated: i4) {
  %one = hw.constant 1 : i4
  %next = comb.add %count, %one : i4
  %count = seq.firreg %next clock %clk : i4
  %half = seq.clock_div %clk by 1
  %slow = seq.firreg %count clock %half : i4
  %odd = comb.extract %count from 0 : (i4) -> i1
  %derived = seq.to_clock %odd
  %ripple = seq.firreg %count clock %derived : i4
  %inverse = seq.clock_inv %clk
  %falling = seq.firreg %count clock %inverse : i4
  %gate = seq.clock_gate %clk, %en
  %gated = seq.firreg %next clock %gate : i4
  hw.output %count, %slow, %ripple, %falling, %gated : i4, i4, i4, i4, i4
}
