//! The `hw` dialect: modules, instances, constants and aggregates.

mod aggregate;
mod attrs;
mod cone;
mod constant;
mod instance_graph;
mod module;
mod module_syntax;
mod module_verify;
pub mod params;
pub mod passes;
mod port;
mod rules;
mod types;
mod upgrade;

pub use aggregate::*;
pub use attrs::*;
pub use cone::add_cone;
pub use constant::*;
pub use instance_graph::{InstanceGraph, Site};
pub use module::*;
pub(crate) use module_syntax::{
    parse_module, parse_parameters, parse_port, parse_symbol, print_module, print_parameters, print_ports,
    print_symbol,
};
pub(crate) use module_verify::verify_signature;
pub use port::{Port, inputs, outputs, ports, set_ports};
pub use types::*;

use gatewright_ir::{Dialect, OpRef, Result, Scope, ensure};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("hw")
        .ops([module::ops(), constant::ops(), aggregate::ops()].concat())
        .types(types::defs())
        .attrs(attrs::defs().into_iter().chain(params::defs()))
        .passes(passes::all())
        .patterns(rules::all())
        .upgrade(upgrade::upgrade)
        .complete()
}

pub(crate) fn same_operand_types(op: OpRef, _: Scope) -> Result<()> {
    for (first, other) in op.operand_types().zip(op.operand_types().skip(1)) {
        ensure!(first.matches(other), op, "expects operands of one type, but has `{first}` and `{other}`");
    }
    Ok(())
}
