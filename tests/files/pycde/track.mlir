// RUN: verilog %s --check
// RUN: sim %s --vectors track.csv

// From `python designs.py Track`.
module {
  esi.manifest.sym @Track name "Track" summary "Steps wait in a queue, and move a position when they are taken from it."
  hw.module @Track(in %clk : !seq.clock, in %rst : i1, in %step : !hw.struct<x: si4, y: si4>, in %put : i1, in %take : i1, in %axis : i1, out at : si6, out empty : i1) attributes {output_file = #hw.output_file<"Track.sv", includeReplicatedOps>} {
    %out, %full, %empty, %almostFull, %almostEmpty = seq.fifo depth 4 almost_full 4 almost_empty 0 in %step rdEn %3 wrEn %1 clk %clk rst %rst : !hw.struct<x: si4, y: si4>
    %true = hw.constant true
    %0 = comb.xor bin %full, %true : i1
    %1 = comb.and bin %put, %0 : i1
    %true_0 = hw.constant true
    %2 = comb.xor bin %empty, %true_0 : i1
    %3 = comb.and bin %take, %2 : i1
    %4 = hwarith.constant -3 : si6
    %5 = hwarith.constant 5 : si6
    %6 = hw.array_create %5, %4 : si6
    %position__reg1 = seq.compreg.ce sym @position__reg1 %13, %clk, %3 reset %rst, %6 : !hw.array<2xsi6>
    %false = hw.constant false
    %7 = hw.array_get %position__reg1[%false] {sv.namehint = "position__reg1__0"} : !hw.array<2xsi6>, i1
    %x = hw.struct_extract %out["x"] : !hw.struct<x: si4, y: si4>
    %8 = hwarith.add %7, %x : (si6, si4) -> si7
    %9 = hwarith.cast %8 : (si7) -> si6
    %true_1 = hw.constant true
    %10 = hw.array_get %position__reg1[%true_1] {sv.namehint = "position__reg1__1"} : !hw.array<2xsi6>, i1
    %y = hw.struct_extract %out["y"] : !hw.struct<x: si4, y: si4>
    %11 = hwarith.add %10, %y : (si6, si4) -> si7
    %12 = hwarith.cast %11 : (si7) -> si6
    %13 = hw.array_create %12, %9 {sv.namehint = "position"} : si6
    %14 = hw.array_get %position__reg1[%axis] : !hw.array<2xsi6>, i1
    hw.output %14, %empty : si6, i1
  }
}
