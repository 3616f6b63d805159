//! Asks whether a step can break a lemma, from a state in which all conjectures hold.

use super::constants::Constants;
use super::frame::{Frame, literals};
use super::lemmas::Lemmas;
use super::samples::Samples;
use crate::aig::{Aig, Lit};
use crate::effort::Effort;
use crate::solver::{Model, Solver};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The conflicts for each question, at the lowest effort.
const CONFLICTS: i32 = 2_000;

pub(super) enum Answer {
    /// It cannot, if these lemmas hold before it.
    Holds(Vec<usize>),
    /// It does from this state, by position, and with these inputs.
    Breaks(Vec<bool>, Model),
    Unknown,
}

pub(super) struct Query<'a, 'b> {
    pub(super) frame: &'a Frame,
    pub(super) constants: &'a Constants<'a>,
    pub(super) samples: &'a Samples,
    pub(super) lemmas: &'a mut Lemmas<'b>,
    pub(super) random: &'a mut fastrand::Rng,
    pub(super) effort: Effort,
}

impl Query<'_, '_> {
    pub(super) fn ask(mut self, lemma: usize) -> Answer {
        if let Some(lit) = self.constants.cheapest_false(self.lemmas.breach(lemma)) {
            return Answer::Holds(self.reasons(vec![lit.node()]));
        }
        let cone = Cone::new(&self.frame.transition.aig, self.lemmas.breach(lemma), self.constants);
        self.solve(&cone).unwrap_or(Answer::Unknown)
    }

    fn reasons(&mut self, constants: Vec<usize>) -> Vec<usize> {
        self.constants
            .reasons(constants)
            .into_iter()
            .map(|level| self.lemmas.conjecture(vec![level]))
            .collect()
    }

    fn solve(&mut self, cone: &Cone) -> Option<Answer> {
        let (Frame { transition, leaders, before, .. }, constants) = (self.frame, self.constants);
        let (mut solver, conflicts) = (Solver::new(self.effort.deadline), self.effort.scaled(CONFLICTS));
        for &root in &cone.roots {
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

        let mut sample = None;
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
                    .justify(&solver)
                    .filter(|&(node, _)| constants.value(node).is_none())
                    .filter_map(level);
                self.samples.nearest(&levels.collect_vec(), self.random)
            });
            let mut wishes = state
                .iter()
                .map(|(&position, &name)| if sample(leaders[position]) { name } else { -name })
                .collect_vec();
            self.random.shuffle(&mut wishes);
            while !solver.solve(assumed.iter().chain(&wishes).copied(), conflicts)? {
                wishes.remove(wishes.iter().rposition(|&wish| solver.has_needed(wish))?);
            }

            let at = |position| {
                state.get(&position).map_or_else(|| sample(leaders[position]), |&name| solver.holds(name))
            };
            let of_bit = |bit: usize| {
                transition.position(before[bit].node()).is_some_and(at) != before[bit].is_inverted()
            };
            let changed = state.keys().filter(|&&position| at(position) != sample(leaders[position]));
            let cubes = self.samples.objections(changed.map(|&position| leaders[position]), of_bit);
            if cubes.is_empty() {
                let is_input = |&(node, _): &(usize, bool)| {
                    constants.value(node).is_none() && transition.position(node).is_none()
                };
                return Some(Answer::Breaks(
                    (0..leaders.len()).map(at).collect(),
                    cone.justify(&solver).filter(is_input).collect(),
                ));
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

/// The gates that some literals need, down to inputs, state and constants.
struct Cone {
    aig: Aig,
    roots: Vec<Lit>,
    /// For each input, its node in the whole graph.
    leaves: IndexMap<usize, usize, FxBuildHasher>,
}

impl Cone {
    fn new(whole: &Aig, roots: &[Lit], constants: &Constants) -> Self {
        let mut cone = Self { aig: Aig::new(None), roots: Vec::new(), leaves: IndexMap::default() };
        let (mut copies, mut pending) =
            (FxHashMap::default(), roots.iter().map(|root| root.node()).collect_vec());
        let copy = |copies: &FxHashMap<usize, Lit>, lit: Lit| {
            Some(copies.get(&lit.node())?.invert_if(lit.is_inverted()))
        };
        while let Some(node) = pending.pop() {
            let lit = match whole.gate(node).filter(|_| constants.value(node).is_none()) {
                _ if copies.contains_key(&node) => continue,
                Some([a, b]) => {
                    let Some((a, b)) = copy(&copies, a).zip(copy(&copies, b)) else {
                        pending.extend([node, a.node(), b.node()]);
                        continue;
                    };
                    cone.aig.and(a, b)
                }
                None => {
                    cone.leaves.insert(cone.aig.len(), node);
                    cone.aig.input()
                }
            };
            copies.insert(node, lit);
        }
        cone.roots = roots.iter().filter_map(|&root| copy(&copies, root)).collect();
        cone
    }

    /// After a solution, values of nodes of the whole graph that are enough to make the roots true.
    fn justify(&self, solver: &Solver) -> impl Iterator<Item = (usize, bool)> {
        solver
            .justify(&self.aig, self.roots.iter().copied())
            .into_iter()
            .map(|(leaf, value)| (self.leaves[&leaf], value))
    }
}
