// RUN: sim %s --vectors latches.csv
// RUN: equiv %s %s
// RUN: opt %s --pass-pipeline=sv-raise

// The vectors are from Icarus.
hw.module @top(in %clk: i1, in %open: i1, in %set: i1, in %clear: i1, in %d: i4,
    out part: i4, out looped: i4, out gated: i4, out count: i4, out flag: i4, out both: i4) {
  %false = hw.constant false
  %true = hw.constant true
  %c0 = hw.constant 0 : i4
  %c1 = hw.constant 1 : i4
  %c2 = hw.constant 2 : i2
  %c15 = hw.constant 15 : i4
  %low = comb.xor %clk, %true : i1

  // Two bits are logic, and two a latch.
  %part = sv.reg init %c15 : !hw.inout<i4>
  %d0 = comb.extract %d from 0 : (i4) -> i2
  %d2 = comb.extract %d from 2 : (i4) -> i2
  sv.always {
    %bottom = sv.indexed_part_select_inout %part[%false : 2] : !hw.inout<i4>, i1
    sv.bpassign %bottom, %d0 : i2
    sv.if %open {
      %top = sv.indexed_part_select_inout %part[%c2 : 2] : !hw.inout<i4>, i2
      sv.bpassign %top, %d2 : i2
    }
  }

  %looped = sv.reg init %c0 : !hw.inout<i4>
  %1 = sv.read_inout %looped : !hw.inout<i4>
  sv.always {
    %kept = comb.mux %open, %d, %1 : i4
    sv.bpassign %looped, %kept : i4
  }

  // A clock gate.
  %enable = sv.reg init %false : !hw.inout<i1>
  sv.always { sv.if %low { sv.passign %enable, %open : i1 } }
  %enabled = sv.read_inout %enable : !hw.inout<i1>
  %pulse = comb.and %clk, %enabled : i1
  %gated = sv.reg init %c0 : !hw.inout<i4>
  sv.always posedge %pulse { sv.passign %gated, %d : i4 }

  // A counter of two latches.
  %master = sv.reg init %c1 : !hw.inout<i4>
  %slave = sv.reg init %c0 : !hw.inout<i4>
  %ahead = sv.read_inout %master : !hw.inout<i4>
  %3 = sv.read_inout %slave : !hw.inout<i4>
  %next = comb.add %3, %c1 : i4
  sv.always { sv.if %low { sv.passign %master, %next : i4 } }
  sv.always { sv.if %clk { sv.passign %slave, %ahead : i4 } }

  %flag = sv.reg init %c0 : !hw.inout<i4>
  sv.always posedge %clk, posedge %set, posedge %clear {
    sv.if %clear { sv.passign %flag, %c0 : i4 } else {
      sv.if %set { sv.passign %flag, %c15 : i4 } else { sv.passign %flag, %d : i4 }
    }
  }

  %both = sv.reg init %c0 : !hw.inout<i4>
  %5 = sv.read_inout %both : !hw.inout<i4>
  %sum = comb.add %5, %d : i4
  sv.always posedge %pulse, negedge %pulse { sv.passign %both, %sum : i4 }

  %0 = sv.read_inout %part : !hw.inout<i4>
  %2 = sv.read_inout %gated : !hw.inout<i4>
  %4 = sv.read_inout %flag : !hw.inout<i4>
  hw.output %0, %1, %2, %3, %4, %5 : i4, i4, i4, i4, i4, i4
}
