// RUN: sim %s --clock fast=10 --clock slow=0.025us --time 1us
// RUN: sim %s --time 100
// RUN: sim %s --clock fast=10 --time 100
// RUN: sim %s --clock fast=10 --clock quick=5 --time 100
// RUN: sim %s --clock fast=0 --clock slow=5 --time 100
// RUN: sim %s --random 1 --cycles 3

// In a microsecond, 100 and 40 edges.
hw.module @top(in %fast: !seq.clock, in %slow: !seq.clock, out fast_edges: i8, out slow_edges: i8) {
  %one = hw.constant 1 : i8
  %a = comb.add %fast_edges, %one : i8
  %b = comb.add %slow_edges, %one : i8
  %fast_edges = seq.firreg %a clock %fast : i8
  %slow_edges = seq.firreg %b clock %slow : i8
  hw.output %fast_edges, %slow_edges : i8, i8
}
