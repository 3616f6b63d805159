module responder (stream.sink bus);
  assign bus.answer = ~bus.data;
endmodule

module transpose (input [3:0] rows [0:1][0:2], output [3:0] columns [0:2][0:1]);
  for (genvar r = 0; r < 2; r++) for (genvar c = 0; c < 3; c++) assign columns[c][r] = rows[r][c];
endmodule

module bench;
  import alu_types::*;
  `define CHECK(holds) if (!(holds)) $display("wrong: line %0d", `__LINE__);
  logic clock = 0;
  Request request = '{op: Op_Sub, operands: {8'd4, 8'd9}};
  logic [3:0] rows [0:1][0:2] = '{'{1, 2, 3}, '{4, 5, 6}};
  logic [3:0] columns [0:2][0:1];
  logic [1:0][7:0] grid = 16'h0120;
  word_view view;
  Op last_op;
  logic [7:0] middle, answer;
  logic [31:0] total;
  logic [15:0] count;
  top top (.*);
  initial begin
    #1 clock = 1;
    #1 `CHECK(view.whole == 5 && view.low.low == 5)
    `CHECK(last_op == Op_Sub && top.held.operands[1] == 4)
    `CHECK(columns[0][1] == 4 && columns[2][0] == 3)
    `CHECK(middle == 8'h12 && answer == 8'hfa)
    // The offset, and then each element times its position from 1.
    `CHECK(total == 100 + 32'h12 + 2 * 5 && count == 2)
    $display("all hold");
    $finish;
  end
endmodule
