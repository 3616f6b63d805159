// RUN: opt %s
// RUN: verilog %s --check

hw.module @Operators(in %clk: i1, in %rst: i1, in %a: i1, in %b: i1, in %c: i1) {
  %true = hw.constant true
  %ready = verif.has_been_reset %clk, sync %rst
  %ab = ltl.and %a, %b : i1, i1
  %was = ltl.past %c, 2 clk %clk : i1
  %now = ltl.sampled %c : i1

  %cycle = ltl.delay %true, 1, 0 : i1
  %after = ltl.concat %ab, %cycle : i1, !ltl.sequence
  %soon = ltl.delay %was, 0, 2 : i1
  %answers = ltl.implication %after, %soon : !ltl.sequence, !ltl.sequence
  verif.clocked_assert %answers if %ready, posedge %clk label "answers" : !ltl.property

  %burst = ltl.repeat %a, 2 : i1
  %twice = ltl.goto_repeat %b, 2, 0 : i1
  %some = ltl.non_consecutive_repeat %now, 1, 2 : i1
  %both = ltl.intersect %burst, %some : !ltl.sequence, !ltl.sequence
  %either = ltl.or %both, %twice : !ltl.sequence, !ltl.sequence
  %all = ltl.and %either, %soon : !ltl.sequence, !ltl.sequence
  verif.clocked_cover %all, negedge %clk : !ltl.sequence

  %holds = ltl.until %a, %b : i1, i1
  %weak = ltl.weak %soon : !ltl.sequence
  %strong = ltl.strong %soon : !ltl.sequence
  %never = ltl.boolean_constant false
  %any = ltl.or %holds, %weak, %strong, %never : !ltl.property, !ltl.property, !ltl.property, !ltl.property
  %clocked = ltl.clock %any, posedge %clk : !ltl.property
  verif.assume %clocked : !ltl.property

  %broken = ltl.not %holds : !ltl.property
  %ever = ltl.eventually %broken : !ltl.property
  %always = ltl.not %ever : !ltl.property
  %off = ltl.disable %always if %rst : !ltl.property
  sv.assert_property %off on edge %clk : !ltl.property

  // A clock around a bit leaves an assertion that every tool reads.
  %bit = ltl.clock %a, posedge %clk : i1
  verif.assert %bit label "plain" : !ltl.sequence
}
// -----
// What the proof cannot cover, it names.
sv.macro.decl @LAYER
hw.module @Uncovered(in %fast: i1, in %slow: i1, in %a: i1, in %b: i1) {
  %live = ltl.eventually %b : i1
  %p = ltl.implication %a, %live : i1, !ltl.property
  verif.clocked_assert %p, posedge %fast label "live" : !ltl.property

  %first = ltl.clocked_atom %a, posedge %fast : i1
  %second = ltl.clocked_delay %b, posedge %slow, 1, 0 : i1
  %crossing = ltl.implication %first, %second : !ltl.sequence, !ltl.sequence
  verif.assert %crossing : !ltl.property

  sv.initial {
    %either = comb.or %a, %b : i1
    %next = ltl.delay %either, 1, 0 : i1
    sv.assert_property %next on posedge %fast : !ltl.sequence
  }
  sv.ifdef @LAYER {
    verif.clocked_assert %a, posedge %fast : i1
    verif.clocked_assume %p, posedge %slow : !ltl.property
  }
}
