// RUN: equiv %s %s --top quotient --top-b saturated
// RUN: equiv %s %s --top element --top-b clamped
// RUN: equiv %s %s --top element --top-b complement

hw.module @quotient(in %b: i4, out o: i4) {
  %ones = hw.constant -1 : i4
  %0 = comb.divu %ones, %b : i4
  hw.output %0 : i4
}

hw.module @saturated(in %b: i4, out o: i4) {
  %zero = hw.constant 0 : i4
  %ones = hw.constant -1 : i4
  %is_zero = comb.icmp eq %b, %zero : i4
  %0 = comb.divu %ones, %b : i4
  %1 = comb.mux %is_zero, %ones, %0 : i4
  hw.output %1 : i4
}

hw.module @element(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [7 : i4, 6 : i4, 5 : i4] : !hw.array<3xi4>
  %0 = hw.array_get %table[%at] : !hw.array<3xi4>, i2
  hw.output %0 : i4
}

hw.module @clamped(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [7 : i4, 7 : i4, 6 : i4, 5 : i4] : !hw.array<4xi4>
  %0 = hw.array_get %table[%at] : !hw.array<4xi4>, i2
  hw.output %0 : i4
}

// Differs only within range.
hw.module @complement(in %at: i2, out o: i4) {
  %table = hw.aggregate_constant [0 : i4, 7 : i4, 6 : i4, 2 : i4] : !hw.array<4xi4>
  %0 = hw.array_get %table[%at] : !hw.array<4xi4>, i2
  hw.output %0 : i4
}
