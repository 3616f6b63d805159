//! Makes a lemma as strong as it can be, by dropping its literals one at a time.
//!
//! A state that keeps a literal from being dropped is a *counterexample to generalisation*. Often it cannot
//! be reached either, and cutting it out first gives a far better lemma (Hassan, Bradley and Somenzi, 2013).

use super::frames::{Frames, Lemma};
use crate::model::aig::Lit;
use crate::model::machine::Cube;
use itertools::Itertools;

/// After so many literals in a row have turned out to be needed, a cube is taken as it is.
const NEEDED: usize = 32;
/// How many counterexamples to generalisation are cut out in a row.
const COUNTEREXAMPLES: u32 = 3;

impl Frames {
    /// Widens a cube that is out of `frame`, and cuts it out of as many frames as it can. Gives the last of those.
    pub(super) fn learn(&mut self, cube: Cube, mut frame: usize, tries_hard: bool) -> Option<usize> {
        self.earliest_change = self.earliest_change.min(frame);
        let mut cube = self.generalise(cube, frame, tries_hard)?;
        while frame < self.last()
            && let Some(part) = self.unreachable_part(&cube, frame + 1)?
        {
            cube = part;
            frame += 1;
        }
        self.raise_activity(&cube);
        self.add_lemma(cube, frame);
        Some(frame)
    }

    fn generalise(&mut self, mut cube: Cube, frame: usize, tries_hard: bool) -> Option<Cube> {
        // What has been enough in the frame before is the likeliest to be needed here, so it is tried last.
        let whole = Lemma::new(cube.clone());
        let earlier = self.lemmas[frame - 1].iter().find(|lemma| lemma.subsumes(&whole));
        let mut order = self.by_activity(&cube);
        order.reverse();
        order.sort_by_key(|lit| earlier.is_some_and(|lemma| lemma.cube.binary_search(lit).is_ok()));

        let (mut needed, mut in_a_row) = (Vec::new(), 0);
        for lit in order {
            if in_a_row == NEEDED || cube.binary_search(&lit).is_err() {
                continue;
            }
            let wider = cube.iter().copied().filter(|&other| other != lit).collect_vec();
            if let Some(part) = self.inductive_part(wider, frame, &needed, tries_hard)? {
                cube = part;
                in_a_row = 0;
            } else {
                needed.push(lit);
                in_a_row += 1;
            }
        }
        Some(cube)
    }

    /// Widens a cube by each state that steps into it, until none does. It fails if that takes a `needed` literal.
    fn inductive_part(
        &mut self,
        mut cube: Cube,
        frame: usize,
        needed: &[Lit],
        tries_hard: bool,
    ) -> Option<Option<Cube>> {
        let mut cut_out = 0;
        while !self.machine.has_start(&cube) {
            if let Some(part) = self.unreachable_part(&cube, frame)? {
                return Some(Some(part));
            }
            let (shared, dropped): (Cube, Cube) = cube.iter().partition(|&&lit| self.solver.holds(lit));
            if tries_hard
                && cut_out < COUNTEREXAMPLES
                && frame > 1
                && self.cut_out_predecessor(&cube, frame - 1)?
            {
                cut_out += 1;
            } else if dropped.iter().any(|lit| needed.contains(lit)) {
                break;
            } else {
                cube = shared;
                cut_out = 0;
            }
        }
        Some(None)
    }

    /// After the solver has found a state of `frame` that steps into a cube: tries to cut that state out.
    fn cut_out_predecessor(&mut self, cube: &[Lit], frame: usize) -> Option<bool> {
        let (states, _) = self.lift(&self.entering(cube))?;
        if self.machine.has_start(&states) {
            return Some(false);
        }
        let Some(part) = self.unreachable_part(&states, frame)? else { return Some(false) };
        self.learn(part, frame, false).map(|_| true)
    }
}
