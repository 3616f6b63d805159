// RUN: opt %s -p check-comb-loops,canonicalize
// A cycle between words, but none between bits.
hw.module @gray(in %g: i3, out b: i3) {
  %false = hw.constant false
  %above = comb.extract %b from 1 : (i3) -> i2
  %shifted = comb.concat %false, %above : i1, i2
  %b = comb.xor %g, %shifted : i3
  hw.output %b : i3
}
// -----
hw.module private @invert(in %a: i1, out b: i1) {
  %true = hw.constant true
  %inverted = comb.xor %a, %true : i1
  hw.output %inverted : i1
}
hw.module @ring(in %enable: i1, out o: i1) {
  %gated = comb.and %enable, %back : i1
  %back = hw.instance "stage" @invert(a: %gated: i1) -> (b: i1)
  hw.output %back : i1
}
