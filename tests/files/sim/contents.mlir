// RUN: sim %s --cycles 1 --init random

// A fill of millions of words, and then parts of it. Expected: 0, 0x70, 0.
hw.module @fill(out first: i8, out middle: i8, out last: i8) {
  %c0 = hw.constant 0 : i32
  %c1 = hw.constant 1 : i32
  %c4 = hw.constant 4 : i32
  %depth = hw.constant 2000000 : i32
  %end = hw.constant 1999999 : i32
  %zero = hw.constant 0 : i8
  %seven = hw.constant 7 : i4
  %m = sv.reg : !hw.inout<uarray<2000000xi8>>
  %first = sv.array_index_inout %m[%c0] : !hw.inout<uarray<2000000xi8>>, i32
  %middle = sv.array_index_inout %m[%c4] : !hw.inout<uarray<2000000xi8>>, i32
  %last = sv.array_index_inout %m[%end] : !hw.inout<uarray<2000000xi8>>, i32
  sv.initial {
    sv.for %i = %c0 to %depth step %c1 : i32 {
      %at = comb.extract %i from 0 : (i32) -> i21
      %word = sv.array_index_inout %m[%at] : !hw.inout<uarray<2000000xi8>>, i21
      sv.bpassign %word, %zero : i8
    }
  }
  sv.initial {
    %high = sv.indexed_part_select_inout %middle[%c4 : 4] : !hw.inout<i8>, i32
    sv.bpassign %high, %seven : i4
  }
  %0 = sv.read_inout %first : !hw.inout<i8>
  %1 = sv.read_inout %middle : !hw.inout<i8>
  %2 = sv.read_inout %last : !hw.inout<i8>
  hw.output %0, %1, %2 : i8, i8, i8
}
// -----
// Each word from the one before. Expected: 3 to the 5th, 0xf3.
hw.module @powers(out y: i8) {
  %c0 = hw.constant 0 : i3
  %c1 = hw.constant 1 : i3
  %c5 = hw.constant 5 : i3
  %one = hw.constant 1 : i8
  %three = hw.constant 3 : i8
  %m = sv.reg : !hw.inout<uarray<6xi8>>
  sv.initial {
    %first = sv.array_index_inout %m[%c0] : !hw.inout<uarray<6xi8>>, i3
    sv.bpassign %first, %one : i8
    sv.for %i = %c0 to %c5 step %c1 : i3 {
      %j = comb.add %i, %c1 : i3
      %from = sv.array_index_inout %m[%i] : !hw.inout<uarray<6xi8>>, i3
      %to = sv.array_index_inout %m[%j] : !hw.inout<uarray<6xi8>>, i3
      %old = sv.read_inout %from : !hw.inout<i8>
      %new = comb.mul %old, %three : i8
      sv.bpassign %to, %new : i8
    }
  }
  %last = sv.array_index_inout %m[%c5] : !hw.inout<uarray<6xi8>>, i3
  %y = sv.read_inout %last : !hw.inout<i8>
  hw.output %y : i8
}
// -----
// Two dimensions: a fill, a file over it, and a write beside a reset. Expected: 0x11, 0x55, 0x77, 0.
hw.module @nested(in %clk: i1, out loaded: i8, out filled: i8, out written: i8, out beyond: i8) {
  %false = hw.constant false
  %c0 = hw.constant 0 : i2
  %c1 = hw.constant 1 : i2
  %c2 = hw.constant 2 : i2
  %c3 = hw.constant 3 : i2
  %filler = hw.constant 0x55 : i8
  %data = hw.constant 0x77 : i8
  %m = sv.reg : !hw.inout<uarray<3xuarray<3xi8>>>
  sv.initial {
    sv.for %i = %c0 to %c3 step %c1 : i2 {
      sv.for %j = %c0 to %c3 step %c1 : i2 {
        %row = sv.array_index_inout %m[%i] : !hw.inout<uarray<3xuarray<3xi8>>>, i2
        %word = sv.array_index_inout %row[%j] : !hw.inout<uarray<3xi8>>, i2
        sv.bpassign %word, %filler : i8
      }
    }
    sv.readmem %m, "contents.hex", MemBaseHex : !hw.inout<uarray<3xuarray<3xi8>>>
  }
  %r1 = sv.array_index_inout %m[%c1] : !hw.inout<uarray<3xuarray<3xi8>>>, i2
  %r2 = sv.array_index_inout %m[%c2] : !hw.inout<uarray<3xuarray<3xi8>>>, i2
  %w10 = sv.array_index_inout %r1[%c0] : !hw.inout<uarray<3xi8>>, i2
  %w13 = sv.array_index_inout %r1[%c3] : !hw.inout<uarray<3xi8>>, i2
  %w21 = sv.array_index_inout %r2[%c1] : !hw.inout<uarray<3xi8>>, i2
  %w22 = sv.array_index_inout %r2[%c2] : !hw.inout<uarray<3xi8>>, i2
  sv.always posedge %clk, posedge %false {
    sv.if %false { } else { sv.passign %w22, %data : i8 }
  }
  %0 = sv.read_inout %w10 : !hw.inout<i8>
  %1 = sv.read_inout %w21 : !hw.inout<i8>
  %2 = sv.read_inout %w22 : !hw.inout<i8>
  %3 = sv.read_inout %w13 : !hw.inout<i8>
  hw.output %0, %1, %2, %3 : i8, i8, i8, i8
}
// -----
hw.module @input(in %d: i8) {
  %false = hw.constant false
  %m = sv.reg : !hw.inout<uarray<2xi8>>
  %word = sv.array_index_inout %m[%false] : !hw.inout<uarray<2xi8>>, i1
  sv.initial { sv.bpassign %word, %d : i8 }
}
