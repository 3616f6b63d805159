// RUN: opt %s
module waits(input a, output reg y);
  always @* #1 y = a;
endmodule
// -----
module behavioural(input a, output reg y);
  task toggle; y = ~y; endtask
endmodule
// -----
module old_ports(a, y);
  input a;
endmodule
// -----
module misspelt(input a, output y);
  assign y = b;
endmodule
// -----
module twice(input a, output y);
  wire a;
endmodule
// -----
`ifdef OPEN
module unclosed;
endmodule
// -----
`define AGAIN `AGAIN
module endless(output y);
  assign y = `AGAIN;
endmodule
// -----
module net_in_process(input a, output y);
  always @* y = a;
endmodule
