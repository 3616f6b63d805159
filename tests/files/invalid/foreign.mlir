// RUN: verilog %s
FIRRTL version 4.0.0
circuit Top :
// -----
module {
  firrtl.circuit "Top" {}
}
// -----
// An export that failed.
