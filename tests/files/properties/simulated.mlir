// RUN: sim %s --cycles 8

// The counter is 2 in cycle 2, and so is not 3 two cycles later.
hw.module @Late(in %clk: !seq.clock) {
  %edge = seq.from_clock %clk
  %one = hw.constant 1 : i3
  %two = hw.constant 2 : i3
  %three = hw.constant 3 : i3
  %next = comb.add %count, %one : i3
  %count = seq.compreg %next, %clk : i3
  %is_two = comb.icmp eq %count, %two : i3
  %is_three = comb.icmp eq %count, %three : i3
  %later = ltl.delay %is_three, 2, 0 : i1
  %p = ltl.implication %is_two, %later : i1, !ltl.sequence
  verif.clocked_assert %p, posedge %edge label "late" : !ltl.property
}
// -----
hw.module @Live(in %clk: i1, in %req: i1, in %ack: i1) {
  %ever = ltl.eventually %ack : i1
  %p = ltl.implication %req, %ever : i1, !ltl.property
  verif.clocked_assert %p, posedge %clk label "served" : !ltl.property
  %sometime = ltl.delay %ack, 1 : i1
  verif.clocked_assume %sometime, posedge %clk : !ltl.sequence
  // Neither of these waits for anything.
  %never = ltl.not %sometime : !ltl.sequence
  verif.clocked_assert %never, posedge %clk : !ltl.property
  verif.clocked_cover %p, posedge %clk : !ltl.property
}
// -----
hw.module @TwoClocks(in %fast: i1, in %slow: i1, in %a: i1) {
  %there = ltl.clock %a, posedge %slow : i1
  %p = ltl.implication %a, %there : i1, !ltl.sequence
  verif.clocked_assert %p, posedge %fast : !ltl.property
}
// -----
hw.module @Opaque(in %clk: i1, in %a: i1) {
  %fell = sv.verbatim.expr "$fell({{0}})"(%a) : (i1) -> i1
  %next = ltl.delay %a, 1, 0 : i1
  %p = ltl.implication %fell, %next : i1, !ltl.sequence
  verif.clocked_assert %p, posedge %clk : !ltl.property
}
