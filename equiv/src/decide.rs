//! The order in which the methods are tried, each with more effort in turn.

use crate::aig::{Aig, Lit};
use crate::bench::Bench;
use crate::correspond::{Classes, Refiner};
use crate::counterexample::Counterexample;
use crate::miter::{Cycle, Miter, Options};
use crate::sweep::{Effort, Outcome, sweep};
use crate::system::{Memories, System};
use crate::unroll::{Start, Unroller};
use gatewright_ir::{Bits, Ident, Result};
use itertools::Itertools;
use rayon::prelude::*;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

/// How many words are computed in the first turn of simulation, on each thread.
const SIMULATED_WORDS: usize = 1 << 21;
/// The most gates in an unrolling at the lowest effort.
const UNROLLED_GATES: usize = 1 << 19;
/// The longest timeout, which keeps the deadline within the clock's range.
const FOREVER: Duration = Duration::from_secs(1 << 32);

/// The answer.
pub enum Verdict {
    /// The outputs are equal in every cycle, for all inputs.
    Proved,
    /// They are not, as the simulator has confirmed.
    Differs(Counterexample),
    /// Neither has been shown.
    Undecided(Undecided),
}

/// How far an undecided comparison has come.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Undecided {
    /// No inputs give a difference within this many cycles.
    pub depth: usize,
    /// The cycles that have been simulated.
    pub simulated: u64,
    /// The outputs that have not been proved equal.
    pub outputs: Vec<Ident>,
}

/// What is being tried.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Stage {
    /// Random simulation, after this many cycles of it.
    Simulation(u64),
    /// Finding registers that are equal.
    Correspondence,
    /// Looking for a difference within this many cycles.
    Bounded(usize),
    /// Induction over this many cycles.
    Induction(usize),
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Simulation(cycles) => write!(f, "simulating, after {cycles} cycles"),
            Self::Correspondence => write!(f, "matching registers"),
            Self::Bounded(depth) => write!(f, "checking the first {depth} cycles"),
            Self::Induction(depth) => write!(f, "induction over {depth} cycles"),
        }
    }
}

enum Finding {
    Proof,
    Difference(Vec<Cycle>),
}

impl Miter {
    /// Compares the two designs, and tells `progress` what it is at.
    pub fn decide(&self, options: &Options, progress: &dyn Fn(Stage)) -> Result<Verdict> {
        let deadline = Instant::now() + options.timeout.min(FOREVER);
        let seeds = (0..rayon::current_num_threads() as u64).into_par_iter();
        let benches = seeds.map(|_| Bench::new(self)).collect::<Result<Vec<_>>>()?;
        let outputs = (0..self.outputs.len()).map(|output| self.output(output).name).collect();
        let mut search = Search {
            miter: self,
            options,
            benches,
            runs: 0,
            progress,
            reached: Undecided { outputs, ..Undecided::default() },
        };
        Ok(match search.run(deadline) {
            Break(Finding::Proof) => Verdict::Proved,
            Break(Finding::Difference(cycles)) => {
                match Counterexample::shrunk(&mut search.benches[0], cycles, deadline) {
                    Some(counterexample) => Verdict::Differs(counterexample),
                    // Clocks or resets took more rounds to settle than were unrolled.
                    None => Verdict::Undecided(search.reached),
                }
            }
            Continue(()) => Verdict::Undecided(search.reached),
        })
    }

    pub(crate) fn input_widths(&self) -> Vec<u32> {
        (0..self.inputs.len()).map(|index| self.input(index).width).collect()
    }
}

struct Search<'a> {
    miter: &'a Miter,
    options: &'a Options,
    /// One for each thread.
    benches: Vec<Bench<'a>>,
    /// How many random runs there have been.
    runs: u64,
    progress: &'a dyn Fn(Stage),
    reached: Undecided,
}

impl Search<'_> {
    fn run(&mut self, deadline: Instant) -> ControlFlow<Finding> {
        let mut efforts = (0..)
            .map(|level| Effort { level, deadline })
            .take_while(|effort| effort.level == 0 || !effort.is_over());
        if self.options.sim_only {
            return efforts.try_for_each(|effort| self.simulate(effort));
        }
        self.simulate(Effort { level: 0, deadline })?;
        let (system, widths) = (System::new(self.miter, Memories::AsWords), self.miter.input_widths());
        let mut refiner = Refiner::new(&system, &widths);
        let mut guesses = vec![Classes::by_name(&system), Classes::all_constant(&system)];
        guesses.dedup();
        let (mut known, mut open) = (Classes::unrelated(&system), (0..system.claims.len()).collect_vec());
        for effort in efforts {
            for guess in std::mem::take(&mut guesses) {
                (self.progress)(Stage::Correspondence);
                // Starting again would lose much, so this may take half of the time that is left.
                let half = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
                let invariant = refiner.refine(guess.clone(), Effort { deadline: half, ..effort });
                guesses.extend(invariant.as_ref().is_none_or(|found| !found.is_final).then_some(guess));
                let Some(invariant) = invariant else { continue };
                let still_open: rustc_hash::FxHashSet<_> = invariant.open_claims.into_iter().collect();
                open.retain(|claim| still_open.contains(claim));
                known = invariant.classes;
                if open.is_empty() {
                    return Break(Finding::Proof);
                }
            }
            let outputs = open.iter().filter_map(|&claim| system.claims[claim].output).unique();
            self.reached.outputs = outputs.map(|output| self.miter.output(output).name).collect();
            self.check_bounded(&system, &known, effort)?;
            self.induct(&system, &known, effort)?;
            self.simulate(Effort { level: effort.level + 1, deadline })?;
        }
        Continue(())
    }

    /// Each run has a seed of its own, and the first that differs is kept, so that the result does
    /// not depend on the number of threads.
    fn simulate(&mut self, effort: Effort) -> ControlFlow<Finding> {
        (self.progress)(Stage::Simulation(self.reached.simulated));
        let budget = (SIMULATED_WORDS << (2 * effort.level.min(8))) / self.miter.size();
        let length = |run: u64| [4, 16, 64, 16, 512, 16, 64, 4096][run as usize % 8].min(budget / 4 + 8);
        let (first, mut total) = (self.runs, 0);
        while total <= budget {
            total += length(self.runs);
            self.runs += 1;
        }
        let (runs, count, seed) = (first..self.runs, self.benches.len(), self.options.seed);
        let share = |(thread, bench): (usize, &mut Bench)| {
            let runs = runs.clone().skip(thread).step_by(count).take_while(|_| !effort.is_over());
            let mut simulated = 0;
            let found = runs.into_iter().find_map(|run| {
                simulated += length(run) as u64;
                Some((run, bench.try_random(seed.rotate_left(32) ^ run, length(run))?))
            });
            (simulated, found)
        };
        let (counts, found): (Vec<u64>, Vec<_>) = self.benches.par_iter_mut().enumerate().map(share).unzip();
        self.reached.simulated += counts.iter().sum::<u64>();
        found
            .into_iter()
            .flatten()
            .min_by_key(|(run, _)| *run)
            .map_or(Continue(()), |(_, cycles)| Break(Finding::Difference(cycles)))
    }

    /// Checks more cycles from the initial state, doubling their number.
    fn check_bounded(&mut self, system: &System, known: &Classes, effort: Effort) -> ControlFlow<Finding> {
        let (mut unroller, widths) =
            (Unroller::new(system, known, Start::Initial), self.miter.input_widths());
        let (mut inputs, mut pairs) = (Vec::new(), Vec::new());
        let (most, effort) = (8usize << (3 * effort.level.min(6)), turn(effort));
        while inputs.len() < most && !effort.is_over() && has_room(&unroller.aig, effort) {
            let step = unroller.step(&widths);
            unroller.advance(&step);
            pairs.extend(
                step.claims.iter().filter(|_| inputs.len() >= self.reached.depth).map(|claim| claim.1),
            );
            inputs.push(step.inputs);
            if inputs.len() <= self.reached.depth
                || !inputs.len().is_power_of_two() && has_room(&unroller.aig, effort)
            {
                continue;
            }
            (self.progress)(Stage::Bounded(inputs.len()));
            let pairs = std::mem::take(&mut pairs);
            match sweep(&unroller.aig, &pairs, effort, 1) {
                Outcome::Equal { except } if except.is_empty() => self.reached.depth = inputs.len(),
                Outcome::Equal { .. } => break,
                Outcome::Differ(values) => {
                    let lane = pairs
                        .iter()
                        .fold(0, |lanes, [a, b]| lanes | a.value(&values) ^ b.value(&values))
                        .trailing_zeros();
                    let word = |bits: &Vec<Lit>| {
                        let limb = |bits: &[Lit]| {
                            bits.iter().rev().fold(0, |limb, bit| limb << 1 | bit.value(&values) >> lane & 1)
                        };
                        Bits::from_words(bits.len() as u32, bits.chunks(64).map(limb))
                    };
                    return Break(Finding::Difference(
                        inputs.iter().map(|cycle| cycle.iter().map(word).collect()).collect(),
                    ));
                }
            }
        }
        Continue(())
    }

    /// Shows that the claims hold in any cycle that follows `depth` in which they do. The bounded
    /// check has covered the first so many.
    fn induct(&mut self, system: &System, known: &Classes, effort: Effort) -> ControlFlow<Finding> {
        let (mut unroller, widths) =
            (Unroller::new(system, known, Start::Anywhere), self.miter.input_widths());
        let (mut assumed, effort) = (Lit::TRUE, turn(effort));
        for depth in 0..=self.reached.depth.min(4 << (2 * effort.level.min(3))) {
            if effort.is_over() || !has_room(&unroller.aig, effort) {
                break;
            }
            let step = unroller.step(&widths);
            unroller.advance(&step);
            let aig = &mut unroller.aig;
            let faults = step.claims.iter().map(|&(_, [a, b])| aig.xor(a, b)).collect_vec();
            if depth.is_power_of_two() {
                (self.progress)(Stage::Induction(depth));
                let pairs = faults.iter().map(|&fault| [Lit::FALSE, aig.and(assumed, fault)]).collect_vec();
                if matches!(sweep(aig, &pairs, effort, 1), Outcome::Equal { except } if except.is_empty()) {
                    return Break(Finding::Proof);
                }
            }
            assumed = faults.into_iter().fold(assumed, |all, fault| aig.and(all, !fault));
        }
        Continue(())
    }
}

/// A method's share of the time, so that one which is stuck does not starve the others.
fn turn(effort: Effort) -> Effort {
    Effort {
        deadline: effort.deadline.min(Instant::now() + Duration::from_secs(1 << (2 * effort.level.min(12)))),
        ..effort
    }
}

fn has_room(aig: &Aig, effort: Effort) -> bool {
    aig.len() < (UNROLLED_GATES << (2 * effort.level.min(3))).min(crate::aig::NODES / 2)
}
