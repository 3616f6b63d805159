// Instances, their parameters, and names that reach into them.
module scale #(parameter WIDTH = 4, parameter GAIN = 1) (
  input clk,
  input signed [WIDTH-1:0] x,
  output signed [WIDTH:0] y
);
  reg [WIDTH-1:0] last = 0;
  always @(posedge clk) last <= x;
  assign y = x * GAIN;
endmodule

module top(input clk, input [15:0] in, output [127:0] out);
  // A signed output is extended by its sign, and a wide input is cut.
  wire [11:0] extended;
  wire [2:0] high, low;
  scale narrow(.clk, .x(in), .y(extended));
  scale #(5, -3) by_position(clk, in[9:5], {high, low});
  wire [8:0] wide_y;
  scale #(.GAIN(2'd3), .WIDTH(8)) wide(.clk(clk), .x(in[15:8]), .y(wide_y));

  assign out = {extended, high, low, wide_y, narrow.last, wide.last};
endmodule
