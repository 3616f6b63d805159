// Types, bounds, parameters and macros.
`define SWAP(x, y) {y, x}
`ifndef LANES
  `define LANES 4
`endif

typedef struct packed { logic [2:0] id; logic signed [4:0] offset; } request_t;
typedef enum logic [1:0] { IDLE, BUSY = 2'd2, DONE } state_t;

module top(input clk, input [15:0] in, output [127:0] out);
  localparam WIDTH = $clog2(`LANES * 60);
  localparam signed [3:0] BIAS = -3;

  request_t request;
  assign request = in[7:0];
  wire [WIDTH-1:0] biased = request.offset + BIAS;

  wire [`LANES-1:0][3:0] lanes = in;
  wire [3:0] lane = lanes[in[1:0]];

  wire [4:11] rising = in[15:8];
  wire [2:0] part = rising[5 + in[1:0] +: 3];
  wire [2:0] lower = rising[10 - in[3:2] -: 3];

  reg [7:0] words [1:4];
  initial for (int i = 1; i <= 4; i++) words[i] = 8'(i * 17);
  always @(posedge clk) words[3'(in[1:0]) + 3'd1][in[4:2]] <= in[5];

  wire [1:0] state = in[0] ? DONE : BUSY;
  wire [7:0] swapped = `SWAP(in[7:5], in[4:0]);

  assign out = {request.id, biased, lane, part, lower, words[3'(in[7:6]) + 3'd1], state, swapped, 8'($bits(request_t))};
endmodule
