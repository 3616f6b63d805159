// RUN: verilog %s
!word = !hw.int<#hw.param.decl.ref<"W">>
hw.module private @offset<W: i32 = 4, K: i8, NAME: none = "x">(in %clock: !seq.clock, in %a: !word, out twice: !word, out k: i8) {
  %sum = comb.add %a, %a : !word
  %twice = seq.compreg %sum, %clock : !word
  %k = hw.param.value i8 = #hw.param.expr.add<#hw.param.decl.ref<"K">, 1>
  hw.output %twice, %k : !word, i8
}
hw.module @top(in %clock: !seq.clock, in %a: i12, out twice: i12, out k: i8) {
  %twice, %k = hw.instance "wide" @offset<W: i32 = 12, K: i8 = 7, NAME: none = "x">(clock: %clock: !seq.clock, a: %a: i12) -> (twice: i12, k: i8)
  hw.output %twice, %k : i12, i8
}
