// RUN: opt %s -p 'lower-to-modules,sv-flatten-interfaces,hw.module(sv-unroll-generate),verif-check-contracts'
// An interface becomes a wire for each signal.
sv.interface @link {
  sv.interface.signal @data : i8
}
hw.module @top(in %a: i8, out b: i8) {
  %bus = sv.interface.instance : !sv.interface<@link>
  sv.interface.signal.assign %bus(@link::@data) = %a : i8
  %b = sv.interface.signal.read %bus(@link::@data) : i8
  hw.output %b : i8
}
// -----
// A loop becomes a copy of its body for each count.
hw.module @top() {
  sv.generate.for %i : i4 = 0 to 2 step 1 name "lane" {
    %index = sv.wire : !hw.inout<i4>
    sv.assign %index, %i : i4
  }
}
// -----
// A test becomes a module, and a contract in it becomes an assumption and an assertion.
verif.formal @test {} {
  %a = verif.symbolic_value : i1
  %b = verif.contract %a : i1 {
    verif.require %a : i1
    verif.ensure %b : i1
  }
}
