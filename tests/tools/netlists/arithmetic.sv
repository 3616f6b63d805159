module top(input clk, input [15:0] in, output [127:0] out);
  wire [4:0] a = in[4:0];
  wire [2:0] b = in[7:5];
  wire signed [4:0] s = in[12:8];
  wire signed [2:0] t = in[15:13];
  wire [2:0] nonzero = b == 0 ? 3'd6 : b;
  wire signed [4:0] base = s == 0 ? -5'sd1 : s;

  wire [8:0] power = a ** b, sum = a * b + a + b - in[15:8];
  wire [2:0] short_power = b ** in[12:8];
  wire signed [7:0] signed_power = base ** t, products = s * t - s * s + t;
  wire [7:0] shuffled = {in[2:0], in[12:8]} - {in[15:14], in[7:2]};
  wire [3:0] order = {a < b, s < t, s >= t, a == in[12:8]};

  wire [5:0] quotient, rest, legacy;
  wire [11:0] spread;
  wire [2:0] same;
  wire of_four, of_eight, sop;
  \$divfloor #(.A_SIGNED(1), .B_SIGNED(1), .A_WIDTH(5), .B_WIDTH(3), .Y_WIDTH(6)) c0(.A(s), .B(nonzero), .Y(quotient));
  \$modfloor #(.A_SIGNED(1), .B_SIGNED(1), .A_WIDTH(5), .B_WIDTH(3), .Y_WIDTH(6)) c1(.A(s), .B(nonzero), .Y(rest));
  \$demux #(.WIDTH(3), .S_WIDTH(2)) c2(.A(b), .S(a[1:0]), .Y(spread));
  \$bweqx #(.WIDTH(3)) c3(.A(b), .B(t), .Y(same));
  \$_MUX4_ c4(.A(in[0]), .B(in[1]), .C(in[2]), .D(in[3]), .S(in[4]), .T(in[5]), .Y(of_four));
  \$_MUX8_ c5(.A(in[0]), .B(in[1]), .C(in[2]), .D(in[3]), .E(in[4]), .F(in[5]), .G(in[6]), .H(in[7]),
              .S(in[8]), .T(in[9]), .U(in[10]), .Y(of_eight));
  \$sop #(.WIDTH(3), .DEPTH(2), .TABLE(12'b10_00_01_00_10_10)) c6(.A(b), .Y(sop));
  // A signed product of three bits by two, less three unsigned bits, plus two single bits.
  \$macc #(.A_WIDTH(8), .B_WIDTH(2), .Y_WIDTH(6), .CONFIG_WIDTH(16), .CONFIG(16'b00_11_1_0__10_11_0_1__0010))
    c7(.A(in[7:0]), .B(in[9:8]), .Y(legacy));

  assign out = {power, sum, short_power, signed_power, products, shuffled, order,
                quotient, rest, legacy, spread, same, of_four, of_eight, sop};
endmodule
