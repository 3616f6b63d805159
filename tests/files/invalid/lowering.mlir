// RUN: sim %s --cycles 1
// Each is well formed op by op, or nearly, and cannot be lowered.
hw.module @m() {
  "sv.initial"() ({ ^bb0(%x: i8): sv.write "%d"(%x) : i8 }) : () -> ()
}
// -----
hw.module @m() {
  %text = sv.constantStr "a"
  sv.initial { sv.case %text : !hw.string default: { sv.finish 1 } }
}
// -----
!index = !hw.int<#hw.param.verbatim<"W">>
hw.module @m() {
  %i = sv.verbatim.expr "i" : () -> !index
  %w = sv.wire : !hw.inout<i8>
  %part = sv.indexed_part_select_inout %w[%i : 2] : !hw.inout<i8>, !index
  %bits = sv.read_inout %part : !hw.inout<i2>
}
// -----
hw.module @m(in %a: i1, in %clock: !seq.clock) {
  %m = seq.firmem 0, 1, undefined, port_order : <2 x 1>
  seq.firmem.write_port %m[%a] = %a, clock %clock : <2 x 1>
  "tool.region"() ({
    seq.firmem.write_port %m[%a] = %a, clock %clock : <2 x 1>
  }) : () -> ()
}
// -----
!a = !hw.int<#hw.param.decl.ref<"A">>
!b = !hw.int<#hw.param.decl.ref<"B">>
hw.module @m<A: i32 = 8, B: i32 = 16>(in %a: !a, out b: !b) {
  hw.output %a : !a
}
// -----
hw.generator.schema @schema, "FIRRTL_Memory", []
hw.module.generated @empty, @schema() attributes {depth = 0, width = 8, readLatency = 0, writeLatency = 1,
  numReadPorts = 0, numWritePorts = 0, numReadWritePorts = 0}
hw.module @m() { hw.instance "memory" @empty() -> () }
// -----
hw.module private @leaf() {}
module @other {
  hw.module private @leaf() {}
  hw.module @m() { hw.instance "i" @leaf() -> () }
}
// -----
emit.file "a" sym @a {}
emit.file "b" { emit.ref @a }
// -----
hw.module @m() attributes {sym_visibility = "secret"} {}
