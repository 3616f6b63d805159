// RUN: verilog %s --types keep --check
!op = !hw.typealias<@alu::@Op, !hw.enum<Add, Sub, Keep>>
!request = !hw.typealias<@alu::@Request, !hw.struct<op: !op, operands: !hw.array<2xi8>, nothing: i0>>
sv.package @alu {
  hw.typedecl @Request : !hw.struct<op: !op, operands: !hw.array<2xi8>, nothing: i0>
  hw.typedecl @Op : !hw.enum<Add, Sub, Keep>
}
hw.module @top(in %clock: !seq.clock, in %request: !request, in %words: !hw.uarray<2xi4>, in %raw: i2,
               out first: i8, out adds: i1, out op: !op, out held: !hw.uarray<2xi4>) {
  %false = hw.constant false
  %operands = hw.struct_extract %request["operands"] : !request
  %first = hw.array_get %operands[%false] : !hw.array<2xi8>, i1
  %wanted = hw.struct_extract %request["op"] : !request
  %Add = hw.enum.constant Add : !op
  %adds = hw.enum.cmp %wanted, %Add : !op, !op
  %next = hw.bitcast %raw : (i2) -> !op
  %state = seq.firreg %next clock %clock : !op
  %copy = seq.firreg %words clock %clock : !hw.uarray<2xi4>
  hw.output %first, %adds, %state, %copy : i8, i1, !op, !hw.uarray<2xi4>
}
