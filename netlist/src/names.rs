//! The names of an instance's signals and of the instances within it.

use crate::Signal;
use crate::flatten::{Flattener, Frame};
use gatewright_dialects::{hw, sv};
use gatewright_ir::{Ident, Op, OpRef, Unit, ident};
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
    /// A name goes to a port first, then to a register or wire, and last to a value that hints at it.
    pub(crate) fn add_signals(&mut self, frame: Frame, unit: Unit) {
        let body = unit.body;
        let inputs = hw::inputs(unit.op).zip(body.arguments(body.entry()));
        let ports = inputs.chain(hw::outputs(unit.op).zip(hw::output_values(body)));
        let ports = ports.map(|(port, &value)| (value, port.name));
        let ops = body.ops(body.entry()).filter(|op| op.results().len() == 1 && op.ty().width().is_some());
        let declared =
            ops.clone().filter_map(|op| Some((op.result(0), op.attr(ident!("name"))?.as_string()?)));
        let declared = distinct(declared.filter(|(_, name)| !name.is_empty()).collect_vec());
        let hint = |op: OpRef| sv::name_hint(op).or_else(|| body.name(op.result(0)));
        let hinted = ops.filter_map(|op| Some((op.result(0), hint(op)?)));
        let mut taken = FxHashSet::default();
        for (value, name) in ports.chain(declared).chain(hinted) {
            if !name.is_empty() && body.ty(value).width().is_some() && taken.insert(name) {
                self.netlist.signals.push(Signal { name: frame.name(name), word: frame.word(value) });
            }
        }
    }
}
