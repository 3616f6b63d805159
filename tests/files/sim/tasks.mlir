// RUN: sim %s
// RUN: sim %s --no-assert

hw.module private @watch(in %clk: i1, in %count: i8) {
  %two = hw.constant 2 : i8
  %ok = comb.icmp ne %count, %two : i8
  sv.assert.concurrent posedge %clk, %ok message "the count is %0d"(%count) : i8
  sv.verbatim "cover property (@(posedge {{0}}) {{1}} == 7);"(%clk, %count) : i1, i8
}

hw.module @top(in %clk: i1, out count: i8) {
  %one = hw.constant 1 : i8
  %last = hw.constant 3 : i8
  %stdout = hw.constant 0x80000001 : i32
  %clock = seq.to_clock %clk
  %next = comb.add %count, %one : i8
  %count = seq.firreg %next clock %clock : i8
  %done = comb.icmp eq %count, %last : i8
  sv.initial {
    sv.fwrite %stdout, "start of %m\n"
  }
  sv.always posedge %clk {
    sv.fwrite %stdout, "%d is 0x%x\n"(%count, %count) : i8, i8
    sv.if %done {
      sv.finish 1
    }
  }
  hw.instance "w" @watch(clk: %clk: i1, count: %count: i8) -> ()
  hw.output %count : i8
}
