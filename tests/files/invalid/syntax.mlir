// RUN: opt %s
hw.module @m(in %a: i8) { %0 = comb.addd %a, %a : i8 }
// -----
hw.module @m(in %a: i8) { %0 = comb.sub %a %a : i8 }
// -----
hw.module @m(in %count: i8) { %0 = comb.add %cuont, %count : i8 }
// -----
hw.module @m(in %a: i8) {
  %0 = comb.extract %late from 0 : (i4) -> i1
  %late = comb.add %a, %a : i8
}
// -----
hw.module @first() {
hw.module @second() {}
// -----
hw.module @m() { %0 = hw.constant 16 : i4 }
// -----
hw.module @m(in %a: i99999999) {}
// -----
hw.module @m() { %0 = arith.constant 1 : i4 }
// -----
hw.module @m() { sv.verbatim "no end }
