// RUN: verilog %s
hw.module @m(in %a: i8, in %b: i4) { %0 = comb.add %a, %b : i8 }
// -----
hw.module @leaf(in %a: i8) {}
hw.module @m(in %a: i4) { hw.instance "i" @leaf(a: %a: i4) -> () }
// -----
hw.module @m() { hw.instance "again" @m() -> () }
// -----
hw.module @m(in %a: i1) { sv.if %a {} }
// -----
hw.module @m(in %a: i1) { "tool.op"(%a) : (i1) -> () }
// -----
hw.module @m(in %clock: !seq.clock, in %start: !seq.immutable<i1>, in %d: i1) {
  %q = seq.compreg %d, %clock initial %start : i1
}
// -----
module attributes {circt.loweringOptions = "emittedLineLenght=40"} {}
