// RUN: equiv %s %s --top plain --top-b swapped
// RUN: equiv %s %s --top plain --top-b falling
// RUN: equiv %s %s --top plain --top-b synchronous
// RUN: equiv %s %s --top plain --top-b gated

hw.module @plain(in %a: !seq.clock, in %b: !seq.clock, in %rst: i1, in %en: i1, in %d: i1, out o: i1) {
  %zero = hw.constant false
  %next = comb.mux %en, %d, %q : i1
  %q = seq.firreg %next clock %a reset async %rst, %zero : i1
  %o = seq.firreg %q clock %b : i1
  hw.output %o : i1
}

hw.module @swapped(in %a: !seq.clock, in %b: !seq.clock, in %rst: i1, in %en: i1, in %d: i1, out o: i1) {
  %0 = hw.instance "u" @plain(a: %b: !seq.clock, b: %a: !seq.clock, rst: %rst: i1, en: %en: i1, d: %d: i1) -> (o: i1)
  hw.output %0 : i1
}

hw.module @falling(in %a: !seq.clock, in %b: !seq.clock, in %rst: i1, in %en: i1, in %d: i1, out o: i1) {
  %n = seq.clock_inv %b
  %0 = hw.instance "u" @plain(a: %a: !seq.clock, b: %n: !seq.clock, rst: %rst: i1, en: %en: i1, d: %d: i1) -> (o: i1)
  hw.output %0 : i1
}

hw.module @synchronous(in %a: !seq.clock, in %b: !seq.clock, in %rst: i1, in %en: i1, in %d: i1, out o: i1) {
  %zero = hw.constant false
  %next = comb.mux %en, %d, %q : i1
  %q = seq.firreg %next clock %a reset sync %rst, %zero : i1
  %o = seq.firreg %q clock %b : i1
  hw.output %o : i1
}

hw.module @gated(in %a: !seq.clock, in %b: !seq.clock, in %rst: i1, in %en: i1, in %d: i1, out o: i1) {
  %zero = hw.constant false
  %g = seq.clock_gate %a, %en
  %q = seq.firreg %d clock %g reset async %rst, %zero : i1
  %o = seq.firreg %q clock %b : i1
  hw.output %o : i1
}
