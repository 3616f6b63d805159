//! Gatewright's writers. They only read the IR.

pub mod calyx;
pub mod dot;
pub mod verilog;
