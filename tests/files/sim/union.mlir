// RUN: sim %s --cycles 0 --set in=1

// A field's offset counts from the lowest bit.
hw.module @top(in %in: i1, out out: !hw.union<a: i1 offset 1, b: i5>) {
  %0 = hw.union_create "a", %in : !hw.union<a: i1 offset 1, b: i5>
  hw.output %0 : !hw.union<a: i1 offset 1, b: i5>
}
