// RUN: sim %s --load ram=sparse.hex --set address=0xffffffff --set write=0 --cycles 1
// RUN: sim %s --load top.ram=sparse.hex --set address=0xfffffffe --set write=1 --cycles 3
// RUN: sim %s --load ram=sparse.hex --set address=0x80000000 --set write=0 --cycles 1
// RUN: sim %s --load rom=sparse.hex --cycles 1

// 2^32 words, each of which counts the cycles in which it is written.
hw.module @top(in %clk: !seq.clock, in %address: i32, in %write: i1, out word: i32) {
  %one = hw.constant 1 : i32
  %ram = seq.firmem 0, 1, undefined, port_order : <4294967296 x 32>
  %word = seq.firmem.read_port %ram[%address], clock %clk : <4294967296 x 32>
  %next = comb.add %word, %one : i32
  seq.firmem.write_port %ram[%address] = %next, clock %clk enable %write : <4294967296 x 32>
  hw.output %word : i32
}
