//! PDR in the portfolio.

use super::{Pdr, Reach};
use crate::budget::Budget;
use crate::certify::Certificate;
use crate::engine::{Engine, Progress};
use crate::model::system::System;
use crate::model::transition::Transition;
use crate::model::unroll::cycle;
use crate::sat::solver::Model;
use crate::sat::sweep::impose;
use crate::trace::witness::Witness;
use itertools::Itertools;

pub(crate) struct PdrEngine<'a> {
    system: &'a System,
    /// The plain one.
    transition: &'a Transition,
    pdr: Pdr,
}

impl<'a> PdrEngine<'a> {
    pub(crate) fn new(system: &'a System, transition: &'a Transition, budget: Budget) -> Self {
        let mut pdr = Pdr::new(transition.machine());
        pdr.frames.budget = budget;
        Self { system, transition, pdr }
    }

    fn witness(&self, run: &[Model]) -> Witness {
        let values = |model: &Model| {
            let mut values = vec![0; self.transition.aig.len()];
            impose(model, 1, &mut values);
            values
        };
        let first = values(&run[0]);
        let state = self.transition.state.iter().map(|bit| bit.value(&first) != 0).collect_vec();
        let cycles = run.iter().map(|model| cycle(&self.transition.inputs, &values(model), 0));
        Witness::new(self.system, &state, cycles.collect())
    }
}

impl Engine for PdrEngine<'_> {
    fn name(&self) -> &'static str {
        "pdr"
    }

    fn work(&self) -> u64 {
        self.pdr.frames.work()
    }

    fn advance(&mut self) -> Progress {
        match self.pdr.advance().flatten() {
            None => Progress::Searching,
            Some(Reach::Safe(cubes)) => Progress::Certificate(Certificate::Invariant(cubes)),
            // The words that it reads from memories are free, so the run may be none of the design.
            Some(Reach::Fails(_)) if !self.system.memories.is_empty() => Progress::GivenUp,
            Some(Reach::Fails(run)) => Progress::Witness(self.witness(&run)),
        }
    }
}
