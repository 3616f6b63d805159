// RUN: verilog %s

hw.module @m(in %a: ui4) { %0 = hwarith.add %a, %a : (ui4, ui4) -> ui4 }
// -----
hw.module @m(in %a: i4) { %0 = hwarith.cast %a : (i4) -> si8 }
// -----
hw.module @m(in %a: ui16777215) { %0 = hwarith.mul %a, %a : (ui16777215, ui16777215) -> ui1 }
// -----
hw.module @m(in %a: i1) { %0 = synth.majority %a, %a : i1 }
// -----
hw.module @m(in %a: i4) { %0:3 = datapath.compress %a, %a, %a : i4 [3 -> 3] }
// -----
fsm.machine @M() attributes {initialState = "Gone"} { fsm.state @A }
// -----
fsm.machine @M() attributes {initialState = "A"} { fsm.state @A transitions { fsm.transition @B } }
// -----
fsm.machine @M() -> i1 attributes {initialState = "A"} { fsm.state @A }
// -----
fsm.machine @M(%a: i1) attributes {initialState = "A"} {
  fsm.state @A transitions { fsm.transition @A action { fsm.update %a, %a : i1 } }
}
// -----
fsm.machine @M(%a: i1) attributes {initialState = "A"} {
  fsm.state @A output { verif.assert %a : i1 }
}
// -----
fsm.machine @M() attributes {initialState = "A"} { fsm.state @A }
hw.module @m() {
  %m = fsm.instance "m" @M
  fsm.trigger %m() : () -> ()
}
// -----
hw.module @m(in %c: !seq.clock, in %go: i1) {
  %done = pipeline.scheduled() clock(%c) go(%go) entryEn(%s0) -> () {
    pipeline.stage ^again
  ^again(%s1: i1):
    pipeline.stage ^again
  }
}
// -----
hw.module @m(in %c: !seq.clock, in %go: i1) {
  %y, %done = pipeline.scheduled() clock(%c) go(%go) entryEn(%s0) -> (y : i1) {
    %slow = pipeline.latency 2 -> (i1) { pipeline.latency.return %s0 : i1 }
    pipeline.stage ^next
  ^next(%s1: i1):
    %early = pipeline.src %slow : i1
    pipeline.return %early : i1
  }
}
// -----
hw.module @m(in %c: !seq.clock, in %go: i1) {
  %done = pipeline.unscheduled() clock(%c) go(%go) entryEn(%s0) -> () {
    %loop = comb.xor %loop, %s0 : i1
  }
}
// -----
hw.module @m(in %c: !seq.clock, in %go: i1) {
  %done = pipeline.unscheduled() clock(%c) go(%go) entryEn(%s0) -> () {
    %0 = comb.xor %s0, %s0 {ssp.operator_type = @xor} : i1
  }
}
// -----
verif.simulation @T {} { verif.yield }
// -----
hw.module @m(in %a: i1) { verif.ensure %a : i1 }
// -----
hw.module @m(out y: i8) {
  %y = om.constant 1 : i8
  hw.output %y : i8
}
// -----
hw.module @m(in %a: i1) {
  %p = ltl.not %p : !ltl.property
  verif.assert %p : !ltl.property
}
// -----
hw.module @m(in %a: i1) {
  %s = ltl.delay %a, 1, 0 : i1
  %r = ltl.goto_repeat %s, 1, 0 : !ltl.sequence
  verif.assert %r : !ltl.sequence
}
// -----
hw.module @m(in %a: i1) { %s = ltl.delay %a, 2147483647, 1 : i1 }
// -----
hw.module @m(in %a: i1) {
  %r = sv.reg : !hw.inout<i1>
  sv.always posedge %a {
    %now = sv.read_inout %r : !hw.inout<i1>
    %p = ltl.not %now : i1
    sv.assert_property %p : !ltl.property
  }
}
