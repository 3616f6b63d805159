// RUN: opt %s -p hw-specialize,hw-aggregate-to-comb,canonicalize,symbol-dce
!word = !hw.int<#hw.param.decl.ref<"W">>
hw.module private @unused() {}
hw.module @pick<W: i32>(in %pair: !hw.array<2x!word>, in %i: i1, out o: !word) {
  %o = hw.array_get %pair[%i] : !hw.array<2x!word>, i1
  hw.output %o : !word
}
hw.module @top(in %clock: !seq.clock, in %s: !hw.struct<index: i1, pair: !hw.array<2xi4>>, out o: i4) {
  %held = seq.compreg %s, %clock : !hw.struct<index: i1, pair: !hw.array<2xi4>>
  %index, %pair = hw.struct_explode %held : !hw.struct<index: i1, pair: !hw.array<2xi4>>
  %o = hw.instance "pick" @pick<W: i32 = 4>(pair: %pair: !hw.array<2xi4>, i: %index: i1) -> (o: i4)
  hw.output %o : i4
}
