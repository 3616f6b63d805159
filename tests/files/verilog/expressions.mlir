// RUN: verilog %s -O0
hw.module @expressions(in %a: i8, in %b: i8, in %s: i1, in %none: i0, in %spare: i8,
    out nested: i8, out signed: i8, out reduced: i1, out slice: i4, out shared: i8, out guarded: i8, out empty: i0) {
  %ones = hw.constant -1 : i8
  %zero = hw.constant 0 : i8
  %0 = comb.sub %b, %a : i8
  %1 = comb.sub %a, %0 : i8
  %2 = comb.mul %1, %b : i8
  %3 = comb.shrs %a, %b : i8
  %4 = comb.xor %3, %ones : i8
  %5 = comb.icmp eq %a, %ones : i8
  %6 = comb.icmp uge %b, %zero : i8
  %7 = comb.and %s, %5, %6 : i1
  %8 = comb.concat %a, %none, %b : i8, i0, i8
  %9 = comb.extract %8 from 6 : (i16) -> i4
  %10 = comb.add %a, %b {sv.namehint = "sum"} : i8
  %11 = comb.mux %s, %10, %zero : i8
  %12 = comb.modu %zero, %a : i8
  hw.output %2, %4, %7, %9, %11, %12, %none : i8, i8, i1, i4, i8, i8, i0
}
