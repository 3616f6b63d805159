// RUN: calyx %s
// The names of the bindings come from the signature, though every value is a number.
calyx.component @foo(%a: i8, %b: i8, %go: i1 {go}, %clk: i1 {clk}, %reset: i1 {reset}) -> (%c: i8, %d: i8, %done: i1 {done}) {
  calyx.wires {}
  calyx.control {}
}
calyx.component @main(%x: i8, %y: i8, %go: i1 {go}, %clk: i1 {clk}, %reset: i1 {reset}) -> (%z: i8, %w: i8, %done: i1 {done}) {
  %0:8 = calyx.instance @foo of @foo : i8, i8, i1, i1, i1, i8, i8, i1
  calyx.wires {}
  calyx.control {
    calyx.seq {
      calyx.invoke @foo[](%0#0 = %x, %z = %0#5, %0#1 = %y, %w = %0#6) -> (i8, i8, i8, i8)
      calyx.invoke @foo(b = %x)(d = %z)
    }
  }
}
// -----
calyx.component @main(%x: i8, %go: i1 {go}, %clk: i1 {clk}, %reset: i1 {reset}) -> (%done: i1 {done}) {
  %0:6 = calyx.register @r : i8, i1, i1, i1, i8, i1
  calyx.wires {}
  calyx.control { calyx.invoke @r(in = %x, input = %x)() }
}
// -----
calyx.component @main(%x: i8, %go: i1 {go}, %clk: i1 {clk}, %reset: i1 {reset}) -> (%done: i1 {done}) {
  %0:6 = calyx.register @r : i8, i1, i1, i1, i8, i1
  calyx.wires {}
  calyx.control { calyx.invoke @r(%0#0 = %x, %0#0 = %x) -> (i8, i8) }
}
