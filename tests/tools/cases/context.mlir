// signed operators keep their sign as a selector, a bound, a step and an index
// STEP: a='hc b='he -> chosen=1 turns=2 picked=1
hw.module @top(in %a: i4, in %b: i4, out chosen: i1, out turns: i4, out picked: i1) {
  %false = hw.constant false
  %true = hw.constant true
  %zero = hw.constant 0 : i4
  %one = hw.constant 1 : i4
  %table = hw.constant 0x4000 : i16
  %c = sv.reg : !hw.inout<i1>
  %t = sv.reg : !hw.inout<i4>
  %turns = sv.read_inout %t : !hw.inout<i4>
  %half = comb.shrs %a, %one : i4
  %bound = comb.divs %a, %b : i4
  %step = comb.divs %b, %b : i4
  sv.alwayscomb {
    sv.case %half : i4
    case b1110: { sv.bpassign %c, %true : i1 }
    default: { sv.bpassign %c, %false : i1 }
    sv.bpassign %t, %zero : i4
    sv.for %i = %zero to %bound step %step : i4 {
      %next = comb.add %turns, %one : i4
      sv.bpassign %t, %next : i4
    }
  }
  %chosen = sv.read_inout %c : !hw.inout<i1>
  %index = comb.shrs %a, %one : i4
  %picked = sv.indexed_part_select %table[%index : 1] : i16, i4
  hw.output %chosen, %turns, %picked : i1, i4, i1
}
// -----
// a printed value is signed only under `$signed`, however often that is used
// STEP: clk=0 a='hf0 b=3 clk=1
// PRINTS: 251 -16 -16 240
hw.module @top(in %clk: i1, in %a: i8, in %b: i8) {
  %third = comb.divs %a, %b : i8
  %signed = sv.system "signed"(%a) : (i8) -> i8
  %text = sv.verbatim.expr "-16" : () -> i8
  sv.always posedge %clk {
    sv.write "%0d %0d %0d %0d\n"(%third, %signed, %signed, %text) : i8, i8, i8, i8
  }
}
// -----
// Yosys does not widen an index
// YOSYS: proc; sat -verify -set v 4 -set i 1 -set s 1 -prove inverted 1 -prove chosen 1
// LINT
hw.module @top(in %v: !hw.array<4xi1>, in %i: i2, in %s: i1, out inverted: i1, out chosen: i1) {
  %ones = hw.constant -1 : i2
  %two = hw.constant 2 : i2
  %inverse = comb.xor %i, %ones : i2
  %inverted = hw.array_get %v[%inverse] : !hw.array<4xi1>, i2
  %less = comb.add %i, %ones, %two : i2
  %either = comb.mux %s, %less, %i : i2
  %chosen = hw.array_get %v[%either] : !hw.array<4xi1>, i2
  hw.output %inverted, %chosen : i1, i1
}
// -----
// an external module gets numbers of CIRCT's size and sign, and reals in any notation
// BENCH: module ext #(parameter A = 0, B = 0, C = 0, parameter real R = 0, S = 0);
// BENCH:   initial $display("%0d %0d %0d %0d %.2f %.2f", $bits(A), A - 4, B - 4, C, R, S);
// BENCH: endmodule
// PRINTS: 32 -1 -1 -7 1.50 -0.25
hw.module.extern @ext<A: i2, B: si40, C: si8, R: f32, S: f64>()
hw.module @top() {
  hw.instance "u" @ext<A: i2 = 3, B: si40 = 3, C: si8 = -7, R: f32 = 0x3FC00000, S: f64 = 0xBFD0000000000000>() -> ()
}
// -----
// an expression of parameters has the width of its type
// STEP: -> y=5
// LINT
hw.module private @child<N: i6 = 1>(out y: i6) {
  %n = hw.param.value i6 = #hw.param.decl.ref<"N">
  hw.output %n : i6
}
hw.module @top<SIZE: i6 = 16>(out y: i6) {
  %y = hw.instance "u" @child<N: i6 = #hw.param.expr.add<#hw.param.expr.clog2<#hw.param.decl.ref<"SIZE">>, 1>>() -> (y: i6)
  hw.output %y : i6
}
// -----
// ports keep their bounds, their sign and a `$` in their names
// STEP: up='h1 high='h4 s='hc -> first$bit=1 third=1 picked=1 half=6 less=0 minus=-4
// HAS: input  [0:3]
// HAS: high[4]
// HAS: output signed [1:-2] minus
// LINT
hw.module @top(
  in %up: i4 {sv.bounds = [0, 3]}, in %high: i4 {sv.bounds = [5, 2]}, in %s: i4 {sv.signed},
  out first$bit: i1, out third: i1, out picked: i1, out half: i4, out less: i1, out minus: i4 {sv.signed, sv.bounds = [1, -2]}
) {
  %one = hw.constant 1 : i4
  %first = comb.extract %up from 0 : (i4) -> i1
  %third = comb.extract %high from 2 : (i4) -> i1
  %index = comb.extract %s from 0 : (i4) -> i2
  %picked = sv.indexed_part_select %up[%index : 1] : i4, i2
  %half = comb.shru %s, %one : i4
  %sum = comb.add %s, %s : i4
  %less = comb.icmp ult %s, %sum : i4
  hw.output %first, %third, %picked, %half, %less, %s : i1, i1, i1, i4, i1, i4
}
