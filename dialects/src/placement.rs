//! Where an op may stand: within a process, or outside of every one.

use gatewright_ir::{OpRef, Result, Scope, Trait, ensure};

/// Whether an op stands within a process, such as `sv.always` or `sv.initial`.
pub fn is_procedural(op: OpRef) -> bool {
    op.parent().is_some_and(|parent| parent.has(Trait::Sequential))
}

/// Checks that an op stands within a process. An op of an unknown kind may be one.
pub(crate) fn procedural(op: OpRef, _: Scope) -> Result<()> {
    let unknown = op.parent().is_some_and(|parent| !parent.def().is_known());
    ensure!(
        is_procedural(op) || unknown,
        op,
        "must be within a process, such as `sv.always` or `sv.initial`"
    );
    Ok(())
}

/// Checks that an op stands outside every process.
pub(crate) fn continuous(op: OpRef, _: Scope) -> Result<()> {
    ensure!(!is_procedural(op), op, "cannot be within a process");
    Ok(())
}
