//! Property-directed reachability, after Bradley's IC3 and Eén, Mishchenko and Brayton.
//!
//! Frame `k` is a set of states that holds all those within `k` steps of the start. States that
//! lead to a failed goal are cut out of the frames, a cube at a time, until two frames are the
//! same, or until such states reach back to the start.

use crate::aig::{Aig, Lit};
use crate::solver::{Model, Solver};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

/// After so many literals in a row have turned out to be needed, a cube is taken as it is.
const NEEDED: usize = 12;
/// The questions after which the solver starts afresh, without the clauses that were for just one.
const QUESTIONS: usize = 300;

/// The states in which all these literals hold. They are sorted.
type Cube = Vec<Lit>;

/// A machine, and what must not happen in it.
#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub(crate) aig: &'a Aig,
    pub(crate) latches: &'a Latches,
    pub(crate) fails: Lit,
}

/// The inputs of a graph that are bits of state, by node.
pub(crate) type Latches = IndexMap<usize, Latch, FxBuildHasher>;

pub(crate) struct Latch {
    pub(crate) next: Lit,
    pub(crate) initial: bool,
}

pub(crate) enum Reach {
    /// No run fails. None enters these cubes, and only they can fail.
    Safe(Vec<Cube>),
    /// One with these inputs does, in its last step.
    Fails(Vec<Model>),
}

/// Every call must be given the same problem.
#[derive(Default)]
pub(crate) struct Frames {
    /// At `k - 1`, the cubes that are out of frame `k` and the earlier ones, but not out of the next.
    cubes: Vec<Vec<Cube>>,
}

impl Frames {
    /// None if time runs out. Another call goes on with what has been learnt.
    pub(crate) fn search(&mut self, problem: Problem, deadline: Instant) -> Option<Reach> {
        let solver = Solver::new(deadline);
        let mut search =
            Search { problem, cubes: &mut self.cubes, solver, switches: Vec::new(), questions: 0, deadline };
        search.restart();
        loop {
            let last = search.cubes.len();
            while let Step::From(cube, inputs) = search.step(last, None, &[problem.fails])? {
                if let Some(run) = search.block(Obligation { cube, inputs, successor: None }, last)? {
                    return Some(Reach::Fails(run));
                }
            }
            search.cubes.push(Vec::new());
            search.restart();
            if let Some(frame) = search.propagate()?
                && search.is_invariant(frame)?
            {
                return Some(Reach::Safe(search.cubes[frame - 1..].concat()));
            }
        }
    }
}

/// States that must be out of a frame, since `inputs` take them to the `successor`, or else fail a goal.
struct Obligation {
    cube: Cube,
    inputs: Model,
    successor: Option<usize>,
}

enum Step {
    /// All these states reach the targets, with these inputs.
    From(Cube, Model),
    /// No state does. For each target, whether that is part of the reason.
    None(Vec<bool>),
}

struct Search<'a> {
    problem: Problem<'a>,
    cubes: &'a mut Vec<Vec<Cube>>,
    solver: Solver,
    /// For each frame, the assumption that puts the state in it. Frame 0 is the start.
    switches: Vec<i32>,
    questions: usize,
    deadline: Instant,
}

impl Search<'_> {
    fn restart(&mut self) {
        (self.solver, self.questions) = (Solver::new(self.deadline), 0);
        // The solver tries true first, and so leaves a negative switch off.
        self.switches = (0..=self.cubes.len()).map(|_| -self.solver.fresh()).collect();
        self.switches.iter().tuple_windows().for_each(|(earlier, later)| self.solver.add([-earlier, *later]));
        for (&node, latch) in self.problem.latches {
            self.exclude(self.switches[0], &[Lit::of(node).invert_if(latch.initial)]);
        }
        let cubes = std::mem::take(self.cubes);
        for (frame, cubes) in (1..).zip(&cubes) {
            cubes.iter().for_each(|cube| self.exclude(self.switches[frame], cube));
        }
        *self.cubes = cubes;
    }

    fn exclude(&mut self, switch: i32, cube: &[Lit]) {
        let clause = cube.iter().map(|&lit| -self.solver.literal(self.problem.aig, lit)).collect_vec();
        self.solver.add(clause.into_iter().chain([-switch]));
    }

    /// Looks for a state of a frame, outside a cube, in which all `targets` can hold.
    fn step(&mut self, frame: usize, outside: Option<&[Lit]>, targets: &[Lit]) -> Option<Step> {
        if Instant::now() >= self.deadline {
            return None;
        }
        self.questions += 1;
        if self.questions > QUESTIONS {
            self.restart();
        }
        let (Problem { aig, latches, .. }, once) = (self.problem, -self.solver.fresh());
        outside.into_iter().for_each(|cube| self.exclude(once, cube));
        let names = targets.iter().map(|&target| self.solver.literal(aig, target)).collect_vec();
        let step =
            if self.solver.solve([self.switches[frame], once].iter().chain(&names).copied(), i32::MAX)? {
                let model = self.solver.justify(aig, targets.iter().copied());
                let (state, inputs): (Model, Model) =
                    model.into_iter().partition(|(node, _)| latches.contains_key(node));
                Step::From(
                    state.into_iter().map(|(node, value)| Lit::of(node).invert_if(!value)).sorted().collect(),
                    inputs,
                )
            } else {
                Step::None(names.iter().map(|&name| self.solver.has_needed(name)).collect())
            };
        self.solver.add([-once]);
        Some(step)
    }

    fn holds_at_start(&self, lit: Lit) -> bool {
        self.problem.latches[&lit.node()].initial != lit.is_inverted()
    }

    fn has_start(&self, cube: &[Lit]) -> bool {
        cube.iter().all(|&lit| self.holds_at_start(lit))
    }

    /// Either a part of a cube, without the start, that the frame before `frame` cannot step into
    /// from outside; or states that do step into it, and their inputs.
    fn enter(&mut self, cube: &[Lit], frame: usize) -> Option<Result<Cube, (Cube, Model)>> {
        let targets =
            cube.iter().map(|lit| self.problem.latches[&lit.node()].next.invert_if(lit.is_inverted()));
        Some(match self.step(frame - 1, Some(cube), &targets.collect_vec())? {
            Step::From(cube, inputs) => Err((cube, inputs)),
            Step::None(mut is_needed) => {
                if cube
                    .iter()
                    .zip(&is_needed)
                    .all(|(&lit, &is_needed)| !is_needed || self.holds_at_start(lit))
                {
                    is_needed[cube.iter().position(|&lit| !self.holds_at_start(lit))?] = true;
                }
                Ok(cube
                    .iter()
                    .zip(is_needed)
                    .filter_map(|(&lit, is_needed)| is_needed.then_some(lit))
                    .collect())
            }
        })
    }

    /// Cuts states out of a frame, or else gives the inputs that lead through them from the start.
    fn block(&mut self, first: Obligation, frame: usize) -> Option<Option<Vec<Model>>> {
        let (mut obligations, mut queue) = (vec![first], BinaryHeap::from([(Reverse(frame), 0)]));
        while let Some((Reverse(frame), index)) = queue.pop() {
            let cube = &obligations[index].cube;
            if self.has_start(cube) {
                let run = std::iter::successors(Some(index), |&index| obligations[index].successor);
                return Some(Some(run.map(|index| obligations[index].inputs.clone()).collect()));
            }
            let is_out = |cubes: &Vec<Cube>| cubes.iter().any(|other| is_subset(other, cube));
            let out_of = match self.cubes[frame - 1..].iter().rposition(is_out) {
                Some(later) => frame + later,
                None => match self.enter(cube, frame)? {
                    Ok(part) => self.learn(part, frame)?,
                    Err((cube, inputs)) => {
                        queue.extend([(Reverse(frame), index), (Reverse(frame - 1), obligations.len())]);
                        obligations.push(Obligation { cube, inputs, successor: Some(index) });
                        continue;
                    }
                },
            };
            // The same states will be in the way in the next frame. This also finds runs longer than the frames.
            queue.extend((out_of < self.cubes.len()).then_some((Reverse(out_of + 1), index)));
        }
        Some(None)
    }

    /// Widens a cube that is out of `frame`, and cuts it out of as many as it can. Gives the last of those.
    fn learn(&mut self, mut cube: Cube, mut frame: usize) -> Option<usize> {
        let mut needed = 0;
        for lit in cube.clone() {
            let wider = cube.iter().copied().filter(|&other| other != lit).collect_vec();
            if needed < NEEDED && wider.len() < cube.len() && !self.has_start(&wider) {
                match self.enter(&wider, frame)? {
                    Ok(part) => (cube, needed) = (part, 0),
                    Err(_) => needed += 1,
                }
            }
        }
        while frame < self.cubes.len()
            && let Ok(part) = self.enter(&cube, frame + 1)?
        {
            (cube, frame) = (part, frame + 1);
        }
        self.add(cube, frame);
        Some(frame)
    }

    fn add(&mut self, cube: Cube, frame: usize) {
        self.cubes[..frame].iter_mut().for_each(|cubes| cubes.retain(|other| !is_subset(&cube, other)));
        self.exclude(self.switches[frame], &cube);
        self.cubes[frame - 1].push(cube);
    }

    /// Moves cubes to later frames, and gives one that is then the same as the one before.
    fn propagate(&mut self) -> Option<Option<usize>> {
        for frame in 1..self.cubes.len() {
            for cube in self.cubes[frame - 1].clone() {
                if let Ok(part) = self.enter(&cube, frame + 1)? {
                    self.add(part, frame + 1);
                }
            }
            if self.cubes[frame - 1].is_empty() {
                return Some(Some(frame + 1));
            }
        }
        Some(None)
    }

    /// Checks a frame from scratch, so that a proof does not rest on how it was found.
    fn is_invariant(&mut self, frame: usize) -> Option<bool> {
        self.restart();
        for cube in self.cubes[frame - 1..].concat() {
            if self.has_start(&cube) || self.enter(&cube, frame + 1)?.is_err() {
                return Some(false);
            }
        }
        Some(matches!(self.step(frame, None, &[self.problem.fails])?, Step::None(_)))
    }
}

/// Of sorted lists.
fn is_subset(part: &[Lit], whole: &[Lit]) -> bool {
    let mut rest = whole.iter();
    part.len() <= whole.len() && part.iter().all(|lit| rest.find(|&other| other >= lit) == Some(lit))
}
