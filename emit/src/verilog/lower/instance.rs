//! Instances.

use super::Lowering;
use crate::verilog::model::{Instance, NetId, NetKind, Part, Place, Statement};
use crate::verilog::print::attribute_prefix;
use gatewright_dialects::{hw, sv};
use gatewright_ir::{OpRef, Result};
use itertools::Itertools;

impl<'a> Lowering<'a> {
    /// Gives each output a wire, unless all that it does is to drive one of `ports`.
    pub(super) fn declare_outputs(&mut self, op: OpRef<'a>, ports: &[Option<NetId>]) -> Result<()> {
        let (name, instance) = (self.interface.ops[&op.id()], op.view::<hw::Instance>());
        for (value, port) in op.results().zip(instance.output_names) {
            let only_use = self
                .body
                .uses(value)
                .exactly_one()
                .ok()
                .filter(|found| self.body.op(found.op).is::<hw::Output>());
            let net = match only_use.and_then(|found| ports[found.index]) {
                Some(port) => port,
                None => {
                    // Verilator expects no reader of a wire that has `unused` in its name.
                    let (width, suffix) = (
                        self.vector(self.body.ty(value), op.loc())?,
                        if self.body.is_used(value) { "" } else { "_unused" },
                    );
                    self.temporary(["_", &name, "_", &port, suffix].concat(), NetKind::Wire, width, op)
                }
            };
            self.nets.insert(value, net);
        }
        Ok(())
    }

    pub(super) fn instance(&mut self, op: OpRef<'a>) -> Result<Statement> {
        let symbol = hw::callee(op).unwrap_or_default();
        let module = self.unit.scope().lookup(symbol).expect("the instance has been verified");
        let callee = self.interfaces.of(module.id());
        let is_bound = op.attr(gatewright_ir::ident!("doNotPrint")).is_some();
        let (mut inputs, mut outputs, mut connections) =
            (op.operands().iter().copied(), op.results(), Vec::new());
        for (port, &name) in hw::ports(module).zip(&callee.ports) {
            let value = if port.is_output { outputs.next() } else { inputs.next() }
                .expect("the instance has been verified");
            let part =
                if port.is_output { Part::Place(Place::whole(self.nets[&value])) } else { self.part(value)? };
            match part {
                Part::Place(place) => self.drivers.note(place, None),
                Part::Expression(word) if is_bound || !self.style.inline_in_ports => {
                    _ = self.module.graph.pin(word)
                }
                _ => {}
            }
            if hw::referent(port.ty).unwrap_or(port.ty).bits() != Some(0) {
                let is_empty = self.body.ty(value).width() == Some(0);
                connections.push((name, if is_empty { Part::Static("") } else { part }));
            }
        }

        let mut bindings = Vec::new();
        for (binding, declared) in
            hw::params::Parameter::of(op).into_iter().zip(hw::params::Parameter::of(module))
        {
            if binding.value != declared.value {
                let value =
                    binding.value.and_then(|value| self.parameters.value(value, !module.is::<hw::Module>()));
                let value = value.ok_or_else(|| {
                    op.error(format!("gives `{}` a value that Verilog cannot write", binding.name))
                })?;
                bindings.push(format!(".{}({value})", callee.parameters[&binding.name]));
            }
        }
        let bindings =
            if bindings.is_empty() { String::new() } else { format!(" #({})", bindings.iter().format(", ")) };
        let head = format!(
            "{}{}{bindings} {}",
            attribute_prefix(&sv::Attribute::of(op)),
            callee.name,
            self.interface.ops[&op.id()]
        );
        let bound = is_bound.then(|| hw::InnerSym::of(op).and_then(hw::InnerSym::name).unwrap_or_default());
        Ok(Statement::Instance(Box::new(Instance { head, connections, loc: op.loc(), bound })))
    }
}
