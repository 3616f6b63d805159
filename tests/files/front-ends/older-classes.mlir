// RUN: opt %s
// RUN: verilog %s

hw.hierpath private @path [@Top::@keep]
hw.module @Top(in %a: i1) {
  %keep = hw.wire %a sym @keep : i1
}
om.class.extern @Inner(%seed: i8) {
  om.class.extern.field @width : i8
}
om.class @Outer(%inner: !om.class.type<@Inner>) {
  om.class.field @inner, %inner : !om.class.type<@Inner>
}
om.class @Older(%outer: !om.class.type<@Outer>, %key: !om.string, %root: !om.path) {
  %width = om.object.field %outer, [@inner, @width] : (!om.class.type<@Outer>) -> i8
  %entry = om.tuple_create %key, %width : !om.string, i8
  %same = om.tuple_get %entry[1] : tuple<!om.string, i8>
  %map = om.map_create %entry : !om.string, i8
  %near = om.path reference @path
  %far = om.path_append %root, %near
  om.class.field @width, %same : i8
  om.class.field @map, %map : !om.map<!om.string, i8>
}
// -----
// Generic form: no `fieldNames`, a field named by `sym_name`, and ops in shapes that are not known.
"om.class"() ({
^bb0(%arg0: !om.basepath):
  %0 = "om.constant"() {value = 8 : i4} : () -> i4
  %1 = "om.object"(%0) {className = "Elsewhere"} : (i4) -> !om.class.type<@Elsewhere>
  %2 = "om.novelty"(%1) : (!om.class.type<@Elsewhere>) -> !om.any
  "om.class.field"(%2) {sym_name = "thing"} : (!om.any) -> ()
}) {formalParamNames = ["basepath"], sym_name = "Generic"} : () -> ()
"om.class.extern"() ({
}) {sym_name = "Bare"} : () -> ()
"esi.manifest.sym"() {symbol = "Top"} : () -> ()
hw.module @Top() {}
