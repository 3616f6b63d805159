// RUN: opt %s
// RUN: verilog %s
// RUN: opt %s -p strip-metadata

om.class @Empty() {}
om.class @Checks(%n: !om.integer, %flag: i1, %why: !om.string) {
  %0 = om.integer.bitnot %n : !om.integer
  %1 = om.integer.bitand %n, %0 : !om.integer
  %2 = om.integer.bitor %n, %1 : !om.integer
  %3 = om.prop.eq %n, %2 : !om.integer
  %4 = om.integer.and %3, %flag : i1
  %5 = om.integer.or %4, %flag : i1
  %6 = om.integer.xor %5, %flag : i1
  %7 = om.elaborated_object @Empty() : () -> !om.class.type<@Empty>
  om.property_assert %6, %why : i1
  om.property_assert %6, "in an older form" : i1
}
hw.hierpath private @root [@Top]
om.class @Values(%n: !om.integer, %base: !om.basepath, %frozen: !om.frozenbasepath) {
  %0 = om.integer.add %n, %n : !om.integer
  %1 = om.integer.mul %0, %n : !om.integer
  %2 = om.integer.shl %1, %n : !om.integer
  %3 = om.integer.shr %2, %n : !om.integer
  %4 = om.any_cast %3 : (!om.integer) -> !om.any
  %5 = om.unknown : !om.string
  %6 = om.string.concat %5, %5 : !om.string
  %7 = om.list_create %6 : !om.string
  %8 = om.list_concat %7, %7 : !om.list<!om.string>
  %9 = om.basepath_create %base @root
  %10 = om.frozenbasepath_create %frozen "Top/child"
  %11 = om.path_empty
  %12 = om.frozenpath_empty
}

esi.manifest.sym @Top name "Top" repo "here" commit "abc" version "1.0" summary "Passes a byte" {owner = "me"}
esi.manifest.constants @Top {depth = 4 : ui32}
esi.service.decl @Host {
  esi.service.port @send : !esi.bundle<[!esi.channel<i8> from "data"]>
}
esi.mem.ram @Ram i64 x 16
esi.service.std.channel @Channels
esi.service.std.func @Functions
esi.service.std.call @Calls
esi.service.std.mmio @Registers
esi.service.std.hostmem @Memory
esi.service.std.telemetry @Telemetry
esi.manifest.hier_root @Top {
  esi.manifest.compressed #esi.blob<"eJwDAAAAAAE=">
  esi.manifest.service_impl #esi.appid<"link"[0]> svc @Host by "cosim" engine with {} {
    esi.manifest.impl_conn [#esi.appid<"bytes">] req <@Host::@send>(!esi.bundle<[!esi.channel<i8> from "data"]>) with {slot = 1}
  }
  esi.manifest.hier_node #esi.appid<"inner"> mod @Top {
  }
}
synth.cut_rewrite_pattern (%a: i1) -> i1 attributes {cost = #synth.mapping_cost<area = 1.0 : f64>} {
  synth.yield %a : i1
}

hw.module @Top(in %valid: i1, in %bits: i8, out y: i8) {
  esi.manifest.req #esi.appid<"bytes">, <@Host::@send> std "esi.service.std.func", !esi.bundle<[!esi.channel<i8> from "data"]>
  esi.manifest.service_impl #esi.appid<"plain"> by "none" with {}
  %scope = dbg.scope "child", "Child"
  %pair = dbg.array [%bits, %bits] : i8
  %state = dbg.enum %valid, "State", {Busy = 1, Idle = 0} fqn "pkg.State" : i1
  %typed = dbg.value %bits typeName "UInt" params [{name = "width"}] : i8
  %io = dbg.struct {"pair": %pair, "state": %state} : !dbg.array, !dbg.enum
  dbg.variable "io", %io scope %scope : !dbg.struct
  hw.output %bits : i8
}
