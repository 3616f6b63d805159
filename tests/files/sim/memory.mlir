// RUN: sim %s --cycles 4 --record -

// The words come from a file, and a wire that is assigned from another counts through them.
hw.module @top(in %clk: !seq.clock, out word: i72) {
  %one = hw.constant 1 : i2
  %next = comb.add %count, %one : i2
  %count = seq.firreg %next clock %clk : i2
  %first = sv.wire : !hw.inout<i2>
  %second = sv.wire : !hw.inout<i2>
  %0 = sv.read_inout %first : !hw.inout<i2>
  %address = sv.read_inout %second : !hw.inout<i2>
  sv.assign %second, %0 : i2
  sv.assign %first, %count : i2
  %rom = seq.firmem 0, 1, undefined, port_order {init = #seq.firmem.init<"memory.hex", false, true>} : <3 x 72>
  %word = seq.firmem.read_port %rom[%address], clock %clk : <3 x 72>
  hw.output %word : i72
}
