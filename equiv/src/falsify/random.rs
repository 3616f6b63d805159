//! Random simulation in 64 lanes. A lane whose inputs break an assumption stays where it is, and draws again.

use crate::engine::{Engine, Progress};
use crate::model::aig::skewed;
use crate::model::system::System;
use crate::model::transition::Transition;
use crate::model::unroll::cycle;
use crate::trace::witness::Witness;
use fastrand::Rng;
use itertools::{Itertools, izip};

/// The steps of the runs, in turn, and the most gates that one computes.
const LENGTHS: [usize; 4] = [8, 64, 16, 2048];
const GATES: usize = 1 << 23;
/// So many gates are a unit of work.
const GATES_A_UNIT: usize = 4;

/// Its system must have no memories, since the words that are read would be random too.
pub(crate) struct Random<'a> {
    system: &'a System,
    transition: &'a Transition,
    random: Rng,
    runs: usize,
    work: u64,
}

impl<'a> Random<'a> {
    pub(crate) fn new(system: &'a System, transition: &'a Transition, seed: u64) -> Self {
        Self { system, transition, random: Rng::with_seed(seed), runs: 0, work: 0 }
    }

    fn initial_state(&mut self) -> Vec<u64> {
        let bits = self.transition.start().into_iter().zip(&self.transition.is_free);
        bits.map(|(given, &is_free)| if is_free { skewed(&mut self.random) } else { given }).collect()
    }

    /// Runs seeded steps from `state`. After each, `look` gets the value of each node, and may end the run.
    fn run<T>(
        &self,
        mut state: Vec<u64>,
        seed: u64,
        length: usize,
        mut look: impl FnMut(&[u64]) -> Option<T>,
    ) -> Option<T> {
        let (transition, mut random, mut values) = (self.transition, Rng::with_seed(seed), Vec::new());
        // An input keeps its skew in a lane, so that some lanes stay out of reset.
        let mut turns = vec![0; transition.aig.len()];
        for word in &transition.inputs {
            let turn = 8 * random.u32(..8);
            word.iter().for_each(|bit| turns[bit.node()] = turn);
        }
        (0..length).find_map(|_| {
            let before = state.clone();
            transition.step(&mut state, &mut values, |node| skewed(&mut random).rotate_left(turns[node]));
            let moves = transition.assumed.value(&values);
            izip!(&mut state, before).for_each(|(bit, before)| *bit = *bit & moves | before & !moves);
            look(&values)
        })
    }

    /// The lanes that fail in a step.
    fn failing(&self, values: &[u64]) -> u64 {
        self.transition.assumed.value(values) & self.transition.differs.value(values)
    }
}

impl Engine for Random<'_> {
    fn name(&self) -> &'static str {
        "random"
    }

    fn work(&self) -> u64 {
        self.work
    }

    fn advance(&mut self) -> Progress {
        let gates = self.transition.aig.len();
        let length = LENGTHS[self.runs % LENGTHS.len()].min(GATES / gates + 1);
        let (state, seed) = (self.initial_state(), self.random.u64(..));
        self.runs += 1;
        self.work += ((gates + 256) * length / GATES_A_UNIT) as u64;
        let first_lane =
            |values: &[u64]| Some(self.failing(values).trailing_zeros()).filter(|&lane| lane < 64);
        let Some(lane) = self.run(state.clone(), seed, length, first_lane) else {
            return Progress::Searching;
        };

        // Running again is cheaper than keeping the inputs of every run.
        let (is_high, mut cycles) = (|lanes: u64| lanes >> lane & 1 == 1, Vec::new());
        self.run(state.clone(), seed, length, |values| {
            if is_high(self.transition.assumed.value(values)) {
                cycles.push(cycle(&self.transition.inputs, values, lane));
            }
            is_high(self.failing(values)).then_some(())
        });
        Progress::Witness(Witness::new(self.system, &state.into_iter().map(is_high).collect_vec(), cycles))
    }
}
