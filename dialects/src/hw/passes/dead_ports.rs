//! Removes the ops, instances, ports and modules on which no output of a root and no effect depends.
//!
//! ```text
//! hw.module private @Pair(in %a: i8, in %b: i8, out x: i8, out y: i8)   =>   @Pair(in %a: i8, out x: i8)
//! ```
//!
//! Only internal modules lose ports and instances. A root, private or not, keeps all of its own.

use super::{erase_orphans, internal_modules};
use crate::hw::{self, Instance, InstanceGraph, Module, Output, callee};
use cranelift_entity::EntitySet;
use gatewright_ir::pass::Pass;
use gatewright_ir::rewrite::is_removable;
use gatewright_ir::{Body, Builder, Design, Op, OpRef, Origin, Result, Scope, Value, ident};
use rustc_hash::{FxHashMap, FxHashSet};

/// `hw-imdce`
pub fn remove_dead_ports() -> Pass {
    Pass::on_design(
        "hw-imdce",
        "Remove dead ops, instances, ports and modules across the hierarchy",
        |design, cx| {
            let graph = cx.analysis::<InstanceGraph>(design)?;
            let internal = internal_modules(design, &graph);
            let live = Marker::run(design, &graph, &internal);
            design.map_bodies(|body, scope| {
                if scope.owner().is::<Module>() { sweep(body, scope, &live) } else { Ok(()) }
            })?;
            for &module in graph.top_down().iter().filter(|module| internal.contains(module)) {
                let (mut inputs, mut outputs) = (live[&module].inputs.iter(), live[&module].outputs.iter());
                let (kept, dead): (Vec<_>, Vec<_>) = hw::ports(design.top().op(module)).partition(
                    |port| if port.is_output { outputs.next() } else { inputs.next() } == Some(&true),
                );
                if !dead.is_empty() {
                    hw::set_ports(design.top_mut(), module, &kept);
                    cx.count("erased ports", dead.len() as u64);
                }
            }
            cx.count("erased modules", erase_orphans(design, &internal)?);
            Ok(())
        },
    )
}

struct Live {
    ops: EntitySet<Op>,
    inputs: Vec<bool>,
    outputs: Vec<bool>,
}

/// Something that has been found live, in a module.
enum Item {
    Op(Op),
    Input(usize),
    Output(usize),
    Value(Value),
}

struct Marker<'a> {
    design: &'a Design,
    graph: &'a InstanceGraph,
    live: FxHashMap<Op, Live>,
    pending: Vec<(Op, Item)>,
}

impl Marker<'_> {
    fn run(design: &Design, graph: &InstanceGraph, internal: &FxHashSet<Op>) -> FxHashMap<Op, Live> {
        let is_effect = |op: &OpRef| {
            !is_removable(*op)
                && !op.is::<Output>()
                && (!op.is::<Instance>() || op.attr(ident!("inner_sym")).is_some())
        };
        let effects = design.map_units(|unit| {
            (
                unit.op.id(),
                unit.body.ops(unit.body.entry()).filter(is_effect).map(OpRef::id).collect::<Vec<_>>(),
            )
        });
        let mut effects: FxHashMap<Op, Vec<Op>> = effects.into_iter().collect();
        let mut marker = Marker { design, graph, live: FxHashMap::default(), pending: Vec::new() };
        let mut inert = FxHashSet::default();
        for &module in graph.top_down().iter().rev() {
            let op = design.top().op(module);
            let (inputs, outputs) = (hw::inputs(op), hw::outputs(op));
            let live = Live {
                ops: EntitySet::new(),
                inputs: vec![false; inputs.clone().count()],
                outputs: vec![false; outputs.clone().count()],
            };
            marker.live.insert(module, live);
            let is_kept =
                |(_, port): &(usize, hw::Port)| !internal.contains(&module) || port.inner_sym().is_some();
            let ports = inputs.enumerate().filter(is_kept).map(|(index, _)| Item::Input(index));
            let ports =
                ports.chain(outputs.enumerate().filter(is_kept).map(|(index, _)| Item::Output(index)));
            marker.pending.extend(ports.map(|item| (module, item)));
            let Some(mut acting) = effects.remove(&module) else { continue };
            acting.extend(
                graph.children(module).filter(|site| !inert.contains(&site.child)).map(|site| site.instance),
            );
            if acting.is_empty()
                && internal.contains(&module)
                && hw::ports(op).all(|port| port.inner_sym().is_none())
            {
                inert.insert(module);
            }
            marker.pending.extend(acting.into_iter().map(|op| (module, Item::Op(op))));
        }
        while let Some((module, item)) = marker.pending.pop() {
            marker.visit(module, item);
        }
        marker.live
    }

    fn visit(&mut self, module: Op, item: Item) {
        let (design, live) = (self.design, self.live.get_mut(&module).expect("every module has an entry"));
        match item {
            Item::Input(index) if !std::mem::replace(&mut live.inputs[index], true) => {
                for site in self
                    .graph
                    .instances(module)
                    .filter(|site| self.live[&site.parent].ops.contains(site.instance))
                {
                    self.pending.push((
                        site.parent,
                        Item::Value(design.body(site.parent).op(site.instance).operands()[index]),
                    ));
                }
            }
            Item::Output(index) if !std::mem::replace(&mut live.outputs[index], true) => {
                self.pending.extend(
                    design
                        .unit(module)
                        .map(|unit| (module, Item::Value(hw::output_values(unit.body)[index]))),
                );
            }
            Item::Op(op) => self.mark(module, vec![design.body(module).op(op)], Vec::new()),
            Item::Value(value) => self.mark(module, Vec::new(), vec![value]),
            _ => {}
        }
    }

    /// Marks within one module, as far as that goes.
    fn mark<'b>(&mut self, module: Op, mut ops: Vec<OpRef<'b>>, mut values: Vec<Value>)
    where
        Self: 'b,
    {
        let (design, body) = (self.design, self.design.body(module));
        let child = |op: OpRef| design.lookup(callee(op)?).map(OpRef::id);
        let mut live =
            std::mem::take(&mut self.live.get_mut(&module).expect("every module has an entry").ops);
        loop {
            if let Some(value) = values.pop() {
                match body.origin(value) {
                    Origin::Result(op) => {
                        let op = *ops.push_mut(body.op(op));
                        self.pending.extend(
                            child(op)
                                .zip(op.result_index(value))
                                .map(|(child, index)| (child, Item::Output(index))),
                        );
                    }
                    Origin::Argument(block) if block == body.entry() => {
                        // Arguments are made in order, so their handles are sorted.
                        self.pending.extend(
                            body.arguments(block)
                                .binary_search(&value)
                                .ok()
                                .map(|index| (module, Item::Input(index))),
                        );
                    }
                    _ => {}
                }
            } else if let Some(op) = ops.pop() {
                if !live.insert(op.id()) {
                    continue;
                }
                match child(op) {
                    Some(child) => values.extend(
                        op.operands()
                            .iter()
                            .zip(&self.live[&child].inputs)
                            .filter(|pair| *pair.1)
                            .map(|pair| *pair.0),
                    ),
                    None => values.extend(op.operands()),
                }
                let blocks = op.regions().iter().flat_map(|&region| body.blocks(region));
                ops.extend(blocks.flat_map(|&block| body.ops(block)).filter(|&inner| !is_removable(inner)));
            } else {
                break;
            }
        }
        self.live.get_mut(&module).expect("every module has an entry").ops = live;
    }
}

fn kept<T>(items: impl IntoIterator<Item = T>, live: &[bool]) -> impl Iterator<Item = T> {
    items.into_iter().zip(live).filter(|pair| *pair.1).map(|pair| pair.0)
}

fn sweep(body: &mut Body, scope: Scope, live: &FxHashMap<Op, Live>) -> Result<()> {
    let own = &live[&scope.owner().id()];
    let mut dead: Vec<Op> =
        body.walk().filter(|op| !own.ops.contains(op.id()) && !op.is::<Output>()).map(OpRef::id).collect();
    let instances: Vec<Op> =
        body.walk().filter(|op| op.is::<Instance>() && own.ops.contains(op.id())).map(OpRef::id).collect();
    for old in instances {
        let Some(Live { inputs, outputs, .. }) =
            callee(body.op(old)).and_then(|name| live.get(&scope.lookup(name)?.id()))
        else {
            continue;
        };
        if inputs.iter().chain(outputs).all(|&is_live| is_live) {
            continue;
        }
        let (fields, results) =
            (body.op(old).view::<Instance>(), Vec::from_iter(kept(body.op(old).results(), outputs)));
        let (types, extra) = (
            Vec::from_iter(results.iter().map(|&value| body.ty(value))),
            Vec::from_iter(body.op(old).extra_attrs()),
        );
        let (input_names, output_names) =
            (kept(fields.input_names, inputs).collect(), kept(fields.output_names, outputs).collect());
        let new = Builder::before(body, old).build_typed(
            Instance { inputs: kept(fields.inputs, inputs).collect(), input_names, output_names, ..fields },
            &types,
        );
        extra.into_iter().for_each(|(name, value)| body.set_attr(new, name, value));
        for (old, new) in results.into_iter().zip(body.op(new).results()) {
            body.set_name(new, body.name(old));
            body.replace_uses(old, new);
        }
        dead.push(old);
    }
    if let Some(output) = body.last_op(body.entry()).filter(|_| own.outputs.contains(&false)) {
        let (op, values) =
            (output.id(), Vec::from_iter(kept(output.operands().iter().copied(), &own.outputs)));
        body.set_operands(op, &values);
    }
    body.erase_all(&dead)?;
    body.retain_arguments(body.entry(), |index| own.inputs[index])
}
