// RUN: verilog %s -O0
hw.module private @table(in %clock: !seq.clock, in %0 "a.b": i2, in %a_b: i2, out output: i2, out spare: i2) {
  %reg = seq.compreg %0, %clock : i2
  hw.output %reg, %a_b : i2, i2
}
hw.module @top(in %clock: !seq.clock, in %top: i2, in %delete: i2, out process: i2) {
  %0, %1 = hw.instance "reg" @table(clock: %clock: !seq.clock, a.b: %top: i2, a_b: %delete: i2) -> (output: i2, spare: i2)
  hw.output %0 : i2
}
