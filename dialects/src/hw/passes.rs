//! Passes over modules and their hierarchy.

mod keep_top;
mod specialize;

pub use keep_top::keep_top;
pub use specialize::specialize;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    vec![keep_top(), specialize()]
}
