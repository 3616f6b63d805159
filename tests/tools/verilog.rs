//! Our SystemVerilog in Verilator, Icarus and Yosys, and our drawings in Graphviz.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

/// The file tests of `tests/files/verilog` whose output every tool must take as it is.
const DESIGNS: &[&str] =
    &["aggregates", "checks", "expressions", "names", "parameters", "processes", "queue", "state"];

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("verilog: gcd computes in Icarus", &["iverilog"], gcd_computes),
        trial("verilog: memories become block RAM", &["yosys"], block_ram),
        trial("verilog: very large expressions", &["verilator", "iverilog", "yosys"], very_large),
        trial("verilog: hostile names stay text", &["iverilog", "yosys"], hostile_names),
        trial("graph: SVG", &["dot"], |scratch| {
            scratch.write(
                "in.mlir",
                "hw.module @\"a\\22b\"(in %0 \"<&\\\\\": i1, out o: i1) { hw.output %0 : i1 }",
            );
            scratch.run("gatewright graph in.mlir -o out.svg");
            assert!(fs::read_to_string(scratch.path("out.svg")).unwrap().contains(">&lt;&amp;\\</text>"));
        }),
    ];
    trials.extend(DESIGNS.iter().map(|name| {
        trial(
            format!("verilog: every tool accepts {name}"),
            &["verilator", "iverilog", "yosys"],
            move |scratch| {
                fs::copy(source(&format!("tests/files/verilog/{name}.mlir")), scratch.path("in.mlir"))
                    .unwrap();
                ["-O0", "-O1 --init zero --locations"].iter().for_each(|flags| accepted(scratch, flags));
            },
        )
    }));
    trials
}

fn accepted(scratch: &Scratch, flags: &str) {
    scratch.run(&format!("gatewright verilog in.mlir {flags} -o out.sv"));
    for macros in ["", "-DSYNTHESIS"] {
        scratch.run(&format!("verilator --lint-only -Wall {macros} out.sv"));
        scratch.run(&format!("iverilog -g2012 {macros} out.sv"));
    }
    scratch.run("yosys -q -p 'read_verilog -sv out.sv; proc'");
}

fn hostile_names(scratch: &Scratch) {
    fs::copy(source("tests/files/verilog/hostile.mlir"), scratch.path("in.mlir")).unwrap();
    scratch.run("gatewright verilog in.mlir --locations -o out.sv");
    scratch.run("iverilog -g2012 -i out.sv");
    assert!(scratch.run("yosys -p 'read_verilog -sv out.sv; ls'").contains("1 modules:"));
}

fn gcd_computes(scratch: &Scratch) {
    fs::copy(source("examples/gcd.mlir"), scratch.path("in.mlir")).unwrap();
    scratch.run("gatewright verilog in.mlir --split rtl");
    assert_eq!(fs::read_to_string(scratch.path("rtl/filelist.f")).unwrap(), "gcd.sv\n");
    scratch.write(
        "bench.sv",
        "module bench;
           reg clock = 0, load = 1;
           wire [15:0] result;
           wire done;
           gcd dut(clock, 1'b0, load, 16'd1071, 16'd462, result, done);
           initial begin
             do begin #1 clock = 1; #1 clock = 0; load = 0; end while (!done);
             $display(\"%0d\", result);
           end
         endmodule",
    );
    scratch.run("iverilog -g2012 rtl/gcd.sv bench.sv");
    assert_eq!(scratch.run("vvp -n a.out"), "21\n");
}

fn block_ram(scratch: &Scratch) {
    let separate =
        "seq.firmem.write_port %m[%wa] = %d, clock %clock enable %we mask %mask : <256 x 16, mask 2>, i2
        %q = seq.firmem.read_port %m[%ra], clock %clock enable %re : <256 x 16, mask 2>";
    let shared =
        "%q = seq.firmem.read_write_port %m[%wa] = %d if %we, clock %clock enable %re : <256 x 16, mask 2>";
    for (policy, ports) in
        [("undefined", separate), ("old", separate), ("new", separate), ("undefined", shared)]
    {
        let text = format!(
            "hw.module @ram(in %clock: !seq.clock, in %we: i1, in %re: i1, in %wa: i8, in %ra: i8, in %d: i16, in %mask: i2, out q: i16) {{
               %m = seq.firmem 1, 1, {policy}, port_order : <256 x 16, mask 2>
               {ports}
               hw.output %q : i16
             }}"
        );
        scratch.write("in.mlir", text);
        scratch.run("gatewright verilog in.mlir -o out.sv");
        scratch
            .run("yosys -q -p 'read_verilog -sv out.sv; synth_ice40; select -assert-count 1 t:SB_RAM40_4K'");
    }
}

/// Past the tools' limits on tokens in a line, bits in a literal, and depth of `else if`.
fn very_large(scratch: &Scratch) {
    let muxes: String = (0..2000)
        .map(|n| {
            format!(
                "%s{n} = comb.extract %s from {n} : (i2000) -> i1\n%m{} = comb.mux %s{n}, %d, %m{n} : i4\n",
                n + 1
            )
        })
        .collect();
    let text = format!(
        "hw.module @large(in %clock: !seq.clock, in %s: i2000, in %d: i4, in %bit: i1, out r: i4, out joined: i22000, out k: i70000) {{
           %m0 = seq.firreg %m2000 clock %clock : i4
           {muxes}
           %joined = comb.concat {} : {}
           %k = hw.constant 0x{} : i70000
           hw.output %m0, %joined, %k : i4, i22000, i70000
         }}",
        ["%bit"; 22000].join(", "),
        ["i1"; 22000].join(", "),
        "5".repeat(17500),
    );
    scratch.write("in.mlir", text);
    accepted(scratch, "-O0");
}
