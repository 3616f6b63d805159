//! Erases the private top-level ops that nothing else refers to, however indirectly.
//!
//! ```text
//! hw.module private @Unused() { }      =>      (nothing)
//! ```

use crate::pass::Pass;
use crate::{AttrKind, Op, OpRef};
use rustc_hash::FxHashSet;

/// `symbol-dce`
pub fn symbol_dce() -> Pass {
    Pass::on_design(
        "symbol-dce",
        "Erase private modules and other symbols that nothing refers to",
        |design, cx| {
            let mut pending: Vec<OpRef> = design.ops().filter(|op| !op.is_private()).collect();
            let mut live: FxHashSet<Op> = pending.iter().map(|op| op.id()).collect();
            while let Some(op) = pending.pop() {
                let bodies =
                    op.walk().filter_map(|op| design.unit(op.id())).flat_map(|unit| unit.body.walk());
                for &(_, attr) in op.walk().chain(bodies).flat_map(OpRef::attrs) {
                    attr.walk(|part| {
                        if let AttrKind::Symbol(&[name, ..]) = part.kind() {
                            pending.extend(design.lookup(name).filter(|op| live.insert(op.id())));
                        }
                    });
                }
            }
            let dead: Vec<Op> = design.ops().map(OpRef::id).filter(|op| !live.contains(op)).collect();
            cx.count("erased symbols", dead.len() as u64);
            dead.into_iter().try_for_each(|op| design.erase(op))
        },
    )
}
