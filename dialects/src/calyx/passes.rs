//! The passes that take Calyx to `hw`, `comb` and `seq`.

mod editor;

pub(super) use editor::Editor;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    Vec::new()
}
