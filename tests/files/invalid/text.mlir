// RUN: verilog %s
sv.include system "a.svh> oops <"
// -----
hw.module @m(out o: i1) {
  %x = sv.xmr "lanes[0]", "a; $finish" : !hw.inout<i1>
  %o = sv.read_inout %x : !hw.inout<i1>
  hw.output %o : i1
}
