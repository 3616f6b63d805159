// RUN: sim %s --data m.json
// What only CIRCT writes: a reset of the callee, a `ref` cell that is not marked, a `seq_mem` with
// `read_en`, and a remainder with the sign of the dividend. -7 rem 2 is -1, so m ends as [255, 2, 3, 4].
module attributes {calyx.entrypoint = "main"} {
  calyx.component @f(%clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %left = hw.constant -7 : i8
    %right = hw.constant 2 : i8
    %out:6 = calyx.memory @out <[4] x 8> [2] : i2, i8, i1, i1, i8, i1
    %old:8 = calyx.seq_mem @old <[2] x 8> [1] : i1, i8, i1, i1, i1, i8, i1, i1
    %rem:7 = calyx.std_rems_pipe @rem : i1, i1, i1, i8, i8, i8, i1
    calyx.wires {
      calyx.group @write {
        calyx.assign %old#1 = %rem#5 : i8
        calyx.assign %old#2 = %true : i1
        calyx.group_done %old#3 : i1
      }
      calyx.group @read {
        calyx.assign %old#6 = %true : i1
        calyx.group_done %old#7 : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.invoke @rem(%rem#3 = %left, %rem#4 = %right) -> (i8, i8)
        calyx.enable @write
        calyx.enable @read
        calyx.invoke @out(%out#1 = %old#5) -> (i8)
      }
    }
  }
  calyx.component @main(%clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %m:7 = calyx.memory @m <[4] x 8> [2] {external = true} : i2, i8, i1, i1, i1, i8, i1
    %f:4 = calyx.instance @callee of @f : i1, i1, i1, i1
    calyx.wires {
      calyx.group @init {
        calyx.assign %f#1 = %true : i1
        calyx.assign %f#2 = %true : i1
        calyx.group_done %f#3 : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @init
        calyx.invoke @callee[out = m]() -> ()
      }
    }
  }
}
