//! The `comb` dialect: combinational logic on integers of any width.

mod build;
mod ops;

pub use build::Logic;
pub use ops::*;

use gatewright_ir::Dialect;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("comb").ops(ops::ops()).complete()
}
