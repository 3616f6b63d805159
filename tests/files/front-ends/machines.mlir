// RUN: opt %s
// RUN: opt %s -p lower-fsm-to-hw --check
// RUN: verilog %s --top Sender --check

%zero = hw.constant 0 : i4
fsm.machine @Sender(%start: i1) -> (i4) attributes {initialState = "Idle", argNames = ["start"], resNames = ["sent"]} {
  %count = fsm.variable "count" {initValue = 0 : i4} : i4
  fsm.state @Idle output {
    fsm.output %zero : i4
  } transitions {
    fsm.transition @Busy guard {
      fsm.return %start
    }
  }
  fsm.state @Busy output {
    fsm.output %count : i4
  } transitions {
    %one = hw.constant 1 : i4
    fsm.transition @Idle guard {
      %last = comb.extract %count from 3 : (i4) -> i1
      fsm.return %last
    } action {
      fsm.update %count, %zero : i4
    }
    fsm.transition @Busy action {
      %more = comb.add %count, %one : i4
      fsm.update %count, %more : i4
    }
  }
}
fsm.machine @Silent() attributes {initialState = "Only"} {
  fsm.state @Only transitions {
    fsm.transition @Only
  }
}
hw.module @Top(in %clk: !seq.clock, in %rst: i1, in %go: i1, out sent: i4) {
  %sent = fsm.hw_instance "sender" @Sender(%go), clock %clk, reset %rst : (i1) -> i4
  hw.output %sent : i4
}
