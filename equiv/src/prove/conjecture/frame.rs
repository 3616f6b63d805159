//! A transition, and where the bits of the system are in it.

use super::lemmas::Lemmas;
use super::samples::Level;
use crate::effort::Effort;
use crate::model::aig::{Aig, Lit};
use crate::model::classes::Classes;
use crate::model::transition::Transition;
use crate::sat::solver::Solver;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(super) struct Frame {
    pub(super) transition: Transition,
    /// For each goal, whether it fails.
    pub(super) faults: Vec<Lit>,
    /// For each position in the state, the first bit of its class.
    pub(super) leaders: Vec<usize>,
    /// For each bit, its value before and after the step.
    pub(super) before: Vec<Lit>,
    pub(super) after: Vec<Lit>,
}

impl Frame {
    pub(super) fn new(mut transition: Transition, classes: &Classes) -> Self {
        let faults = transition.goals.iter().map(|&(_, [a, b])| transition.aig.xor(a, b)).collect();
        let leaders = (0..classes.len()).filter(|&bit| classes.leader(bit) == Some(bit)).collect();
        let [before, after] = [&transition.state, &transition.next].map(|lits| {
            let mut lits = lits.iter();
            classes.impose(|_| *lits.next().expect("each class has a position"))
        });
        Self { transition, faults, leaders, before, after }
    }

    /// The level at which a position of the state has left its initial value.
    pub(super) fn change(&self, position: usize) -> Level {
        (self.leaders[position], !self.transition.initial[position])
    }

    /// Checks the lemmas that have been needed from scratch, so that a proof does not rest on how it was
    /// found.
    pub(super) fn is_invariant(&self, lemmas: &Lemmas, effort: Effort) -> bool {
        let (Transition { aig: old, initial, .. }, needed) = (&self.transition, lemmas.needed());
        let cubes = needed.iter().map(|&lemma| lemmas.cube(lemma)).filter(|cube| !cube.is_empty());
        let cubes = cubes.map(|cube| literals(cube, &self.before)).collect_vec();
        let starts_true = |lit: &Lit| (lit.node() > 0 && initial[lit.node() - 1]) != lit.is_inverted();
        let units: FxHashMap<usize, Lit> = cubes
            .iter()
            .filter_map(|cube| cube.iter().exactly_one().ok())
            .map(|lit| (lit.node(), Lit::FALSE.invert_if(lit.is_inverted())))
            .collect();
        let (mut aig, mut copies) = (Aig::new(None), vec![Lit::FALSE]);
        for node in 1..old.len() {
            copies.push(match old.gate(node) {
                Some([a, b]) => aig.and(a.through(&copies), b.through(&copies)),
                None => units.get(&node).copied().unwrap_or_else(|| aig.input()),
            });
        }
        let mut solver = Solver::new(effort.deadline);
        let names = |lits: &[Lit], solver: &mut Solver| {
            lits.iter().map(|lit| solver.literal(&aig, lit.through(&copies))).collect_vec()
        };
        for cube in &cubes {
            let names = names(cube, &mut solver);
            solver.add(names.into_iter().map(|name| -name));
        }
        let breaches = needed.iter().map(|&lemma| lemmas.breach(lemma));
        let mut open = breaches.filter(|breach| breach.iter().all(|lit| lit.through(&copies) != Lit::FALSE));
        !aig.is_full()
            && cubes.iter().all(|cube| !cube.iter().all(starts_true))
            && open.all(|breach| {
                let names = names(breach, &mut solver);
                solver.solve(names, i32::MAX) == Some(false)
            })
    }
}

/// What is true if bits have these levels, given the value of each bit.
pub(super) fn literals(levels: &[Level], bits: &[Lit]) -> Vec<Lit> {
    levels.iter().map(|&(bit, level)| bits[bit].invert_if(!level)).collect()
}
