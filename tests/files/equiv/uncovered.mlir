// RUN: verilog %s --check -o /dev/null
// The proof holds whatever the text's value is, and says where that text is.
hw.module @top(in %a: i8, out y: i8) {
  %debug = sv.verbatim.expr "bench.debug" : () -> i8
  %y = comb.add %a, %debug : i8
  sv.verbatim "initial $display(42);"
  hw.output %y : i8
}
