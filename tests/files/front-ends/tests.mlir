// RUN: opt %s
// RUN: verilog %s --check

hw.module private @Double(in %a: i4, out y: i4) {
  %sum = comb.add %a, %a : i4
  %y = verif.contract %sum : i4 {
    %true = hw.constant true
    %odd = comb.extract %y from 0 : (i4) -> i1
    %even = comb.xor %odd, %true : i1
    verif.require %true : i1
    verif.ensure %even label "even" : i1
  }
  hw.output %y : i4
}
verif.formal @NeverOne {bound = 1 : i32} {
  %a = verif.symbolic_value : i4
  %y = hw.instance "dut" @Double(a: %a: i4) -> (y: i4)
  %one = hw.constant 1 : i4
  %ok = comb.icmp ne %y, %one : i4
  verif.assert %ok : i1
}
verif.simulation @AtOnce {} {
^bb0(%clock: !seq.clock, %init: i1):
  %true = hw.constant true
  verif.yield %true, %true : i1, i1
}
hw.module @Noise(out y: i3) {
  %noise = verif.symbolic_value : i3
  hw.output %noise : i3
}
