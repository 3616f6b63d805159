// a write that hangs over either end changes the bits that are in range
// STEP: base=1 d='hd -> down='h03 up='h1a wide='h7a
// STEP: base=6 -> down='h68 up='h40 wide='h40
// YOSYS: proc; sat -verify -set base 1 -set d 13 -prove down 3 -prove up 26
// LINT
hw.module @top(in %base: i3, in %d: i4, out down: i8, out up: i8, out wide: i8) {
  %zero = hw.constant 0 : i8
  %three = hw.constant 3 : i4
  %all = comb.concat %three, %d : i4, i4
  %u = sv.reg : !hw.inout<i8>
  %v = sv.reg : !hw.inout<i8>
  %w = sv.reg : !hw.inout<i8>
  %below = sv.indexed_part_select_inout %u[%base decrement : 4] : !hw.inout<i8>, i3
  %above = sv.indexed_part_select_inout %v[%base : 4] : !hw.inout<i8>, i3
  %whole = sv.indexed_part_select_inout %w[%base : 8] : !hw.inout<i8>, i3
  sv.alwayscomb {
    sv.bpassign %u, %zero : i8
    sv.bpassign %v, %zero : i8
    sv.bpassign %w, %zero : i8
    sv.bpassign %below, %d : i4
    sv.bpassign %above, %d : i4
    sv.bpassign %whole, %all : i8
  }
  %down = sv.read_inout %u : !hw.inout<i8>
  %up = sv.read_inout %v : !hw.inout<i8>
  %wide = sv.read_inout %w : !hw.inout<i8>
  hw.output %down, %up, %wide : i8, i8, i8
}
// -----
// a write beyond an inner array leaves its neighbour alone
// STEP: j=2 -> y='h000f00
// STEP: j=3 -> y=0
// LINT
hw.module @top(in %j: i2, out y: !hw.array<2xarray<3xi4>>) {
  %false = hw.constant false
  %ones = hw.constant -1 : i4
  %zero = hw.constant 0 : i24
  %empty = hw.bitcast %zero : (i24) -> !hw.array<2xarray<3xi4>>
  %v = sv.reg : !hw.inout<array<2xarray<3xi4>>>
  %row = sv.array_index_inout %v[%false] : !hw.inout<array<2xarray<3xi4>>>, i1
  %cell = sv.array_index_inout %row[%j] : !hw.inout<array<3xi4>>, i2
  sv.alwayscomb {
    sv.bpassign %v, %empty : !hw.array<2xarray<3xi4>>
    sv.bpassign %cell, %ones : i4
  }
  %y = sv.read_inout %v : !hw.inout<array<2xarray<3xi4>>>
  hw.output %y : !hw.array<2xarray<3xi4>>
}
// -----
// the constant of an unpacked array starts with element 0, and that of a packed one ends with it
// STEP: i=0 j=0 -> y=2
// STEP: i=1 j=1 -> y=3
hw.module @top(in %i: i1, in %j: i1, out y: i4) {
  %values = hw.aggregate_constant [[1 : i4, 2 : i4], [3 : i4, 4 : i4]] : !hw.uarray<2xarray<2xi4>>
  %table = sv.reg init %values : !hw.inout<uarray<2xarray<2xi4>>>
  %at = sv.array_index_inout %table[%i] : !hw.inout<uarray<2xarray<2xi4>>>, i1
  %row = sv.read_inout %at : !hw.inout<array<2xi4>>
  %y = hw.array_get %row[%j] : !hw.array<2xi4>, i1
  hw.output %y : i4
}
