// RUN: opt %s
// RUN: sim %s --cycles 5 --set step=3
// RUN: sim %s --cycles 5 --set step=3 -D START=1
// RUN: verilog %s --check
`ifndef START
  `define START 4'd0
`endif
module counter(input clk, input signed [2:0] step, output reg [3:0] count = `START);
  always @(posedge clk) count <= $signed(count) + step;
endmodule
