//! Register correspondence: the bits of state that are always equal, opposite or constant.
//!
//! A guess holds in the initial state by construction. It is split until one step from any state
//! that obeys it leads to another that does, which makes it an invariant.

use crate::effort::Effort;
use crate::model::aig::{Aig, Lit, skewed};
use crate::model::classes::{Classes, Goal};
use crate::model::system::System;
use crate::model::unroll::{Start, Step, Unroller};
use crate::sat::sweep::{Outcome, probe, sweep};
use itertools::Itertools;
use std::time::{Duration, Instant};

/// How many rounds of simulation in a row must split nothing before the solver is asked.
const QUIET_ROUNDS: u32 = 6;
/// How many differences a probe looks for.
const PROBED: usize = 16;
/// A turn is longer by as much again for each so many gates.
const TURN_GATES: usize = 1 << 17;

/// Splits guesses about one system.
pub(crate) struct Refiner<'a> {
    system: &'a System,
    /// A step from any state at all, and that state, once a guess has turned out wrong.
    free_step: Option<(Aig, Vec<Lit>, Step)>,
    random: fastrand::Rng,
}

pub(crate) struct Guess {
    pub(crate) classes: Classes,
    /// The effort of its sweeps, which rises when one has left something undecided.
    pub(crate) level: u32,
}

pub(crate) struct Invariant {
    pub(crate) classes: Classes,
    /// The claims that do not follow from it.
    pub(crate) open_claims: Vec<usize>,
    /// Whether more effort would find no more.
    pub(crate) is_final: bool,
}

impl<'a> Refiner<'a> {
    pub(crate) fn new(system: &'a System) -> Self {
        Self { system, free_step: None, random: fastrand::Rng::with_seed(0) }
    }

    /// The invariant that is left of a guess, unless time runs out. The guess loses only what has
    /// been refuted, and not what was too hard, so another try can go on from it. To stop within a
    /// round would lose the round, so the end of the `turn` counts only between two.
    pub(crate) fn refine(
        &mut self,
        guess: &mut Guess,
        deadline: Instant,
        turn: Duration,
    ) -> Option<Invariant> {
        let (start, effort) = (Instant::now(), Effort { level: guess.level, deadline });
        let (mut is_final, mut is_refuted) = (true, vec![false; self.system.claims.len()]);
        let mut classes = guess.classes.clone();
        // A guess is not probed until a sweep has shown that it is wrong.
        let mut is_probed = vec![true; classes.len()];
        while !effort.is_over() {
            let mut unroller = Unroller::new(self.system, &classes, Start::Anywhere, Some(effort.deadline));
            let step = unroller.step();
            let mut goals = classes.goals(&mut unroller, &step);
            goals.retain(|(goal, _)| !matches!(*goal, Goal::Claim(claim) if is_refuted[claim]));
            let aig = unroller.aig;
            if aig.is_full() {
                return None;
            }
            let (before, pairs) = (classes.clone(), goals.iter().map(|goal| goal.1).collect_vec());
            let outcome = self.probe(&aig, &classes, &goals, &mut is_probed, effort).unwrap_or_else(|| {
                is_probed.fill(false);
                sweep(&aig, &pairs, effort, 64)
            });
            let is_swept = matches!(outcome, Outcome::Equal { .. });
            let failed = match outcome {
                Outcome::Differ(values) => {
                    classes.split(&step.next, &values);
                    let differs = |&(goal, [a, b]): &(Goal, [Lit; 2])| {
                        !matches!(goal, Goal::Bit(_)) && a.value(&values) != b.value(&values)
                    };
                    goals.iter().positions(differs).collect()
                }
                Outcome::Equal { except } => {
                    is_final &= except.is_empty();
                    guess.level += u32::from(!is_final && guess.level == effort.level);
                    except
                }
            };
            failed.iter().for_each(|&index| goals[index].0.give_up(&mut classes, &mut is_refuted));
            if is_swept && failed.iter().all(|&index| matches!(goals[index].0, Goal::Claim(_))) {
                let open_claims = is_refuted.iter().positions(|&it| it).collect();
                return Some(Invariant { classes, open_claims, is_final });
            }
            let end = effort.deadline.min(start + turn.saturating_mul((aig.len() / TURN_GATES + 1) as u32));
            if classes != before {
                self.simulate(&mut classes, Effort { deadline: end, ..effort });
            }
            if is_final {
                guess.classes.clone_from(&classes);
            }
            if Instant::now() >= end {
                return None;
            }
        }
        None
    }

    /// Asks the solver briefly about the doubtful bits. A register that is seldom written looks
    /// constant in simulation, and refuting that takes far less than a sweep.
    fn probe(
        &mut self,
        aig: &Aig,
        classes: &Classes,
        goals: &[(Goal, [Lit; 2])],
        is_probed: &mut [bool],
        effort: Effort,
    ) -> Option<Outcome> {
        let is_doubtful = classes.doubtful();
        let doubt = |&(goal, pair): &(Goal, [Lit; 2])| match goal {
            Goal::Bit(bit) if is_doubtful[bit] && !is_probed[bit] => Some((bit, pair)),
            _ => None,
        };
        let mut doubts = goals.iter().filter_map(doubt).collect_vec();
        // Neighbours are mostly refuted by the same model.
        self.random.shuffle(&mut doubts);
        let pairs = doubts.iter().map(|doubt| doubt.1).take(16 * PROBED);
        probe(aig, pairs, PROBED, effort.deadline, |position| is_probed[doubts[position].0] = true)
            .map(Outcome::Differ)
    }

    /// One split leads to others, and simulation finds most of those for far less than the solver.
    fn simulate(&mut self, classes: &mut Classes, effort: Effort) {
        let (aig, state, step) = self.free_step.get_or_insert_with(|| {
            let mut free = Classes::unrelated(self.system);
            free.twins.clone_from(&classes.twins);
            let mut unroller = Unroller::new(self.system, &free, Start::Anywhere, None);
            let step = unroller.step();
            (unroller.aig, unroller.state, step)
        });
        let (mut quiet, mut values, mut lanes) = (0, Vec::new(), vec![0; state.len() + 1]);
        while quiet < QUIET_ROUNDS && !effort.is_over() {
            // The bits of the state are the first nodes.
            for (lit, imposed) in state.iter().zip(classes.impose(|bit| state[bit])) {
                lanes[lit.node()] =
                    if *lit == imposed { skewed(&mut self.random) } else { imposed.value(&lanes) };
            }
            // Turning the lanes pairs every skew of the inputs with every skew of the state.
            let turn = 8 * self.random.u32(..8);
            aig.simulate(&mut values, |node| {
                lanes.get(node).copied().unwrap_or_else(|| skewed(&mut self.random).rotate_left(turn))
            });
            quiet = if classes.split(&step.next, &values) { 0 } else { quiet + 1 };
        }
    }
}

impl Goal {
    fn give_up(self, classes: &mut Classes, is_refuted: &mut [bool]) {
        match self {
            Self::Bit(bit) => classes.release(bit),
            Self::Twin(memory) => classes.twins[memory] = None,
            Self::Claim(claim) => is_refuted[claim] = true,
        }
    }
}
