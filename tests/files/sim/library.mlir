hw.module @double(in %a: i8, out y: i8) {
  %y = comb.add %a, %a : i8
  hw.output %y : i8
}
