// RUN: sim %s --vectors bus.csv

module top(input drive, inout [3:0] pin, output [3:0] seen);
  assign pin = drive ? 4'd5 : 4'bz;
  assign seen = pin;
endmodule
