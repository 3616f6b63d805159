//! Readers of formats other than MLIR text.

pub mod btor2;
pub mod calyx;
pub mod link;
mod memory;
pub mod request;
pub mod verilog;
pub mod yosys;
