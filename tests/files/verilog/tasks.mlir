// RUN: verilog %s -O0
// System tasks and functions, and statements that only simulators run.
sv.macro.decl @NEXT
sv.macro.decl @READY
sv.ifdef @READY {
} else {
  sv.macro.error "define READY"
}
hw.module @tasks(in %clk: i1, in %a: i8, in %file: i32, in %p: !hw.inout<i8>, in %q: !hw.inout<i8>) {
  sv.info "elaborating"
  sv.warning "no parameters"
  sv.alias %p, %q : !hw.inout<i8>, !hw.inout<i8>
  %r = sv.reg : !hw.inout<i8>
  sv.ordered {
    sv.verbatim "// first"
    sv.verbatim "// second"
  }
  sv.always posedge %clk {
    %long = sv.system.time : i64
    %short = sv.system.stime : i32
    sv.info.procedural "at %d"(%long) : i64
    sv.warning.procedural "at %d"(%short) : i32
    %left = sv.constantStr "left"
    %right = sv.constantStr "right"
    %both = sv.concat_str (%left, %right) : !hw.string
    sv.fwrite %file, "%s"(%both) : !hw.string
    sv.fflush fd %file
    sv.fflush
    sv.fclose %file

    // Each is evaluated once, though it is used twice.
    %drawn = sv.verbatim.expr.se "$urandom" : () -> i32
    %next = sv.macro.ref.expr.se @NEXT() : () -> i32
    sv.write "%d %d %d %d"(%drawn, %drawn, %next, %next) : i32, i32, i32, i32

    sv.nonstandard.deposit %r, %a : i8
    sv.release %r : !hw.inout<i8>
    sv.stop 1
  }
}
// -----
// The `sim` dialect's ways to end a run.
hw.module @endings(in %clock: !seq.clock, in %pause: i1, in %finish: i1, in %fail: i1) {
  sim.clocked_pause %clock, %pause, verbose
  sim.finish %clock, %finish
  sim.triggered %clock if %fail {
    sim.pause quiet
    sim.terminate failure, verbose
  }
}
// -----
// A list of files.
emit.file "notes.txt" sym @notes {
  emit.verbatim "a note"
}
emit.file_list "notes.f", [@notes]
