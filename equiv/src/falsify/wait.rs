//! Looks for a difference behind a timer, with inputs that are held for up to millions of cycles.
//!
//! One run in machine code gets much further than many in lanes. It waits for the next event: a timer
//! expires, or a register has a new value. From the eve of that, short runs try other inputs, and the
//! best of them waits again. Waits are about as long as those that have paid, so a design without
//! timers costs next to nothing.

mod registers;

use crate::effort::Effort;
use crate::miter::Miter;
use crate::miter::bench::{Bench, Trace, differ, restore, set_input};
use crate::model::clocks::{Clocking, Cycle};
use fastrand::Rng;
use gatewright_sim::random::Stimulus;
use gatewright_sim::{Simulator, Snapshot};
use itertools::Itertools;
use registers::Registers;
use rustc_hash::FxHashSet;
use std::ops::ControlFlow::{self, Break, Continue};

/// The most limbs of logic with which a run gets far, and of memory with which its states can be kept.
const LOGIC_LIMBS: u64 = 1 << 12;
const MEMORY_LIMBS: u64 = 1 << 14;
/// The cycles of a short run, and the most between two looks in a wait.
const SHORT: u64 = 1 << 12;
/// How many cycles before an event its eve is, and how many short runs start there. The start has more.
const EVE: u64 = 3;
const TRIES: usize = 24;
/// A wait pays if it is long and leads to something new. After so many in a row that have not, a turn
/// ends, at the lowest effort.
const FAILURES: i32 = 16;
/// The worth of a place that has only come further.
const NOTHING_NEW: f64 = 0.01;
const MOST_PLACES: usize = 1 << 11;

type Pair = [Simulator; 2];

pub(crate) struct Waiter<'a> {
    miter: &'a Miter<'a>,
    clock: usize,
    registers: Registers,
    /// The first is the start.
    places: Vec<Place>,
    /// The longest wait that has ended in an event.
    longest: u64,
    /// The best place that the last wait has led to, and the cycle up to which such leads are followed.
    lead: Option<usize>,
    horizon: u64,
    random: Rng,
    stimulus: Stimulus,
}

/// A state to go on from.
struct Place {
    snapshots: [Snapshot; 2],
    /// The place before, and the inputs since. The last of them have been held for `held` cycles.
    parent: usize,
    cycles: Vec<Cycle>,
    held: u64,
    /// The cycles since the start.
    elapsed: u64,
    worth: f64,
    visits: u32,
    /// For how long its inputs have been held in vain, or the most if they have led to an event.
    patience: u64,
}

impl<'a> Waiter<'a> {
    /// None if the method does not apply. Every turn must be given the same bench.
    pub(crate) fn new(bench: &mut Bench<'a>, seed: u64) -> Option<Self> {
        let miter = bench.miter;
        let Clocking::Single(Some(clock)) = miter.clocking else { return None };
        let limbs = |width: u32| u64::from(width.div_ceil(64));
        let logic = miter.sides.iter().flat_map(|side| side.graph.iter()).map(|(_, node)| limbs(node.width));
        let memories = miter.sides.iter().flat_map(|side| &side.memories);
        let memory = memories.map(|memory| memory.depth.saturating_mul(limbs(memory.width)));
        if logic.sum::<u64>() > LOGIC_LIMBS || memory.fold(0, u64::saturating_add) > MEMORY_LIMBS {
            return None;
        }
        bench.run(&Trace::default(), |_| Continue::<()>(()));
        let mut waiter = Self {
            miter,
            clock,
            registers: Registers::new(miter, &mut bench.simulators),
            places: Vec::new(),
            longest: 4 * SHORT,
            lead: None,
            horizon: 0,
            random: Rng::with_seed(seed),
            stimulus: Stimulus::new(!seed),
        };
        waiter.add_place(&bench.simulators, 0, vec![miter.idle_cycle()], 0, 1.0);
        waiter.places[0].patience = u64::MAX;
        Some(waiter)
    }

    pub(crate) fn turn(&mut self, bench: &mut Bench, effort: Effort) -> Option<Trace> {
        self.search(&mut bench.simulators, effort).break_value()
    }

    fn search(&mut self, pair: &mut Pair, effort: Effort) -> ControlFlow<Trace> {
        let mut failures = 0;
        while failures < effort.scaled(FAILURES) && self.places.len() < MOST_PLACES && !effort.is_over() {
            let from = self.choose();
            let patience = (self.longest << (2 + effort.level.min(8))).min(u32::MAX.into());
            let waits = self.places[from].patience <= patience / 2;
            let eve = if waits { self.wait(pair, from, patience, effort)? } else { Some(from) };
            if effort.is_over() {
                break;
            }
            let place = &mut self.places[from];
            place.visits += 1;
            if waits {
                place.patience = if eve.is_some() { u64::MAX } else { patience };
            }
            let first = self.places.len();
            let tries = (0..if from == 0 { 4 * TRIES } else { TRIES }).take_while(|_| !effort.is_over());
            for (eve, attempt) in eve.into_iter().cartesian_product(tries) {
                self.attempt(pair, eve, waits && attempt == 0)?;
            }
            let worth = |place: usize| self.places[place].worth;
            self.lead = (first..self.places.len()).max_by(|&a, &b| worth(a).total_cmp(&worth(b)));
            let was_slow =
                eve.is_some_and(|eve| self.places[eve].elapsed >= self.places[from].elapsed + SHORT);
            let has_paid = was_slow && self.lead.is_some_and(|lead| worth(lead) > NOTHING_NEW);
            failures = if has_paid { 0 } else { failures + 1 };
        }
        Continue(())
    }

    /// Follows the lead, until it is three times as far from the start as the last free choice.
    fn choose(&mut self) -> usize {
        self.lead.filter(|&lead| self.places[lead].elapsed < self.horizon).unwrap_or_else(|| {
            let weight = |place: &Place| {
                place.worth * (place.elapsed + SHORT) as f64 / f64::from(1 + place.visits).powi(3)
            };
            let best =
                self.places.iter().position_max_by(|a, b| weight(a).total_cmp(&weight(b))).unwrap_or(0);
            self.horizon = 3 * self.places[best].elapsed;
            best
        })
    }

    /// Holds the inputs that have led to a place, and gives the eve of the next event.
    fn wait(
        &mut self,
        pair: &mut Pair,
        from: usize,
        patience: u64,
        effort: Effort,
    ) -> ControlFlow<Trace, Option<usize>> {
        let (cycles, mut waited) = (vec![self.held(from)], 0);
        restore(pair, &self.places[from].snapshots);
        self.registers.look(pair);
        // Nothing comes of a state that has been there before.
        let mut states = FxHashSet::default();
        while waited < patience && states.insert(self.registers.digest(pair)) && !effort.is_over() {
            let (before, stride) = (snapshots(pair), self.random.u64(SHORT / 2..SHORT));
            run(pair, stride);
            if !differ(self.miter, pair) && !self.registers.look(pair) {
                waited += stride;
                continue;
            }
            restore(pair, &before);
            self.registers.look(pair);
            let mut more = 0;
            while more < stride && !differ(self.miter, pair) && !self.registers.look(pair) {
                run(pair, 1);
                more += 1;
            }
            self.check(pair, from, &cycles, waited + more)?;
            self.registers.remember();
            let held = waited + more.saturating_sub(EVE);
            restore(pair, &before);
            run(pair, held - waited);
            self.longest = self.longest.max(held + 2 * SHORT);
            return Continue(Some(if held == 0 {
                from
            } else {
                self.add_place(pair, from, cycles, held, 0.0)
            }));
        }
        Continue(None)
    }

    /// A short run from a place, which is kept if it ends in something new. One that `holds` changes no
    /// input.
    fn attempt(&mut self, pair: &mut Pair, from: usize, holds: bool) -> ControlFlow<Trace> {
        let cycles = if holds { vec![self.held(from)] } else { self.burst(self.held(from)) };
        restore(pair, &self.places[from].snapshots);
        for (position, cycle) in cycles.iter().enumerate() {
            run(pair, u64::from(position > 0));
            for (input, value) in cycle.iter().enumerate().filter(|&(input, _)| input != self.clock) {
                set_input(pair, self.miter.inputs[input], value);
            }
            self.check(pair, from, &cycles[..=position], 0)?;
        }
        let mut held = 0;
        while held < SHORT {
            let stride = (held / 2 + 1).min(SHORT / 8);
            run(pair, stride);
            held += stride;
            self.check(pair, from, &cycles, held)?;
        }
        let worth = match self.registers.note(pair) {
            // To change trace at every event would never let a second timer run out.
            Some(worth) if holds => 2.0 * worth,
            Some(worth) => worth,
            None if holds => NOTHING_NEW,
            None => return Continue(()),
        };
        self.add_place(pair, from, cycles, held, worth);
        Continue(())
    }

    /// The inputs at a place.
    fn held(&self, place: usize) -> Cycle {
        self.places[place].cycles.last().expect("a place has inputs").clone()
    }

    /// A few cycles in which some inputs change: each time from their `base`, or else for good.
    fn burst(&mut self, base: Cycle) -> Vec<Cycle> {
        let (lasts, mut cycle, mut cycles) = (self.random.bool(), base.clone(), Vec::new());
        for _ in 0..self.random.u64(1..=EVE + 2) {
            for _ in 0..[0, 0, 1, 1, 2, base.len()][self.random.usize(..6)] {
                let value = &mut cycle[self.random.usize(..base.len())];
                *value = if value.width() == 1 { !&*value } else { self.stimulus.value(value.width()) };
            }
            cycles.push(cycle.clone());
            if !lasts {
                cycle.clone_from(&base);
            }
        }
        cycles.push(cycle);
        cycles
    }

    fn add_place(&mut self, pair: &Pair, parent: usize, cycles: Vec<Cycle>, held: u64, worth: f64) -> usize {
        let (snapshots, elapsed) = (snapshots(pair), pair[0].cycle());
        self.places.push(Place { snapshots, parent, cycles, held, elapsed, worth, visits: 0, patience: 0 });
        self.places.len() - 1
    }

    /// If an output differs, the way there: to a place, and then these cycles, the last after a wait.
    fn check(&self, pair: &mut Pair, place: usize, cycles: &[Cycle], waited: u64) -> ControlFlow<Trace> {
        if !differ(self.miter, pair) {
            return Continue(());
        }
        let way = std::iter::successors(Some(place), |&place| Some(self.places[place].parent));
        let way = way.take_while(|&place| place > 0).map(|place| &self.places[place]);
        // The last cycle before a place has run, as one of those that are held.
        let legs = way.map(|place| (&place.cycles[..], place.held - 1)).collect_vec();
        let mut trace = Trace::default();
        for (cycles, waited) in legs.into_iter().rev().chain([(cycles, waited)]) {
            trace.cycles.extend_from_slice(cycles);
            trace.waits.extend((waited > 0).then_some((trace.cycles.len() - 1, waited)));
        }
        Break(trace)
    }
}

fn snapshots(pair: &Pair) -> [Snapshot; 2] {
    pair.each_ref().map(Simulator::snapshot)
}

/// A design that oscillates may come to any values. The replay of a difference then shows none.
fn run(pair: &mut Pair, cycles: u64) {
    pair.iter_mut().for_each(|simulator| _ = simulator.run(cycles));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::miter::Options;
    use crate::miter::counterexample::Counterexample;
    use crate::oracle::{effort, parse};
    use gatewright_sim::vectors::Vectors;

    /// While `d` is 3, a timer expires every 2^17 cycles, and the output says whether it has so many times.
    #[test]
    fn timers_are_waited_out() {
        let design = |times: u8| {
            parse(format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i2, out o: i1) {{
                    %one = hw.constant 1 : i17
                    %top = hw.constant -1 : i17
                    %on = hw.constant 3 : i2
                    %none = hw.constant 0 : i3
                    %times = hw.constant {times} : i4
                    %more = comb.add %timer, %one : i17
                    %timer = seq.firreg %more clock %clk : i17
                    %expires = comb.icmp eq %timer, %top : i17
                    %is_on = comb.icmp eq %d, %on : i2
                    %tick = comb.and %expires, %is_on : i1
                    %step = comb.concat %none, %tick : i3, i1
                    %next = comb.add %count, %step : i4
                    %count = seq.firreg %next clock %clk : i4
                    %o = comb.icmp eq %count, %times : i4
                    hw.output %o : i1
                }}"
            ))
        };
        let (a, b) = (design(3), design(4));
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        let mut bench = Bench::new(&miter).unwrap();
        let trace = Waiter::new(&mut bench, 0).unwrap().turn(&mut bench, effort(0)).unwrap();
        let found = Counterexample::confirm(&mut bench, trace, effort(0).deadline, || {}).unwrap();
        assert!(found.cycle() >= 3 << 17 && found.cycle().is_multiple_of(1 << 17), "{}", found.cycle());

        let text = String::from_utf8(found.vectors().to_csv(&miter.netlists()[0])).unwrap();
        assert!(text.starts_with("d,o,*\n") && text.lines().count() < 200, "{text}");
        let passes = [a, b].map(|design| {
            let mut simulator = Simulator::new(&design, &Default::default()).unwrap();
            Vectors::parse("v.csv", &text, simulator.netlist()).unwrap().check(&mut simulator).is_ok()
        });
        assert_eq!(passes, [true, false]);
    }
}
