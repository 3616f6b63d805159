//! The prover against Yosys and ABC, and with it the reader of Yosys's netlists and the Verilog writer.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

const WORDS: &str = "hierarchy -auto-top; proc; memory_collect; opt_clean";

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("equiv::our_verilog_reads_back", &["yosys"], our_verilog_reads_back),
        trial("equiv::cells_match_their_gates", &["yosys"], cells_match_their_gates),
        trial("equiv::abc_agrees", &["yosys-abc"], abc_agrees),
    ]
}

fn copy(scratch: &Scratch, path: &str, name: &str) {
    scratch.write(name, fs::read(source(path)).unwrap());
}

fn netlist(scratch: &Scratch, script: &str, name: &str) {
    scratch.run(&format!("yosys -q -p 'read_verilog -sv in.sv; {script}; write_json {name}'"));
}

fn our_verilog_reads_back(scratch: &Scratch) {
    copy(scratch, "examples/fifo.mlir", "in.mlir");
    scratch.run("gatewright verilog in.mlir --init zero -o in.sv");
    for script in [WORDS, "synth -auto-top"] {
        netlist(scratch, script, "out.json");
        assert!(scratch.run("gatewright equiv in.mlir out.json").starts_with("proved"));
    }
}

/// Yosys lowers its own cells, so the gates say what each means.
fn cells_match_their_gates(scratch: &Scratch) {
    copy(scratch, "tests/tools/cells.sv", "in.sv");
    netlist(scratch, &format!("{WORDS}; memory_map; techmap; opt_clean"), "gates.json");
    for script in [
        WORDS,
        &format!("{WORDS}; opt -nodffe -nosdff; memory -nomap; opt"),
        &format!("{WORDS}; synth; abc -g all"),
    ] {
        netlist(scratch, script, "cells.json");
        assert!(scratch.run("gatewright equiv cells.json gates.json").starts_with("proved"));
    }
}

fn abc_agrees(scratch: &Scratch) {
    copy(scratch, "tests/files/equiv/state.mlir", "in.mlir");
    for (other, expected) in
        [("renamed", "Networks are equivalent"), ("preset", "Networks are NOT EQUIVALENT")]
    {
        let arguments =
            format!("equiv in.mlir in.mlir --top counter --top-b {other} --export-aiger miter.aig");
        // It fails where the designs differ.
        let mut gatewright = std::process::Command::new(env!("CARGO_BIN_EXE_gatewright"));
        gatewright.args(arguments.split(' ')).current_dir(scratch.path(".")).output().unwrap();
        let printed = scratch.run("yosys-abc -c 'read miter.aig; dprove'");
        assert!(printed.to_lowercase().contains(&expected.to_lowercase()), "{printed}");
    }
}
