//! Infers latencies, and makes static whatever has one.
//!
//! ```text
//! group g {                                          static<3> group g {
//!   mul.go = !mul.done ? 1'd1;                         mul.go = !%2 ? 1'd1;
//!   r.write_en = mul.done; g[done] = r.done;   =>      r.write_en = %2 ? 1'd1;
//! }                                                  }
//! ```
//!
//! A group is run, cycle by cycle, on what is known of the `done` of the library cells that it
//! starts. If that decides when it ends, each such `done` becomes the cycles in which it is high.
//! Attributes that claim a latency are not believed.

use super::flow::{Flow, drivers};
use super::normalize::{make_static, structural_groups};
use crate::calyx::cell::declared_latency;
use crate::calyx::control::inner_first;
use crate::calyx::library::Timing;
use crate::calyx::{Assign, Cycle, Group, GroupDone, If, Latencies, Netlist, Par, Repeat, Role, Seq};
use crate::calyx::{StaticIf, StaticPar, StaticRepeat, StaticSeq, is_logic, named_group, ports};
use crate::comb::{And, Logic, Or, Xor};
use crate::hw;
use gatewright_ir::pass::Pass;
use gatewright_ir::{Attr, Body, Builder, Op, OpKind, OpRef, Point, Result, Type, Value};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// On a static group or statement: the program does not rely on its timing.
pub(super) const PROMOTED: &str = "calyx.promoted";

/// The most cycles for which a group is run.
const HORIZON: u32 = 16;

/// `calyx-promote`
pub fn promote() -> Pass {
    Pass::on_body("calyx-promote", "Infer latencies, and make groups and control static", |body, cx| {
        let (netlist, structural, mut flow) =
            (Netlist::of(body, cx.scope())?, structural_groups(body), Flow::default());
        for (group, Group { name }) in body.all() {
            if let Some(trace) = (!structural.contains(&name.0))
                .then(|| Trace::of(body.op(group), &netlist, &mut flow))
                .flatten()
            {
                trace.apply(body, group)?;
                cx.count("promoted groups", 1);
            }
        }
        promote_control(body, &netlist, declared_latency(cx.unit(), &ports(cx.unit())).is_some())
    })
    .only_on("calyx.component")
}

/// The run of a group.
struct Trace {
    /// By its `done`, each cell that the group starts.
    cells: IndexMap<Value, Started>,
    latency: u32,
}

/// Bit `n` of a history stands for cycle `n`.
struct Started {
    go: Value,
    /// For how many cycles `go` must have been high.
    cycles: u32,
    go_history: u32,
    done_history: u32,
}

impl Trace {
    fn of(group: OpRef, netlist: &Netlist, flow: &mut Flow) -> Option<Self> {
        let (body, mut cells) = (group.body(), IndexMap::new());
        let assignments = group
            .inner_ops(0)
            .filter_map(OpRef::get::<Assign>)
            .map(|assign| (assign.dest, assign))
            .into_group_map();
        for go in group.inner_ops(0).filter_map(|op| Some(op.get::<Assign>()?.dest)) {
            let Some((Some(cell), port)) = netlist.port(go) else { continue };
            if let (Role::Go, Some(Timing::Fixed { actual, .. })) =
                (port.role, cell.primitive().map(|primitive| primitive.timing))
                && flow.is_grouped(body, netlist, go)
                && cell
                    .role(Role::Reset)
                    .is_none_or(|reset| drivers(body, reset).all(|op| op.block() == netlist.wires()))
            {
                cells.insert(
                    cell.role(Role::Done)?,
                    Started { go, cycles: actual as u32, go_history: 0, done_history: 0 },
                );
            }
        }
        for op in group.inner_ops(0) {
            let mut read = op
                .operands()
                .iter()
                .skip(op.is::<Assign>().into())
                .filter(|&&value| body.home(value) != Some(op.block()));
            read.all(|&value| cells.contains_key(&value) || !flow.facts(body, netlist, value).sees_done)
                .then_some(())?;
        }
        let done = group.inner_ops(0).find(|op| op.is::<GroupDone>())?;
        let mut unknown = rustc_hash::FxHashSet::default();
        for cycle in 0..HORIZON {
            let mut known = FxHashMap::default();
            for (&done, cell) in &mut cells {
                let is_done = cycle >= cell.cycles
                    && (cycle - cell.cycles..cycle).all(|at| cell.go_history >> at & 1 == 1);
                cell.done_history |= u32::from(is_done) << cycle;
                match unknown.contains(&done) {
                    true if group.inner_ops(0).any(|op| op.operands().contains(&done)) => return None,
                    _ => known.insert(done, is_done),
                };
            }
            for op in group.inner_ops(0).filter(|&op| is_logic(op) && op.ty() == Type::BIT) {
                known.extend(evaluate(op, |value| bit(body, &known, value)).map(|bit| (op.result(0), bit)));
            }
            let all = |values: &[Value]| conjunction(values.iter().map(|&value| bit(body, &known, value)));
            if all(done.operands())? {
                return (cycle > 0).then_some(Self { cells, latency: cycle });
            }
            for (&done, cell) in &mut cells {
                let terms = assignments[&cell.go]
                    .iter()
                    .map(|assign| all(&[assign.src, assign.guard.unwrap_or(assign.src)]));
                match disjunction(terms) {
                    Some(go) => cell.go_history |= u32::from(go) << cycle,
                    None => _ = unknown.insert(done),
                }
            }
        }
        None
    }

    fn apply(self, body: &mut Body, group: Op) -> Result<()> {
        let block = body.op(group).inner(0).expect("a group has a block");
        let done = body.ops(block).filter(|op| op.is::<GroupDone>()).map(OpRef::id).collect_vec();
        body.erase_all(&done)?;
        make_static(body, group, self.latency.into());
        body.set_attr(group, PROMOTED.into(), Attr::unit());
        let reads = body.ops(block).flat_map(|op| {
            op.operands().iter().enumerate().map(move |(index, &value)| (op.id(), index, value))
        });
        let (reads, loc) =
            (reads.filter(|read| self.cells.contains_key(&read.2)).collect_vec(), body.op(group).loc());
        let mut b = Builder::new(body, Point::Start(block));
        for (op, index, done) in reads {
            let cycles = (0..self.latency).filter(|cycle| self.cells[&done].done_history >> cycle & 1 == 1);
            let cycles = cycles.map(|start| b.locate(loc).value(Cycle { start, end: None })).collect_vec();
            let value = if cycles.is_empty() { b.int(1, 0) } else { b.or(&cycles) };
            b.set_operand(op, index, value);
        }
        Ok(())
    }
}

fn bit(body: &Body, known: &FxHashMap<Value, bool>, value: Value) -> Option<bool> {
    known.get(&value).copied().or_else(|| Some(!body.get::<hw::Constant>(value)?.value.is_zero()))
}

fn evaluate(op: OpRef, bit: impl Fn(Value) -> Option<bool>) -> Option<bool> {
    let mut inputs = op.operands().iter().map(|&value| bit(value));
    match () {
        () if op.is::<And>() => conjunction(inputs),
        () if op.is::<Or>() => disjunction(inputs),
        () if op.is::<Xor>() => inputs.try_fold(false, |parity, input| Some(parity ^ input?)),
        () => None,
    }
}

fn conjunction(bits: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    bits.map(|bit| bit.map_or(1, |bit| 2 * u8::from(bit)))
        .min()
        .map_or(Some(true), |least| (least != 1).then_some(least == 2))
}

fn disjunction(bits: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    conjunction(bits.map(|bit| bit.map(|bit| !bit))).map(|none| !none)
}

/// A dynamic `if` loses nothing and may end early, so it is made static only where the component
/// has promised a latency.
fn promote_control(body: &mut Body, netlist: &Netlist, is_promised: bool) -> Result<()> {
    let mut latencies = Latencies::default();
    for id in inner_first(body).into_iter().map(OpRef::id).collect_vec() {
        let op = body.op(id);
        let def = match () {
            () if op.is::<Seq>() => Some(StaticSeq::def()),
            () if op.is::<Par>() => Some(StaticPar::def()),
            () if op.is::<Repeat>() => Some(StaticRepeat::def()),
            () => (is_promised && op.is::<If>() && named_group(op).is_none()).then(StaticIf::def),
        };
        if let Some(def) =
            def.filter(|_| (0..2).all(|index| latencies.of_block(body, op.inner(index)).is_some()))
        {
            body.set_def(id, def);
            body.set_attr(id, PROMOTED.into(), Attr::unit());
        }
        latencies.add(body.op(id), netlist)?;
    }
    Ok(())
}
