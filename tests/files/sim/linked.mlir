// RUN: sim %s library.mlir library.sv --top top --set a=3 --cycles 1
// RUN: sim %s library.mlir library.sv --top top --set a=3 --cycles 1 -P BY=16
// RUN: sim %s library.mlir library.sv --top top --cycles 1 -P BZ=16
// RUN: sim %s library.sv --top top --cycles 1
// RUN: sim library.sv -P BY=7 --set a=3 --cycles 1

// y = ~(2a + BY), from a black box in MLIR, one in Verilog, and an inline one.
hw.module.extern @double(in %a: i8, out y: i8)
hw.module.extern @offset<BY: i8>(in %a: i8, out y: i8)
sv.verbatim.source @invert.v attributes {
  content = "module invert(input [7:0] a, output [7:0] y); assign y = ~a; endmodule",
  output_file = #hw.output_file<"invert.v">, verilogName = "invert"}
sv.verbatim.module @invert(in %a: i8, out y: i8) attributes {source = @invert.v}

hw.module @top<BY: i8 = 2>(in %a: i8, out y: i8) {
  %twice = hw.instance "double" @double(a: %a: i8) -> (y: i8)
  %sum = hw.instance "offset" @offset<BY: i8 = #hw.param.decl.ref<"BY">>(a: %twice: i8) -> (y: i8)
  %y = hw.instance "invert" @invert(a: %sum: i8) -> (y: i8)
  hw.output %y : i8
}
