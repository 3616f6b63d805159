// RUN: opt %s
// RUN: verilog %s --check

hw.module @Stalls(in %clk: !seq.clock, in %rst: i1, in %stall: i1, in %go: i1, in %a: i8, out y: i8, out done: i1) {
  %y, %done = pipeline.scheduled "twice"(%x : i8 = %a) stall(%stall) clock(%clk) reset(%rst) go(%go) entryEn(%s0) -> (y : i8) {
    %sum = comb.add %x, %x : i8
    pipeline.stage ^next regs("sum" = %sum : i8 gated by [%go]) pass(%x : i8)
  ^next(%held: i8, %fresh: i8, %s1: i1):
    %mixed = comb.xor %held, %fresh : i8
    pipeline.return %mixed : i8
  }
  hw.output %y, %done : i8, i1
}
// -----
ssp.library @costs {
  operator_type @multiply [latency<2>, incDelay<0.5 : f32>]
}
hw.module @Scheduled(in %clk: !seq.clock, in %go: i1, in %a: i8, out y: i8, out done: i1) {
  %y, %done = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%s0) {operator_lib = @costs} -> (y : i8) {
    %square = comb.mul %x, %x {ssp.operator_type = @multiply} : i8
    %late = pipeline.latency 1 -> (i8) {
      %own = seq.compreg %square, %clk : i8
      pipeline.latency.return %own : i8
    }
    pipeline.return %late : i8
  }
  hw.output %y, %done : i8, i1
}
