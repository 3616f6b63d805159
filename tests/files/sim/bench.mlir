// RUN: sim library.mlir %s --cycles 1
// RUN: prove library.mlir %s

// The top is in the second file.
hw.module.extern @double(in %a: i8, out y: i8)
hw.module @bench(out y: i8) {
  %three = hw.constant 3 : i8
  %six = hw.constant 6 : i8
  %y = hw.instance "double" @double(a: %three: i8) -> (y: i8)
  %is_right = comb.icmp eq %y, %six : i8
  verif.assert %is_right : i1
  hw.output %y : i8
}
