//! The passes that know no dialect.

mod canonicalize;
mod cse;
mod dead_code;

pub use canonicalize::canonicalize;
pub use cse::{cse, merge_twins};
pub use dead_code::{dce, remove_dead_ops};

pub(crate) fn all() -> [crate::pass::Pass; 3] {
    [canonicalize(), cse(), dce()]
}
