//! The names of an instance's signals and of the instances within it.

use crate::flatten::{Flattener, Frame};
use crate::{Signal, inout};
use gatewright_dialects::{hw, sv};
use gatewright_ir::{Ident, Op, OpRef, Type, Unit, Value, ident};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The name of each instance in a module. One whose name an earlier one has gets a suffix.
pub(crate) fn instance_names(unit: Unit) -> FxHashMap<Op, Ident> {
    let instances = unit.body.ops(unit.body.entry()).filter(|&op| hw::callee(op).is_some());
    let name = |op: OpRef| op.attr(ident!("instanceName")).and_then(|name| name.as_string());
    distinct(instances.map(|op| (op.id(), name(op).unwrap_or_default())).collect()).into_iter().collect()
}

/// Renames the second `x` to `x_0`, the third to `x_1`, and so on, avoiding all other names.
fn distinct<T>(mut named: Vec<(T, Ident)>) -> Vec<(T, Ident)> {
    let mut taken: FxHashSet<Ident> = named.iter().map(|&(_, name)| name).collect();
    if taken.len() == named.len() {
        return named;
    }
    let mut suffixes = FxHashMap::<Ident, u32>::default();
    for (_, name) in &mut named {
        let Some(next) = suffixes.get_mut(name) else {
            suffixes.insert(*name, 0);
            continue;
        };
        let stem = *name;
        while !taken.insert(*name) {
            *name = format!("{stem}_{next}").into();
            *next += 1;
        }
    }
    named
}

impl Flattener<'_> {
    /// The type of the wire, variable or array that a value has been raised from.
    pub(crate) fn declared_type(&self, frame: Frame, value: Value) -> Option<Type> {
        self.declared_types.get(&(self.netlist.instances[frame.instance as usize].module, value)).copied()
    }

    /// A name goes to a port first, then to a register or wire, and last to a value that hints at it.
    pub(crate) fn add_signals(&mut self, frame: Frame, unit: Unit) {
        let body = unit.body;
        let own = |value: Value| {
            let ty = self.declared_type(frame, value).unwrap_or(body.ty(value));
            (frame.word(value), ty, body.loc(value))
        };
        let inputs = hw::inputs(unit.op).zip(body.arguments(body.entry()));
        let inputs = inputs.map(|(port, &value)| (own(value), port.name));
        // An output that is a register or wire of its name is that. Any other has a word of its own, to be forced alone.
        let output = |((port, &value), position): ((hw::Port, &Value), u32)| {
            let is_declared = body.definer(value).and_then(declared_name) == Some(port.name);
            let word = if is_declared { frame.word(value) } else { frame.output(position) };
            ((word, port.ty, body.loc(value)), port.name)
        };
        let outputs = hw::outputs(unit.op).zip(hw::output_values(body)).zip(0..).map(output);
        let outputs = outputs.filter(|(_, name)| !name.ends_with(inout::DRIVE));

        let ops = body.ops(body.entry()).filter(|op| op.results().len() == 1 && op.ty().width().is_some());
        let declared = ops.clone().filter_map(|op| Some((own(op.result(0)), declared_name(op)?)));
        let hint = |op: OpRef| sv::name_hint(op).or_else(|| body.name(op.result(0)));
        let hinted = ops.filter_map(|op| Some((own(op.result(0)), hint(op)?)));

        let mut taken = FxHashSet::default();
        let named = inputs.chain(outputs).chain(distinct(declared.collect())).chain(hinted);
        let named = named
            .filter(|((_, ty, _), name)| !name.is_empty() && ty.width().is_some() && taken.insert(*name));
        let signals = named.map(|((word, ty, loc), name)| Signal { name: frame.name(name), word, ty, loc });
        let signals = signals.collect_vec();
        self.netlist.signals.extend(signals);
    }
}

/// The name of a register or a wire.
fn declared_name(op: OpRef) -> Option<Ident> {
    op.attr(ident!("name"))?.as_string().filter(|name| !name.is_empty() && !op.is::<sv::Resolved>())
}
