// RUN: opt %s -p seq-outline-memories,seq-outline-clock-gates
// Two memories of one shape share a module, and the gate gets one too.
hw.module @top(in %clock: !seq.clock, in %on: i1, in %at: i2, in %d: i8, out p: i8, out q: i8) {
  %gated = seq.clock_gate %clock, %on
  %bank0 = seq.firmem 0, 1, undefined, port_order : <4 x 8>
  %bank1 = seq.firmem 0, 1, undefined, port_order : <4 x 8>
  seq.firmem.write_port %bank0[%at] = %d, clock %gated enable %on : <4 x 8>
  seq.firmem.write_port %bank1[%at] = %p, clock %gated enable %on : <4 x 8>
  %p = seq.firmem.read_port %bank0[%at], clock %clock : <4 x 8>
  %q = seq.firmem.read_port %bank1[%at], clock %clock : <4 x 8>
  hw.output %p, %q : i8, i8
}
