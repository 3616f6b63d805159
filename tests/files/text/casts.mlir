// RUN: opt %s
// RUN: verilog %s
// A conversion that no pass has removed is kept by `opt`, and has no Verilog.
hw.module @m(in %a: i8, out b: si8) {
  %b = builtin.unrealized_conversion_cast %a : i8 to si8
  hw.output %b : si8
}
