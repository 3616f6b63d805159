// RUN: verilog %s
FIRRTL version 4.0.0
circuit Top :
// -----
module top(input a);
endmodule
