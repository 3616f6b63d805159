//! A user's SystemVerilog and C around the output, in Verilator: kept types, modports, DPI and plusargs.

use crate::harness::{source, trial};
use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    vec![trial("own_verilog::a bench binds to kept types, and to C", &["verilator", "make"], |scratch| {
        let [design, bench, host] =
            ["design.mlir", "bench.sv", "host.cpp"].map(|name| source("tests/tools/own_verilog").join(name));
        scratch.run(&format!("gatewright verilog {design:?} --types keep --check --split ."));
        let quick = "-MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0'";
        scratch.run(&format!(
            "verilator --binary {quick} -Wno-ASCRANGE --top-module bench -f filelist.f {bench:?} {host:?}"
        ));
        let printed = scratch.run(&format!("{:?} +offset=100", scratch.path("obj_dir/Vbench")));
        assert!(printed.contains("all hold") && !printed.contains("wrong"), "{printed}");
    })]
}
