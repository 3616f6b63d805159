//! The `verif` dialect: assertions, contracts and tests.

mod contract;
pub mod passes;
mod test;

pub use contract::{Contract, Ensure, Require};
pub use test::{Formal, Simulation, SymbolicValue, Yield};

use crate::family::families;
use crate::hw::BIT;
use crate::sim::Async;
use crate::sv::Edge;
use gatewright_ir::{Constraint, Dialect, Ident, OpDef, Trait, Value, Values, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("verif")
        .ops([unclocked_ops(), clocked_ops(), other_ops(), contract::ops(), test::ops()].concat())
        .passes(passes::all())
}

const fn unclocked(def: OpDef) -> OpDef {
    def.format("$property {if $enable} {label $label} %attrs : %type(property)")
}

const fn clocked(def: OpDef) -> OpDef {
    def.format("$property {if $enable}, $edge $clock {label $label} %attrs : %type(property)")
}

families! {
    unclocked_ops:
        /// Asserts that a property holds whenever `enable` is high.
        Assert = "verif.assert",
        /// Assumes that a property holds whenever `enable` is high.
        Assume = "verif.assume",
        /// Covers a property's holding while `enable` is high.
        Cover = "verif.cover"
        => (property: Value as Constraint::ANY, enable: Option<Value> as BIT) [label: Option<Ident> = "label"]: unclocked;
    clocked_ops:
        /// `verif.assert`, at the edges of a clock.
        ClockedAssert = "verif.clocked_assert",
        /// `verif.assume`, at the edges of a clock.
        ClockedAssume = "verif.clocked_assume",
        /// `verif.cover`, at the edges of a clock.
        ClockedCover = "verif.clocked_cover"
        => (property: Value as Constraint::ANY, clock: Value as BIT, enable: Option<Value> as BIT)
            [edge: Edge = "edge", label: Option<Ident> = "label"]: clocked;
}

ops! {
    fn other_ops;

    /// High once a reset has been applied and is over.
    HasBeenReset = "verif.has_been_reset" (clock: Value as BIT, reset: Value as BIT) [is_async: Async = "async"]
        .format("$clock, $is_async $reset %attrs").infer(crate::hw::one_bit).traits(&[Trait::Removable]);

    /// A string made by a Verilog format.
    FormatString = "verif.format_verilog_string" (arguments: Values as Constraint::ANY) [format: Ident = "formatString"]
        .format("$format($arguments) : %type(arguments) %attrs").infer(crate::sv::one_string).traits(&[Trait::Pure]);

    /// Prints a string, within a process.
    Print = "verif.print" (text: Value as Constraint::ANY) [].format("$text %attrs");
}
