module offset #(parameter [7:0] BY = 1) (input [7:0] a, output [7:0] y);
  timeunit 1ns; timeprecision 1ps;
  assign y = a + BY;
endmodule
