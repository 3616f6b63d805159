//! Finds asynchronous resets that are data too, anywhere in the hierarchy. Verilator warns of
//! those, and the warning is waived only where the design causes it.

use cranelift_entity::EntityRef;
use gatewright_dialects::hw::{self, InstanceGraph};
use gatewright_dialects::word::Meaning;
use gatewright_dialects::{seq, sv};
use gatewright_ir::{Design, Op, OpRef, Value, ident};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

/// The positions of the operands that may be asynchronous resets.
fn asynchronous(op: OpRef) -> std::ops::Range<usize> {
    let is_async = |process: sv::AlwaysFF| process.reset_style == Some(sv::ResetStyle::Async);
    match () {
        () if op.is::<seq::FirReg>() && op.attr(ident!("isAsync")).is_some() => 2..3,
        () if op.get().is_some_and(is_async) => 1..2,
        () if op.is::<sv::Always>() && op.operands().len() > 1 => 1..op.operands().len(),
        () => 0..0,
    }
}

fn is_connection(op: OpRef) -> bool {
    matches!(Meaning::of(op), Some(Meaning::Identity)) || op.is::<sv::ReadInOut>() || op.is::<sv::Assign>()
}

/// The module and op of each register or process with such a reset.
pub(super) fn mixed(design: &Design, graph: &InstanceGraph) -> FxHashSet<(Op, Op)> {
    let resets = design.map_units(|unit| {
        let resets = unit
            .body
            .walk()
            .flat_map(|op| op.operands()[asynchronous(op)].iter().map(move |&reset| (op.id(), reset)));
        resets.map(|(op, reset)| (unit.op.id(), op, reset)).collect::<Vec<_>>()
    });
    let resets = resets.concat();
    if resets.is_empty() {
        return FxHashSet::default();
    }

    // Values that are one net, through ports and wires, share a class.
    let (mut starts, mut count) = (FxHashMap::default(), 0);
    for unit in design.units() {
        starts.insert(unit.op.id(), count);
        count += unit.body.value_count();
    }
    let key = |module: Op, value: Value| (starts[&module] + value.index()) as u32;
    let (mut nets, mut data) = (UnionFind::<u32>::new(count), Vec::new());
    for unit in design.units().filter(|unit| unit.op.is::<hw::Module>()) {
        let module = unit.op.id();
        for site in graph.children(module) {
            let (instance, Some(child)) = (unit.body.op(site.instance), design.unit(site.child)) else {
                continue;
            };
            let inner = child.body.arguments(child.body.entry()).iter().chain(hw::output_values(child.body));
            let outer = instance.operands().iter().copied().chain(instance.results());
            outer
                .zip(inner)
                .for_each(|(outer, &inner)| _ = nets.union(key(module, outer), key(site.child, inner)));
        }
        for op in unit.body.walk().filter(|op| !op.is::<hw::Instance>() && !op.is::<hw::Output>()) {
            if is_connection(op) {
                let other = op.results().next().unwrap_or_else(|| op.operands()[1]);
                nets.union(key(module, op.operands()[0]), key(module, other));
            } else {
                let operands =
                    op.operands().iter().enumerate().filter(|(index, _)| !asynchronous(op).contains(index));
                data.extend(operands.map(|(_, &value)| key(module, value)));
            }
        }
    }
    let mut is_data = vec![false; count];
    data.into_iter().for_each(|value| is_data[nets.find_mut(value) as usize] = true);
    resets
        .into_iter()
        .filter(|&(module, _, reset)| is_data[nets.find(key(module, reset)) as usize])
        .map(|(module, op, _)| (module, op))
        .collect()
}
