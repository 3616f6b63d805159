// RUN: verilog %s --split never-made
hw.module @m() attributes {output_file = #hw.output_file<"inside/../../outside.sv">} {}
