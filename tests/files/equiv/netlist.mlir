// RUN: equiv %s netlist.json
// RUN: opt latch.json
// RUN: opt free.json

hw.module @toggle(in %clk: !seq.clock, in %t: i1, out q: i1) {
  %next = comb.xor %q, %t : i1
  %q = seq.firreg %next clock %clk preset 1 : i1
  hw.output %q : i1
}
