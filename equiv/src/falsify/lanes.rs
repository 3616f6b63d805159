//! Random simulation of a miter in [lanes](crate::model::lanes).

pub(crate) mod stimulus;
mod trials;

pub(crate) use stimulus::SETTLED;
pub(crate) use trials::trials;

use crate::miter::Miter;
use crate::miter::bench::Trace;
use crate::model::aig::Lit;
use crate::model::blast::pack;
use crate::model::lanes::block::Block;
use crate::model::lanes::program::Program;
use crate::model::lanes::{GATES_BETWEEN_LOOKS, WIDE};
use crate::model::system::{Memories, System};
use crate::model::transition::Transition;
use itertools::{Itertools, izip};
use std::time::Instant;
use stimulus::{Role, Stimulus};

/// Wide blocks gain nothing once the slots are out of the cache. Blocks of so many words then get further in the same time.
const NARROW: usize = 2;
const MOST_WIDE_SLOTS: usize = 1 << 12;
/// Every bit of a memory is a gate or two in each cycle, so beyond this many the simulator is quicker.
const MEMORY_BITS: u64 = 1 << 17;
/// The largest [miter](Miter::size) that is made into gates for this.
const SIZE: usize = 1 << 17;

/// A miter, ready to run in lanes.
pub(crate) struct Lanes {
    program: Program,
    differs: Lit,
    inputs: Vec<(u32, Role)>,
}

impl Lanes {
    /// None if the designs are too large to gain from it.
    pub(crate) fn new(miter: &Miter, deadline: Instant) -> Option<Self> {
        if miter.size() > SIZE || miter.memory_bits() > MEMORY_BITS {
            return None;
        }
        let system = System::new(miter, Memories::AsRegisters);
        let Transition { aig, inputs, state, next, initial, differs, .. } =
            Transition::plain(&system, Some(deadline))?;
        let program = Program::new(
            &aig,
            &inputs.concat(),
            &izip!(state, next, initial).collect_vec(),
            &[differs],
            None,
        );
        let inputs = (0..miter.inputs.len()).map(|index| (miter.input(index).width, Role::of(miter, index)));
        Some(Self { program, differs, inputs: inputs.collect() })
    }

    /// About how many gates a cycle computes.
    pub(crate) fn size(&self) -> usize {
        self.program.size()
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.program.slots() <= MOST_WIDE_SLOTS
    }

    /// Runs seeded cycles, and returns those of a lane that shows a difference.
    pub(crate) fn try_random(&self, seed: u64, length: usize, deadline: Instant) -> Trial {
        let trial = if self.is_wide() { Self::trial::<WIDE> } else { Self::trial::<NARROW> };
        trial(self, seed, length, deadline)
    }

    fn trial<const WORDS: usize>(&self, seed: u64, length: usize, deadline: Instant) -> Trial {
        let (steps, lane) = run(self, &mut Stimulus::<WORDS>::new(seed, &self.inputs), length, deadline);
        // Drawing the inputs again is cheaper than keeping those of every run.
        let recall = |lane| {
            let mut stimulus = Stimulus::<WORDS>::new(seed, &self.inputs);
            let mut blocks = vec![[0; WORDS]; self.program.inputs().len()];
            let cycle = |_| {
                stimulus.draw(&mut blocks);
                let mut bits = blocks.iter().map(|&block| Block(block).has(lane));
                self.inputs.iter().map(|&(width, _)| pack(bits.by_ref().take(width as usize))).collect()
            };
            Trace::from((0..steps).map(cycle).collect_vec())
        };
        Trial { cycles: (steps * 64 * WORDS) as u64, found: lane.map(recall) }
    }
}

/// How many steps have run, and a lane that differs in the last. All that this calls is inlined, so
/// that it is compiled for each width of vector.
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn run<const WORDS: usize>(
    lanes: &Lanes,
    stimulus: &mut Stimulus<WORDS>,
    length: usize,
    deadline: Instant,
) -> (usize, Option<usize>) {
    let program = &lanes.program;
    let (mut storage, between_looks) = (Vec::new(), GATES_BETWEEN_LOOKS / program.size() + 1);
    let slots = program.start(&mut storage);
    for step in 1..=length {
        stimulus.draw(&mut slots[program.inputs()]);
        let lane = program.step(slots, lanes.differs).first_lane();
        if lane.is_some() || step % between_looks == 0 && Instant::now() >= deadline {
            return (step, lane);
        }
    }
    (length, None)
}

/// What a random run has come to.
pub(crate) struct Trial {
    /// How many cycles it has simulated, in all lanes.
    pub(crate) cycles: u64,
    /// Inputs on which the designs differ.
    pub(crate) found: Option<Trace>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::miter::Options;
    use crate::miter::bench::Bench;
    use crate::oracle::{effort, mutants};

    /// The simulator must show each difference in the very cycle in which a lane has.
    #[test]
    fn lanes_agree_with_the_simulator() {
        let (deadline, mut differences) = (effort(0).deadline, 0);
        for (seed, [a, b]) in (0..40).map(|seed| (seed, mutants(seed))) {
            let miter = Miter::new([&a, &b], &Options::default()).unwrap();
            let (lanes, mut bench) = (Lanes::new(&miter, deadline).unwrap(), Bench::new(&miter).unwrap());
            for trial in [Lanes::trial::<WIDE>, Lanes::trial::<NARROW>] {
                if let Some(trace) = trial(&lanes, seed, 8, deadline).found {
                    assert_eq!(bench.first_difference(&trace), Some(trace.cycles.len() - 1), "seed {seed}");
                    differences += 1;
                }
            }
        }
        assert!(differences >= 20, "{differences}");
    }
}
