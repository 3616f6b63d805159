// RUN: sim %s --cycles 1
hw.module @m(in %a: !hw.array<4294967296xi64>) {}
// -----
hw.module @m(out o: i8) {
  %w = sv.wire : !hw.inout<i16777215>
  %zero = hw.constant 0 : i8
  hw.output %zero : i8
}
// -----
hw.module @m(out near: i8, out far: i8) {
  %w = sv.wire : !hw.inout<i16>
  %word = hw.constant 0x1234 : i16
  sv.assign %w, %word : i16
  %four = sv.wire : !hw.inout<i80>
  %low = hw.constant 4 : i80
  sv.assign %four, %low : i80
  %index = sv.read_inout %four : !hw.inout<i80>
  %high = hw.constant 0x10000000000000004 : i16777215
  %0 = sv.indexed_part_select_inout %w[%index : 8] : !hw.inout<i16>, i80
  %1 = sv.indexed_part_select_inout %w[%high : 8] : !hw.inout<i16>, i16777215
  %near = sv.read_inout %0 : !hw.inout<i8>
  %far = sv.read_inout %1 : !hw.inout<i8>
  hw.output %near, %far : i8, i8
}
