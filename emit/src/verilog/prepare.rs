//! The first step: turns the IR of a module into what Verilog can say, and names all of it.
//!
//! `interface` names what other modules see. `lower` turns the body into nets, statements and a
//! graph of expressions, in the forms that `legalise` allows. `wires` then decides which
//! expressions get a wire, or within a process a temporary.

mod globals;
mod graph;
mod hints;
mod interface;
mod latches;
mod legalise;
mod lower;
mod model;
mod names;
mod net;
mod property;
mod resets;
mod stale;
mod suffix;
mod text;
mod types;
mod variable;
mod wires;
mod writes;

pub(crate) use graph::{Fill, Function, Kind};
pub(crate) use interface::{Interfaces, renamed_ports};
pub(crate) use model::{
    Action, Assertion, AssertionKind, Assignment, Branch, Case, Directive, Generate, GenerateHead, Instance,
    Loop, Module, Process, SYNTHESIS, ScopeId, Statement, Trigger,
};
pub(crate) use names::{Namespace, is_cxx_word};
pub(crate) use net::{Bounds, DataType, Layout, Net, NetId, NetKind, Warning, Warnings, Width};
pub(crate) use property::{Concurrent, Count, Junction, Property, Repetition};
pub(crate) use text::{directive, macro_name, plain_text};
pub(crate) use types::{Part, Spelling, Typedef, is_aggregate};

use super::options::Style;
use gatewright_ir::{Result, Unit};

/// The module, and the names that are taken within it.
pub(super) fn module<'a>(
    unit: Unit<'a>,
    interfaces: &'a Interfaces<'a>,
    style: &'a Style,
) -> Result<(Module, Namespace)> {
    let lower::Lowered { mut module, mut names, writes } = lower::module(unit, interfaces, style)?;
    wires::name_expressions(&mut module, &mut names, &writes, style)?;
    Ok((module, names))
}
