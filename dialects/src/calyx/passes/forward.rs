//! Reads the original in place of a register that only holds a copy of it.
//!
//! ```text
//! seq { copy: b.in = a.out; use: add.left = b.out; }   =>   seq { copy; use: add.left = a.out; }
//! ```
//!
//! The copy must be the register's only write, and every read must follow it in the same sequence,
//! with no write of the original between them or beside them. The group stays, and so does the
//! timing; nothing reads the register's flip-flops any more.

use super::flow::drivers;
use super::invokes::supplied;
use super::normalize::{is_sequence, structural_groups};
use crate::calyx::{Assign, Cell, Control, Enable, Group, GroupDone, Netlist, Par, Role, StaticPar};
use crate::calyx::{is_group, is_marked, named_group, names, section};
use crate::word;
use gatewright_ir::pass::Pass;
use gatewright_ir::{Body, Ident, Op, OpRef, Value};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The most statements that may use a register, and the most that may hold a copy of it, which keeps
/// the time for each constant.
const REACH: usize = 64;

/// `calyx-forward-copies`
pub fn forward_copies() -> Pass {
    Pass::on_body("calyx-forward-copies", "Read a register in place of one that copies it", |body, cx| {
        let netlist = Netlist::of(body, cx.scope())?;
        let schedule = Schedule::of(body, &netlist);
        for cell in netlist.cells() {
            if let Some((copy, original)) = schedule.copied(body, cell) {
                body.replace_uses(copy, original);
                cx.count("forwarded registers", 1);
            }
        }
        Ok(())
    })
    .only_on("calyx.component")
}

struct Schedule<'a> {
    netlist: &'a Netlist,
    /// For each statement, the positions in the text of it and those that it holds.
    spans: FxHashMap<Op, Range<usize>>,
    /// For each group that only control starts, the statements that do.
    enables: FxHashMap<Ident, Vec<Op>>,
    supplied: FxHashSet<Ident>,
}

impl<'a> Schedule<'a> {
    fn of(body: &Body, netlist: &'a Netlist) -> Self {
        let statements =
            section::<Control>(body).into_iter().flat_map(|block| body.ops(block)).flat_map(OpRef::walk);
        let (statements, structural) = (statements.collect_vec(), structural_groups(body));
        let (mut spans, mut enables) =
            (FxHashMap::<Op, Range<usize>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (position, &op) in statements.iter().enumerate().rev() {
            // The last statement that it holds, if any, has left its end.
            let end = spans.get(&op.id()).map_or(position + 1, |span| span.end);
            spans.insert(op.id(), position..end);
            spans.entry(op.parent().expect("control holds it").id()).or_insert(0..end);
            if let Some(group) = named_group(op).filter(|group| !structural.contains(group)) {
                enables.entry(group).or_default().push(op.id());
            }
        }
        Self { netlist, spans, enables, supplied: supplied(body) }
    }

    /// The input, enable and output of a register that nothing outside the component can reach.
    fn register(&self, body: &Body, cell: &Cell) -> Option<[Value; 3]> {
        let is_shared = [names::REFERENCE, "external"].iter().any(|mark| is_marked(body.op(cell.op), mark));
        cell.primitive().filter(|it| {
            it.name().as_str() == "std_reg" && !is_shared && !self.supplied.contains(&cell.name)
        })?;
        let mut resets = drivers(body, cell.port("reset")?.1);
        let is_plain = resets.all(|op| op.operands()[1..] == *self.netlist.own(Role::Reset).as_slice());
        is_plain.then_some([cell.port("in")?.1, cell.port("write_en")?.1, cell.port("out")?.1])
    }

    /// The statements during which `users` are at work, unless one may be at any time.
    fn statements<'b>(&self, users: impl Iterator<Item = OpRef<'b>>) -> Option<Vec<Op>> {
        let mut statements = Vec::new();
        for user in users {
            match user.parent().filter(|&group| is_group(group)) {
                Some(group) => statements.extend(self.enables.get(&group.symbol()?)?.iter().take(REACH)),
                None => statements.push(self.spans.contains_key(&user.id()).then_some(user.id())?),
            }
            (statements.len() < REACH).then_some(())?;
        }
        Some(statements)
    }

    /// The output of `cell`, and that of a register which has the same value whenever it is read.
    fn copied(&self, body: &Body, cell: &Cell) -> Option<(Value, Value)> {
        let [input, enable, output] = self.register(body, cell)?;
        let write = drivers(body, input).exactly_one().ok()?;
        let (Assign { src, guard, .. }, group) = (write.view(), write.parent()?);
        let [_, original_enable, original] = self.register(body, self.netlist.owner(src)?)?;
        let ends_with_write = |done: GroupDone| Some(done.src) == cell.role(Role::Done);
        let is_copy = guard
            .is_none_or(|guard| word::constant(body, guard).is_some_and(|bits| bits.is_ones()))
            && src == original
            && group.is::<Group>()
            && group.inner_ops(0).filter_map(OpRef::get).any(ends_with_write)
            && drivers(body, enable).all(|op| op.block() == write.block());
        let copy = body.op(self.statements([write].into_iter())?.into_iter().exactly_one().ok()?);
        (is_copy && copy.is::<Enable>() && copy.parent().is_some_and(is_sequence)).then_some(())?;

        // From the copy to the end of the last statement beside it that holds a read.
        let (start, last) = (self.spans[&copy.id()].start, body.last_op(copy.block())?);
        let (sequence, mut end) =
            (self.spans[&body.first_op(copy.block())?.id()].start..self.spans[&last.id()].end, start);
        for read in self.statements(body.users(output))?.into_iter().map(|op| body.op(op)) {
            let holder = std::iter::once(read)
                .chain(read.ancestors())
                .take(REACH)
                .find(|op| op.block() == copy.block())?;
            (self.spans[&holder.id()].start > start).then_some(())?;
            end = end.max(self.spans[&holder.id()].end);
        }
        let around = copy.ancestors().take(REACH + 1).collect_vec();
        let par =
            around.iter().rfind(|op| op.is::<Par>() || op.is::<StaticPar>()).map(|op| &self.spans[&op.id()]);
        let interferes = |write: Op| {
            let at = self.spans[&write].start;
            (start..end).contains(&at) || par.is_some_and(|par| par.contains(&at)) && !sequence.contains(&at)
        };
        let writes = self.statements(drivers(body, original_enable))?;
        (around.len() <= REACH && !writes.into_iter().any(interferes)).then_some((output, original))
    }
}
