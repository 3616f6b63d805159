//! Both designs in the simulator, on the same inputs.

use crate::falsify::lanes::{SETTLED, Trial};
use crate::miter::Miter;
use crate::model::clocks::{Clocking, Cycle};
use gatewright_ir::{Bits, Result};
use gatewright_sim::random::Stimulus;
use gatewright_sim::{Options, Simulator, Snapshot};
use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

pub(crate) struct Bench<'a> {
    pub(crate) miter: &'a Miter<'a>,
    pub(crate) simulators: [Simulator; 2],
    starts: [Snapshot; 2],
}

/// Inputs, from the start on.
#[derive(Clone, Default)]
pub(crate) struct Trace {
    pub(crate) cycles: Vec<Cycle>,
    /// For some of those, how many cycles with the same inputs pass unseen before it.
    pub(crate) waits: BTreeMap<usize, u64>,
}

impl Trace {
    /// The number of cycles, with those that pass unseen.
    pub(crate) fn length(&self) -> u64 {
        self.cycles.len() as u64 + self.waits.values().sum::<u64>()
    }

    /// The same with every cycle seen.
    pub(crate) fn spelt_out(&self) -> Self {
        let count = |position| 1 + self.waits.get(&position).map_or(0, |&wait| wait as usize);
        let cycles =
            self.cycles.iter().enumerate().flat_map(|(position, cycle)| vec![cycle.clone(); count(position)]);
        Self::from(cycles.collect::<Vec<_>>())
    }
}

impl From<Vec<Cycle>> for Trace {
    fn from(cycles: Vec<Cycle>) -> Self {
        Self { cycles, waits: BTreeMap::new() }
    }
}

/// A row of vectors that has been applied.
pub(crate) struct Row<'a> {
    pub(crate) inputs: &'a [Bits],
    /// The position of its cycle in the trace; none in the cycle of reset.
    pub(crate) cycle: Option<usize>,
    /// The cycles that have just passed unseen.
    pub(crate) waited: u64,
    pub(crate) simulators: &'a mut [Simulator; 2],
}

impl Row<'_> {
    pub(crate) fn outputs(&mut self, pair: [usize; 2]) -> [Bits; 2] {
        [0, 1].map(|side| self.simulators[side].output(pair[side]))
    }
}

/// Whether an output differs now.
pub(crate) fn differ(miter: &Miter, [a, b]: &mut [Simulator; 2]) -> bool {
    miter.outputs.iter().any(|pair| a.output(pair[0]) != b.output(pair[1]))
}

/// Sets a pair of inputs.
pub(crate) fn set_input(simulators: &mut [Simulator; 2], pair: [usize; 2], value: &Bits) {
    for (simulator, port) in simulators.iter_mut().zip(pair) {
        simulator.set_input(port, value).expect("the value is as wide as the port");
    }
}

/// Returns to snapshots of these simulators.
pub(crate) fn restore(simulators: &mut [Simulator; 2], snapshots: &[Snapshot; 2]) {
    for (simulator, snapshot) in simulators.iter_mut().zip(snapshots) {
        simulator.restore(snapshot).expect("the snapshot is its own");
    }
}

impl<'a> Bench<'a> {
    pub(crate) fn new(miter: &'a Miter) -> Result<Self> {
        let mut options = Options::default();
        options.outputs_only = true;
        Self::with(miter, &options)
    }

    pub(crate) fn with(miter: &'a Miter, options: &Options) -> Result<Self> {
        let load = |side: usize| {
            let netlist = &miter.sides[side];
            let mut simulator = Simulator::from_netlist(netlist.clone(), options)?;
            let clock = if let Clocking::Single(clock) = miter.clocking { clock } else { None };
            let clock = clock.map(|clock| netlist.inputs[miter.inputs[clock][side]].word);
            simulator.set_clocks(|port| Some(port.word) == clock);
            Ok(simulator)
        };
        let simulators: [Result<_>; 2] = [load(0), load(1)];
        let [a, b] = simulators;
        let simulators = [a?, b?];
        Ok(Self { miter, starts: simulators.each_ref().map(Simulator::snapshot), simulators })
    }

    /// Runs from the start, and shows `look` each row once its inputs are set.
    pub(crate) fn run<T>(&mut self, trace: &Trace, mut look: impl FnMut(Row) -> ControlFlow<T>) -> Option<T> {
        let miter = self.miter;
        restore(&mut self.simulators, &self.starts);
        let mut inputs = miter.idle_cycle();
        let numbered =
            miter.prologue.iter().map(|cycle| (None, cycle)).chain((0..).map(Some).zip(&trace.cycles));
        for (number, cycle) in numbered {
            for clocks_change in [false, true] {
                let changes = |index: usize| match &miter.clocking {
                    Clocking::Single(clock) => *clock != Some(index),
                    Clocking::Free(clocks) => clocks[index] == clocks_change,
                };
                for index in (0..inputs.len()).filter(|&index| changes(index)) {
                    inputs[index].clone_from(&cycle[index]);
                    set_input(&mut self.simulators, miter.inputs[index], &cycle[index]);
                }
                let waited = number.and_then(|number| trace.waits.get(&number).copied()).unwrap_or(0);
                self.simulators.iter_mut().try_for_each(|simulator| simulator.run(waited)).ok()?;
                if let Break(found) =
                    look(Row { inputs: &inputs, cycle: number, waited, simulators: &mut self.simulators })
                {
                    return Some(found);
                }
                // A design that oscillates has no values to compare.
                self.simulators.iter_mut().try_for_each(Simulator::step).ok()?;
                if matches!(miter.clocking, Clocking::Single(_)) {
                    break;
                }
            }
        }
        None
    }

    /// The position of the first cycle in which an output differs.
    pub(crate) fn first_difference(&mut self, trace: &Trace) -> Option<usize> {
        let miter = self.miter;
        self.run(trace, |row| row.cycle.filter(|_| differ(miter, row.simulators)).map_or(Continue(()), Break))
    }

    /// For each side, its outputs in the last cycle.
    pub(crate) fn last_outputs(&mut self, trace: &Trace) -> [Vec<Bits>; 2] {
        let (miter, mut last) = (self.miter, Vec::new());
        self.run::<()>(trace, |mut row| {
            last = miter.outputs.iter().map(|&pair| row.outputs(pair)).collect();
            Continue(())
        });
        [0, 1].map(|side| last.iter().map(|pair| pair[side].clone()).collect())
    }

    /// Runs seeded cycles, and returns them if they show a difference.
    pub(crate) fn try_random(&mut self, seed: u64, length: usize, deadline: Instant) -> Trial {
        let (mut random, mut stimulus) = (fastrand::Rng::with_seed(seed), Stimulus::new(!seed));
        let miter = self.miter;
        let mut habits = Vec::new();
        let mut cycle = |number: usize| {
            if number == 0 || number >= SETTLED && number.is_power_of_two() && random.bool() {
                let is_calm = random.bool();
                let habit = |input| Habit::new(miter, input, is_calm, &mut random, &mut stimulus);
                habits = (0..miter.inputs.len()).map(habit).collect();
            }
            let value = |Habit { rest, chance }: &Habit| {
                if random.u32(..256) < *chance { stimulus.value(rest.width()) } else { rest.clone() }
            };
            habits.iter().map(value).collect()
        };
        let trace = Trace::from((0..length).map(&mut cycle).collect::<Vec<Cycle>>());
        let ending = self.run(&trace, |row| {
            let (Some(cycle), differs) = (row.cycle, differ(miter, row.simulators)) else {
                return Continue(());
            };
            let is_late = cycle % 16 == 15 && Instant::now() >= deadline;
            if differs || is_late { Break((cycle + 1, differs)) } else { Continue(()) }
        });
        let (count, differs) = ending.unwrap_or((length, false));
        Trial { cycles: count as u64, found: differs.then_some(trace) }
    }
}

/// A design gets far only while its resets are idle and its enables are on. So for a while, an input
/// has a value at which it rests, and a chance in 256 of leaving it.
struct Habit {
    rest: Bits,
    chance: u32,
}

impl Habit {
    /// While a run `is_calm`, single bits mostly rest at zero.
    fn new(
        miter: &Miter,
        input: usize,
        is_calm: bool,
        random: &mut fastrand::Rng,
        stimulus: &mut Stimulus,
    ) -> Self {
        let width = miter.input(input).width;
        let (rest, chances): (_, &[u32]) = match miter.idle_level(input).filter(|_| random.u8(..8) != 0) {
            Some(level) => (Bits::from_bool(level), &[0, 2]),
            None if miter.is_free_clock(input) => (Bits::zero(1), &[256]),
            None if is_calm && width == 1 => (Bits::from_bool(random.u8(..4) == 0), &[0, 0, 8, 64]),
            None => (stimulus.value(width), &[0, 8, 64, 256, 256, 256]),
        };
        Self { rest, chance: chances[random.usize(..chances.len())] }
    }
}
