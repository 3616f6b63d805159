// RUN: verilog %s --check
// Both sums are `%now + 1`, but the second reads what the first has assigned: `x` grows by 2 in a cycle.
hw.module @top(in %clock: i1, out x: i8) {
  %one = hw.constant 1 : i8
  %r = sv.reg : !hw.inout<i8>
  %now = sv.read_inout %r : !hw.inout<i8>
  sv.always posedge %clock {
    %first = comb.add %now, %one : i8
    sv.bpassign %r, %first : i8
    %second = comb.add %now, %one : i8
    sv.bpassign %r, %second : i8
  }
  hw.output %now : i8
}
