// RUN: verilog %s -o /dev/null
// Flattening is told once, and each rename of a root's port. A private module's ports are nobody's concern.
hw.module.extern @cell(in %pair: !hw.struct<a: i1, b: i1>)
hw.module private @inner(in %wire: !hw.array<2xi4>) {}
hw.module @top(in %reg: !hw.struct<a: i1, b: i1>, in %top: !hw.array<2xi4>, in %bits: !hw.array<2xi1>) {
  hw.instance "cell" @cell(pair: %reg: !hw.struct<a: i1, b: i1>) -> ()
  hw.instance "inner" @inner(wire: %top: !hw.array<2xi4>) -> ()
}
