// RUN: verilog %s
hw.module @rotating(out o: i2) {
  %low = comb.extract %both from 0 : (i2) -> i1
  %high = comb.extract %both from 1 : (i2) -> i1
  %both = comb.concat %low, %high : i1, i1
  hw.output %both : i2
}
