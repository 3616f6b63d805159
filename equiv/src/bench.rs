//! Both designs in the simulator, on the same inputs.

use crate::miter::{Clocking, Cycle, Miter};
use gatewright_ir::{Bits, Result};
use gatewright_sim::random::Stimulus;
use gatewright_sim::{Options, Simulator, Snapshot};
use std::ops::ControlFlow::{self, Break, Continue};

pub(crate) struct Bench<'a> {
    pub(crate) miter: &'a Miter,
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
        let outputs = &self.miter.outputs;
        self.run(cycles, |mut row| {
            let differs = outputs.iter().map(|&pair| row.outputs(pair)).any(|[a, b]| a != b);
            row.cycle.filter(|_| differs).map_or(Continue(()), Break)
        })
    }

    /// Runs seeded cycles, and returns them if they show a difference.
    pub(crate) fn try_random(&mut self, seed: u64, length: usize) -> Option<Vec<Cycle>> {
        let (mut random, mut stimulus) = (fastrand::Rng::with_seed(seed), Stimulus::new(!seed));
        let is_clock = |index: usize| matches!(&self.miter.clocking, Clocking::Free(clocks) if clocks[index]);
        // A design gets far only while its resets are idle and its enables are on. So in each run,
        // an input has a value at which it rests, and a chance of leaving it.
        let habit = |index: usize| {
            let port = self.miter.input(index);
            let name = port.name.to_ascii_lowercase();
            if port.width == 1 && (name.contains("reset") || name.contains("rst")) && random.u8(..4) != 0 {
                return (
                    Bits::from_bool(name.ends_with('n') || name.ends_with("_ni")),
                    random.choice([0, 2]).unwrap_or(0),
                );
            }
            let chance =
                if is_clock(index) { 256 } else { random.choice([0, 8, 64, 256, 256, 256]).unwrap_or(0) };
            (stimulus.value(port.width), chance)
        };
        let habits: Vec<(Bits, u32)> = (0..self.miter.inputs.len()).map(habit).collect();
        let mut value = |(rest, chance): &(Bits, u32)| {
            if random.u32(..256) < *chance { stimulus.value(rest.width()) } else { rest.clone() }
        };
        let cycles: Vec<Cycle> = (0..length).map(|_| habits.iter().map(&mut value).collect()).collect();
        self.first_difference(&cycles).map(|_| cycles)
    }
}
