// RUN: verilog %s
hw.module @checks(in %clock: !seq.clock, in %reset: i1, in %count: i8, out fast: i1) {
  %limit = hw.constant 100 : i8
  %ok = comb.icmp ult %count, %limit : i8
  %bad = comb.icmp ugt %count, %limit : i8
  %bit = seq.from_clock %clock
  %ready = verif.has_been_reset %bit, sync %reset
  verif.clocked_assert %ok if %ready, posedge %bit label "in range" : i1
  verif.clocked_assume %ok, negedge %bit : i1
  verif.cover %bad : i1
  %text = sim.fmt.literal "100% is "
  %number = sim.fmt.dec %count signed : i8
  %line = sim.fmt.concat (%text, %number)
  sim.print %line on %clock if %bad
  sim.clocked_terminate %clock, %bad, failure, verbose
  hw.triggered posedge %bit (%ok) : i1 {
  ^bb0(%holds: i1):
    sv.assert %holds, immediate message "count is %d"(%count) : i8
  }
  %fast = sim.plusargs.test "fast"
  hw.output %fast : i1
}
