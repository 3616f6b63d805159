// RUN: verilog %s
FIRRTL version 4.0.0
circuit Top :
// -----
module top(input a);
endmodule
// -----
/* Copyright
   someone */
module top
  (input a);
endmodule
// -----
module {
  firrtl.circuit "Top" {}
}
// -----
// An export that failed.
