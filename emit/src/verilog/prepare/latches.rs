//! Finds out whether a process without edges may keep the old value of a variable.
//!
//! Yosys refuses such a process as `always_comb`. The answer errs towards a latch, which costs
//! nothing but the keyword.

use super::graph::Kind;
use super::model::{Action, Assignment, Module, Statement};
use super::net::NetId;
use gatewright_dialects::word::Word;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Some bits of each variable, as ranges in any order.
type Ranges = FxHashMap<NetId, Vec<Range<u32>>>;

pub(super) fn may_latch(module: &Module, body: &[Statement]) -> bool {
    let mut sometimes = Ranges::default();
    let always = always_assigned(module, body, &mut sometimes);
    sometimes.into_iter().any(|(net, ranges)| always.get(&net) != Some(&merged(ranges)))
}

/// The bits that every path assigns, merged. Adds to `sometimes` those that any path may.
fn always_assigned(module: &Module, body: &[Statement], sometimes: &mut Ranges) -> Ranges {
    let mut always = Ranges::default();
    for statement in body {
        match &statement.action {
            &Action::Assign { kind: Assignment::Blocking | Assignment::Nonblocking, target, .. } => {
                let (net, bits, is_certain) = assigned_bits(module, target);
                sometimes.entry(net).or_default().push(bits.clone());
                always.entry(net).or_default().extend(is_certain.then_some(bits));
            }
            action => {
                let mut paths = Vec::new();
                action.each_body(|body| {
                    paths.push(stacker::maybe_grow(64 << 10, 1 << 20, || {
                        always_assigned(module, body, sometimes)
                    }));
                });
                if matches!(action, Action::Loop(repeat) if !is_below(module, repeat.start, repeat.end)) {
                    continue;
                }
                for (net, ranges) in paths.into_iter().reduce(intersection).unwrap_or_default() {
                    always.entry(net).or_default().extend(ranges);
                }
            }
        }
    }
    always.into_iter().map(|(net, ranges)| (net, merged(ranges))).collect()
}

/// The bits that a write to `target` may change, and whether it changes all of them.
fn assigned_bits(module: &Module, target: Word) -> (NetId, Range<u32>, bool) {
    let graph = &module.graph;
    let Kind::Reference { net, has_address, part_width } = graph[target].kind else {
        unreachable!("a target is a reference")
    };
    let all = 0..module.nets[net].data.ty.width().unwrap_or(u32::MAX);
    match *graph.args(target) {
        [] => (net, all, true),
        [low] if !has_address && let Some(low) = graph.bits(low) => {
            let low = low.clamped(1 << 30);
            (net, low..low + part_width, true)
        }
        _ => (net, all, false),
    }
}

fn is_below(module: &Module, start: Word, end: Word) -> bool {
    let bounds = module.graph.bits(start).zip(module.graph.bits(end));
    bounds.is_some_and(|(start, end)| start.cmp_unsigned(end).is_lt())
}

/// The same bits as sorted ranges with gaps between them.
fn merged(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

/// The bits that both have. Both are merged.
fn intersection(a: Ranges, b: Ranges) -> Ranges {
    let common = |(net, ranges): (NetId, Vec<Range<u32>>)| {
        let others = b.get(&net)?;
        let mut both = Vec::new();
        for range in ranges {
            let first = others.partition_point(|other| other.end <= range.start);
            let overlapping = others[first..].iter().take_while(|other| other.start < range.end);
            both.extend(overlapping.map(|other| range.start.max(other.start)..range.end.min(other.end)));
        }
        Some((net, both))
    };
    a.into_iter().filter_map(common).collect()
}
