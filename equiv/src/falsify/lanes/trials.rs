//! Looks for inputs that make literals true, by varying those that have made others true.
//!
//! This tries millions of values a second, and serves all targets at once. The solver finds the one in
//! billions, but needs milliseconds for each target.

use crate::model::aig::{Aig, Lit};
use crate::model::lanes::block::Block;
use crate::model::lanes::program::{Program, value};
use crate::sat::solver::Model;
use fastrand::Rng;
use itertools::Itertools;
use std::time::Instant;

/// For each word of a block, the logarithm of how seldom a bit flips.
const RARITIES: [usize; WORDS] = [1, 1, 1, 2, 3, 3, 4, 5];
const WORDS: usize = 8;
/// How many masks of flips there are to choose from. Choosing is cheaper than drawing.
const MASKS: usize = 256;
/// The fewest rounds without a hit after which it gives up.
const PATIENCE: usize = 64;

/// Values of the inputs, and the first of the targets that they have been the first to hit.
struct Hit {
    target: usize,
    levels: Vec<bool>,
}

/// Gives models, in order of the number of the first target that each hits, and the numbers of the targets
/// that none does. `level` gives the values to start from.
pub(crate) fn trials(
    aig: &Aig,
    targets: &[Lit],
    level: impl Fn(Lit) -> bool,
    random: &mut Rng,
    deadline: Instant,
) -> (impl Iterator<Item = (usize, Model)>, Vec<usize>) {
    let inputs = aig.support(targets.iter().copied());
    let program = Program::new(aig, &inputs, &[], targets, None);
    let mut open = targets.iter().map(|&target| program.place(target)).enumerate().collect();
    let first = inputs.iter().map(|&input| level(input)).collect_vec();
    let hits = run(&program, &first, &mut open, random, deadline).into_iter().sorted_by_key(|hit| hit.target);
    let model =
        move |hit: Hit| (hit.target, inputs.iter().map(|input| input.node()).zip(hit.levels).collect());
    (hits.map(model), open.into_iter().map(|(target, _)| target).collect())
}

/// `open` has each target's number and place, and keeps those that are not hit.
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn run(
    program: &Program,
    first: &[bool],
    open: &mut Vec<(usize, Lit)>,
    random: &mut Rng,
    deadline: Instant,
) -> Vec<Hit> {
    let mut flips = |rarity: usize| (0..rarity).fold(!0, |few, _| few & random.u64(..));
    let masks = (0..MASKS).map(|_| Block(RARITIES.map(&mut flips))).collect_vec();
    let (mut storage, mut hits) = (Vec::new(), Vec::<Hit>::new());
    let slots = program.start::<WORDS>(&mut storage);
    let (mut round, mut news) = (0, 0);
    while !open.is_empty() && round - news < PATIENCE.max(news) && Instant::now() < deadline {
        let rivals = [(); 2].map(|()| hits.get(random.usize(..=hits.len())));
        let parent =
            rivals.into_iter().flatten().min_by_key(|hit| hit.target).map_or(first, |hit| &hit.levels);
        for (slot, &level) in slots[program.inputs()].iter_mut().zip(parent) {
            *slot = (Block::splat(level) ^ masks[random.usize(..MASKS)]).0;
        }
        program.step(slots, Lit::FALSE);
        round += 1;
        let mut kept = Block::ZERO;
        open.retain(|&(target, place)| {
            let lanes = value(slots, place);
            if !lanes.is_zero() && (lanes & kept).is_zero() {
                // The last lanes have the fewest flips.
                let lane = (0..64 * WORDS).rfind(|&lane| lanes.has(lane)).expect("one is set");
                kept.0[lane / 64] |= 1 << (lane % 64);
                let levels = slots[program.inputs()].iter().map(|&slot| Block(slot).has(lane)).collect();
                hits.push(Hit { target, levels });
                news = round;
            }
            lanes.is_zero()
        });
    }
    hits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::effort;

    /// Chance alone would need 2^40 tries for the first target.
    #[test]
    fn each_hit_leads_to_the_next() {
        let mut aig = Aig::new(None);
        let inputs = aig.inputs(40);
        let mut targets = vec![Lit::TRUE];
        inputs.iter().for_each(|&input| targets.insert(0, aig.and(targets[0], input)));
        targets.push(aig.and(targets[0], !inputs[0]));
        let mut random = Rng::with_seed(0);
        let (mut models, left) = trials(&aig, &targets, |_| false, &mut random, effort(0).deadline);
        assert_eq!(models.next(), Some((0, inputs.iter().map(|input| (input.node(), true)).collect())));
        assert_eq!(left, [41]);
    }
}
