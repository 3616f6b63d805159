// RUN: sim %s --data m.json
// Static control, holes and constants, as CIRCT spells them. The upper byte of 2.0 is 64, and it is
// added three times. Then the sum goes to an undefined address, which is 0. So m ends as [192, 2, 3, 4].
module attributes {calyx.entrypoint = "main"} {
  calyx.component @main(%clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %shift = hw.constant 24 : i32
    %anywhere = calyx.undef : i2
    %two = calyx.constant @two <2.0 : f32> : i32
    %down:3 = calyx.std_rsh @down : i32, i32, i32
    %byte:2 = calyx.std_slice @byte : i32, i8
    %add:3 = calyx.std_add @add : i8, i8, i8
    %sum:6 = calyx.register @sum : i8, i1, i1, i1, i8, i1
    %less:3 = calyx.std_lt @less : i8, i8, i1
    %limit = hw.constant 150 : i8
    %m:7 = calyx.memory @m <[4] x 8> [2] {external = true} : i2, i8, i1, i1, i1, i8, i1
    calyx.wires {
      calyx.assign %down#0 = %two : i32
      calyx.assign %down#1 = %shift : i32
      calyx.assign %byte#0 = %down#2 : i32
      calyx.assign %less#0 = %sum#4 : i8
      calyx.assign %less#1 = %limit : i8
      calyx.static_group latency<1> @step {
        calyx.assign %add#0 = %sum#4 : i8
        calyx.assign %add#1 = %byte#1 : i8
        calyx.assign %sum#0 = %add#2 : i8
        calyx.assign %sum#1 = %true : i1
      }
      calyx.group @outer {
        %start = calyx.hole @store[go]
        %stored = calyx.hole @store[done]
        calyx.assign %start = %true : i1
        calyx.group_done %stored : i1
      }
      calyx.group @store {
        %never = calyx.undef : i1
        %active = calyx.group_go %never : i1
        calyx.assign %m#0 = %anywhere : i2
        calyx.assign %m#1 = %sum#4 : i8
        calyx.assign %m#2 = %active : i1
        calyx.group_done %m#6 : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.static_repeat 5 {
          calyx.static_if %less#2 {
            calyx.enable @step
          }
        }
        calyx.enable @outer
      }
    }
  }
}
