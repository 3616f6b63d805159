//! Readers of formats other than MLIR text.

pub mod btor2;
pub mod calyx;
mod memory;
pub mod verilog;
pub mod yosys;
