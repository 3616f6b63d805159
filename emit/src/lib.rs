//! Gatewright's writers. They only read the IR.

pub mod dot;
pub mod verilog;
pub mod calyx;
