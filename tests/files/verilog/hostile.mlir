// RUN: verilog %s --locations
// RUN: graph %s
// RUN: sim %s --stub-externs --random 1 --cycles 1 --record -
// Names, strings and locations stay text.
sv.macro.decl @"M\0Aendmodule"(["a) oops\0A"])
sv.macro.def @"M\0Aendmodule" "1"
hw.module.extern @"x /* \22 `y"(in %a "a // b": i1, out "o);(*": i1)
hw.module @"top\22]; evil [\5C"(in %a "// a,\22b": i1, out "#o\0A$end": i1)
    attributes {comment = "synopsys translate_off\0Averilator lint_off WIDTH\0D*/ endmodule \5C"} {
  %w = hw.wire %a name "*/ wire" {sv.attributes = [#sv.attribute<"keep *) oops (* more">, #sv.attribute<"note" = "\22a // b\22">]} : i1
  %o = hw.instance "i\0A;" @"x /* \22 `y"("a // b": %w: i1) -> ("o);(*": i1) loc("f.scala\0Aendmodule */":1:2)
  sv.always posedge %o { sv.write "\22); $finish; \5C" }
  hw.output %o : i1
}
