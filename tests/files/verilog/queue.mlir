// RUN: verilog %s
hw.module @queue(in %clock: !seq.clock, in %reset: i1, in %push: i1, in %pop: i1, in %d: i8, out q: i8, out full: i1, out low: i1) {
  %q, %full, %empty, %low = seq.fifo depth 3 almost_empty 1 in %d rdEn %pop wrEn %push clk %clock rst %reset : i8
  hw.output %q, %full, %low : i8, i1, i1
}
