//! Looks for how the registers near a lemma are timed against one another, so that no step breaks it.
//!
//! With the constants folded, and all but the nearest bits of state left free, a processor shrinks to a few
//! thousand gates. [Reachability](crate::prove::pdr) decides those in milliseconds.

use super::cone::{Cone, Cut};
use super::constants::Constants;
use super::frame::Frame;
use super::samples::{Level, Samples};
use crate::model::aig::Lit;
use crate::model::machine::{Latch, Latches, Machine};
use crate::prove::pdr::{Pdr, Reach};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

/// How many bits of state are taken in, in turn.
const SIZES: [usize; 3] = [24, 48, 96];
/// How many steps away a bit of data counts for.
const DATA_DISTANCE: usize = 3;

/// Cubes that the state is never in as long as the constants hold, and outside which `breach` is never true.
pub(super) fn relations(
    frame: &Frame,
    constants: &Constants,
    samples: &Samples,
    breach: &[Lit],
    deadline: Instant,
) -> Option<Vec<Vec<Level>>> {
    let whole = &frame.transition;
    let mut cone = Cone::new(&whole.aig, constants, Cut::Value);
    let fails = breach.iter().fold(Lit::TRUE, |all, &lit| {
        let copy = cone.copy(lit);
        cone.aig.and(all, copy)
    });
    let mut latches = Latches::default();
    let (mut border, mut known, mut distance) = (BinaryHeap::new(), 0, 0);
    for size in SIZES {
        while latches.len() < size {
            for (&leaf, &node) in &cone.leaves[std::mem::replace(&mut known, cone.leaves.len())..] {
                let Some(position) = whole.position(node) else { continue };
                let bit = frame.leaders[position];
                let steps = if samples.is_data(bit) { DATA_DISTANCE } else { 1 };
                border.push(Reverse((distance + steps, samples.width(bit), position, leaf)));
            }
            let Some(Reverse((nearest, _, position, leaf))) = border.pop() else { break };
            latches.insert(
                leaf,
                Latch { next: cone.copy(whole.next[position]), initial: Some(whole.initial[position]) },
            );
            distance = nearest;
        }
        let machine = Machine { aig: cone.aig.clone(), latches: latches.clone(), assumed: Lit::TRUE, fails };
        match Pdr::new(machine).decide(deadline)? {
            Reach::Safe(cubes) => {
                let level = |lit: Lit| {
                    let position = whole.position(cone.leaves[&lit.node()]).expect("a latch is of the state");
                    (frame.leaders[position], !lit.is_inverted())
                };
                return Some(
                    cubes.into_iter().map(|cube| cube.into_iter().map(level).sorted().collect()).collect(),
                );
            }
            Reach::Fails(_) if latches.len() < size => break,
            Reach::Fails(_) => {}
        }
    }
    None
}
