//! Property-directed reachability, after Bradley's IC3 and Eén, Mishchenko and Brayton.
//!
//! Frame `k` is a set of states that holds all those within `k` steps of the start. States that
//! lead to a failure are cut out of the frames, a cube at a time, until two frames are the
//! same, or until such states reach back to the start.

mod engine;
mod frames;
mod generalise;

pub(crate) use engine::PdrEngine;

use crate::budget::Budget;
use crate::model::aig::Lit;
use crate::model::machine::{Cube, Machine};
use crate::sat::solver::Model;
use frames::Frames;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// When an obligation has had so many predecessors, more effort goes into the lemmas that cut those out.
const STUBBORN: u32 = 10;

pub(crate) enum Reach {
    /// No run fails. None enters these cubes, and only they can fail.
    Safe(Vec<Cube>),
    /// One with these inputs does, in its last step. The first model also has the latches that it needs.
    Fails(Vec<Model>),
}

/// States that must be out of a frame, since `inputs` take them to the `successor`, or else fail.
struct Obligation {
    cube: Cube,
    inputs: Vec<Lit>,
    successor: Option<usize>,
    predecessors: u32,
}

pub(crate) struct Pdr {
    frames: Frames,
    obligations: Vec<Obligation>,
    /// Obligations, each with the frame that it must be cut out of next. The earliest frame comes first.
    queue: BinaryHeap<(Reverse<usize>, usize)>,
}

impl Pdr {
    pub(crate) fn new(machine: Machine, budget: &Budget) -> Self {
        Self { frames: Frames::new(machine, budget), obligations: Vec::new(), queue: BinaryHeap::new() }
    }

    /// Handles one obligation, finds one, or adds a frame. None if the budget is spent.
    pub(crate) fn advance(&mut self) -> Option<Option<Reach>> {
        let last = self.frames.last();
        if let Some(&(Reverse(frame), index)) = self.queue.peek().filter(|(Reverse(frame), _)| *frame <= last)
        {
            return self.block(index, frame);
        }
        let fails = [self.frames.machine.fails];
        if self.frames.can_step(last, None, &fails)? {
            let (cube, inputs) = self.frames.lift(&fails)?;
            self.add_obligation(Obligation { cube, inputs, successor: None, predecessors: 0 }, last);
            return Some(None);
        }
        self.frames.add_frame();
        Some(self.frames.propagate()?.map(Reach::Safe))
    }

    fn add_obligation(&mut self, obligation: Obligation, frame: usize) {
        self.queue.push((Reverse(frame), self.obligations.len()));
        self.obligations.push(obligation);
    }

    /// Cuts the first obligation of the queue out of its frame, or finds a predecessor that is in the way.
    fn block(&mut self, index: usize, frame: usize) -> Option<Option<Reach>> {
        let Obligation { ref cube, successor, .. } = self.obligations[index];
        if self.frames.machine.has_start(cube) {
            return Some(Some(Reach::Fails(self.run_through(index))));
        }
        let out_of = if let Some(out_of) = self.frames.last_without(cube, frame) {
            out_of
        } else if let Some(part) = self.frames.unreachable_part(cube, frame)? {
            let is_stubborn =
                successor.is_some_and(|successor| self.obligations[successor].predecessors >= STUBBORN);
            self.frames.learn(part, frame, is_stubborn)?
        } else {
            let (cube, inputs) = self.frames.lift(&self.frames.entering(cube))?;
            self.obligations[index].predecessors += 1;
            self.add_obligation(
                Obligation { cube, inputs, successor: Some(index), predecessors: 0 },
                frame - 1,
            );
            return Some(None);
        };
        // The same states will be in the way in the next frame. This also finds runs longer than the frames.
        self.queue.pop();
        self.queue.push((Reverse(out_of + 1), index));
        Some(None)
    }

    /// The inputs that lead from an obligation to the failure.
    fn run_through(&self, first: usize) -> Vec<Model> {
        let value = |lit: &Lit| (lit.node(), !lit.is_inverted());
        let chain = std::iter::successors(Some(first), |&index| self.obligations[index].successor);
        let mut run: Vec<Model> =
            chain.map(|index| self.obligations[index].inputs.iter().map(value).collect()).collect();
        run[0].extend(self.obligations[first].cube.iter().map(value));
        run
    }
}
