// RUN: equiv %s %s --top ram --top-b renamed
// RUN: equiv %s %s --top ram --top-b hole
// RUN: equiv %s %s --top boxed --top-b boxed_twisted
// RUN: equiv %s %s --top idle_box --top-b boxed

hw.module @ram(in %clk: !seq.clock, in %at: i20, in %d: i32, out o: i32) {
  %m = seq.firmem 0, 1, undefined, port_order : <1048576 x 32>
  %o = seq.firmem.read_port %m[%at], clock %clk : <1048576 x 32>
  %product = comb.mul %d, %d, %d : i32
  seq.firmem.write_port %m[%at] = %product, clock %clk : <1048576 x 32>
  hw.output %o : i32
}

hw.module @renamed(in %clk: !seq.clock, in %at: i20, in %d: i32, out o: i32) {
  %0 = hw.instance "u" @ram(clk: %clk: !seq.clock, at: %at: i20, d: %d: i32) -> (o: i32)
  hw.output %0 : i32
}

// Never writes one word.
hw.module @hole(in %clk: !seq.clock, in %at: i20, in %d: i32, out o: i32) {
  %magic = hw.constant 0xbeef5 : i20
  %enable = comb.icmp ne %at, %magic : i20
  %m = seq.firmem 0, 1, undefined, port_order : <1048576 x 32>
  %o = seq.firmem.read_port %m[%at], clock %clk : <1048576 x 32>
  %product = comb.mul %d, %d, %d : i32
  seq.firmem.write_port %m[%at] = %product, clock %clk enable %enable : <1048576 x 32>
  hw.output %o : i32
}

hw.module.extern @box(in %x: i1, out y: i1)

hw.module @boxed(in %a: i1, out o: i1) {
  %y = hw.instance "u" @box(x: %a: i1) -> (y: i1)
  hw.output %y : i1
}

hw.module @boxed_twisted(in %a: i1, out o: i1) {
  %true = hw.constant true
  %n = comb.xor %a, %true : i1
  %y = hw.instance "u" @box(x: %n: i1) -> (y: i1)
  hw.output %y : i1
}

hw.module.extern @source(out y: i1)

hw.module @idle_box(in %a: i1, out o: i1) {
  %unused = hw.instance "s" @source() -> (y: i1)
  %y = hw.instance "u" @box(x: %a: i1) -> (y: i1)
  hw.output %y : i1
}
