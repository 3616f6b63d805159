// RUN: verilog %s
!entry = !hw.struct<tag: i2, data: !hw.array<3xi4>>
hw.module @aggregates(in %e: !entry, in %i: i2, in %v: i4, out element: i4, out changed: !entry, out rom: i8, out either: i6) {
  %data = hw.struct_extract %e["data"] : !entry
  %element = hw.array_get %data[%i] : !hw.array<3xi4>, i2
  %written = hw.array_inject %data[%i], %v : !hw.array<3xi4>, i2
  %changed = hw.struct_inject %e["data"], %written : !entry
  %table = hw.aggregate_constant [1 : i8, 2 : i8, 4 : i8, 8 : i8] : !hw.array<4xi8>
  %rom = hw.array_get %table[%i] : !hw.array<4xi8>, i2
  %union = hw.union_create "narrow", %v : !hw.union<narrow: i4 offset 1, wide: i6>
  %either = hw.union_extract %union["wide"] : !hw.union<narrow: i4 offset 1, wide: i6>
  hw.output %element, %changed, %rom, %either : i4, !entry, i8, i6
}
