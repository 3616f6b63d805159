// selects after an operand pick elements and fields
// STEP: v='h4321 s='h1a5 i=2 -> element=2 moving=3 range='h32 bits=1 field=1 deep=2 part=5
hw.module @top(
  in %v: !hw.array<4xi4>, in %s: !hw.struct<id: i2, data: !hw.array<2xi4>>, in %i: i2,
  out element: i4, out moving: i4, out range: i8, out bits: i2, out field: i2, out deep: i2, out part: i4
) {
  %element = sv.verbatim.expr "{{0}}[1]"(%v) : (!hw.array<4xi4>) -> i4
  %moving = sv.verbatim.expr "{{0}}[{{1}}]"(%v, %i) : (!hw.array<4xi4>, i2) -> i4
  %range = sv.verbatim.expr "{{0}}[2'd2:1]"(%v) : (!hw.array<4xi4>) -> i8
  %bits = sv.verbatim.expr "{{0}}[{{1}} -: 2][0][2:1]"(%v, %i) : (!hw.array<4xi4>, i2) -> i2
  %field = sv.verbatim.expr "s.id" : () -> i2
  %deep = sv.verbatim.expr "{{0}}.data[1][3 -: 2]"(%s) : (!hw.struct<id: i2, data: !hw.array<2xi4>>) -> i2
  %w = sv.wire : !hw.inout<struct<id: i2, data: !hw.array<2xi4>>>
  sv.assign %w, %s : !hw.struct<id: i2, data: !hw.array<2xi4>>
  %data = sv.struct_field_inout %w["data"] : !hw.inout<struct<id: i2, data: !hw.array<2xi4>>>
  %part = sv.verbatim.expr "{{0}}[0]"(%data) : (!hw.inout<array<2xi4>>) -> i4
  hw.output %element, %moving, %range, %bits, %field, %deep, %part : i4, i4, i8, i2, i2, i2, i4
}
// -----
// hierarchical names pick elements, fields and words
// STEP: clk=0 a='h1a5 clk=1 -> field=1 element='ha word='h1a5 named=5 symbol='ha
!entry = !hw.struct<id: i2, data: !hw.array<2xi4>>
hw.hierpath private @entry [@top::@u, @child::@entry]
hw.hierpath private @words [@top::@u, @child::@words]
hw.module private @child(in %clk: !seq.clock, in %a: i10) {
  %true = hw.constant true
  %typed = hw.bitcast %a : (i10) -> !entry
  %entry = hw.wire %typed sym @entry : !entry
  %copy = hw.wire %typed : !entry
  %words = seq.firmem sym @words 0, 1, undefined, port_order : <2 x 10>
  seq.firmem.write_port %words[%true] = %a, clock %clk : <2 x 10>
}
hw.module @top(in %clk: !seq.clock, in %a: i10, out field: i2, out element: i4, out word: i10, out named: i4, out symbol: i4) {
  %true = hw.constant true
  hw.instance "u" sym @u @child(clk: %clk: !seq.clock, a: %a: i10) -> ()
  %0 = sv.xmr.ref @entry ".id" : !hw.inout<i2>
  %field = sv.read_inout %0 : !hw.inout<i2>
  %1 = sv.xmr.ref @entry ".data" : !hw.inout<array<2xi4>>
  %2 = sv.array_index_inout %1[%true] : !hw.inout<array<2xi4>>, i1
  %element = sv.read_inout %2 : !hw.inout<i4>
  %3 = sv.xmr.ref @words ".Memory[1]" : !hw.inout<i10>
  %word = sv.read_inout %3 : !hw.inout<i10>
  %4 = sv.xmr "u", "copy", "data[0]" : !hw.inout<i4>
  %named = sv.read_inout %4 : !hw.inout<i4>
  %symbol = sv.verbatim.expr "{{0}}.data[1]" : () -> i4 {symbols = [@entry]}
  hw.output %field, %element, %word, %named, %symbol : i2, i4, i10, i4, i4
}
// -----
// nothing hides the module at which a hierarchical name starts
// STEP: a=3 b=4 -> y=3
hw.hierpath private @tap [@top::@kept]
hw.module private @other(in %b: i4) {
  %kept = hw.wire %b sym @kept : i4
}
hw.module private @reader(in %b: i4, out y: i4) {
  hw.instance "top" @other(b: %b: i4) -> ()
  %ref = sv.xmr.ref @tap : !hw.inout<i4>
  %y = sv.read_inout %ref : !hw.inout<i4>
  hw.output %y : i4
}
hw.module @top(in %a: i4, in %b: i4, out y: i4) {
  %kept = hw.wire %a sym @kept : i4
  %y = hw.instance "r" @reader(b: %b: i4) -> (y: i4)
  hw.output %y : i4
}
// -----
// what only text or a macro names stays, with its value
// STEP: clk=0 a=1 clk=1 -> y=21 z=2
sv.macro.decl @LAST
sv.macro.def @LAST "last"
hw.module private @child(in %clk: !seq.clock, in %a: i8, in %fixed: i8, out y: i8, out spare: i8) {
  %twice = comb.add %a, %a : i8
  %double = hw.wire %twice : i8
  %last = seq.firreg %a clock %clk : i8
  %LIMIT = sv.localparam {value = 10 : i8} : i8
  %macro = sv.macro.ref.expr @LAST() : () -> i8
  %y = sv.verbatim.expr "{{0}} + fixed + double + LIMIT"(%macro) : (i8) -> i8
  hw.output %y, %twice : i8, i8
}
hw.module @top(in %clk: !seq.clock, in %a: i8, out y: i8, out z: i8) {
  %eight = hw.constant 8 : i8
  %y, %spare = hw.instance "u" @child(clk: %clk: !seq.clock, a: %a: i8, fixed: %eight: i8) -> (y: i8, spare: i8)
  %z = sv.verbatim.expr "u.spare" : () -> i8
  hw.output %y, %z : i8, i8
}
