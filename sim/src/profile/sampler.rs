//! Takes a profile, by computing every limb from the state of a run now and then.

use super::{Cycles, Profile};
use crate::code::Code;
use crate::model::{Limb, Model, Operation};
use itertools::Itertools;
use std::hint::select_unpredictable;

/// Limbs are kept by depth and then by code, so that each step writes the next place and is like
/// the one before.
pub(crate) struct Sampler {
    /// For each limb, its place.
    places: Vec<u32>,
    /// For each place, its limb, and its operation with places for arguments.
    steps: Vec<(Limb, Operation)>,
    values: Vec<u64>,
    /// For each 64 samples and each place, the changes and the levels.
    samples: Vec<Vec<[u64; 2]>>,
    taken: usize,
}

impl Sampler {
    pub(crate) fn new(model: &Model) -> Self {
        let (flow, mut depths) = (&model.flow, Vec::<u32>::new());
        for limb in flow.limbs() {
            depths.push(flow.inputs(limb).map(|input| depths[input.index()] + 1).max().unwrap_or(0));
        }
        let order = flow.limbs().sorted_by_cached_key(|&limb| match flow.operation(limb) {
            Operation::Constant(_) => (0, None, false),
            Operation::Source(_) => (0, None, true),
            Operation::Apply(code, ..) => (depths[limb.index()], Some(code), true),
        });
        let mut places = vec![0; flow.len()];
        let step = |(limb, place): (Limb, u32)| {
            places[limb.index()] = place;
            match flow.operation(limb) {
                Operation::Apply(code, args, mask) => {
                    (limb, Operation::Apply(code, args.map(|arg| Limb(places[arg.index()])), mask))
                }
                leaf => (limb, leaf),
            }
        };
        let steps = order.zip(0..).map(step).collect();
        Self { places, steps, values: vec![0; flow.len()], samples: Vec::new(), taken: 0 }
    }

    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    /// Looks at the state. That is a sample if it last looked a cycle ago.
    pub(crate) fn look(&mut self, model: &Model, state: &[u64], is_sample: bool) {
        let Self { places, steps, values, samples, taken } = self;
        samples.resize_with(*taken / 64 + 1, || vec![[0; 2]; steps.len()]);
        let (word, bit) = (&mut samples[*taken / 64], u64::from(is_sample) << (*taken % 64));
        for (place, (&(limb, operation), [changes, levels])) in steps.iter().zip(word).enumerate() {
            let value = match operation {
                Operation::Constant(value) => value,
                Operation::Source(slot) => state[slot as usize],
                Operation::Apply(code, args, mask) => {
                    let (a, b, c) =
                        (values[args[0].index()], values[args[1].index()], values[args[2].index()]);
                    match code {
                        Code::Load => state[(b + (a & mask)) as usize],
                        Code::Pick => {
                            values[places[model.flow.table(limb)[(a & mask) as usize].index()] as usize]
                        }
                        // The steps of a call change when what they pass on does.
                        _ => code.eval(a, b, c).unwrap_or(a ^ c.rotate_left(7)) & mask,
                    }
                }
            };
            *changes |= select_unpredictable(std::mem::replace(&mut values[place], value) != value, bit, 0);
            *levels |= select_unpredictable(value != 0, bit, 0);
        }
        *taken += usize::from(is_sample);
    }

    /// Fewer samples than a profile has are repeated. They must be a multiple of 64.
    pub(crate) fn finish(self, model: &Model) -> Profile {
        let gather = |which: usize| {
            let word =
                |place: u32, word: usize| self.samples[word % (self.taken / 64)][place as usize][which];
            self.places
                .iter()
                .map(|&place| Cycles(std::array::from_fn(|index| word(place, index))))
                .collect_vec()
        };
        let (mut changes, levels) = (gather(0), gather(1));
        for store in &model.stores {
            changes[store.plane.index()] |= levels[store.args[2].index()];
        }
        Profile { changes, levels }.with_clocks(model)
    }
}
