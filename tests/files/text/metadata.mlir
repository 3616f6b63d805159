// RUN: opt %s
// RUN: verilog %s
hw.hierpath private @path [@Top::@keep]
hw.module @Top(in %a: i1) {
  %keep = hw.wire %a sym @keep : i1
}
om.class @Meta(%base: !om.basepath, %frozen: !om.frozenbasepath) -> (width: !om.integer, names: !om.list<!om.string>) {
  %width = om.constant #om.integer<8 : si8> : !om.integer
  %name = om.constant "core" : !om.string
  %names = om.list_create %name : !om.string
  %target = om.path_create reference %base @path
  %fixed = om.frozenpath_create member_reference %frozen "Top/core:Core>state.valid"
  om.class.fields %width, %names : !om.integer, !om.list<!om.string>
}
