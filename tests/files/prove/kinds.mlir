// RUN: prove %s
// A temporal assertion holds, a stricter one fails in cycle 1, a sequence is hit in cycle 2, and liveness stays undecided.
hw.module @top(in %clk: !seq.clock, in %req: i1) {
  %seen = seq.firreg %req clock %clk preset 0 : i1
  %ack = seq.firreg %seen clock %clk preset 0 : i1
  %edge = seq.from_clock %clk
  %soon = ltl.delay %ack, 1, 1 : i1
  %answered = ltl.implication %req, %soon : i1, !ltl.sequence
  verif.clocked_assert %answered, posedge %edge label "within_two" : !ltl.property
  %next = ltl.delay %ack, 1, 0 : i1
  %quick = ltl.implication %req, %next : i1, !ltl.sequence
  verif.clocked_assert %quick, posedge %edge label "within_one" : !ltl.property
  %both = ltl.concat %req, %soon : i1, !ltl.sequence
  verif.clocked_cover %both, posedge %edge label "both" : !ltl.sequence
  %ever = ltl.eventually %ack : i1
  verif.clocked_assert %ever, posedge %edge label "ever" : !ltl.property
}
// -----
// The root's requirement is assumed. That of the inner module is asserted, and fails.
hw.module private @half(in %a: i8, out y: i8) {
  %one = hw.constant 1 : i8
  %zero = hw.constant 0 : i8
  %shifted = comb.shru %a, %one : i8
  %y = verif.contract %shifted : i8 {
    %low = comb.and %a, %one : i8
    %is_even = comb.icmp eq %low, %zero : i8
    verif.require %is_even label "even" : i1
    %is_less = comb.icmp ule %y, %a : i8
    verif.ensure %is_less label "less" : i1
  }
  hw.output %y : i8
}
hw.module @top(in %a: i8, out y: i8) {
  %half = hw.instance "u" @half(a: %a: i8) -> (y: i8)
  %ten = hw.constant 10 : i8
  %five = hw.constant 5 : i8
  %y = verif.contract %half : i8 {
    %is_small = comb.icmp ult %a, %ten : i8
    verif.require %is_small : i1
    %stays_small = comb.icmp ult %y, %five : i8
    verif.ensure %stays_small label "small" : i1
  }
  hw.output %y : i8
}
// -----
// Two counters part only if their clocks do. The copy on the other clock is never ahead.
hw.module @top(in %a: !seq.clock, in %b: !seq.clock) {
  %true = hw.constant true
  %not_x = comb.xor %x, %true : i1
  %not_y = comb.xor %y, %true : i1
  %x = seq.firreg %not_x clock %a preset 0 : i1
  %y = seq.firreg %not_y clock %b preset 0 : i1
  %same = comb.icmp eq %x, %y : i1
  verif.assert %same label "same" : i1
  %started = seq.firreg %true clock %a preset 0 : i1
  %copy = seq.firreg %started clock %b preset 0 : i1
  %is_behind = comb.icmp ule %copy, %started : i1
  verif.assert %is_behind label "behind" : i1
}
// -----
// The assumptions cannot hold in cycle 1.
hw.module @top(in %clk: !seq.clock, in %a: i1) {
  %true = hw.constant true
  %was = seq.firreg %a clock %clk preset 0 : i1
  %was_not = comb.xor %was, %true : i1
  verif.assume %a : i1
  verif.assume %was_not : i1
  verif.assert %a : i1
}
// -----
// An assertion that is plainly true still gets its line.
hw.module @top() {
  %true = hw.constant true
  verif.assert %true : i1
}
// -----
hw.module @top(in %a: i1) {}
// -----
hw.module @top() {
  %0 = sv.verbatim.expr "`READY" : () -> i1
  verif.assert %0 : i1
}
