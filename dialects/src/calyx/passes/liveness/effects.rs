//! Which outputs a statement needs from those before it, and which it leaves for those after it.

use super::super::dataflow::{Class, Execution, Kind, Storage, Wiring, data_ports};
use super::super::flow::Flow;
use super::super::normalize::is_one;
use super::super::pipeline::PIPELINED;
use crate::calyx::{Assign, Call, Cell, GroupDone, Role, is_marked};
use crate::comb::Xor;
use gatewright_ir::{Ident, OpRef, Value};
use itertools::Itertools;

/// The most values that are followed back from one statement.
const REACH: usize = 4096;

pub(super) struct Effects {
    /// The outputs whose earlier value it reads, or may leave in place of a new one.
    pub(super) reads: Vec<Value>,
    pub(super) writes: Vec<Value>,
    /// The cells that it uses other than by starting them and taking the result.
    pub(super) irregular: Vec<Ident>,
    pub(super) is_complete: bool,
}

impl Effects {
    fn none() -> Self {
        Self { reads: Vec::new(), writes: Vec::new(), irregular: Vec::new(), is_complete: true }
    }

    /// Of a condition or an invoke, with its `with` group.
    pub(super) fn of_statement(wiring: &Wiring, flow: &mut Flow, op: OpRef) -> Self {
        let with = wiring.netlist.group(wiring.body, op);
        let mut effects = with.map_or_else(Self::none, |group| Self::assumed(wiring, flow, group, &[]));
        effects.read(wiring, flow, op.operands().to_vec(), &[]);
        for binding in Call::of(op).into_iter().flat_map(|call| call.outputs) {
            wiring.netlist.owner(binding.value).into_iter().for_each(|cell| effects.may_write(cell));
        }
        effects
    }

    pub(super) fn of_group(wiring: &Wiring, flow: &mut Flow, group: OpRef) -> Self {
        if let Some(effects) = Self::executed(wiring, group) {
            return effects;
        }
        let started = started_cells(wiring, group);
        let awaited = match is_marked(group, PIPELINED) {
            true => {
                started.into_iter().filter(|cell| matches!(Class::of(cell), Some(Class::Unit(_)))).collect()
            }
            false => Vec::from_iter(started.iter().copied().take(8).find(|cell| awaits(wiring, group, cell))),
        };
        Self::assumed(wiring, flow, group, &awaited)
    }

    /// Exactly, for a static group of simple cells.
    fn executed(wiring: &Wiring, group: OpRef) -> Option<Self> {
        let (mut run, mut effects) = (Execution::new(wiring), Self::none());
        run.group(group).ok()?;
        let is_undefined = |id: usize| run.graph[id].kind == Kind::Undefined;
        for (storage, &value) in &run.state {
            let &Storage::Port(port) = storage else { continue };
            let cell = wiring.netlist.owner(port)?;
            effects.irregular.extend(is_undefined(value).then_some(cell.name));
            effects.writes.push(port);
        }
        let results = run.state.values().copied().filter(|&id| !is_undefined(id));
        for id in run.graph.cone(results.chain(run.accesses.iter().copied())).into_iter().positions(|it| it) {
            match run.graph[id].kind {
                Kind::Initial(Storage::Port(port)) => effects.reads.push(port),
                Kind::Undefined => return None,
                _ => {}
            }
        }
        // A cell that is driven and never started must not take another group's operands.
        let driven =
            run.touched.iter().filter(|touch| touch.1).filter_map(|touch| wiring.netlist.cell(touch.0));
        let is_idle = |cell: &&Cell| !cell.outputs().any(|port| run.state.contains_key(&Storage::Port(port)));
        effects.irregular.extend(driven.filter(is_idle).map(|cell| cell.name));
        // What a group drives for other threads to read is not in its graph.
        let drives_logic = |&(name, is_driven): &(Ident, bool)| {
            let cell = wiring.netlist.cell(name);
            is_driven
                && cell
                    .is_some_and(|cell| cell.is_combinational || Class::of(cell) == Some(Class::CombMemory))
        };
        if run.touched.iter().any(drives_logic) {
            let mut others = Self::none();
            others.read(wiring, &mut Flow::default(), sources(group.inner_ops(0)), &[]);
            let written = |port: &Value| run.state.contains_key(&Storage::Port(*port));
            effects.reads.extend(others.reads.into_iter().filter(|port| !written(port)));
            effects.is_complete = others.is_complete;
        }
        Some(effects)
    }

    /// From the assignments alone. Only the cells that are `awaited` surely get a new value.
    fn assumed(wiring: &Wiring, flow: &mut Flow, group: OpRef, awaited: &[&Cell]) -> Self {
        let mut effects = Self::none();
        effects.read(wiring, flow, sources(group.inner_ops(0)), awaited);
        let driven = group.inner_ops(0).filter_map(|op| wiring.netlist.owner(op.get::<Assign>()?.dest));
        for cell in driven.filter(|cell| !cell.is_combinational).unique_by(|cell| cell.name) {
            if awaited.iter().any(|it| it.name == cell.name) {
                effects.writes.extend(data_ports(cell, true).map(|(_, port)| port));
            } else {
                effects.may_write(cell);
            }
        }
        effects
    }

    fn may_write(&mut self, cell: &Cell) {
        self.reads.extend(data_ports(cell, true).map(|(_, port)| port));
        self.irregular.push(cell.name);
    }

    fn read(&mut self, wiring: &Wiring, flow: &mut Flow, roots: Vec<Value>, awaited: &[&Cell]) {
        let visit = |value| match wiring.netlist.port(value) {
            Some((Some(cell), _))
                if cell.is_combinational || awaited.iter().any(|it| it.name == cell.name) => {}
            Some((Some(cell), port)) if port.role == Role::Done => self.irregular.push(cell.name),
            Some((Some(_), port)) if port.is_output => self.reads.push(value),
            _ => {}
        };
        self.is_complete &= flow.trace(wiring.body, wiring.netlist, roots, REACH, visit);
    }
}

/// What assignments and the logic of their guards read.
fn sources<'a>(ops: impl Iterator<Item = OpRef<'a>>) -> Vec<Value> {
    ops.flat_map(|op| &op.operands()[usize::from(op.is::<Assign>())..]).copied().collect()
}

fn started_cells<'a>(wiring: &Wiring<'a>, group: OpRef) -> Vec<&'a Cell> {
    let ports = group.inner_ops(0).filter_map(|op| wiring.netlist.port(op.get::<Assign>()?.dest));
    ports
        .filter(|(_, port)| port.role == Role::Go)
        .filter_map(|(cell, _)| cell)
        .unique_by(|cell| cell.name)
        .collect()
}

/// Whether a dynamic group runs a unit exactly once, and uses its outputs only when it is done:
///
/// ```text
/// div.go = !div.done ? 1; r.in = div.out; r.write_en = div.done; g[done] = r.done;
/// div.go = 1; g[done] = div.done;
/// ```
fn awaits(wiring: &Wiring, group: OpRef, unit: &Cell) -> bool {
    let (body, netlist, block) = (wiring.body, wiring.netlist, group.inner(0).expect("a group has a block"));
    let enable = |cell: &Cell| wiring.drivers(block, cell.role(Role::Go)?).iter().exactly_one().ok();
    let ending = group.inner_ops(0).find_map(OpRef::get::<GroupDone>).filter(|it| it.guard.is_none());
    let (Some(go), Some(done), Some(ending)) = (enable(unit), unit.role(Role::Done), ending) else {
        return false;
    };
    let is_until_done = |guard| {
        body.get::<Xor>(guard)
            .is_some_and(|it| matches!(it.inputs[..], [a, b] if a == done && is_one(body, b)))
    };
    let latches = |cell: &Cell| {
        matches!(Class::of(cell), Some(Class::Register | Class::CombMemory | Class::SeqMemory))
            && enable(cell).is_some_and(|it| it.src == done && it.guard.is_none())
    };
    let is_once = match netlist.port(ending.src) {
        _ if ending.src == done => go.guard.is_none_or(is_until_done),
        Some((Some(cell), port)) => {
            port.role == Role::Done && latches(cell) && go.guard.is_some_and(is_until_done)
        }
        _ => false,
    };
    // All else that the group drives has state and waits for `done`, so nothing else sees the outputs.
    let (own, others): (Vec<_>, Vec<_>) = group
        .inner_ops(0)
        .filter_map(|op| Some((op, netlist.owner(op.get::<Assign>()?.dest))))
        .partition(|(_, cell)| cell.is_some_and(|cell| cell.name == unit.name || cell.is_combinational));
    let mut feeds_back = false;
    let roots = sources(own.into_iter().map(|(op, _)| op));
    let is_traced = Flow::default().trace(body, netlist, roots, REACH, |value| {
        feeds_back |= data_ports(unit, true).any(|(_, port)| port == value);
    });
    let only_reads = |op: OpRef, cell: &Cell| {
        Class::of(cell) == Some(Class::CombMemory)
            && wiring.drivers(block, cell.role(Role::Go).expect("a memory has one")).is_empty()
            && op.operands().iter().all(|&value| {
                netlist.owner(value).is_none_or(|it| !it.is_combinational && it.name != unit.name)
            })
    };
    let waits =
        |&(op, cell): &(OpRef, Option<&Cell>)| cell.is_some_and(|cell| latches(cell) || only_reads(op, cell));
    is_one(body, go.src) && is_once && is_traced && !feeds_back && others.iter().all(waits)
}
