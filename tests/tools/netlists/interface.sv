(* blackbox *)
module box #(parameter W = 8, GAIN = 1, MODE = "plain", parameter real R = 1.0) (input [W-1:0] a, output [W-1:0] y);
endmodule

module top(input [1:0] enable, input signed [4:7] a, inout [3:0] pad, output [3:0] shared, y);
  assign pad = enable[0] ? a : 4'bz;
  assign shared = enable[0] ? a : 4'bz;
  assign shared = enable[1] ? ~a : 4'bz;

  (* keep *) wire [7:0] wide;
  box plain(.a({4'd0, pad}), .y(wide));
  (* LOC = "X1" *) box #(.W(4), .GAIN(-3), .MODE("01"), .R(2.5)) tuned(.a(wide[3:0]), .y(y));
endmodule
