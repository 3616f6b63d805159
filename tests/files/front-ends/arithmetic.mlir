// RUN: opt %s
// RUN: verilog %s --check

hw.module @Signed(in %a: si3, in %b: ui4, out sum: si6, out difference: si6, out product: si7, out quotient: si3, out less: i1) {
  %sum = hwarith.add %a, %b : (si3, ui4) -> si6
  %difference = hwarith.sub %a, %b : (si3, ui4) -> si6
  %minus_two = hwarith.constant -2 : si3
  %product = hwarith.mul %minus_two, %b {sv.attributes = [#sv.attribute<"use_dsp">]} : (si3, ui4) -> si7
  %quotient = hwarith.div %a, %b : (si3, ui4) -> si3
  %less = hwarith.icmp lt %a, %b : si3, ui4
  hw.output %sum, %difference, %product, %quotient, %less : si6, si6, si7, si3, i1
}
// -----
hw.module @Constant(out y: !hw.struct<offset: si4, length: ui4>) {
  %y = hw.aggregate_constant [-1 : si4, 9 : ui4] : !hw.struct<offset: si4, length: ui4>
  hw.output %y : !hw.struct<offset: si4, length: ui4>
}
// -----
hw.module @Gates(in %a: i2, in %b: i2, in %c: i2, out y: i2) {
  %0 = synth.aig.and_inv not %a, %b : i2
  %1 = synth.xor_inv %0, not %c : i2
  %2 = synth.majority %a, %b, %1 : i2
  %3 = synth.onehot %a, %b, %2 : i2
  %4 = synth.gamble %a, %b, %3 : i2
  %5 = synth.mux_inv %c, %4, not %a : i2
  %6 = synth.dot %5, %b, %c : i2
  %7 = synth.mig.maj_inv not %6 : i2
  %y = synth.choice %7, %7 : i2
  hw.output %y : i2
}
// -----
hw.module @Rows(in %a: i2, in %b: i2, in %c: i2, out sum: i2, out carry: i2) {
  %p:2 = datapath.partial_product %a, %b : (i2, i2) -> (i2, i2)
  %q = datapath.pos_partial_product %a, %b, %c : (i2, i2, i2) -> i2
  %r:2 = datapath.compress %p#0, %p#1, %q : i2 [3 -> 2]
  hw.output %r#0, %r#1 : i2, i2
}
