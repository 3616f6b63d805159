//! The name hint that an op of any dialect may carry.

use gatewright_ir::{Ident, OpRef, ident};

/// The name that `sv.namehint` suggests for an op's result.
pub fn name_hint(op: OpRef) -> Option<Ident> {
    op.attr(ident!("sv.namehint"))?.as_string().filter(|hint| !hint.is_empty())
}
