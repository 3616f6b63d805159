//! The memories of all lanes. A team shares what it has started with, so their size costs nothing.

use super::circuit::{Read, Write};
use super::machine::{Block, RUNS, TEAMS};
use crate::model::aig::Lit;
use crate::model::lanes::block::transpose;
use crate::model::lanes::program::{Program, value};
use crate::model::system::Memory;
use gatewright_ir::Bits;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Limbs, by the number of a plane of them and the address. The others are zero.
pub(super) type Contents = FxHashMap<(u32, u64), u64>;

pub(super) struct Memories {
    /// For each memory, the number of its first plane.
    planes: Vec<u32>,
    /// For each team, what A and B have started with; and for each lane, what it has written since.
    contents: Vec<[Rc<Contents>; 2]>,
    changes: Vec<Contents>,
}

impl Memories {
    pub(super) fn new(memories: &[Memory]) -> Self {
        let (mut planes, mut initial) = (vec![0], Contents::default());
        for (index, memory) in memories.iter().enumerate() {
            for (&address, word) in &memory.initial {
                initial.extend(
                    (planes[index]..).zip(word.words()).map(|(plane, &limb)| ((plane, address), limb)),
                );
            }
            planes.push(planes[index] + memory.width.div_ceil(64));
        }
        let initial = Rc::new(initial);
        Self {
            planes,
            contents: vec![[initial.clone(), initial]; TEAMS],
            changes: vec![Contents::default(); 64 * TEAMS],
        }
    }

    /// A word of a memory, in some contents.
    pub(super) fn word(&self, contents: &Contents, memory: usize, address: u64, width: u32) -> Bits {
        let planes = self.planes[memory]..self.planes[memory + 1];
        Bits::from_words(width, planes.map(|plane| contents.get(&(plane, address)).copied().unwrap_or(0)))
    }

    /// What A and B have in the first run of a team.
    pub(super) fn save(&self, team: usize) -> [Rc<Contents>; 2] {
        [0, 1].map(|side| {
            let (mut contents, changes) =
                (self.contents[team][side].clone(), &self.changes[64 * team + RUNS * side]);
            if !changes.is_empty() {
                Rc::make_mut(&mut contents).extend(changes);
            }
            contents
        })
    }

    /// Gives all runs of a team these contents.
    pub(super) fn restore(&mut self, team: usize, contents: &[Rc<Contents>; 2]) {
        self.contents[team].clone_from(contents);
        self.changes[64 * team..][..64].iter_mut().for_each(Contents::clear);
    }

    #[inline(always)]
    fn limb(&self, team: usize, lane: usize, key: (u32, u64)) -> u64 {
        let limb =
            self.changes[64 * team + lane].get(&key).or_else(|| self.contents[team][lane / RUNS].get(&key));
        limb.copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn read(&self, read: &Read, program: &Program, slots: &mut [[u64; TEAMS]]) {
        let addresses = numbers(&read.address, program, slots);
        for (bits, plane) in read.data.chunks(64).zip(self.planes[read.memory]..) {
            let mut limbs = [Block::ZERO; 64];
            for team in 0..TEAMS {
                for (lane, limb) in limbs.iter_mut().enumerate() {
                    limb.0[team] = self.limb(team, lane, (plane, addresses[lane].0[team]));
                }
            }
            transpose(&mut limbs);
            for (&bit, block) in bits.iter().zip(limbs) {
                slots[program.place(bit).node()] = block.0;
            }
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, write: &Write, program: &Program, slots: &[[u64; TEAMS]]) {
        let addresses = numbers(&write.address, program, slots);
        for ((data, mask), plane) in
            write.data.chunks(64).zip(write.mask.chunks(64)).zip(self.planes[write.memory]..)
        {
            let (data, masks) = (numbers(data, program, slots), numbers(mask, program, slots));
            for (lane, masks) in masks.iter().enumerate() {
                for (team, mask) in masks.0.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
                    let key = (plane, addresses[lane].0[team]);
                    let old = self.limb(team, lane, key);
                    let new = old & !mask | data[lane].0[team] & mask;
                    if new != old {
                        self.changes[64 * team + lane].insert(key, new);
                    }
                }
            }
        }
    }
}

/// For each lane of a word, the number that up to 64 literals make.
#[inline(always)]
fn numbers(bits: &[Lit], program: &Program, slots: &[[u64; TEAMS]]) -> [Block; 64] {
    let mut blocks = [Block::ZERO; 64];
    for (block, &bit) in blocks.iter_mut().zip(bits) {
        *block = value(slots, program.place(bit));
    }
    transpose(&mut blocks);
    blocks
}
