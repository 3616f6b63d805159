// RUN: verilog %s --check
// RUN: sim %s --vectors turnstile.csv

// From `python designs.py Turnstile`.
module {
  esi.manifest.sym @Turnstile name "Turnstile" summary "A coin lets one person through, and a push without one sets off the alarm."
  hw.module @Turnstile(in %clk : !seq.clock, in %rst : i1, in %coin : i1, in %push : i1, out open : i1, out alarm : i1, out passed : ui4) attributes {output_file = #hw.output_file<"Turnstile.sv", includeReplicatedOps>} {
    %0:3 = fsm.hw_instance "Toll" @Toll(%coin, %push), clock %clk, reset %rst : (i1, i1) -> (i1, i1, i1)
    %1 = comb.and bin %0#1, %push : i1
    %false = hw.constant false
    %Counter.out = hw.instance "Counter" sym @Counter @Counter_increment_on_clearFalse_width4(clk: %clk: !seq.clock, rst: %rst: i1, clear: %false: i1, increment: %1: i1) -> (out: ui4) {esi.appid = #esi.appid<"passed">}
    hw.output %0#1, %0#2, %Counter.out : i1, i1, ui4
  }
  fsm.machine @Toll(%arg0: i1, %arg1: i1) -> (i1, i1, i1) attributes {clock_name = "clk", in_names = ["coin", "push"], out_names = ["is_locked", "is_open", "is_alarm"], reset_name = "rst", initialState = "locked"} {
    fsm.state @locked output {
      %true = hw.constant true
      %false = hw.constant false
      %false_0 = hw.constant false
      fsm.output %true, %false, %false_0 : i1, i1, i1
    } transitions {
      fsm.transition @open guard {
        fsm.return %arg0
      }
      fsm.transition @alarm guard {
        fsm.return %arg1
      }
    }
    fsm.state @open output {
      %false = hw.constant false
      %true = hw.constant true
      %false_0 = hw.constant false
      fsm.output %false, %true, %false_0 : i1, i1, i1
    } transitions {
      fsm.transition @locked guard {
        fsm.return %arg1
      }
    }
    fsm.state @alarm output {
      %false = hw.constant false
      %false_0 = hw.constant false
      %true = hw.constant true
      fsm.output %false, %false_0, %true : i1, i1, i1
    } transitions {
      fsm.transition @locked guard {
        %true = hw.constant true
        %0 = comb.xor bin %arg1, %true : i1
        %1 = comb.and bin %arg0, %0 : i1
        fsm.return %1
      }
    }
  }
  esi.manifest.sym @Counter_increment_on_clearFalse_width4 name "Counter"
  hw.module @Counter_increment_on_clearFalse_width4(in %clk : !seq.clock, in %rst : i1, in %clear : i1, in %increment : i1, out out : ui4) attributes {output_file = #hw.output_file<"Counter.sv", includeReplicatedOps>, pycde.parameters = {increment_on_clear = false, width = 4 : i64}} {
    %0 = comb.or bin %increment, %clear {sv.namehint = "increment_or_clear"} : i1
    %1 = hwarith.constant 0 : ui4
    %count__reg1 = seq.compreg.ce sym @count__reg1 %6, %clk, %0 reset %rst, %1 : ui4
    %2 = hwarith.constant 0 : ui4
    %3 = hwarith.constant 1 : ui1
    %4 = hwarith.add %count__reg1, %3 : (ui4, ui1) -> ui5
    %5 = hwarith.cast %4 : (ui5) -> ui4
    %6 = comb.mux bin %clear, %2, %5 {sv.namehint = "count"} : ui4
    hw.output %count__reg1 : ui4
  }
}
