// RUN: opt %s
sv.ifdef "SYNTHESIS" {
} else {
  sv.verbatim "// in simulation"
}
hw.module.extern @pad(%in: i1, inout %pin: i1) -> (out: i1)
hw.module @old(%clock: i1, %reset: i1, %d: i4, %i: i1) -> (q: i4, gated: i1) {
  %zero = hw.constant 0 : i4 loc(#loc7)
  %q = seq.compreg %e, %clock, %reset, %zero : i4
  %pair = hw.array_create %d, %q : i4
  %e = hw.array_get %pair[%i] {sv.attributes = #sv.attributes<[#sv.attribute<"keep">], emitAsComments>} : !hw.array<2xi4>
  %gated = seq.clock_gate %clock, %i
  %typed = seq.to_clock %clock
  sim.fatal %typed, %reset
  sv.always posedge %clock {
    %stop = sv.macro.ref<"STOP"> : i1
    sv.if %stop {
      sv.error "stopped"
      sv.fatal 1
    }
  }
  %low = "comb.extract"(%d) {lowBit = 0 : i32} : (i4) -> i1
  hw.output %q, %gated : i4, i1
}
om.class @Info(%path: !om.basepath) {
}
