//! What `sim` takes from other programs and leaves for them: C functions, files, reports and waveforms.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("sim: DPI imports", &["cc"], calls_c),
        trial("sim: prints to files", &[], prints_to_files),
        trial("sim: seeds", &[], runs_seeds),
        trial("sim: coverage", &["lcov", "genhtml"], counts_coverage),
        trial("sim: types in waveforms", &[], shows_types),
        trial("sim: Verilog through Yosys", &["yosys"], goes_through_yosys),
    ]
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap()
}

fn calls_c(scratch: &Scratch) {
    scratch.write(
        "model.c",
        "static int total;
         void accumulate(char step, int *sum) { *sum = total += step; }
         void swap(const unsigned *in, unsigned *out) { out[0] = in[2]; out[1] = in[1]; out[2] = in[0]; }",
    );
    scratch.write(
        "top.mlir",
        "sim.func.dpi @accumulate(in %step: i8, out sum: i32)
         sim.func.dpi @swap(in %a: i96, out y: i96)
         hw.module @top(in %clk: !seq.clock, in %step: i8, in %a: i96, out sum: i32, out y: i96) {
           %sum = sim.func.dpi.call @accumulate(%step) clock %clk : (i8) -> i32
           %y = sim.func.dpi.call @swap(%a) : (i96) -> i96
           hw.output %sum, %y : i32, i96
         }",
    );
    scratch.run("cc -shared -fPIC -fsigned-char model.c -o model.so");
    let run = "gatewright sim top.mlir --set step=-2 --set a=0x100000002_00000003 --cycles 5";
    let printed = scratch.run(&format!("{run} --dpi model.so"));
    assert_eq!(printed, "sum=0xfffffff6\ny=0x30000000200000001\n");
    assert!(scratch.fail(run, 2).contains("--dpi"));
}

fn prints_to_files(scratch: &Scratch) {
    scratch.write(
        "top.mlir",
        r#"hw.module @top(in %clk: !seq.clock) {
             %one = hw.constant 1 : i4
             %next = comb.add %count, %one : i4
             %count = seq.firreg %next clock %clk : i4
             %name = sim.fmt.literal "counts.log"
             %digits = sim.fmt.bin %count : i4
             %end = sim.fmt.literal "\n"
             %line = sim.fmt.concat (%digits, %end)
             sim.triggered %clk {
               %file = sim.get_file %name
               sim.proc.print %line to %file
             }
           }"#,
    );
    assert_eq!(scratch.run("gatewright sim top.mlir --cycles 3"), "");
    assert_eq!(read(scratch, "counts.log"), "0000\n0001\n0010\n");
}

/// Random pushes overflow the queue under some seeds, and not under others.
fn runs_seeds(scratch: &Scratch) {
    fs::copy(source("examples/fifo.mlir"), scratch.path("fifo.mlir")).unwrap();
    let run = "gatewright sim fifo.mlir --cycles 12 --seeds 0..40";
    let failures = |flags: &str| -> Vec<String> {
        let printed = scratch.fail(&format!("{run} {flags}"), 1);
        printed.lines().filter_map(|line| Some(line.split_once(" fails: ")?.1.to_owned())).collect()
    };
    let all = failures("--junit seeds.xml");
    assert!((2..40).contains(&all.len()), "{all:?}");
    for seed in 0..40 {
        match all.iter().find(|command| command.ends_with(&format!("--random {seed}"))) {
            Some(command) => assert!(scratch.fail(command, 1).contains("into a full queue")),
            None => _ = scratch.run(&format!("gatewright sim fifo.mlir --cycles 12 --random {seed}")),
        }
    }
    assert_eq!([failures("--shard 1/2"), failures("--shard 2/2")].concat(), all);
    let report = read(scratch, "seeds.xml");
    assert_eq!((report.matches("<testcase ").count(), report.matches("<failure ").count()), (40, all.len()));
}

fn counts_coverage(scratch: &Scratch) {
    scratch.write(
        "top.sv",
        "module top(input clk, input up, output reg [1:0] count);
           always @(posedge clk)
             if (up) count <= count + 1;
           cover property (@(posedge clk) count == 3);
         endmodule",
    );
    let still = scratch.run("gatewright sim top.sv --set up=0 --cycles 8 --coverage still.info");
    assert!(still.contains("top.sv:4"), "{still}");
    assert!(read(scratch, "still.info").contains("\nDA:4,0\n"));
    scratch.run("gatewright sim top.sv --set up=1 --cycles 8 --coverage up.info");
    scratch.run("lcov --rc lcov_branch_coverage=1 -a still.info -a up.info -a up.info -o all.info");
    let merged = read(scratch, "all.info");
    assert!(merged.contains("\nDA:4,4\n"), "{merged}");
    let arms = merged.lines().filter_map(|line| line.strip_prefix("BRDA:3,")?.rsplit(',').next());
    assert_eq!(arms.collect::<Vec<_>>(), ["16", "8"], "{merged}");
    scratch.run("genhtml --branch-coverage all.info -o html");
    assert!(scratch.path("html/index.html").is_file());
}

fn shows_types(scratch: &Scratch) {
    scratch.write(
        "top.mlir",
        "!state = !hw.enum<Idle, Busy>
         !packet = !hw.struct<tag: i2, data: i6>
         hw.module @top(in %clk: !seq.clock, in %packet: !packet, in %state: !state) {
           %at = hw.struct_extract %packet[\"tag\"] : !packet
           %data = hw.struct_extract %packet[\"data\"] : !packet
           %ram = seq.firmem 0, 1, undefined, port_order : <4 x 6>
           seq.firmem.write_port %ram[%at] = %data, clock %clk : <4 x 6>
         }",
    );
    let inputs = "--set packet=0b10110011 --set state=1";
    scratch.run(&format!(
        "gatewright sim top.mlir {inputs} --clock clk=2.5 --time 5 --wave-memories --wave w.vcd"
    ));
    let wave = read(scratch, "w.vcd");
    let last_value = |name: &str| {
        let declaration = wave.lines().find(|line| line.starts_with("$var") && line.contains(name));
        let code = declaration.unwrap_or_else(|| panic!("no {name} in {wave}")).split(' ').nth(3).unwrap();
        wave.lines().rev().find_map(|line| line.strip_suffix(code)?.strip_suffix(' ')).unwrap()
    };
    assert_eq!(last_value(" data [5:0]"), "b110011");
    assert_eq!(last_value(" state$name "), "sBusy");
    assert_eq!(last_value(" ram[2]"), "b110011");
    assert!(wave.starts_with("$timescale 1 ps") && wave.contains("\n#1250\n"), "{wave}");
}

/// A function is beyond our reader. The file is as an editor on Windows may save it.
fn goes_through_yosys(scratch: &Scratch) {
    fs::create_dir(scratch.path("my rtl")).unwrap();
    scratch.write("my rtl/width.vh", "`define WIDTH 8\n");
    let text = "\u{feff}`include \"width.vh\"
        module top #(parameter BY = 1) (input [`WIDTH-1:0] a, output [`WIDTH-1:0] y);
          timeunit 1ns;
          function [7:0] scaled(input [7:0] x); scaled = x * BY; endfunction
          assign y = scaled(a);
          always @* assert (y[0] == 0);
        endmodule";
    scratch.write("my rtl/top.sv", text.replace('\n', "\r\n"));
    assert_eq!(scratch.run("gatewright sim 'my rtl/top.sv' -P BY=6 --set a=7 --cycles 1"), "y=0x2a\n");
    scratch.run("gatewright prove 'my rtl/top.sv' -P BY=6");
    assert!(scratch.fail("gatewright prove 'my rtl/top.sv' -P BY=3", 1).contains("top.sv:6"));

    let program = shlex::try_quote(env!("CARGO_BIN_EXE_gatewright")).unwrap();
    let refusal = scratch.fail(&format!("env PATH= {program} sim 'my rtl/top.sv' --cycles 1"), 2);
    assert!(refusal.contains("apt install yosys"), "{refusal}");
}
