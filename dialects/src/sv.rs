//! The `sv` dialect: SystemVerilog's variables, processes, macros, tasks, functions and interfaces.
//!
//! An op within a process runs in its place. A `sv.read_inout` outside of one is read wherever its
//! result is used, as in CIRCT's Verilog.

mod attrs;
mod case;
mod expression;
mod function;
mod generate;
mod interface;
mod names;
pub mod passes;
mod process;
mod raise;
mod rules;
mod source;
mod task;
mod text;
mod upgrade;
mod written;

pub use attrs::*;
pub use case::*;
pub use expression::*;
pub use function::*;
pub(crate) use function::{returned, same_types};
pub use generate::*;
pub use interface::*;
pub use names::{NameInText, names_in};
pub use process::*;
pub use raise::raise_pass;
#[doc(hidden)]
pub use raise::{Contents, Declared, Dropped, Macros, Raised, Raising, Resolved, State, raise};
pub use source::*;
pub use task::*;
pub use text::*;
pub use written::{Declaration, Written};

use gatewright_ir::{Dialect, OpRef, Result, Scope, Trait, ensure};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("sv")
        .ops([expression::ops(), process::ops(), case::ops(), task::ops(), text::ops()].concat())
        .ops([function::ops(), generate::ops(), interface::ops(), source::ops()].concat())
        .types([&crate::hw::NET, &function::OPEN_ARRAY, &interface::INTERFACE, &interface::MODPORT])
        .attrs(attrs::defs().into_iter().chain([
            &case::QUALIFIER,
            &case::EXPRESSION,
            &interface::MODPORT_SIGNAL,
        ]))
        .hint("sv.namehint")
        .passes(passes::all())
        .patterns(rules::all())
        .upgrade(upgrade::upgrade)
}

/// Whether an op stands within a process, such as `sv.always` or `sv.initial`.
pub fn is_procedural(op: OpRef) -> bool {
    op.parent().is_some_and(|parent| parent.has(Trait::Sequential))
}

/// An op of an unknown kind may be a process.
pub(crate) fn procedural(op: OpRef, _: Scope) -> Result<()> {
    let unknown = op.parent().is_some_and(|parent| !parent.def().is_known());
    ensure!(
        is_procedural(op) || unknown,
        op,
        "must be within a process, such as `sv.always` or `sv.initial`"
    );
    Ok(())
}

pub(crate) fn continuous(op: OpRef, _: Scope) -> Result<()> {
    ensure!(!is_procedural(op), op, "cannot be within a process");
    Ok(())
}
