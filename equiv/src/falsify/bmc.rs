//! Bounded model checking: asks whether a claim can fail in the first step, then in the second, and so on.

use crate::engine::{Engine, Progress};
use crate::sat::unrolling::Unrolling;
use crate::trace::witness::Witness;

/// After so many, other engines get their turn.
const CONFLICTS: i32 = 5000;

pub(crate) struct Bmc<'a> {
    /// From the initial state.
    unrolling: Unrolling<'a>,
    /// No claim fails in so many steps.
    depth: usize,
    bound: usize,
}

impl<'a> Bmc<'a> {
    pub(crate) fn new(unrolling: Unrolling<'a>, bound: Option<usize>) -> Self {
        Self { unrolling, depth: 0, bound: bound.unwrap_or(usize::MAX) }
    }
}

impl Engine for Bmc<'_> {
    fn name(&self) -> &'static str {
        "bmc"
    }

    fn work(&self) -> u64 {
        self.unrolling.work
    }

    fn advance(&mut self) -> Progress {
        if self.depth == self.bound
            || self.unrolling.steps() == self.depth && self.unrolling.extend().is_none()
        {
            return Progress::GivenUp;
        }
        match self.unrolling.can_fail(CONFLICTS) {
            None => Progress::Searching,
            Some(true) => Progress::Witness(Witness::of_unrolling(&self.unrolling)),
            Some(false) => {
                self.depth += 1;
                Progress::HoldsTo(self.depth)
            }
        }
    }
}
