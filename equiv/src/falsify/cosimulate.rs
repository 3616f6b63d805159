//! Random simulation of both designs, on every thread.

use crate::effort::Effort;
use crate::falsify::lanes::{Lanes, Trial};
use crate::miter::Miter;
use crate::miter::bench::{Bench, Trace};
use gatewright_ir::Result;
use itertools::Itertools;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many words the simulator computes in the first turn.
const FIRST_WORDS: usize = 1 << 21;
/// The words or the gates of a later turn, before those are scaled by its level.
const WORK: usize = 1 << 23;
/// The level of effort beyond which turns grow no longer.
const LONGEST: u32 = 6;
/// The cycles in the runs, in turn. Each may be cut to what the budget allows.
const LENGTHS: [usize; 8] = [4, 16, 64, 16, 512, 16, 64, 4096];
/// The most cycles in the one long run of each turn in lanes, which is for timers and wide counters.
const LONG_RUN: usize = 1 << 22;

pub(crate) struct Cosimulation<'a> {
    miter: &'a Miter<'a>,
    /// One for each thread.
    benches: Vec<Bench<'a>>,
    /// Built when they are first wanted.
    lanes: Option<Option<Lanes>>,
    seed: u64,
    /// How many runs there have been.
    runs: u64,
    /// How many cycles there have been, in all lanes.
    pub(crate) cycles: u64,
}

impl<'a> Cosimulation<'a> {
    pub(crate) fn new(miter: &'a Miter, seed: u64) -> Result<Self> {
        let benches = (0..rayon::current_num_threads()).into_par_iter().map(|_| Bench::new(miter));
        Ok(Self { miter, benches: benches.collect::<Result<_>>()?, lanes: None, seed, runs: 0, cycles: 0 })
    }

    pub(crate) fn bench(&mut self) -> &mut Bench<'a> {
        &mut self.benches[0]
    }

    /// Runs for a turn, and gives inputs on which the designs differ.
    ///
    /// The first turn, which comes before any proof, does not wait for the gates that lanes need.
    /// Later ones still give the simulator a share, since it gets further in one run.
    pub(crate) fn turn(&mut self, effort: Effort) -> Option<Trace> {
        let (miter, work) = (self.miter, WORK << (2 * effort.level.min(LONGEST)));
        let simulate = |bench: &mut Bench, seed, length| bench.try_random(seed, length, effort.deadline);
        if effort.level == 0 {
            return self.share(FIRST_WORDS / miter.size(), 0, effort, simulate);
        }
        let lanes = self.lanes.take().unwrap_or_else(|| Lanes::new(miter, effort.deadline));
        // A design without lanes is large, and the simulator skips most of it in most cycles.
        let (mut words, mut found) = (8 * work, None);
        if let Some(lanes) = &lanes {
            let trial = |bench: &mut Bench, seed, length| {
                let Trial { cycles, found } = lanes.try_random(seed, length, effort.deadline);
                // The gates also differ where a design has not settled, which the simulator may see otherwise.
                Trial { cycles, found: found.filter(|found| bench.first_difference(found).is_some()) }
            };
            words = if lanes.is_wide() { work / 1024 } else { work / 16 };
            let budget = if lanes.is_wide() { work } else { 4 * work } / lanes.size();
            found = self.share(budget, (budget / 4).min(LONG_RUN), effort, trial);
        }
        self.lanes = Some(lanes);
        found.or_else(|| self.share(words / miter.size(), 0, effort, simulate))
    }

    /// Shares runs of about `budget` cycles in all, the first of them `long`, among the threads. Each has
    /// a seed of its own, and the first that differs is kept, so the result does not depend on their number.
    fn share(
        &mut self,
        budget: usize,
        long: usize,
        effort: Effort,
        trial: impl Fn(&mut Bench, u64, usize) -> Trial + Sync,
    ) -> Option<Trace> {
        let first = self.runs;
        let length = |run: u64| match LENGTHS[run as usize % LENGTHS.len()] {
            _ if run == first && long > 0 => long,
            usual => usual.min(budget / 4 + 8),
        };
        let (next, mut total) = (AtomicU64::new(first), 0);
        while total <= budget {
            total += length(self.runs);
            self.runs += 1;
        }
        let (end, cycles) = (AtomicU64::new(self.runs), AtomicU64::new(0));
        let work = |bench: &mut Bench| {
            let runs = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            runs.take_while(|&run| run < end.load(Relaxed) && !effort.is_over()).find_map(|run| {
                let trial = trial(bench, self.seed.rotate_left(32) ^ run, length(run));
                cycles.fetch_add(trial.cycles, Relaxed);
                trial.found.inspect(|_| _ = end.fetch_min(run, Relaxed)).map(|found| (run, found))
            })
        };
        let found: Vec<_> = self.benches.par_iter_mut().filter_map(work).collect();
        self.cycles += cycles.into_inner();
        found.into_iter().sorted_by_key(|(run, _)| *run).next().map(|(_, found)| found)
    }
}
