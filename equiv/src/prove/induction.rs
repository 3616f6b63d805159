//! k-induction, after Sheeran, Singh and Stålmarck: looks for a `k` such that the claims hold in any
//! step that follows `k` in which they do. That they hold in the first `k` is left to bounded model checking.

use crate::certify::Certificate;
use crate::engine::{Engine, Progress};
use crate::sat::unrolling::Unrolling;

/// After so many, other engines get their turn.
const CONFLICTS: i32 = 5000;
/// The largest `k`.
const DEPTH: usize = 256;

pub(crate) struct Induction<'a> {
    /// From any state.
    unrolling: Unrolling<'a>,
    k: usize,
}

impl<'a> Induction<'a> {
    pub(crate) fn new(unrolling: Unrolling<'a>) -> Self {
        Self { unrolling, k: 0 }
    }
}

impl Engine for Induction<'_> {
    fn name(&self) -> &'static str {
        "k-induction"
    }

    fn work(&self) -> u64 {
        self.unrolling.work
    }

    fn advance(&mut self) -> Progress {
        if self.k > DEPTH || self.unrolling.steps() == self.k && self.unrolling.extend().is_none() {
            return Progress::GivenUp;
        }
        match self.unrolling.can_fail(CONFLICTS) {
            Some(false) => return Progress::Certificate(Certificate::Induction(self.k)),
            Some(true) => self.k += 1,
            None => {}
        }
        Progress::Searching
    }
}
