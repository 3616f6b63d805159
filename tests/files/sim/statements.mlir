// RUN: sim %s --vectors statements.csv

// The vectors are from Icarus.
hw.module @top(in %clk: i1, in %rst_n: i1, in %n: i3, in %d: i8,
    out turns: i8, out mixed: i8, out first: i8, out second: i8, out hanging: i8, out loaded: i8) {
  %true = hw.constant true
  %i0 = hw.constant 0 : i3
  %i1 = hw.constant 1 : i3
  %i6 = hw.constant 6 : i3
  %c0 = hw.constant 0 : i8
  %c9 = hw.constant 9 : i8
  %nibble = comb.extract %d from 0 : (i8) -> i4
  %odd = comb.extract %d from 0 : (i8) -> i1

  // A loop whose bound is an input.
  %turns = sv.reg : !hw.inout<i8>
  sv.alwayscomb {
    sv.bpassign %turns, %c0 : i8
    sv.for %i = %i0 to %n step %i1 : i3 {
      %now = sv.read_inout %turns : !hw.inout<i8>
      %more = comb.add %now, %d : i8
      sv.bpassign %turns, %more : i8
    }
  }

  // `<=` wins over a later `=`. Two processes share a temporary.
  %mixed = sv.reg init %c0 : !hw.inout<i8>
  %first = sv.reg init %c0 : !hw.inout<i8>
  %second = sv.reg init %c0 : !hw.inout<i8>
  %temporary = sv.reg : !hw.inout<i8>
  sv.always posedge %clk {
    sv.if %odd { sv.passign %mixed, %c9 : i8 }
    sv.bpassign %mixed, %d : i8
    sv.bpassign %temporary, %d : i8
    %t = sv.read_inout %temporary : !hw.inout<i8>
    %twice = comb.add %t, %t : i8
    sv.case casez %n : i3
    case b001: { sv.passign %first, %twice : i8 }
    case b01z: { }
    case b100: { }
    case bzz0: { sv.passign %first, %t : i8 }
    case b101: { }
    default: { sv.passign %first, %c9 : i8 }
  }
  sv.always posedge %clk {
    sv.bpassign %temporary, %c9 : i8
    %t = sv.read_inout %temporary : !hw.inout<i8>
    %sum = comb.add %t, %d : i8
    sv.case %n : i3
    case b001: { }
    case b010: { sv.passign %second, %t : i8 }
    case b011: { }
    default: { sv.passign %second, %sum : i8 }
  }

  // Selects that hang over the ends.
  %hanging = sv.reg : !hw.inout<i8>
  sv.alwayscomb {
    sv.bpassign %hanging, %c0 : i8
    %top = sv.indexed_part_select_inout %hanging[%i6 : 4] : !hw.inout<i8>, i3
    sv.bpassign %top, %nibble : i4
    %moving = sv.indexed_part_select_inout %hanging[%n : 4] : !hw.inout<i8>, i3
    sv.bpassign %moving, %nibble : i4
  }

  // An asynchronous load, active low, that also acts at the start.
  %loaded = sv.reg : !hw.inout<i8>
  %reset = comb.xor %rst_n, %true : i1
  %5 = sv.read_inout %loaded : !hw.inout<i8>
  %next = comb.add %5, %c9 : i8
  sv.always posedge %clk, negedge %rst_n {
    sv.if %rst_n { sv.passign %loaded, %next : i8 } else { sv.passign %loaded, %d : i8 }
  }
  sv.initial { sv.if %reset { sv.bpassign %loaded, %d : i8 } }

  %0 = sv.read_inout %turns : !hw.inout<i8>
  %1 = sv.read_inout %mixed : !hw.inout<i8>
  %2 = sv.read_inout %first : !hw.inout<i8>
  %3 = sv.read_inout %second : !hw.inout<i8>
  %4 = sv.read_inout %hanging : !hw.inout<i8>
  hw.output %0, %1, %2, %3, %4, %5 : i8, i8, i8, i8, i8, i8
}
