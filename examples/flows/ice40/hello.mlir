// Sends "Hello!\r\n" for ever, at 115,200 baud from a clock of 12 MHz.
hw.module @hello(in %clock: !seq.clock, out tx: i1) {
  %zero = hw.constant 0 : i7
  %one = hw.constant 1 : i7
  %last = hw.constant 103 : i7

  // A bit lasts 104 cycles.
  %tick = comb.icmp eq %cycles, %last : i7
  %later = comb.add %cycles, %one : i7
  %cycles_next = comb.mux %tick, %zero, %later : i7
  %cycles = seq.compreg %cycles_next, %clock : i7

  // Each of the eight characters has a frame of sixteen bits.
  %advanced = comb.add %position, %one : i7
  %position = seq.compreg.ce %advanced, %clock, %tick : i7
  %bit = comb.extract %position from 0 : (i7) -> i4
  %index = comb.extract %position from 4 : (i7) -> i3

  // Element 0 comes last.
  %text = hw.aggregate_constant [10 : i8, 13 : i8, 33 : i8, 111 : i8, 108 : i8, 108 : i8, 101 : i8, 72 : i8] : !hw.array<8xi8>
  %character = hw.array_get %text[%index] : !hw.array<8xi8>, i3

  // From the lowest bit: six idle ones, the start bit, the character and the stop bit.
  %start = hw.constant 0x3f : i7
  %stop = hw.constant true
  %frame = comb.concat %stop, %character, %start : i1, i8, i7
  %bits = hw.bitcast %frame : (i16) -> !hw.array<16xi1>
  %level = hw.array_get %bits[%bit] : !hw.array<16xi1>, i4
  %tx = seq.compreg %level, %clock : i1
  hw.output %tx : i1
}
