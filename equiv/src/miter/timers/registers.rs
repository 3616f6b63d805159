//! What the registers of both designs have been, to tell when something happens.

use super::Pair;
use crate::miter::Miter;
use gatewright_sim::Signal;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// Each value of a register of up to so many bits counts; of a wider one, only its number of significant
/// bits.
const NARROW: u32 = 8;
/// A timer has expired if it has had at least so many significant bits, and has no more than this between
/// looks.
const EXPIRY: [u32; 2] = [16, 12];

#[derive(Default)]
pub(super) struct Registers {
    all: Vec<Register>,
    name_matches: Vec<[Signal; 2]>,
    /// How many of the states that have been noted have had name matches that differ.
    partings: u32,
}

struct Register {
    side: usize,
    signal: Signal,
    is_narrow: bool,
    /// Its values in the states that have been noted, and with those of events.
    noted: FxHashSet<u32>,
    met: FxHashSet<u32>,
    /// At the last look.
    last: u32,
}

impl Register {
    fn read(&self, pair: &mut Pair) -> u32 {
        let value = pair[self.side].get(self.signal);
        if self.is_narrow { value.words()[0] as u32 } else { value.significant_bits() }
    }
}

impl Registers {
    pub(super) fn new(miter: &Miter, pair: &mut Pair) -> Self {
        let mut registers = Self::default();
        for (side, netlist) in miter.sides.iter().enumerate() {
            for register in netlist.registers.iter().filter(|it| netlist.graph[it.word].width > 0) {
                let (path, is_narrow) =
                    (netlist.path(register.name), netlist.graph[register.word].width <= NARROW);
                let Ok(signal) = pair[side].signal(&path) else { continue };
                registers.all.push(Register {
                    side,
                    signal,
                    is_narrow,
                    noted: FxHashSet::default(),
                    met: FxHashSet::default(),
                    last: 0,
                });
                let name_match = pair[1].signal(&path).ok().filter(|_| side == 0);
                registers.name_matches.extend(name_match.map(|other| [signal, other]));
            }
        }
        registers.note(pair);
        registers
    }

    /// Whether a register has taken a value that it has not met, or a timer has expired since the last look.
    pub(super) fn look(&mut self, pair: &mut Pair) -> bool {
        let is_event = |register: &mut Register| {
            let now = register.read(pair);
            let last = std::mem::replace(&mut register.last, now);
            last != now && !register.met.contains(&now)
                || !register.is_narrow && last >= EXPIRY[0] && now <= EXPIRY[1]
        };
        self.all.iter_mut().map(is_event).collect_vec().contains(&true)
    }

    /// A number that is the same whenever all values are.
    pub(super) fn digest(&self, pair: &mut Pair) -> u64 {
        FxBuildHasher
            .hash_one(self.all.iter().map(|register| pair[register.side].get(register.signal)).collect_vec())
    }

    /// Makes the values of the last look no event again.
    pub(super) fn remember(&mut self) {
        self.all.iter_mut().for_each(|register| _ = register.met.insert(register.last));
    }

    /// Notes the values, and gives the worth of a state that is new: more for a register that has had few
    /// values, and most if the designs have parted.
    pub(super) fn note(&mut self, pair: &mut Pair) -> Option<f64> {
        let worth = |register: &mut Register| {
            let value = register.read(pair);
            register.met.insert(value);
            let is_new = register.noted.insert(value);
            is_new.then(|| if register.is_narrow { 1.0 / (register.noted.len() as f64).sqrt() } else { 0.25 })
        };
        let worths = self.all.iter_mut().filter_map(worth).collect_vec();
        let has_parted = self.name_matches.iter().any(|&[a, b]| pair[0].get(a) != pair[1].get(b));
        self.partings += u32::from(has_parted);
        let parting = (has_parted && (!worths.is_empty() || self.partings <= 16)).then_some(4.0);
        worths.into_iter().chain(parting).reduce(|a, b| a + b)
    }
}
