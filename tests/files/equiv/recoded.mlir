// RUN: equiv %s %s --top binary --top-b one_hot
// RUN: equiv %s %s --top binary --top-b one_hot --reset rst_n=0
// RUN: equiv %s %s --top binary --top-b one_hot --without pdf

hw.module @binary(in %clk: !seq.clock, in %rst_n: i1, out is_idle: i1) {
  %true = hw.constant true
  %next = comb.and %is_idle, %rst_n : i1
  %state = seq.firreg %next clock %clk : i1
  %is_idle = comb.xor %state, %true : i1
  hw.output %is_idle : i1
}

// Before a reset it is in neither state.
hw.module @one_hot(in %clk: !seq.clock, in %rst_n: i1, out is_idle: i1) {
  %true = hw.constant true
  %false = hw.constant false
  %next_idle = comb.mux %rst_n, %busy, %true : i1
  %next_busy = comb.mux %rst_n, %idle, %false : i1
  %idle = seq.firreg %next_idle clock %clk : i1
  %busy = seq.firreg %next_busy clock %clk : i1
  hw.output %idle : i1
}
