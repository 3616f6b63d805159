// RUN: sim %s --cycles 1

hw.module @loop(in %clk: i1, out o: i1) {
  %a = comb.xor %b, %clk : i1
  %b = comb.and %a, %clk : i1
  hw.output %b : i1
}
// -----
hw.module.extern @pll(out o: i1)
hw.module @external(out o: i1) {
  %o = hw.instance "pll" @pll() -> (o: i1)
  hw.output %o : i1
}
// -----
hw.module @expression(out o: i8) {
  %0 = sv.verbatim.expr "$urandom" : () -> i8
  hw.output %0 : i8
}
// -----
hw.module @statement(out o: i8) {
  %w = sv.wire : !hw.inout<i8>
  sv.verbatim "assign {{0}} = 1;"(%w) : !hw.inout<i8>
  %0 = sv.read_inout %w : !hw.inout<i8>
  hw.output %0 : i8
}
// -----
hw.module @endless(in %clk: i1) {
  %zero = hw.constant 0 : i32
  %one = hw.constant 1 : i32
  %end = comb.replicate %clk : (i1) -> i32
  sv.alwayscomb {
    sv.for %i = %zero to %end step %one : i32 { }
  }
}
// -----
hw.module @drivers(in %clk: i1) {
  %w = sv.wire : !hw.inout<i1>
  sv.assign %w, %clk : i1
  sv.assign %w, %clk : i1
}
// -----
hw.module @huge() {
  %m0 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m1 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m2 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m3 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m4 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m5 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m6 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m7 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
  %m8 = seq.firmem 0, 1, undefined, port_order : <16777216 x 8>
}
