//! Steps of a system in one solver. The assumptions hold in each, and the claims in each but the last.

use super::solver::Solver;
use crate::budget::Budget;
use crate::model::aig::Lit;
use crate::model::classes::Classes;
use crate::model::system::System;
use crate::model::unroll::{Start, Unroller};

/// The most gates. A solver with more would outgrow the memory.
const GATES: usize = 1 << 23;
/// The work of making a word into gates, a gate into clauses, and of a question for each variable.
const WORD_WORK: u64 = 20;
const GATE_WORK: u64 = 100;
const VARIABLE_WORK: u64 = 10;

pub(crate) struct Unrolling<'a> {
    pub(crate) system: &'a System,
    pub(crate) unroller: Unroller<'a>,
    /// The bits of state before the first step.
    pub(crate) first_state: Vec<Lit>,
    /// For each step, the bits of each input.
    pub(crate) inputs: Vec<Vec<Vec<Lit>>>,
    solver: Solver,
    /// The solver's name for: a claim fails in the last step.
    fails: Option<i32>,
    pub(crate) work: u64,
}

impl<'a> Unrolling<'a> {
    /// It has no step yet.
    pub(crate) fn new(system: &'a System, classes: &'a Classes, start: Start, budget: Budget) -> Self {
        let unroller = Unroller::new(system, classes, start, Some(budget.deadline));
        let first_state = unroller.state.clone();
        let solver = Solver::for_hard_questions(budget);
        Self { system, unroller, first_state, inputs: Vec::new(), solver, fails: None, work: 0 }
    }

    pub(crate) fn steps(&self) -> usize {
        self.inputs.len()
    }

    /// Adds a step. None if there is no room or no time for it.
    #[must_use]
    pub(crate) fn extend(&mut self) -> Option<()> {
        let step = self.unroller.step();
        self.unroller.advance(&step);
        let aig = &mut self.unroller.aig;
        let fails = aig.any_differ(step.claims.iter().map(|&(_, pair)| pair));
        if aig.is_full() || aig.len() > GATES {
            return None;
        }
        let size_before = self.solver.size();
        let [assumed, fails] = [step.assumed, fails].map(|lit| self.solver.literal(aig, lit));
        self.solver.add([assumed]);
        if let Some(has_failed) = self.fails.replace(fails) {
            self.solver.add([-has_failed]);
        }
        self.inputs.push(step.inputs);
        let words = (self.system.graph.len() + step.next.len()) as u64;
        self.work = self.solver.work(WORD_WORK * words + GATE_WORK * (self.solver.size() - size_before));
        Some(())
    }

    /// Whether a claim can fail in the last step. None if that takes more conflicts, or more than the budget.
    pub(crate) fn can_fail(&mut self, conflicts: i32) -> Option<bool> {
        self.solve(self.fails, conflicts)
    }

    /// Whether there is any run of these steps.
    pub(crate) fn can_run(&mut self, conflicts: i32) -> Option<bool> {
        self.solve(None, conflicts)
    }

    fn solve(&mut self, assumption: Option<i32>, conflicts: i32) -> Option<bool> {
        let answer = self.solver.solve(assumption, conflicts);
        self.work = self.solver.work(VARIABLE_WORK * self.solver.size());
        answer
    }

    /// After a solution, the value of each node, the same in every lane.
    pub(crate) fn values(&self) -> Vec<u64> {
        let mut values = Vec::new();
        self.unroller.aig.simulate(&mut values, |node| u64::from(self.solver.value(node)).wrapping_neg());
        values
    }
}
