// Every operator at mixed widths and signs, and every kind of flip-flop and memory port.
module cells (
  input clk, rst, en,
  input [4:0] a,
  input [2:0] b,
  output [6:0] sum, product, quotient, remainder, left, right, arithmetic, negated,
  output [12:0] tests,
  output [1:0] part,
  output reg [4:0] chosen,
  output reg [4:0] plain, enabled, synchronous, asynchronous, word,
  output [4:0] through
);
  wire signed [4:0] s = a;
  wire signed [2:0] t = b;
  wire signed [2:0] odd = b | 3'd1;
  wire [11:0] table_ = {a, b, a[3:0]};
  assign sum = s + t, product = s * t, quotient = s / odd, remainder = s % odd, negated = -s ^ ~t;
  assign left = s << b, right = s >> b, arithmetic = s >>> b;
  assign tests = {s < t, s <= t, s > t, s >= t, a < b, a >= b, s == t, a != b, &a, ^a, ~^b, !a, a && b};
  assign part = table_[b +: 2];
  always @* case (b)
    0: chosen = a - b;
    1, 2: chosen = a & ~b;
    5: chosen = a ~^ b;
    default: chosen = a | b;
  endcase

  reg [4:0] memory [8:15];
  reg [3:0] address = 8;
  initial {plain, enabled, synchronous, asynchronous, word} = {5'd9, 20'd0};
  initial for (int i = 8; i < 16; i++) memory[i] = 3 * i;
  assign through = memory[address];
  always @(posedge clk) begin
    plain <= a;
    if (!en) enabled <= a;
    if (rst) synchronous <= 5'd21; else if (en) synchronous <= a;
    if (en) memory[{1'b1, b}][2:0] <= a[2:0];
    if (rst) memory[{1'b1, a[4:2]}] <= ~a;
    word <= memory[{1'b1, a[2:0]}];
    address <= {1'b1, ~b};
  end
  always @(posedge clk or negedge rst)
    if (!rst) asynchronous <= 5'd12; else if (en) asynchronous <= a;
endmodule
