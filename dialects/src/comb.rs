//! The `comb` dialect: combinational logic on integers of any width.

mod build;
mod known_bits;
mod narrow;
mod ops;
mod rules;
mod words;

pub use crate::word::predicate::Predicate;
pub use build::Logic;
pub use known_bits::{Known, KnownBits};
pub use narrow::narrow;
pub use ops::{
    Add, And, Concat, DivS, DivU, Extract, Icmp, ModS, ModU, Mul, Mux, Or, Parity, Replicate, Reverse, Shl,
    ShrS, ShrU, Sub, Table, TruthTable, Xor,
};
pub(crate) use words::CombWords;

use gatewright_ir::Dialect;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("comb").ops(ops::ops()).patterns(rules::all()).passes([narrow()]).complete()
}
