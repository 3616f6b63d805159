// RUN: verilog %s --check
// RUN: sim %s --vectors average.csv

// From `python designs.py Average`.
module {
  esi.manifest.sym @Average name "Average" summary "The mean of the last three signed samples, and that times an unsigned gain."
  hw.module @Average(in %clk : !seq.clock, in %rst : i1, in %x : si8, in %gain : ui3, out mean : si8, out scaled : si11, out falling : i1) attributes {output_file = #hw.output_file<"Average.sv", includeReplicatedOps>} {
    %c0_i8 = hw.constant 0 : i8
    %0 = hw.bitcast %c0_i8 : (i8) -> si8
    %x1 = seq.compreg sym @x1 %x, %clk reset %rst, %0 : si8
    %c0_i8_0 = hw.constant 0 : i8
    %1 = hw.bitcast %c0_i8_0 : (i8) -> si8
    %x2 = seq.compreg sym @x2 %x1, %clk reset %rst, %1 : si8
    %2 = hwarith.add %x, %x1 {sv.namehint = "x_plus_x1"} : (si8, si8) -> si9
    %3 = hwarith.add %2, %x2 {sv.namehint = "x_plus_x1_plus_x2"} : (si9, si8) -> si10
    %4 = hwarith.constant 3 : ui2
    %5 = hwarith.div %3, %4 : (si10, ui2) -> si10
    %6 = hwarith.cast %5 : (si10) -> si8
    %7 = hwarith.mul %6, %gain : (si8, ui3) -> si11
    %8 = hwarith.icmp lt %x, %x1 {sv.namehint = "x_lt_x1"} : si8, si8
    hw.output %6, %7, %8 : si8, si11, i1
  }
}
