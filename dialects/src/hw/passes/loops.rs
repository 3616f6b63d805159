//! Reports combinational loops, with their paths.
//!
//! Cycles between words are found module by module, from a summary of which inputs reach which
//! outputs of each module below. Such a cycle is legal unless there is also one between bits,
//! which is looked for only then.

mod bits;

use crate::hw::{self, InstanceGraph, callee};
use crate::word::Meaning;
use crate::{seq, sv};
use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use gatewright_ir::pass::Pass;
use gatewright_ir::{Body, Design, Ident, Unit, Value, Values};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// For each output of a module, the inputs on which it depends within a cycle.
type Summaries = FxHashMap<Ident, Vec<FixedBitSet>>;

/// `check-comb-loops`
pub fn check_comb_loops() -> Pass {
    Pass::on_design("check-comb-loops", "Report combinational loops, with their paths", |design, cx| {
        let (graph, design) = (cx.analysis::<InstanceGraph>(design)?, &*design);
        let heights = graph.heights();
        let units = design
            .units()
            .filter(|unit| unit.op.is::<hw::Module>())
            .sorted_by_key(|unit| heights[&unit.op.id()])
            .collect_vec();
        let mut summaries = Summaries::default();
        for level in units.chunk_by(|a, b| heights[&a.op.id()] == heights[&b.op.id()]) {
            let check = |&unit: &Unit| check(design, unit, !graph.is_root(unit.op.id()), &summaries);
            let checked: Vec<_> = level.par_iter().with_max_len(1).map(check).collect();
            for (unit, (summary, found)) in level.iter().zip(checked) {
                summaries.insert(unit.name(), summary);
                match found {
                    Some(path) if cx.option("warn") => cx.warn(path.report(gatewright_ir::Loc::warning)),
                    Some(path) => return Err(path.report(gatewright_ir::Loc::error)),
                    None => {}
                }
            }
        }
        Ok(())
    })
    .option("warn", false, "Report loops as warnings, and go on")
}

/// The values on which `value` depends within a cycle, unless it is the result of an instance.
fn sources(body: &Body, value: Value) -> Values {
    let Some(op) = body.definer(value) else { return Values::new() };
    let reads_at_once =
        |memory| body.get::<seq::FirMem>(memory).is_some_and(|memory| memory.read_latency == 0);
    match op.name() {
        _ if Meaning::of(op).is_some() => Values::from_slice(op.operands()),
        "seq.clock_gate" => op.operands()[..1].into(),
        "seq.firmem.read_port" | "seq.firmem.read_write_port" if reads_at_once(op.operands()[0]) => {
            op.operands()[1..2].into()
        }
        "seq.read" if op.view::<seq::Read>().latency == 0 => op.view::<seq::Read>().addresses,
        "sv.read_inout" => op.operands().into(),
        "sv.wire" | "sv.logic" | "sv.reg" => {
            body.users(value).filter_map(|user| Some(user.get::<sv::Assign>()?.value)).collect()
        }
        _ => Values::new(),
    }
}

/// Adds the values on which `value` depends within a cycle to `found`.
#[inline]
fn word_sources(body: &Body, value: Value, summaries: &Summaries, found: &mut Vec<Value>) {
    match body.definer(value) {
        Some(op) if Meaning::of(op).is_some() => op.operands().iter().for_each(|&source| found.push(source)),
        Some(op) if op.is::<hw::Instance>() => {
            let inputs = callee(op).and_then(|name| summaries.get(&name)?.get(op.result_index(value)?));
            found.extend(inputs.into_iter().flat_map(FixedBitSet::ones).map(|input| op.operands()[input]));
        }
        _ => found.extend_from_slice(&sources(body, value)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Done,
}

fn check(
    design: &Design,
    unit: Unit,
    needs_summary: bool,
    summaries: &Summaries,
) -> (Vec<FixedBitSet>, Option<bits::Path>) {
    let body = unit.body;
    let (mut order, mut closing) = (Vec::new(), Vec::new());
    let mut visits = vec![Visit::Unseen; body.value_count()];
    // The open values, each with how many of `pending` are the sources of those before it.
    let (mut path, mut pending) = (Vec::<(Value, usize)>::new(), Vec::new());
    let mut search = |start: Value| {
        pending.push(start);
        while !(pending.is_empty() && path.is_empty()) {
            if let Some((value, _)) = path.pop_if(|open| open.1 == pending.len()) {
                visits[order.push_mut(value).index()] = Visit::Done;
            } else if let Some(value) = pending.pop() {
                match visits[value.index()] {
                    Visit::Unseen => {
                        visits[value.index()] = Visit::Open;
                        path.push((value, pending.len()));
                        word_sources(body, value, summaries, &mut pending);
                    }
                    Visit::Open => closing.push(value),
                    Visit::Done => {}
                }
            }
        }
        order.len()
    };
    let for_outputs = hw::output_values(body).iter().fold(0, |_, &output| search(output));
    body.walk().for_each(|op| op.results().for_each(|value| _ = search(value)));
    let summary = if needs_summary {
        summarise(body, &order[..for_outputs], !closing.is_empty(), summaries)
    } else {
        Vec::new()
    };
    (summary, if closing.is_empty() { None } else { bits::find_loop(design, unit, &closing, summaries) })
}

/// `order` has each value that reaches an output after its sources, except around cycles.
fn summarise(body: &Body, order: &[Value], has_cycles: bool, summaries: &Summaries) -> Vec<FixedBitSet> {
    let mut reach = vec![FixedBitSet::new(); body.value_count()];
    body.arguments(body.entry())
        .iter()
        .enumerate()
        .for_each(|(input, value)| reach[value.index()].grow_and_insert(input));
    let (mut changed, mut sources) = (true, Vec::new());
    while std::mem::take(&mut changed) {
        for &value in order {
            let mut inputs = std::mem::take(&mut reach[value.index()]);
            let before = if has_cycles { inputs.count_ones(..) } else { 0 };
            word_sources(body, value, summaries, &mut sources);
            sources.drain(..).for_each(|source| inputs.union_with(&reach[source.index()]));
            changed |= has_cycles && inputs.count_ones(..) != before;
            reach[value.index()] = inputs;
        }
    }
    hw::output_values(body).iter().map(|value| reach[value.index()].clone()).collect()
}
