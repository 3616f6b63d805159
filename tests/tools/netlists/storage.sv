module top(input clk, input [15:0] in, output [127:0] out);
  wire [3:0] d = in[3:0];

  reg [3:0] latched = 0, loaded = 3;
  always @* if (!in[4]) latched = d;
  always @(posedge clk or negedge in[5])
    if (!in[5]) loaded <= in[15:12];
    else if (in[6]) loaded <= loaded + d;

  // Each of these starts under its reset.
  wire [1:0] preset, both, flag, flipped;
  \$adlatch #(.WIDTH(2), .EN_POLARITY(1'b1), .ARST_POLARITY(1'b0), .ARST_VALUE(2'b10))
    c0(.EN(in[7]), .ARST(in[8]), .D(d[1:0]), .Q(preset));
  \$dlatchsr #(.WIDTH(2), .EN_POLARITY(1'b1), .SET_POLARITY(1'b1), .CLR_POLARITY(1'b0))
    c1(.EN(in[7]), .SET(in[10:9]), .CLR({2{in[11]}}), .D(d[1:0]), .Q(both));
  \$sr #(.WIDTH(2), .SET_POLARITY(1'b1), .CLR_POLARITY(1'b0)) c2(.SET({2{in[9]}}), .CLR(in[12:11]), .Q(flag));
  \$dffsr #(.WIDTH(2), .CLK_POLARITY(1'b0), .SET_POLARITY(1'b1), .CLR_POLARITY(1'b0))
    c3(.CLK(clk), .SET(in[10:9]), .CLR({2{in[13]}}), .D(in[14] ? d[3:2] : flipped), .Q(flipped));

  assign out = {latched, loaded, preset, both, flag, flipped};
endmodule
