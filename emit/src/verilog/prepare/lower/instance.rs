//! Instances.

use super::Lowering;
use crate::verilog::prepare::graph::Kind;
use crate::verilog::prepare::model::{Action, Instance};
use crate::verilog::prepare::net::{NetId, NetKind};
use gatewright_dialects::hw::{self, params::Parameter};
use gatewright_dialects::word::Word;
use gatewright_ir::{Attr, Ident, OpRef, Result, Value, ident};
use itertools::Itertools;

impl<'a> Lowering<'a> {
    /// Gives each output a wire, unless all that it does is to drive one of `ports`.
    pub(super) fn declare_outputs(&mut self, op: OpRef<'a>, ports: &[Option<NetId>]) -> Result<()> {
        let name = self.interface.ops[&op.id()];
        for (value, port) in op.results().zip(op.view::<hw::Instance>().output_names) {
            let only_use = self.body.uses(value).exactly_one().ok();
            let as_output = only_use.filter(|found| self.body.op(found.op).is::<hw::Output>());
            let net = match as_output.and_then(|found| ports[found.index]) {
                Some(port) => port,
                None => {
                    // Verilator expects no reader of a wire that has `unused` in its name.
                    let suffix = if self.body.is_used(value) { "" } else { "_unused" };
                    let hint = ["_", &name, "_", &port, suffix].concat();
                    self.extra_net(hint, NetKind::Wire, self.body.ty(value), op)?
                }
            };
            self.nets.insert(value, net);
        }
        Ok(())
    }

    pub(super) fn instance(&mut self, op: OpRef<'a>) -> Result<Action> {
        const VERIFIED: &str = "the instance has been verified";
        let module = hw::callee(op).and_then(|name| self.unit.scope().lookup(name)).expect(VERIFIED);
        let callee = self.interfaces.of(module.id());
        let is_bound = op.attr(ident!("doNotPrint")).is_some();
        let (mut inputs, mut outputs) = (op.operands().iter().copied(), op.results());
        let mut connections = Vec::with_capacity(callee.ports.len());
        for (port, &name) in hw::ports(module).zip(&callee.ports) {
            let value = if port.is_output { outputs.next() } else { inputs.next() }.expect(VERIFIED);
            let word = if port.is_output { self.output(value) } else { self.input(value, is_bound)? };
            if hw::referent(port.ty).unwrap_or(port.ty).bits() != Some(0) {
                // The port has bits for other values of the module's parameters.
                let is_empty = self.body.ty(value).width() == Some(0);
                connections.push((name, (!is_empty).then_some(word)));
            }
        }
        Ok(Action::Instance(Box::new(Instance {
            module: callee.name,
            name: self.interface.ops[&op.id()],
            is_external: !module.is::<hw::Module>(),
            parameters: overrides(op, module)
                .map(|(name, value)| (callee.parameters[&name], value))
                .collect(),
            connections,
            bound: is_bound.then(|| hw::InnerSym::of(op).and_then(hw::InnerSym::name).unwrap_or_default()),
        })))
    }

    fn output(&mut self, value: Value) -> Word {
        let net = self.nets[&value];
        self.drivers[net].is_whole = true;
        self.target(net, None, None)
    }

    fn input(&mut self, value: Value, is_bound: bool) -> Result<Word> {
        if self.is_reference(value) {
            let place = self.place(value)?;
            self.drivers[place.net].is_whole |= place.steps.is_empty();
            return Ok(self.reference(&place));
        }
        let word = self.value(value)?;
        let node = &mut self.module.graph[word];
        node.is_pinned |= (is_bound || !self.style.inline_in_ports) && !matches!(node.kind, Kind::Net(_));
        Ok(word)
    }
}

/// The parameters to which an instance gives other values than their defaults.
fn overrides(instance: OpRef, module: OpRef) -> impl Iterator<Item = (Ident, Attr)> {
    let pairs = Parameter::of(instance).into_iter().zip(Parameter::of(module));
    let changed = pairs.filter(|(given, declared)| given.value != declared.value);
    changed.filter_map(|(given, _)| Some((given.name, given.value?)))
}
