//! Asks whether a step can break a lemma, from a state in which all conjectures hold.

use super::cone::Cone;
use super::constants::Constants;
use super::frame::{Frame, literals};
use super::lemmas::Lemmas;
use super::samples::Samples;
use crate::model::aig::Lit;
use crate::sat::solver::{Model, Solver};
use crate::sat::sweep::Effort;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

/// The conflicts for each question, at the lowest effort.
const CONFLICTS: i32 = 2_000;
/// The most work for finding a state near a sample, at the lowest effort.
const WORK: i32 = 1 << 23;

pub(super) enum Answer {
    /// It cannot, if these lemmas hold before it.
    Holds(Vec<usize>),
    /// It does from this state, by position, and with these inputs.
    Breaks {
        state: Vec<bool>,
        inputs: Model,
    },
    Unknown,
}

pub(super) struct Query<'a> {
    pub(super) frame: &'a Frame,
    pub(super) constants: &'a Constants,
    pub(super) samples: &'a Samples,
    pub(super) lemmas: &'a mut Lemmas,
    pub(super) random: &'a mut fastrand::Rng,
    pub(super) effort: Effort<'a>,
}

impl Query<'_> {
    pub(super) fn ask(mut self, lemma: usize) -> Answer {
        if let Some(lit) = self.constants.cheapest_false(self.lemmas.breach(lemma)) {
            return Answer::Holds(self.reasons(vec![lit.node()]));
        }
        let mut cone = Cone::new(&self.frame.transition.aig, self.constants);
        let roots = self.lemmas.breach(lemma).iter().map(|&root| cone.copy(root)).collect_vec();
        self.effort.budget.spend(20 * cone.aig.len());
        self.solve(&cone, &roots).unwrap_or(Answer::Unknown)
    }

    fn reasons(&mut self, constants: Vec<usize>) -> Vec<usize> {
        self.constants
            .reasons(constants)
            .into_iter()
            .map(|level| self.lemmas.conjecture(vec![level]))
            .collect()
    }

    fn solve(&mut self, cone: &Cone, roots: &[Lit]) -> Option<Answer> {
        let (Frame { transition, leaders, before, .. }, constants) = (self.frame, self.constants);
        let (mut solver, conflicts) = (Solver::new(self.effort.budget), self.effort.scaled(CONFLICTS));
        for &root in roots {
            let name = solver.literal(&cone.aig, root);
            solver.add([name]);
        }
        // The assumptions that constant nodes are, and that lemmas hold; and the variables of the state.
        let (mut cuts, mut switches) = (Vec::new(), Vec::new());
        let mut state = IndexMap::<usize, i32, FxBuildHasher>::default();
        for (&leaf, &node) in &cone.leaves {
            match (constants.value(node), transition.position(node)) {
                (Some(value), _) => {
                    cuts.push((solver.literal(&cone.aig, Lit::of(leaf).invert_if(!value)), node))
                }
                (None, Some(position)) => {
                    _ = state.insert(position, solver.literal(&cone.aig, Lit::of(leaf)))
                }
                (None, None) => {}
            }
        }
        cuts.sort_by_key(|&(_, node)| constants.cost(node));

        let (mut sample, end) = (None, self.effort.budget.work() + self.effort.scaled(WORK) as u64);
        loop {
            let assumed = cuts.iter().chain(&switches).map(|&(name, _)| name).collect_vec();
            if !solver.solve(assumed.iter().copied(), conflicts)? {
                let [cuts, switches] = [cuts, switches].map(|all| {
                    all.into_iter()
                        .filter(|&(name, _)| solver.has_needed(name))
                        .map(|(_, of)| of)
                        .collect_vec()
                });
                return Some(Answer::Holds([self.reasons(cuts), switches].concat()));
            }
            let sample = sample.get_or_insert_with(|| {
                let level = |(node, value)| Some((leaders[transition.position(node)?], value));
                let levels = cone
                    .justify(&solver, roots)
                    .filter(|&(node, _)| constants.value(node).is_none())
                    .filter_map(level);
                self.samples.nearest(&levels.collect_vec(), self.random)
            });
            self.effort.budget.spend(20 * state.len());
            let mut wishes = state
                .iter()
                .map(|(&position, &name)| if sample(leaders[position]) { name } else { -name })
                .collect_vec();
            self.random.shuffle(&mut wishes);
            while !solver.solve(assumed.iter().chain(&wishes).copied(), conflicts)? {
                if self.effort.budget.work() > end {
                    return None;
                }
                wishes.remove(wishes.iter().rposition(|&wish| solver.has_needed(wish))?);
            }

            let at = |position| {
                state.get(&position).map_or_else(|| sample(leaders[position]), |&name| solver.holds(name))
            };
            let of_bit = |bit: usize| {
                transition.position(before[bit].node()).is_some_and(at) != before[bit].is_inverted()
            };
            let changed = state.keys().filter(|&&position| at(position) != sample(leaders[position]));
            let changed = changed.map(|&position| leaders[position]).collect_vec();
            let cubes = self.samples.objections(&changed, of_bit);
            if cubes.is_empty() {
                let is_input = |&(node, _): &(usize, bool)| {
                    constants.value(node).is_none() && transition.position(node).is_none()
                };
                return Some(Answer::Breaks {
                    state: (0..leaders.len()).map(at).collect(),
                    inputs: cone.justify(&solver, roots).filter(is_input).collect(),
                });
            }
            for cube in cubes {
                let switch = solver.fresh();
                let name = |lit: Lit| {
                    let name =
                        *state.entry(transition.position(lit.node())?).or_insert_with(|| solver.fresh());
                    Some(if lit.is_inverted() { name } else { -name })
                };
                let clause = literals(&cube, before).into_iter().filter_map(name).collect_vec();
                solver.add(clause.into_iter().chain([-switch]));
                switches.push((switch, self.lemmas.conjecture(cube)));
            }
        }
    }
}
