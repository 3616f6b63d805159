// RUN: opt %s -p 'hw.module(comb-int-range-narrowing,canonicalize,cse)'
hw.module @narrow(in %a: i8, in %b: i8, out sum: i32, out less: i1, out small: i1) {
  %zeros = hw.constant 0 : i24
  %limit = hw.constant 512 : i32
  %x = comb.concat %zeros, %a : i24, i8
  %y = comb.concat %zeros, %b : i24, i8
  %sum = comb.add %x, %y {sv.namehint = "sum"} : i32
  %less = comb.icmp slt %x, %y : i32
  %small = comb.icmp ult %sum, %limit : i32
  hw.output %sum, %less, %small : i32, i1, i1
}
