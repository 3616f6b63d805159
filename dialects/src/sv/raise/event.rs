//! The events of a process, and the conditions that test them.

use super::Raiser;
use super::term::REACH;
use crate::comb::{Icmp, Logic, Predicate, Xor};
use crate::seq::{FromClock, ToClock};
use crate::sv::{Always, AlwaysFF, Edge, If, ReadInOut, ResetStyle};
use crate::{hw, word};
use gatewright_ir::{Op, OpRef, Value};
use itertools::Itertools;

/// A bit of a value or of a variable, or the complement of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Literal {
    /// The value, or the reference to the variable.
    whole: Value,
    bit: u32,
    is_inverted: bool,
}

impl Literal {
    /// The level of this literal while `other` is high, if they are of the same bit.
    pub(super) fn level_under(self, other: Self) -> Option<bool> {
        ((self.whole, self.bit) == (other.whole, other.bit)).then_some(self.is_inverted == other.is_inverted)
    }
}

/// An edge on which a process runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Event {
    /// A bit that rises then.
    pub(super) rising: Value,
    pub(super) literal: Literal,
    /// Whether it is an asynchronous set, reset or load, as opposed to a clock.
    pub(super) is_reset: bool,
}

/// The edges that a process waits for, each rising or falling. `None` if it is no process that waits.
pub(super) fn edges(process: OpRef) -> Option<Vec<(Edge, Value)>> {
    let listed: Vec<_> = if let Some(Always { signals, edges }) = process.get() {
        edges.into_iter().zip(signals).collect()
    } else {
        let AlwaysFF { clock, edge, reset, reset_edge, reset_style } = process.get()?;
        let reset = reset_edge.zip(reset).filter(|_| reset_style == Some(ResetStyle::Async));
        [(edge, clock)].into_iter().chain(reset).collect()
    };
    let single = |(edge, signal)| {
        let each = [Edge::Rising, Edge::Falling].into_iter();
        each.filter(move |&one| edge == one || edge == Edge::Both).map(move |one| (one, signal))
    };
    Some(listed.into_iter().flat_map(single).collect())
}

impl Raiser<'_> {
    /// Looks through wiring, complements and comparisons with a constant.
    pub(super) fn literal(&self, cond: Value) -> Literal {
        let mut literal = Literal { whole: cond, bit: 0, is_inverted: false };
        for _ in 0..REACH {
            (literal.whole, literal.bit) = self.source(literal.whole, literal.bit);
            let read = self.b.get(literal.whole).map(|ReadInOut { input }| input);
            if let Some(reference) = read.or_else(|| self.placeholders.get(&literal.whole).copied()) {
                return Literal { whole: reference, ..literal };
            }
            let Some((input, inverts)) = self.b.definer(literal.whole).and_then(one_bit_function) else {
                break;
            };
            (literal.whole, literal.is_inverted) = (input, literal.is_inverted != inverts);
        }
        literal
    }

    fn edge_literal(&self, (edge, signal): (Edge, Value)) -> Literal {
        let literal = self.literal(signal);
        Literal { is_inverted: literal.is_inverted != (edge == Edge::Falling), ..literal }
    }

    /// A bit that rises on an edge.
    pub(super) fn rising(&mut self, (edge, signal): (Edge, Value)) -> Value {
        if edge == Edge::Falling { self.b.not(signal) } else { signal }
    }

    /// The events of a process, clocks first. As in synthesis, a reset is an event that it tests.
    pub(super) fn events(&mut self, process: Op, edges: Vec<(Edge, Value)>) -> Vec<Event> {
        let edges = edges.into_iter().map(|edge| (edge, self.edge_literal(edge)));
        let edges = edges.unique_by(|&(_, literal)| literal).collect_vec();
        let mut tested = Vec::new();
        if edges.len() > 1 {
            let op = self.b.op(process);
            let conds = op.walk().filter_map(|op| op.get().map(|If { cond }| cond));
            let reset = op.get::<AlwaysFF>().and_then(|process| process.reset);
            tested.extend(conds.chain(reset).map(|cond| self.literal(cond)));
        }
        let mut events = Vec::new();
        for &(edge, literal) in &edges {
            let is_tested = tested.iter().any(|cond| cond.level_under(literal).is_some());
            let has_both_edges = edges.iter().any(|(_, other)| other.level_under(literal) == Some(false));
            events.push(Event { rising: self.rising(edge), literal, is_reset: is_tested && !has_both_edges });
        }
        events.sort_by_key(|event| event.is_reset);
        events
    }

    /// The one edge on which a statement can run, once those are ruled out whose branch it is not in.
    pub(super) fn only_edge(&self, statement: OpRef) -> Option<(Edge, Value)> {
        let mut edges = edges(statement.ancestors().last()?)?;
        let mut inner = statement;
        while let Some(outer) = inner.parent().filter(|_| edges.len() > 1) {
            let is_first_region = outer.inner(0) == Some(inner.block());
            let test = match (outer.get::<If>(), outer.get::<AlwaysFF>()) {
                (Some(If { cond }), _) => Some((self.literal(cond), is_first_region)),
                (_, Some(AlwaysFF { reset_edge, reset, .. })) => {
                    reset_edge.zip(reset).map(|edge| (self.edge_literal(edge), !is_first_region))
                }
                _ => None,
            };
            if let Some((cond, needed)) = test {
                edges.retain(|&edge| cond.level_under(self.edge_literal(edge)) != Some(!needed));
            }
            inner = outer;
        }
        edges.into_iter().exactly_one().ok()
    }
}

/// The operand of an op that passes a bit on or inverts it, and whether it inverts.
fn one_bit_function(op: OpRef) -> Option<(Value, bool)> {
    if op.is::<hw::Wire>() || op.is::<ToClock>() || op.is::<FromClock>() {
        return Some((op.operands()[0], false));
    }
    let &[input, constant] = op.operands() else { return None };
    let level = word::constant(op.body(), constant).filter(|bits| bits.width() == 1)?.is_ones();
    match op.get::<Icmp>().map(|compare| compare.predicate.two_valued()) {
        Some(Predicate::Eq) => Some((input, !level)),
        Some(Predicate::Ne) => Some((input, level)),
        _ => op.is::<Xor>().then_some((input, level)),
    }
}
