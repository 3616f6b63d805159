//! Control statements, and how long static ones take.

use super::{Invoke, Netlist, StaticGroup, StaticInvoke};
use crate::hw::BIT;
use gatewright_ir::{
    Attr, Block, Body, Count, Ident, Op, OpDef, OpRef, Result, SymbolRef, Value, ident, ops,
};
use rustc_hash::FxHashMap;

const fn block(def: OpDef) -> OpDef {
    def.format("%region %attrs").region()
}

ops! {
    pub(super) fn ops;

    /// The schedule of a component: at most one statement.
    Control = "calyx.control" () []: block;

    /// Runs a group.
    Enable = "calyx.enable" () [group: SymbolRef = "groupName"].format("$group %attrs");

    /// Does nothing. With the attribute `sync`, it is a barrier among the threads of the nearest `par`.
    Empty = "calyx.empty" () [].format("%attrs");

    /// Runs statements one after another.
    Seq = "calyx.seq" () []: block;

    /// Starts each static statement in the cycle after the last one of the statement before it.
    StaticSeq = "calyx.static_seq" () []: block;

    /// Runs statements side by side, until all have ended.
    Par = "calyx.par" () []: block;

    /// Starts static statements in the same cycle.
    StaticPar = "calyx.static_par" () []: block;

    /// Samples a condition once, and runs one of two branches.
    If = "calyx.if" (cond: Value as BIT) [with: Option<SymbolRef> = "groupName"]
        .format("$cond {with $with} %region {else %region} %attrs").regions(Count::Exactly(2), 1);

    /// Samples a condition in its first cycle, and takes as long as its longer branch.
    StaticIf = "calyx.static_if" (cond: Value as BIT) []
        .format("$cond %region {else %region} %attrs").regions(Count::Exactly(2), 1);

    /// Runs its body while a condition holds.
    While = "calyx.while" (cond: Value as BIT) [with: Option<SymbolRef> = "groupName"]
        .format("$cond {with $with} %region %attrs").region();

    /// Runs its body a fixed number of times.
    Repeat = "calyx.repeat" () [count: u32 = "count"].format("$count %region %attrs").region();

    /// Runs a static body a fixed number of times, back to back.
    StaticRepeat = "calyx.static_repeat" () [count: u32 = "count"].format("$count %region %attrs").region();
}

/// Whether an op is a control statement.
#[doc(hidden)]
pub fn is_statement(op: OpRef) -> bool {
    is_static_form(op)
        || [op.is::<Enable>(), op.is::<Empty>(), op.is::<Invoke>(), op.is::<Seq>(), op.is::<Par>()]
            .contains(&true)
        || [op.is::<If>(), op.is::<While>(), op.is::<Repeat>()].contains(&true)
}

/// Whether an op is a statement that the language writes with `static`.
#[doc(hidden)]
pub fn is_static_form(op: OpRef) -> bool {
    op.is::<StaticSeq>()
        || op.is::<StaticPar>()
        || op.is::<StaticIf>()
        || op.is::<StaticRepeat>()
        || op.is::<StaticInvoke>()
}

/// Whether an op is a `while` or a `repeat` of either kind.
pub(super) fn is_loop(op: OpRef) -> bool {
    op.is::<While>() || op.is::<Repeat>() || op.is::<StaticRepeat>()
}

/// Whether an op is a `par` of either kind.
pub(super) fn is_par(op: OpRef) -> bool {
    op.is::<Par>() || op.is::<StaticPar>()
}

/// The group that a statement enables, or names after `with`; or that of a hole.
pub fn named_group(op: OpRef) -> Option<Ident> {
    op.attr(ident!("groupName")).and_then(Attr::as_symbol)
}

/// The barrier at which a statement waits.
pub(super) fn barrier(op: OpRef) -> Option<u64> {
    op.attr(ident!("sync")).and_then(super::number).filter(|_| op.is::<Empty>())
}

/// Every statement of a component, each after those that it holds.
pub(super) fn inner_first<'a>(body: &'a Body) -> Vec<OpRef<'a>> {
    let control = super::section::<Control>(body).into_iter().flat_map(|block| body.ops(block));
    let mut statements: Vec<OpRef> = control.flat_map(OpRef::walk).filter(|&op| is_statement(op)).collect();
    statements.reverse();
    statements
}

/// The number of cycles of each static statement of a component.
#[derive(Default)]
pub struct Latencies(FxHashMap<Op, u64>);

impl Latencies {
    /// Fails where a static statement holds a dynamic one, or takes more than 2^63 cycles.
    pub fn of(body: &Body, netlist: &Netlist) -> Result<Self> {
        let mut latencies = Self::default();
        inner_first(body).into_iter().try_for_each(|op| latencies.add(op, netlist))?;
        Ok(latencies)
    }

    /// The latency of a statement, if it is static.
    pub fn get(&self, statement: Op) -> Option<u64> {
        self.0.get(&statement).copied()
    }

    /// The latency of the statements of a block in sequence, if all are static.
    pub(super) fn of_block(&self, body: &Body, block: Option<Block>) -> Option<u64> {
        block
            .into_iter()
            .flat_map(|block| body.ops(block))
            .try_fold(0, |sum: u64, op| Some(sum.saturating_add(self.get(op.id())?)))
    }

    /// Records a statement, all of whose parts have been.
    pub(super) fn add(&mut self, op: OpRef, netlist: &Netlist) -> Result<()> {
        let body = op.body();
        let inner = |index| self.of_block(body, op.inner(index));
        let cycles = match () {
            () if op.is::<Enable>() => {
                netlist.group(body, op).and_then(OpRef::get::<StaticGroup>).map(|group| group.latency)
            }
            () if op.is::<Empty>() => barrier(op).is_none().then_some(0),
            () if op.is::<StaticInvoke>() => {
                netlist.cell(op.view::<StaticInvoke>().callee.0).and_then(|cell| cell.latency)
            }
            () if op.is::<StaticSeq>() => inner(0),
            () if op.is::<StaticPar>() => {
                op.inner_ops(0).try_fold(0, |longest, op| Some(self.get(op.id())?.max(longest)))
            }
            () if op.is::<StaticIf>() => inner(0).zip(inner(1)).map(|(a, b)| a.max(b)),
            () => op
                .get::<StaticRepeat>()
                .and_then(|repeat| Some(inner(0)?.saturating_mul(repeat.count.into()))),
        };
        match cycles {
            Some(cycles) if cycles >> 63 == 1 => {
                return Err(op.error("takes more than the limit of 2^63 cycles"));
            }
            Some(cycles) => _ = self.0.insert(op.id(), cycles),
            None if is_static_form(op) => {
                let part = op.inner_ops(0).chain(op.inner_ops(1)).find(|part| self.get(part.id()).is_none());
                let error = part
                    .unwrap_or(op)
                    .loc()
                    .error("expected a static statement, but this one has no fixed latency");
                return Err(part
                    .iter()
                    .fold(error, |error, _| error.note(op.loc(), "it is within this static one")));
            }
            None => {}
        }
        Ok(())
    }
}
