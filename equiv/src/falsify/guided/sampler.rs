//! States that runs have reached, as those of another system of the same designs.

use super::circuit::Circuit;
use super::lanes::{RUNS, Registers};
use crate::model::lanes::block::transposed;
use crate::model::system::System;
use itertools::Itertools;

/// The most limbs that wait to be handed over.
const LIMBS: usize = 1 << 23;

pub(super) struct Sampler {
    /// For each bit of the system, its position among those of a sample; or else how it starts.
    sources: Vec<Result<usize, bool>>,
    samples: Vec<Registers>,
}

impl Sampler {
    pub(super) fn new(circuit: &Circuit, system: &System) -> Self {
        let mut sources = Vec::new();
        for register in &system.registers {
            let nodes = circuit.registers.get(&(register.name.clone(), register.initial.clone()));
            sources.extend((0..register.initial.width()).map(|bit| {
                let node = nodes.map(|nodes| nodes[bit as usize]);
                let position =
                    node.and_then(|node| circuit.state.binary_search_by_key(&node, |bit| bit.0).ok());
                let half = if system.is_of_a(register) { 0 } else { RUNS };
                position
                    .map(|position| position / RUNS * 64 + half + position % RUNS)
                    .ok_or(register.initial.bit(bit))
            }));
        }
        Self { sources, samples: Vec::new() }
    }

    pub(super) fn offer(&mut self, sample: impl FnOnce() -> Registers) {
        if self.samples.first().is_none_or(|first| (first.len() + 1) * self.samples.len() < LIMBS) {
            self.samples.push(sample());
        }
    }

    /// The samples in groups of 64, each as the lanes of each bit.
    pub(super) fn finish(self) -> Vec<Vec<u64>> {
        let transpose = |group: &[Registers]| {
            let limbs = |limb| transposed(std::array::from_fn(|lane| group[lane % group.len()][limb]));
            let lanes = (0..group[0].len()).flat_map(limbs).collect_vec();
            let of_bit = |source: &Result<usize, bool>| {
                source.map_or_else(|initial| u64::from(initial).wrapping_neg(), |position| lanes[position])
            };
            self.sources.iter().map(of_bit).collect()
        };
        self.samples.chunks(64).map(transpose).collect()
    }
}
