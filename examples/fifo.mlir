// A queue of four bytes. Try it: gatewright sim fifo.mlir --vectors fifo.csv --wave fifo.vcd
hw.module @fifo(in %clk: !seq.clock, in %push: i1, in %pop: i1, in %data: i8, out head: i8, out empty: i1, out full: i1) {
  %true = hw.constant true
  %one = hw.constant 1 : i3
  %four = hw.constant 4 : i3

  // The pointers have a bit more than an address, which tells full from empty.
  %after_write = comb.add %write, %one : i3
  %after_read = comb.add %read, %one : i3
  %write = seq.compreg.ce %after_write, %clk, %push : i3
  %read = seq.compreg.ce %after_read, %clk, %pop : i3
  %level = comb.sub %write, %read : i3
  %empty = comb.icmp eq %write, %read : i3
  %full = comb.icmp eq %level, %four : i3

  %words = seq.firmem 0, 1, undefined, port_order : <4 x 8>
  %to = comb.extract %write from 0 : (i3) -> i2
  %from = comb.extract %read from 0 : (i3) -> i2
  seq.firmem.write_port %words[%to] = %data, clock %clk enable %push : <4 x 8>
  %head = seq.firmem.read_port %words[%from], clock %clk : <4 x 8>

  %edge = seq.from_clock %clk
  %overflows = comb.and %push, %full : i1
  %fits = comb.xor %overflows, %true : i1
  sv.assert.concurrent posedge %edge, %fits message "pushed 0x%x into a full queue"(%data) : i8
  hw.output %head, %empty, %full : i8, i1, i1
}
