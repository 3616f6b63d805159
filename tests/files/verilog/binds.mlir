// RUN: verilog %s
// A `bind` within a module is written after it, under the same macros.
sv.macro.decl @CHECKS
sv.interface @view { sv.interface.signal @pc : i16 }
hw.module private @checker() {}
hw.module private @core() {
  hw.instance "checks" sym @checks @checker() -> () {doNotPrint = true}
  %probe = sv.interface.instance sym @probe {doNotPrint} : !sv.interface<@view>
}
hw.module @bench() {
  hw.instance "core" @core() -> ()
  sv.ifdef @CHECKS {
    sv.bind <@core::@checks>
  }
}
sv.bind.interface <@core::@probe>
