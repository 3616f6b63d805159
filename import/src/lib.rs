//! Readers of formats other than MLIR text.

pub mod calyx;
pub mod verilog;
pub mod yosys;
