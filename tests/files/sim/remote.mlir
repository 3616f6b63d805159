// RUN: sim %s --cycles 3

// Expected: 3, 0xb, 0xa, 2, 3, 0xab, 1.
hw.hierpath private @pair [@top::@u, @leaf::@pair]
hw.hierpath private @words [@top::@u, @leaf::@words]
hw.module private @leaf<STEP: i2>(in %clk: !seq.clock, out above: i8) {
  %one = hw.param.value i2 = #hw.param.decl.ref<"STEP">
  %next = comb.add %count, %one : i2
  %count = seq.firreg %next clock %clk : i2
  %both = hw.aggregate_constant [10 : i4, 11 : i4] : !hw.struct<high: i4, low: i4>
  %pair = sv.wire sym @pair : !hw.inout<struct<high: i4, low: i4>>
  sv.assign %pair, %both : !hw.struct<high: i4, low: i4>
  %words = seq.firmem sym @words 0, 1, undefined, port_order : <4 x 2>
  seq.firmem.write_port %words[%count] = %next, clock %clk : <4 x 2>
  %up = sv.xmr "top", "byte" : !hw.inout<i8>
  %above = sv.read_inout %up : !hw.inout<i8>
  hw.output %above : i8
}
hw.module private @sibling(out y: i1) {
  %false = hw.constant false
  %ref = sv.xmr "u", "count" : !hw.inout<i2>
  %bit = sv.indexed_part_select_inout %ref[%false : 1] : !hw.inout<i2>, i1
  %y = sv.read_inout %bit : !hw.inout<i1>
  hw.output %y : i1
}
hw.module @top(in %clk: !seq.clock, out count: i2, out low: i4, out high: i4, out word: i2, out indexed: i2, out above: i8, out beside: i1) {
  %ab = hw.constant 0xab : i8
  %two = hw.constant 2 : i2
  %byte = hw.wire %ab name "byte" : i8
  %above = hw.instance "u" sym @u @leaf<STEP: i2 = 1>(clk: %clk: !seq.clock) -> (above: i8)
  %beside = hw.instance "s" @sibling() -> (y: i1)
  %a = sv.xmr isRooted "top", "u", "count" : !hw.inout<i2>
  %b = sv.xmr.ref @pair ".low" : !hw.inout<i4>
  %pair = sv.xmr.ref @pair : !hw.inout<struct<high: i4, low: i4>>
  %c = sv.struct_field_inout %pair["high"] : !hw.inout<struct<high: i4, low: i4>>
  %d = sv.xmr.ref @words ".Memory[1]" : !hw.inout<i2>
  %words = sv.xmr "u", "words" : !hw.inout<uarray<4xi2>>
  %e = sv.array_index_inout %words[%two] : !hw.inout<uarray<4xi2>>, i2
  %0 = sv.read_inout %a : !hw.inout<i2>
  %1 = sv.read_inout %b : !hw.inout<i4>
  %2 = sv.read_inout %c : !hw.inout<i4>
  %3 = sv.read_inout %d : !hw.inout<i2>
  %4 = sv.read_inout %e : !hw.inout<i2>
  hw.output %0, %1, %2, %3, %4, %above, %beside : i2, i4, i4, i2, i2, i8, i1
}
// -----
hw.module @missing(out y: i1) {
  %ref = sv.xmr "bench", "done" : !hw.inout<i1>
  %y = sv.read_inout %ref : !hw.inout<i1>
  hw.output %y : i1
}
// -----
hw.module @written(in %clk: i1) {
  %ref = sv.xmr "written", "r" : !hw.inout<i1>
  sv.assign %ref, %clk : i1
}
// -----
hw.module @forced(in %clk: i1) {
  %ref = sv.xmr "forced", "r" : !hw.inout<i1>
  sv.initial { sv.force %ref, %clk : i1 }
}
