//! The `calyx` dialect: CIRCT's, extended so that the Calyx language passes through it whole.
//!
//! Every port is a value: those of a component are the arguments of its body, and those of a cell
//! are its results. A [`Netlist`] says which port a value is. A guard is `comb` logic on ports.
//! Calyx's attributes are the integer, unit and integer array attributes of an op or port.

mod cell;
mod component;
mod control;
mod conventions;
mod invoke;
mod library;
mod netlist;
pub mod passes;
mod upgrade;
mod verify;
mod wires;

pub use cell::{
    Cell, Constant, ExternCell, Instance, LibraryCell, Memory, Prototype, SeqMemory, add_cell, is_cell,
};
pub use component::{
    CombComponent, Component, Port, Role, add_component, entry_point, is_component, ports, section,
};
pub use control::{
    Control, Empty, Enable, If, Latencies, Par, Repeat, Seq, StaticIf, StaticPar, StaticRepeat, StaticSeq,
    While, is_statement, is_static_form, named_group,
};
pub use invoke::{Binding, Call, Invoke, StaticInvoke};
pub use library::Primitive;
pub use netlist::Netlist;
#[doc(hidden)]
pub use upgrade::split_enables;
pub use wires::{
    Assign, CombGroup, Cycle, Group, GroupDone, GroupGo, Hole, HoleKind, StaticGroup, Undef, Wires, is_group,
    is_logic,
};

use gatewright_ir::{Attr, Dialect, Ident, OpRef};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("calyx")
        .ops([component::ops(), cell::ops(), wires::ops(), control::ops(), invoke::ops()].concat())
        .passes(passes::all())
        .upgrade(upgrade::upgrade)
        .complete()
}

/// The names of the attributes by which the dialect extends CIRCT's ops.
pub mod names {
    /// On the design: the name of the component in which the program starts.
    pub const ENTRY_POINT: &str = "calyx.entrypoint";
    /// On the design: the `metadata` and `sourceinfo` sections of Calyx text, as they stand.
    pub const TRAILER: &str = "calyx.trailer";
    /// On a cell: each invoke supplies it.
    pub const REFERENCE: &str = "calyx.ref";
    /// On a cell of the entry point: it is written as `ref`, which says nothing until a wrapper invokes that.
    pub const ENTRY_REFERENCE: &str = "calyx.entry_ref";
    /// On a combinational memory: it is only a further read port of the memory of this name.
    pub(super) const READ_PORT: &str = "calyx.read_port";
    /// On a cell: the simulator can read its ports. On a statement: the wire that shows it at work.
    pub(super) const WATCH: &str = "calyx.watch";
    /// On a static component or primitive: its number of cycles.
    pub const LATENCY: &str = "calyx.latency";
    /// On a component: it is held to the rules of the language, and not to CIRCT's further ones.
    pub const RELAXED: &str = "calyx.relaxed";
    /// On a component of the standard library: its file, as in [`Primitive::file`](super::Primitive::file).
    pub const LIBRARY: &str = "calyx.library";
    /// On a `hw.module.extern`: it is a `comb primitive`.
    pub const COMBINATIONAL: &str = "calyx.comb";
    /// On a `hw.module.extern`: the Verilog of an inline primitive.
    pub const INLINE: &str = "calyx.inline";
    /// On a `hw.module.extern`: the path of the Verilog file that defines it.
    pub const FILE: &str = "filename";
}

/// The value of a Calyx attribute; one that is merely present counts as 1.
#[doc(hidden)]
pub fn number(attr: Attr) -> Option<u64> {
    if attr == Attr::unit() { Some(1) } else { attr.as_u64() }
}

/// Whether an op has an attribute, other than with the value 0.
pub fn is_marked(op: OpRef, name: &str) -> bool {
    op.attr(Ident::new(name)).is_some_and(|attr| number(attr) != Some(0))
}
