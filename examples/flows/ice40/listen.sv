// Prints the first eight characters on the serial line.
module listen;
  localparam BIT = 2 * 104;

  logic clock = 0;
  logic [7:0] character;
  wire tx;

  hello board (.clock, .tx);

  always #1 clock = !clock;

  initial #(200 * BIT) $fatal(1, "the line is silent");

  initial begin
    @(posedge tx);
    repeat (8) begin
      @(negedge tx) #(BIT / 2);
      repeat (8) #BIT character = {tx, character[7:1]};
      $write("%c", character);
      #BIT;
    end
    $finish(0);
  end
endmodule
