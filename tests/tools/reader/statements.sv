// The order of assignments, branches and loops.
module top(input clk, input [15:0] in, output [127:0] out);
  reg [7:0] first = 1, second = 2, count = 0, scratch;
  always @(posedge clk) begin
    first <= second;
    second <= first + in[7:0];
    scratch = count;
    scratch += in[3:0];
    if (in[8]) count <= scratch;
    else if (in[9]) count[in[12:10]] <= ~count[0];
    if (&in[15:13]) count <= 0;
  end

  reg [3:0] ones, priority_code;
  reg [15:0] reversed;
  always_comb begin
    ones = 0;
    for (int i = 0; i < 15; i++) ones = ones + in[i];
    for (int i = 15; i >= 0; i--) reversed[15 - i] = in[i];
  end
  always @* casez (in[3:0])
    4'b1???: priority_code = 3;
    4'b01??, 4'b0011: priority_code = 2;
    default: priority_code = in[7:4];
  endcase

  // One unsigned label makes the signed selector unsigned.
  reg [1:0] all_signed, one_unsigned;
  always @* begin
    case ($signed(in[1:0])) -4'sd1: all_signed = 1; 4'sd1: all_signed = 2; default: all_signed = 0; endcase
    case ($signed(in[1:0])) -4'sd1: one_unsigned = 1; 4'd2: one_unsigned = 2; default: one_unsigned = 0; endcase
  end

  assign out = {first, second, count, ones, reversed, priority_code, all_signed, one_unsigned};
endmodule
