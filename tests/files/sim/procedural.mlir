// RUN: sim %s --vectors procedural.csv --record -
// RUN: sim %s --vectors procedural.csv -D DOUBLE --cycles 2
// RUN: opt %s --pass-pipeline=sv-raise

sv.macro.decl @DOUBLE
hw.module @top(in %clk: i1, in %rst_n: i1, in %a: i2, in %d: i4, out q: i4, out decoded: i4, out word: i4, out twice: i4) {
  %c0 = hw.constant 0 : i4
  %c9 = hw.constant 9 : i4
  %true = hw.constant true
  %q = sv.reg : !hw.inout<i4>
  %memory = sv.reg : !hw.inout<uarray<4xi4>>
  %word = sv.array_index_inout %memory[%a] : !hw.inout<uarray<4xi4>>, i2
  sv.alwaysff(posedge %clk) {
    sv.passign %q, %d : i4
  } (asyncreset : negedge %rst_n) {
    sv.passign %q, %c9 : i4
  }
  sv.always posedge %clk {
    sv.passign %word, %d : i4
  }

  %decoded = sv.logic : !hw.inout<i4>
  %twice = sv.logic : !hw.inout<i4>
  %t = sv.read_inout %twice : !hw.inout<i4>
  %sum = comb.add %t, %t : i4
  sv.alwayscomb {
    sv.bpassign %decoded, %c0 : i4
    %bit = sv.indexed_part_select_inout %decoded[%a : 1] : !hw.inout<i4>, i2
    sv.bpassign %bit, %true : i1
    sv.case casez %a : i2
    case b0z: { sv.bpassign %twice, %d : i4 }
    case b1z: { sv.bpassign %twice, %c9 : i4 }
    sv.ifdef.procedural @DOUBLE {
      sv.bpassign %twice, %sum : i4
    }
  }
  %0 = sv.read_inout %q : !hw.inout<i4>
  %1 = sv.read_inout %decoded : !hw.inout<i4>
  %2 = sv.read_inout %word : !hw.inout<i4>
  hw.output %0, %1, %2, %t : i4, i4, i4, i4
}
