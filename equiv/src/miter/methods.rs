//! The methods of proof, on the product machine of a miter. Each takes a turn, and keeps what it has found for the next.

use crate::effort::Effort;
use crate::falsify::hunt::hunt;
use crate::miter::bench::Trace;
use crate::miter::decide::Stage;
use crate::model::aig::{Aig, Lit, NODES};
use crate::model::classes::{Classes, Goal};
use crate::model::system::System;
use crate::model::transition::Transition;
use crate::model::unroll::{Start, Unroller, cycle};
use crate::prove::correspond::{Guess, Refiner};
use crate::prove::pdr::{Pdr, Reach};
use crate::prove::signals;
use crate::sat::sweep::{Outcome, impose, sweep};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::ops::ControlFlow::{self, Break, Continue};

/// At the lowest effort, the most gates in an unrolling, and in a step that is searched for invariants.
const UNROLLED_GATES: i32 = 1 << 19;
const SEARCHED_GATES: i32 = 1 << 15;
/// The steps in a row that must split no name matches before they are taken as equal.
const QUIET_STEPS: u32 = 128;

pub(crate) enum Finding {
    Proof,
    /// Inputs for the simulator to confirm.
    Difference(Trace),
}

pub(crate) struct Prover<'a> {
    system: &'a System,
    progress: &'a dyn Fn(Stage),
    refiner: Refiner<'a>,
    /// The guesses of which more effort may prove more.
    guesses: Vec<Guess>,
    known: Classes,
    /// The claims that do not follow from what is known.
    open: Vec<usize>,
    /// The claims hold in so many steps from the start.
    pub(crate) depth: usize,
    speculation: Option<Speculation>,
    /// Whether a search with memories left free has failed a claim, as any other would.
    is_too_abstract: bool,
}

/// A search in which name matches are taken as equal, and their staying so is one more goal.
struct Speculation {
    classes: Classes,
    transition: Transition,
    pdr: Pdr,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(system: &'a System, progress: &'a dyn Fn(Stage)) -> Self {
        Self {
            system,
            progress,
            refiner: Refiner::new(system),
            guesses: [Classes::by_name(system), Classes::all_constant(system)]
                .into_iter()
                .dedup()
                .map(|classes| Guess { classes, level: 0 })
                .collect(),
            known: Classes::unrelated(system),
            open: (0..system.claims.len()).collect(),
            depth: 0,
            speculation: None,
            is_too_abstract: false,
        }
    }

    /// What has been proved of the state.
    pub(crate) fn known(&self) -> &Classes {
        &self.known
    }

    /// The pairs of outputs that have not been proved equal.
    pub(crate) fn open_outputs(&self) -> impl Iterator<Item = usize> {
        self.open.iter().filter_map(|&claim| self.system.claims[claim].output).unique()
    }

    /// Refines the guesses about registers. This proves most designs, however large, so one round
    /// of it may take half of the time that is left.
    pub(crate) fn correspond(&mut self, effort: Effort) -> ControlFlow<Finding> {
        for mut guess in std::mem::take(&mut self.guesses) {
            (self.progress)(Stage::Correspondence);
            let invariant = self.refiner.refine(&mut guess, effort.share(2).deadline, effort.length());
            self.guesses.extend(invariant.as_ref().is_none_or(|found| !found.is_final).then_some(guess));
            let Some(invariant) = invariant else { continue };
            let still_open: FxHashSet<_> = invariant.open_claims.into_iter().collect();
            self.open.retain(|claim| still_open.contains(claim));
            self.known.absorb(&invariant.classes);
            if self.open.is_empty() {
                return Break(Finding::Proof);
            }
        }
        Continue(())
    }

    /// Gives each of the other methods a turn.
    pub(crate) fn search(&mut self, effort: Effort) -> ControlFlow<Finding> {
        self.check_bounded(effort.turn())?;
        self.induct(effort.turn())?;
        (self.progress)(Stage::Hunting);
        hunt(self.system, &self.known, effort.turn())
            .map_or(Continue(()), |cycles| Break(Finding::Difference(cycles.into())))?;
        let transition = Transition::new(self.system, &self.known, &self.known, Some(effort.turn().deadline));
        let Some(transition) = transition.filter(|it| it.aig.len() < effort.scaled(SEARCHED_GATES) as usize)
        else {
            return Continue(());
        };
        let depth = self.depth.min(1 << effort.level.min(4));
        (self.progress)(Stage::Induction(depth));
        if depth > 0 && signals::is_inductive(&transition, depth, effort.turn()) {
            return Break(Finding::Proof);
        }
        self.reach(&transition, effort.turn())
    }

    /// Checks more cycles from the initial state, doubling their number.
    fn check_bounded(&mut self, effort: Effort) -> ControlFlow<Finding> {
        let mut unroller = Unroller::new(self.system, &self.known, Start::Initial, Some(effort.deadline));
        let (mut inputs, mut pairs) = (Vec::new(), Vec::new());
        while inputs.len() < 8 << (3 * effort.level.min(6))
            && !effort.is_over()
            && has_room(&unroller.aig, effort)
        {
            let step = unroller.step();
            unroller.advance(&step);
            pairs.extend(step.claims.iter().filter(|_| inputs.len() >= self.depth).map(|claim| claim.1));
            inputs.push(step.inputs);
            if inputs.len() <= self.depth
                || !inputs.len().is_power_of_two() && has_room(&unroller.aig, effort)
            {
                continue;
            }
            (self.progress)(Stage::Bounded(inputs.len()));
            let pairs = std::mem::take(&mut pairs);
            match sweep(&unroller.aig, &pairs, effort, 1) {
                Outcome::Equal { except } if except.is_empty() => self.depth = inputs.len(),
                Outcome::Equal { .. } => break,
                Outcome::Differ(values) => {
                    let lanes =
                        pairs.iter().fold(0, |lanes, [a, b]| lanes | a.value(&values) ^ b.value(&values));
                    let cycles = inputs.iter().map(|inputs| cycle(inputs, &values, lanes.trailing_zeros()));
                    return Break(Finding::Difference(cycles.collect_vec().into()));
                }
            }
        }
        Continue(())
    }

    /// Shows that the claims hold in any cycle that follows `depth` in which they do. The bounded
    /// check has covered the first so many.
    fn induct(&mut self, effort: Effort) -> ControlFlow<Finding> {
        let mut unroller = Unroller::new(self.system, &self.known, Start::Anywhere, Some(effort.deadline));
        let mut assumed = Lit::TRUE;
        for depth in 0..=self.depth.min(4 << (2 * effort.level.min(3))) {
            if effort.is_over() || !has_room(&unroller.aig, effort) {
                break;
            }
            let step = unroller.step();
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

    /// Searches the reachable states. `proved` is the transition under what is known.
    fn reach(&mut self, proved: &Transition, effort: Effort) -> ControlFlow<Finding> {
        if self.is_too_abstract {
            return Continue(());
        }
        (self.progress)(Stage::Reachability);
        if self.speculation.is_none() {
            let mut name_matches = Classes::by_name(self.system);
            proved.wander(proved.start(), QUIET_STEPS, effort.deadline, |values| {
                name_matches.split(&proved.all_next, values)
            });
            self.speculate(self.known.joined(&name_matches), effort);
        }
        while let Some(Speculation { classes, transition, pdr }) = &mut self.speculation {
            let run = match pdr.decide(effort.deadline) {
                None => break,
                Some(Reach::Safe(_)) => return Break(Finding::Proof),
                Some(Reach::Fails(run)) => run,
            };
            let (mut state, mut values, mut cycles) = (transition.start(), Vec::new(), Vec::new());
            for model in run {
                let mut inputs = vec![0; transition.aig.len()];
                impose(&model, !0, &mut inputs);
                transition.step(&mut state, &mut values, |node| inputs[node]);
                cycles.push(cycle(&transition.inputs, &values, 0));
            }
            let failed = transition.goals.iter().filter(|(_, [a, b])| a.value(&values) != b.value(&values));
            let mut rest = classes.clone();
            for &(goal, _) in failed {
                match goal {
                    Goal::Claim(_) => {
                        self.is_too_abstract = true;
                        return Break(Finding::Difference(cycles.into()));
                    }
                    Goal::Twin(memory) => rest.twins[memory] = None,
                    Goal::Bit(_) => {}
                }
            }
            rest.split(&transition.all_next, &values);
            self.speculate(rest, effort);
        }
        Continue(())
    }

    fn speculate(&mut self, classes: Classes, effort: Effort) {
        let transition = Transition::new(self.system, &classes, &self.known, Some(effort.deadline));
        self.speculation = transition.map(|transition| Speculation {
            classes,
            pdr: Pdr::new(transition.machine()),
            transition,
        });
    }
}

fn has_room(aig: &Aig, effort: Effort) -> bool {
    aig.len() < (effort.scaled(UNROLLED_GATES) as usize).min(NODES / 2)
}
