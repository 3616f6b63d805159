module top(input clk);
  reg [7:0] n = 251;
  initial $display("start {100%%}");
  always @(posedge clk) begin
    n <= n + 2;
    $write("%d %0d %5d %-5d| %05d ", n, $signed(n), $signed(n), n, n);
    if (n[1]) $display("%h %0h %b %o %c %s", n, n, n[2:0], n, 8'd65 + n[1:0], {"a", 8'd65 + n[1:0]});
    else $display("even");
    if (n[0]) small_enough: assert (n != 3);
  end
endmodule
