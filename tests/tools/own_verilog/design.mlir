!op = !hw.typealias<@alu::@Op, !hw.enum<Add, Sub>>
!request = !hw.typealias<@alu::@Request, !hw.struct<op: !op, operands: !hw.array<2xi8>>>
!view = !hw.typealias<@plain::@view_t, !hw.union<whole: i8, low: i3>>

hw.type_scope @plain {
  hw.typedecl @view_t, "word_view" : !hw.union<whole: i8, low: i3>
}
// The struct comes first here, and must come second in Verilog.
sv.package @alu {
  hw.typedecl @Request : !hw.struct<op: !op, operands: !hw.array<2xi8>>
  hw.typedecl @Op : !hw.enum<Add, Sub>
} {hw.verilogName = "alu_types"}

sv.interface @stream {
  sv.interface.signal @data : i8
  sv.interface.signal @answer : i8
  sv.interface.modport @sink (input @data, output @answer)
}
hw.module.extern @responder(in %bus: !sv.modport<@stream::@sink>)
hw.module.extern @transpose(in %rows: !hw.uarray<2xuarray<3xi4>>, out columns: !hw.uarray<3xuarray<2xi4>>)

sim.func.dpi private @sum_all(in %values : !sv.open_uarray<i8>, inout %total : i32, return count : i16)

hw.module private @unit(in %op: !op, in %operands: !hw.array<2xi8>, out z: i8) {
  %false = hw.constant false
  %true = hw.constant true
  %a = hw.array_get %operands[%false] : !hw.array<2xi8>, i1
  %b = hw.array_get %operands[%true] : !hw.array<2xi8>, i1
  %Add = hw.enum.constant Add : !op
  %adds = hw.enum.cmp %op, %Add : !op, !op
  %sum = comb.add %a, %b : i8
  %difference = comb.sub %a, %b : i8
  %z = comb.mux %adds, %sum, %difference : i8
  hw.output %z : i8
}

hw.module @top(in %clock: !seq.clock, in %request: !request, in %rows: !hw.uarray<2xuarray<3xi4>>, in %grid: !hw.array<2xi8>,
               out view: !view, out last_op: !op, out columns: !hw.uarray<3xuarray<2xi4>>, out middle: i8,
               out answer: i8, out total: i32, out count: i16) {
  %op = hw.struct_extract %request["op"] : !request
  %operands = hw.struct_extract %request["operands"] : !request
  %z = hw.instance "unit" @unit(op: %op: !op, operands: %operands: !hw.array<2xi8>) -> (z: i8)
  %view = hw.union_create "whole", %z : !view
  %held = seq.firreg %request clock %clock : !request
  %last_op = hw.struct_extract %held["op"] : !request
  %columns = hw.instance "transpose" @transpose(rows: %rows: !hw.uarray<2xuarray<3xi4>>) -> (columns: !hw.uarray<3xuarray<2xi4>>)
  %bits = hw.bitcast %grid : (!hw.array<2xi8>) -> i16
  %middle = comb.extract %bits from 4 : (i16) -> i8

  %bus = sv.interface.instance : !sv.interface<@stream>
  sv.interface.signal.assign %bus(@stream::@data) = %z : i8
  %sink = sv.modport.get %bus @sink : !sv.interface<@stream> -> !sv.modport<@stream::@sink>
  hw.instance "responder" @responder(bus: %sink: !sv.modport<@stream::@sink>) -> ()
  %answer = sv.interface.signal.read %bus(@stream::@answer) : i8

  %found, %offset = sim.plusargs.value "offset=%d" : i32
  %pair = sv.unpacked_array_create %z, %middle : (i8, i8) -> !hw.uarray<2xi8>
  %values = sv.unpacked_open_array_cast %pair : (!hw.uarray<2xi8>) -> !sv.open_uarray<i8>
  %total, %count = sim.func.dpi.call @sum_all(%values, %offset) clock %clock enable %found : (!sv.open_uarray<i8>, i32) -> (i32, i16)
  hw.output %view, %last_op, %columns, %middle, %answer, %total, %count : !view, !op, !hw.uarray<3xuarray<2xi4>>, i8, i8, i32, i16
}
