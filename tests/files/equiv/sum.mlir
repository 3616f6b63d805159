// RUN: equiv %s %s --top sum --top-b carry_save
// RUN: equiv %s %s --top sum --top-b needle --counterexample -
// RUN: equiv %s %s --top sum --top-b narrow
// RUN: equiv %s %s --top late --top-b early

hw.module @sum(in %a: i32, in %b: i32, in %c: i32, out o: i32) {
  %0 = comb.add %a, %b, %c : i32
  hw.output %0 : i32
}

hw.module @carry_save(in %a: i32, in %b: i32, in %c: i32, out o: i32) {
  %one = hw.constant 1 : i32
  %sum = comb.xor %a, %b, %c : i32
  %ab = comb.and %a, %b : i32
  %ac = comb.and %a, %c : i32
  %bc = comb.and %b, %c : i32
  %majority = comb.or %ab, %ac, %bc : i32
  %carry = comb.shl %majority, %one : i32
  %0 = comb.add %sum, %carry : i32
  hw.output %0 : i32
}

// Wrong for one value of `a` in 2^32.
hw.module @needle(in %a: i32, in %b: i32, in %c: i32, out o: i32) {
  %magic = hw.constant 0x5eed1e55 : i32
  %hit = comb.icmp eq %a, %magic : i32
  %right = comb.add %a, %b, %c : i32
  %wrong = comb.add %b, %c : i32
  %0 = comb.mux %hit, %wrong, %right : i32
  hw.output %0 : i32
}

hw.module @narrow(in %a: i32, in %b: i16, in %d: i32, out o: i32) {
  hw.output %a : i32
}

// A register on either side of an adder.
hw.module @late(in %clk: !seq.clock, in %a: i32, in %b: i32, out o: i32) {
  %0 = comb.add %a, %b : i32
  %o = seq.firreg %0 clock %clk : i32
  hw.output %o : i32
}

hw.module @early(in %clk: !seq.clock, in %a: i32, in %b: i32, out o: i32) {
  %ra = seq.firreg %a clock %clk : i32
  %rb = seq.firreg %b clock %clk : i32
  %0 = comb.add %rb, %ra : i32
  hw.output %0 : i32
}
