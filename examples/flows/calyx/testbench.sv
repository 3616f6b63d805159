// Calyx's protocol: reset, and then `go` until `done`.
module testbench;
  logic clk = 0, reset = 1, go = 0;
  wire done;

  main kernel (.clk, .reset, .go, .done);

  always #1 clk = !clk;

  initial #10000 $fatal(1, "the kernel is not done");

  initial begin
    repeat (3) @(negedge clk);
    {reset, go} = 2'b01;
    do @(negedge clk); while (!done);
    $finish(0);
  end
endmodule
