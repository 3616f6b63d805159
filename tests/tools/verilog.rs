//! Our SystemVerilog in Verilator, Icarus and Yosys.

use crate::harness::{source, trial};
use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    vec![trial("opt reads its own output", &[], |scratch| {
        scratch.write("in.mlir", std::fs::read(source("examples/gcd.mlir")).unwrap());
        scratch.write("once.mlir", scratch.run("gatewright opt in.mlir"));
        assert_eq!(scratch.run("gatewright opt once.mlir"), scratch.run("gatewright opt in.mlir"));
    })]
}
