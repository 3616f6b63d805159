// RUN: verilog %s
sv.macro.decl @VERBOSE
emit.fragment @defaults {
  sv.ifdef @VERBOSE {} else { sv.macro.def @VERBOSE "1" }
}
hw.module @processes(in %clock: i1, in %reset_n: i1, in %op: i2, in %a: i8, in %pad: !hw.inout<i8>, out chosen: i8, out swapped: i8, out word: i8)
    attributes {emit.fragments = [@defaults]} {
  %zero = hw.constant 0 : i8
  %choice = sv.logic : !hw.inout<i8>
  %before = sv.reg : !hw.inout<i8>
  %file = sv.reg : !hw.inout<array<4xi8>>
  %slot = sv.array_index_inout %file[%op] : !hw.inout<array<4xi8>>, i2
  %outside = sv.read_inout %pad : !hw.inout<i8>
  sv.alwayscomb {
    sv.bpassign %choice, %a : i8
    %old = sv.read_inout %choice : !hw.inout<i8>
    sv.case casez %op : i2
    case b1z: { sv.bpassign %choice, %outside : i8 }
    default: { sv.bpassign %choice, %zero : i8 }
    sv.bpassign %before, %old : i8
  }
  sv.alwaysff(posedge %clock) {
    sv.passign %slot, %a : i8
    %verbose = sv.macro.ref.expr @VERBOSE() : () -> i1
    sv.if %verbose { sv.write "a = %d\0A"(%a) : i8 }
  } (syncreset : negedge %reset_n) {
    sv.passign %slot, %zero : i8
  }
  %chosen = sv.read_inout %choice : !hw.inout<i8>
  %swapped = sv.read_inout %before : !hw.inout<i8>
  %word = sv.read_inout %slot : !hw.inout<i8>
  hw.output %chosen, %swapped, %word : i8, i8, i8
}
