//! The second step: a typed syntax tree for a prepared module.
//!
//! Here the module gets what Verilog's own rules call for: casts, the assignments of temporaries,
//! guards against synthesis, lint waivers, and a sink for unused bits.

mod expression;
mod parameter;
mod process;
mod scope;
mod statement;
pub(super) mod syntax;
mod usage;

use super::options::Style;
use super::prepare::{self, Namespace, NetId, NetKind, Warning, Warnings, is_cxx_word};
use gatewright_ir::{Ident, Result};
use rustc_hash::FxHashSet;
use syntax::{Expressions, Item};
use usage::Usage;

struct Builder<'m> {
    module: &'m prepare::Module,
    style: &'m Style,
    names: Namespace,
    expressions: Expressions<'m>,
    usage: Usage,
    used_parameters: FxHashSet<Ident>,
    /// The warnings that are switched off at this point.
    waived: Warnings,
    temporaries: process::Temporaries<'m>,
    /// The wire that starts processes which nothing else would, if there are any.
    start_signal: Option<Ident>,
    /// The instances that a `bind` writes, by their inner symbols.
    bound: Vec<(Ident, Item<'m>)>,
}

pub(super) fn module<'m>(
    module: &'m prepare::Module,
    names: Namespace,
    style: &'m Style,
) -> Result<syntax::Module<'m>> {
    let mut builder = Builder {
        module,
        style,
        names,
        expressions: Expressions::with_capacity(module.graph.end().0 as usize),
        usage: Usage::new(module),
        used_parameters: FxHashSet::default(),
        waived: Warnings::NONE,
        temporaries: process::Temporaries::default(),
        start_signal: None,
        bound: Vec::new(),
    };
    let parameters = module.parameters.iter().map(|&parameter| builder.declare_parameter(parameter));
    let parameters = parameters.collect::<Result<_>>()?;
    let ports = ports(module).map(|port| builder.declaration(port)).collect::<Result<_>>()?;
    let mut items = builder.scope(Some(0), &module.statements)?;
    if items.is_empty() && style.fill_empty_modules {
        items.push(builder.filler());
    }
    Ok(syntax::Module {
        name: module.name,
        loc: module.loc,
        comment: module.comment,
        attributes: &module.attributes,
        waivers: port_waivers(module),
        parameters,
        ports,
        items,
        bound: builder.bound,
        expressions: builder.expressions,
    })
}

/// The ports that have bits.
fn ports(module: &prepare::Module) -> impl Iterator<Item = NetId> {
    let is_port =
        |kind| matches!(kind, NetKind::Input | NetKind::Output | NetKind::InOut | NetKind::Interface);
    let all = module.nets.iter().take_while(move |(_, net)| is_port(net.kind));
    all.filter(|(_, net)| net.has_bits()).map(|(id, _)| id)
}

fn port_waivers(module: &prepare::Module) -> Warnings {
    let mut waivers = Warnings::NONE;
    for port in ports(module).map(|port| &module.nets[port]) {
        // Only a word that some tool reserves is escaped.
        let is_escaped = port.name.starts_with('\\');
        waivers.insert_if(Warning::CxxWord, is_escaped || module.is_visible && is_cxx_word(port.name));
        waivers.insert_if(Warning::HiddenName, is_escaped);
        waivers
            .insert_if(Warning::AscendingRange, port.data.bounds.is_some_and(|bounds| bounds.is_ascending()));
    }
    waivers
}
