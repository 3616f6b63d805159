// RUN: equiv %s %s --top before --top-b after
// RUN: equiv %s %s --top binary --top-b one_hot
// RUN: equiv %s %s --top binary --top-b short_ring

// A register moved across an adder, within a loop. One bit shows too little for plain induction.
hw.module @before(in %clk: !seq.clock, in %en: i1, in %a: i16, out o: i1) {
  %three = hw.constant 3 : i16
  %seen = comb.add %x, %three : i16
  %mixed = comb.xor %seen, %a : i16
  %next = comb.mux %en, %mixed, %x : i16
  %x = seq.firreg %next clock %clk : i16
  %o = comb.icmp eq %seen, %a : i16
  hw.output %o : i1
}

hw.module @after(in %clk: !seq.clock, in %en: i1, in %a: i16, out o: i1) {
  %three = hw.constant 3 : i16
  %mixed = comb.xor %y, %a : i16
  %sum = comb.add %mixed, %three : i16
  %next = comb.mux %en, %sum, %y : i16
  %y = seq.firreg %next clock %clk preset 3 : i16
  %o = comb.icmp eq %y, %a : i16
  hw.output %o : i1
}

// No signal of one is a signal of the other, but for the output.
hw.module @binary(in %clk: !seq.clock, in %en: i1, out o: i1) {
  %one = hw.constant 1 : i4
  %last = hw.constant 15 : i4
  %sum = comb.add %count, %one : i4
  %next = comb.mux %en, %sum, %count : i4
  %count = seq.firreg %next clock %clk : i4
  %o = comb.icmp eq %count, %last : i4
  hw.output %o : i1
}

hw.module @one_hot(in %clk: !seq.clock, in %en: i1, out o: i1) {
  %o = comb.extract %ring from 15 : (i16) -> i1
  %rest = comb.extract %ring from 0 : (i16) -> i15
  %turned = comb.concat %rest, %o : i15, i1
  %next = comb.mux %en, %turned, %ring : i16
  %ring = seq.firreg %next clock %clk preset 1 : i16
  hw.output %o : i1
}

hw.module @short_ring(in %clk: !seq.clock, in %en: i1, out o: i1) {
  %o = comb.extract %ring from 2 : (i3) -> i1
  %rest = comb.extract %ring from 0 : (i3) -> i2
  %turned = comb.concat %rest, %o : i2, i1
  %next = comb.mux %en, %turned, %ring : i3
  %ring = seq.firreg %next clock %clk preset 1 : i3
  hw.output %o : i1
}
