//! Both designs in the simulator, on the same inputs.

use crate::lanes::{SETTLED, Trial};
use crate::miter::{Clocking, Cycle, Miter};
use gatewright_ir::{Bits, Result};
use gatewright_sim::random::Stimulus;
use gatewright_sim::{Options, Simulator, Snapshot};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

pub(crate) struct Bench<'a> {
    pub(crate) miter: &'a Miter<'a>,
    simulators: [Simulator; 2],
    starts: [Snapshot; 2],
}

/// A row of vectors that has been applied.
pub(crate) struct Row<'a> {
    pub(crate) inputs: &'a [Bits],
    /// Its cycle, counting from the end of any reset.
    pub(crate) cycle: Option<usize>,
    pub(crate) simulators: &'a mut [Simulator; 2],
}

impl Row<'_> {
    pub(crate) fn outputs(&mut self, pair: [usize; 2]) -> [Bits; 2] {
        [0, 1].map(|side| self.simulators[side].output(pair[side]))
    }

    fn differs(&mut self, miter: &Miter) -> bool {
        miter.outputs.iter().map(|&pair| self.outputs(pair)).any(|[a, b]| a != b)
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
    pub(crate) fn run<T>(
        &mut self,
        cycles: &[Cycle],
        mut look: impl FnMut(Row) -> ControlFlow<T>,
    ) -> Option<T> {
        let miter = self.miter;
        for (simulator, start) in self.simulators.iter_mut().zip(&self.starts) {
            simulator.restore(start).expect("the snapshot is its own");
        }
        let mut inputs = miter.idle_cycle();
        let numbered = miter.prologue.iter().map(|cycle| (None, cycle)).chain((0..).map(Some).zip(cycles));
        for (number, cycle) in numbered {
            for clocks_change in [false, true] {
                let changes = |index: usize| match &miter.clocking {
                    Clocking::Single(clock) => *clock != Some(index),
                    Clocking::Free(clocks) => clocks[index] == clocks_change,
                };
                for index in (0..inputs.len()).filter(|&index| changes(index)) {
                    inputs[index].clone_from(&cycle[index]);
                    for (simulator, port) in self.simulators.iter_mut().zip(miter.inputs[index]) {
                        simulator.set_input(port, &cycle[index]).expect("the value is as wide as the port");
                    }
                }
                if let Break(found) =
                    look(Row { inputs: &inputs, cycle: number, simulators: &mut self.simulators })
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

    /// The first cycle in which an output differs.
    pub(crate) fn first_difference(&mut self, cycles: &[Cycle]) -> Option<usize> {
        let miter = self.miter;
        self.run(cycles, |mut row| row.cycle.filter(|_| row.differs(miter)).map_or(Continue(()), Break))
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
        let cycles: Vec<Cycle> = (0..length).map(&mut cycle).collect();
        let ending = self.run(&cycles, |mut row| {
            let (Some(cycle), differs) = (row.cycle, row.differs(miter)) else { return Continue(()) };
            let is_late = cycle % 16 == 15 && Instant::now() >= deadline;
            if differs || is_late { Break((cycle + 1, differs)) } else { Continue(()) }
        });
        let (count, differs) = ending.unwrap_or((length, false));
        Trial { cycles: count as u64, found: differs.then_some(cycles) }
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
