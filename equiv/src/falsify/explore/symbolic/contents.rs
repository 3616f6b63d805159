//! The memories of one design, with variables in them.

use crate::falsify::explore::memories::{self, Memories};
use crate::model::aig::{Aig, Lit};
use crate::model::blast::constant;
use crate::model::unroll::overwrite;
use gatewright_ir::Bits;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The most words that an address with variables in it chooses from. If it may mean more, they are those
/// that have come into use last, and the others are taken as zero.
const CHOICES: usize = 64;

pub(super) struct Contents<'a> {
    memories: &'a Memories,
    start: &'a memories::Contents,
    /// Those that have been used, by memory and address.
    words: IndexMap<(usize, u64), Vec<Lit>, FxBuildHasher>,
    /// For each memory, the address, data and mask of each write, from the first with variables in its address.
    writes: FxHashMap<usize, Vec<[Vec<Lit>; 3]>>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(memories: &'a Memories, start: &'a memories::Contents) -> Self {
        Self { memories, start, words: IndexMap::default(), writes: FxHashMap::default() }
    }

    fn at(&mut self, memory: usize, address: u64, width: usize) -> &mut Vec<Lit> {
        let first = || constant(&self.memories.word(self.start, memory, address, width as u32));
        self.words.entry((memory, address)).or_insert_with(first)
    }

    pub(super) fn read(&mut self, aig: &mut Aig, memory: usize, address: &[Lit], width: usize) -> Vec<Lit> {
        let (ones, open) = split(address);
        let choices = if open.count_ones() <= CHOICES.ilog2() {
            let subsets = std::iter::successors(Some(open), |subset| Some(subset.checked_sub(1)? & open));
            subsets.map(|subset| ones | subset).collect_vec()
        } else {
            let used = self.words.keys().rev().filter(|&&(of, at)| of == memory && at & !open == ones);
            used.map(|key| key.1).take(CHOICES).collect()
        };
        let mut word = vec![Lit::FALSE; width];
        for choice in choices {
            let here = aig.equal(address, &constant(&Bits::from_u64(64, choice)));
            for (bit, &held) in word.iter_mut().zip(&*self.at(memory, choice, width)) {
                let chosen = aig.and(here, held);
                *bit = aig.or(*bit, chosen);
            }
        }
        overwrite(aig, self.writes.get(&memory).map_or(&[], Vec::as_slice), address, word)
    }

    /// Takes the address, data and mask.
    pub(super) fn write(&mut self, aig: &mut Aig, memory: usize, write: [Vec<Lit>; 3]) {
        match split(&write[0]) {
            (address, 0) if !self.writes.contains_key(&memory) => {
                let word = self.at(memory, address, write[1].len());
                *word = overwrite(aig, std::slice::from_ref(&write), &write[0], std::mem::take(word));
            }
            _ => self.writes.entry(memory).or_default().push(write),
        }
    }

    pub(super) fn replace(&mut self, with: impl Fn(Lit) -> Lit) {
        self.words.values_mut().flatten().for_each(|bit| *bit = with(*bit));
    }
}

/// The bits of an address that are one, and those that are not constant.
fn split(address: &[Lit]) -> (u64, u64) {
    let number =
        |is: fn(Lit) -> bool| address.iter().rev().fold(0, |all, &bit| all << 1 | u64::from(is(bit)));
    (number(|bit| bit == Lit::TRUE), number(|bit| bit.node() != 0))
}
