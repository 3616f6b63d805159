hw.module private @counter(in %clk: !seq.clock, in %step: i8, out count: i8) {
  %0 = comb.add %value, %step : i8
  %sum = hw.wire %0 : i8
  %value = seq.firreg %sum clock %clk : i8
  hw.output %value : i8
}

hw.module @top<DEPTH: i32 = 4>(in %clk: !seq.clock, in %step: i8, in %at: i2, out count: i8, out word: i8) {
  %count = hw.instance "counter" @counter(clk: %clk: !seq.clock, step: %step: i8) -> (count: i8)
  %rom = seq.firmem 0, 1, undefined, port_order : <4 x 8>
  %word = seq.firmem.read_port %rom[%at], clock %clk : <4 x 8>
  hw.output %count, %word : i8, i8
}
