//! Looks for data that makes something new happen, within a few cycles of a run.
//!
//! The state is known, and the narrow inputs, which mostly shake hands, keep their values. The data is
//! followed from long before, and what the designs have only moved about is still free to choose: an
//! instruction in a cache, say, that has not been decoded. So finding one in millions is a small problem.

use super::event::Event;
use super::symbolic::{Place, Symbolic};
use super::vocabulary::Word;
use crate::falsify::lanes::trials;
use crate::model::aig::Lit;
use crate::sat::solver::{Model, Solver, justify};
use crate::sat::sweep::impose;
use fastrand::Rng;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The most cycles in which the designs may leave the run, and the most gates in those.
pub(super) const CYCLES: usize = 20;
const GATES: usize = 1 << 18;
/// The most gates in the cycles before.
const EARLY_GATES: usize = 1 << 22;
/// The time for the trials, and that for the solver.
const TIME: Duration = Duration::from_millis(50);
/// The most conflicts for each answer of the solver, and the most answers of it and in all.
const CONFLICTS: i32 = 1_000;
const SOLUTIONS: usize = 16;
const ANSWERS: usize = 128;

/// Some cycles of both designs, as gates.
pub(super) struct Aim<'a> {
    run: Symbolic<'a>,
    /// Whether a target happens in any cycle, for those that data decides.
    hits: Vec<(Lit, Event)>,
    deadline: Instant,
}

/// Words of data that bring an event about. Those that do not matter to it may hit other targets.
pub(super) struct Answer {
    pub(super) event: Event,
    pub(super) words: Vec<(Place, Word)>,
}

impl<'a> Aim<'a> {
    /// `rows` has the bits of the inputs in each cycle. The designs keep to that run but for the last
    /// [`CYCLES`]. None if that takes too long.
    pub(super) fn new(
        mut run: Symbolic<'a>,
        rows: &[Vec<bool>],
        targets: &[Event],
        deadline: Instant,
    ) -> Option<Self> {
        let (early, late) = rows.split_at(rows.len() - CYCLES);
        for row in early {
            run.compute(row);
            run.advance();
            if run.aig.len() > EARLY_GATES || Instant::now() >= deadline {
                return None;
            }
        }
        run.release();
        let (limit, mut hits) = (run.aig.len() + GATES, vec![Lit::FALSE; targets.len()]);
        for row in late {
            run.compute(row);
            for (hit, &target) in hits.iter_mut().zip(targets) {
                let now = run.happens(target);
                *hit = run.aig.or(*hit, now);
            }
            if run.aig.len() > limit || Instant::now() >= deadline {
                break;
            }
            run.advance();
        }
        let hits = hits.into_iter().zip(targets.iter().copied()).filter(|hit| hit.0.node() != 0);
        Some(Self { run, hits: hits.unique_by(|hit| hit.0).collect(), deadline })
    }

    /// How many of the rows it covers.
    pub(super) fn cycles(&self) -> usize {
        self.run.cycles
    }

    /// The words that the designs have not relied on before they leave the run.
    pub(super) fn free_words(&self) -> impl Iterator<Item = Place> {
        let is_free = |node: usize| self.run.pins.resolve(Lit::of(node)).node() != 0;
        self.run.words.iter().filter(move |word| word.1.clone().all(is_free)).map(|word| word.0)
    }

    /// Those for the earlier targets come first. Trials find most, and the solver is slow to load: it gets
    /// the rest only if `is_thorough`.
    pub(super) fn answers(&self, is_thorough: bool, random: &mut Rng) -> Vec<Answer> {
        let (aig, level) = (&self.run.aig, |lit| self.run.pins.level(lit));
        let targets = self.hits.iter().map(|hit| hit.0).collect_vec();
        let (tried, left) = trials(aig, &targets, level, random, self.soon());
        let mut models = if is_thorough { self.solve(left, self.soon()) } else { Vec::new() };
        models.extend(tried);
        models.truncate(ANSWERS);
        models.chunks(64).flat_map(|models| self.explain(models)).collect()
    }

    fn soon(&self) -> Instant {
        self.deadline.min(Instant::now() + TIME)
    }

    /// Asks for any of the first few targets, and for more of them at once when that fails. They are given by
    /// their numbers.
    fn solve(&self, mut left: Vec<usize>, deadline: Instant) -> Vec<(usize, Model)> {
        let aig = &self.run.aig;
        let (mut solver, mut models, mut count) = (Solver::new(deadline), Vec::new(), 8);
        while !left.is_empty() && models.len() < SOLUTIONS && Instant::now() < deadline {
            let first = left.iter().take(count);
            let names = first.map(|&target| solver.literal(aig, self.hits[target].0)).collect_vec();
            let any = solver.fresh();
            solver.add(names.iter().copied().chain([-any]));
            if solver.solve([any], CONFLICTS) != Some(true) {
                left.drain(..names.len());
                count *= 4;
                continue;
            }
            let mut holds = names.iter().map(|&name| solver.holds(name));
            let hit = left.extract_if(.., |_| holds.next().unwrap_or(false)).collect_vec();
            models.push((hit[0], solver.justify(aig, [self.hits[hit[0]].0])));
        }
        models
    }

    /// Finds the bits that matter in up to 64 models, each of which hits a target.
    fn explain(&self, models: &[(usize, Model)]) -> Vec<Answer> {
        let Symbolic { aig, pins, words, .. } = &self.run;
        let (mut inputs, mut values) = (vec![0; aig.len()], Vec::new());
        for node in words.iter().flat_map(|word| word.1.clone()) {
            inputs[node] = u64::from(pins.level(Lit::of(node))).wrapping_neg();
        }
        models.iter().enumerate().for_each(|(lane, (_, model))| impose(model, 1 << lane, &mut inputs));
        aig.simulate(&mut values, |node| inputs[node]);
        let index_of = |node: usize| words.partition_point(|word| word.1.end <= node);
        let answer = |(lane, (target, model)): (usize, &(usize, Model))| {
            let (hit, event) = self.hits[*target];
            let mut cares: BTreeMap<_, _> =
                model.iter().map(|&(node, _)| index_of(node)).dedup().map(|index| (index, 0)).collect();
            for (node, _) in justify(aig, [hit], |lit| lit.value(&values) >> lane & 1 == 1) {
                let index = index_of(node);
                *cares.entry(index).or_default() |= 1 << (node - words[index].1.start);
            }
            let placed = |(index, care): (usize, u32)| {
                let (place, nodes) = words[index].clone();
                let value = nodes.rev().fold(0, |value, node| value << 1 | (values[node] >> lane & 1) as u32);
                (place, Word { value, care })
            };
            Answer { event, words: cares.into_iter().map(placed).collect() }
        };
        models.iter().enumerate().map(answer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::falsify::explore::circuit::Circuit;
    use crate::falsify::explore::machine::Machine;
    use crate::falsify::explore::wiring::Wiring;
    use crate::miter::{Miter, Options};
    use crate::oracle::{effort, parse};

    /// A word is taken in cycle 3, and looked at only in cycle 40. One in 2^32 shows the fault.
    #[test]
    fn a_word_that_has_waited_is_still_free_to_choose() {
        let design = |key: u32| {
            parse(format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i32, out o: i1) {{
                    %one = hw.constant 1 : i8
                    %early = hw.constant 3 : i8
                    %late = hw.constant 40 : i8
                    %key = hw.constant {key} : i32
                    %factor = hw.constant 0x10001 : i32
                    %more = comb.add %count, %one : i8
                    %count = seq.firreg %more clock %clk : i8
                    %is_early = comb.icmp eq %count, %early : i8
                    %is_late = comb.icmp eq %count, %late : i8
                    %next = comb.mux %is_early, %d, %held : i32
                    %held = seq.firreg %next clock %clk : i32
                    %mixed = comb.mul %held, %factor : i32
                    %taken = comb.mux %is_late, %mixed, %result : i32
                    %result = seq.firreg %taken clock %clk : i32
                    %o = comb.icmp eq %result, %key : i32
                    hw.output %o : i1
                }}"
            ))
        };
        let (a, b, deadline) = (design(0x1234_5678), design(0x6543_2187), effort(0).deadline);
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        let mut machine = Machine::new(Circuit::new(&miter, deadline).unwrap());
        let (start, wiring) = (machine.save(0), Wiring::new(&machine.circuit, |node| machine.computes(node)));
        let (target, field) = (Event::Differs(machine.circuit.outputs[0].node()), 0..32);
        let aim = |kept: usize| {
            let run = Symbolic::new(&machine, &wiring, std::slice::from_ref(&field), &start);
            Aim::new(run, &vec![vec![false; 32]; kept + CYCLES], &[target], deadline).unwrap()
        };
        assert!(aim(41).hits.is_empty() && !aim(41).free_words().contains(&(3, 0)));
        let aim = aim(30);
        let models = aim.solve(vec![0], deadline);
        let [Answer { words, .. }] = &aim.explain(&models)[..] else { panic!("there is one target") };
        let [((3, 0), word)] = words[..] else { panic!("one word matters") };
        assert!([0x1234_5678, 0x6543_2187].contains(&word.value.wrapping_mul(0x10001)));
    }
}
