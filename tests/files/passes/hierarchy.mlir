// RUN: opt %s -p optimize
// RUN: opt %s -p hw-dedup
// RUN: opt %s -p hw-flatten-modules
// RUN: cone %s --output second
// RUN: graph %s --hierarchy
// RUN: graph %s --top stage
hw.module private @stage(in %clock: !seq.clock, in %on: i1, in %d: i4, out q: i4, out echo: i1) {
  %next = comb.mux %on, %d, %q : i4
  %q = seq.firreg %next clock %clock : i4 loc("Stage.scala":5:1)
  hw.output %q, %on : i4, i1
}
hw.module private @twin(in %clock: !seq.clock, in %on: i1, in %d: i4, out q: i4, out echo: i1) {
  %0 = comb.mux %on, %d, %other : i4
  %other = seq.firreg %0 clock %clock : i4
  hw.output %other, %on : i4, i1
}
hw.module @top(in %clock: !seq.clock, in %on: i1, in %a: i4, in %b: i4, out first: i4, out second: i4, out always: i1) {
  %true = hw.constant true
  %first, %always = hw.instance "one" @stage(clock: %clock: !seq.clock, on: %true: i1, d: %a: i4) -> (q: i4, echo: i1)
  %second, %0 = hw.instance "two" @twin(clock: %clock: !seq.clock, on: %on: i1, d: %b: i4) -> (q: i4, echo: i1)
  %1, %2 = hw.instance "idle" @stage(clock: %clock: !seq.clock, on: %true: i1, d: %b: i4) -> (q: i4, echo: i1)
  hw.output %first, %second, %always : i4, i4, i1
}
