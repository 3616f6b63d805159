//! The passes that know no dialect.

mod canonicalize;
mod cse;
mod dead_code;
mod dead_symbols;

pub use canonicalize::canonicalize;
pub use cse::cse;
pub use dead_code::{dce, remove_dead_ops};

pub use dead_symbols::symbol_dce;

pub(crate) fn all() -> [crate::pass::Pass; 4] {
    [canonicalize(), cse(), dce(), symbol_dce()]
}
