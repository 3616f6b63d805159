// RUN: opt %s

module Spellings #(parameter WAIT = 2) (input clk, rst, a, b, input [1:0] v);
  assert property (@(posedge clk) disable iff (rst) (a || b) && v[0] |=> ##WAIT v[1][*] ##[+] b);
  cover property (@(posedge clk) a[+] ##[*] ##(WAIT + 1) (b ##0 a)[*1:$]);
  assume property (@(posedge clk) not a and b or a intersect b until s_eventually always a |-> b);
endmodule
// -----
module m(input clk, a); assert property (@(posedge clk) (not a) ##1 a); endmodule
// -----
module m(input clk, a); assert property (@(posedge clk) a ##[3:1] a); endmodule
// -----
module m(input clk, a); assert property (@(posedge clk) a throughout a[*2]); endmodule
// -----
module m(input clk, a); assert property (@(posedge clk) a |=> a) else $error("late"); endmodule
