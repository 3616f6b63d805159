// RUN: verilog %s
hw.hierpath private @path [@top::@core, @core::@state]
hw.module private @core(in %a: i1) {
  %state = hw.wire %a sym @state : i1
}
hw.module private @monitor(in %seen: i1) attributes {output_file = #hw.output_file<"verification/">} {}
hw.module @top(in %a: i1, out probe: i1) {
  hw.instance "core" sym @core @core(a: %a: i1) -> ()
  %0 = sv.xmr.ref @path : !hw.inout<i1>
  %probe = sv.read_inout %0 : !hw.inout<i1>
  hw.instance "monitor" sym @monitor @monitor(seen: %probe: i1) -> () {doNotPrint}
  hw.output %probe : i1
}
sv.bind <@top::@monitor>
emit.file "paths.json" {
  sv.verbatim "{\"state\": \"{{0:/}}\"}" {symbols = [@path]}
}
