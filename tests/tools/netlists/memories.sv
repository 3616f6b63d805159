module top(input clk, input [15:0] in, output [127:0] out);
  integer i;

  // Runs of equal words, bounds that do not start at zero, and writes of half a word.
  reg [7:0] ram [4:11];
  initial begin
    for (i = 4; i < 12; i = i + 1) ram[i] = i < 10 ? 8'h5a : i;
    ram[5][3:0] = 4'h1;
  end
  reg [7:0] held = 0;
  wire [3:0] read_at = in[2:0] + 4'd4;
  always @(posedge clk) begin
    if (in[3]) ram[in[7:4]][3:0] <= in[15:12];
    if (in[8]) ram[in[7:4]][7:4] <= in[12:9];
    if (in[9]) held <= ram[read_at];
  end

  // Zeros, two writers of which the later wins, and a read that sees a write.
  reg [3:0] counts [0:3];
  reg [1:0] address = 0;
  initial for (i = 0; i < 4; i = i + 1) counts[i] = 0;
  always @(posedge clk) begin
    counts[in[1:0]] <= in[15:12] + 1;
    if (in[10]) counts[in[3:2]] <= in[7:4];
    address <= in[5:4];
  end

  reg [5:0] rom [0:7];
  initial for (i = 0; i < 8; i = i + 1) rom[i] = i * i;

  assign out = {ram[read_at], held, counts[in[12:11]], rom[in[15:13]], rom[{in[1:0], 1'b0}], rom[{in[1:0], 1'b1}], counts[address]};
endmodule
