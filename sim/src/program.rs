//! What both engines run: blocks of 64-bit instructions over one array of slots.
//!
//! Each block has a flag, and runs only while that is set. A block that changes a slot sets the
//! flags of those that read it, so still parts of a design cost nothing. The flags of a [`Chunk`]
//! share a slot, and a [`Section`] is chunks in the order in which they must run.

mod dataflow;
mod limbs;
mod partition;
mod schedule;
mod wide;

use crate::netlist::Netlist;
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::{Bits, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A position in the state.
pub(crate) type Slot = u32;

/// The first slots hold the values that live only within a block, which bounds its size.
pub(crate) const TEMPORARIES: u32 = 512;

/// What an instruction does with `a`, `b` and `c`. Results are cut to the instruction's `mask`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Code {
    /// `a`
    Copy,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    /// The upper half of the unsigned product.
    MulHigh,
    DivU,
    ModU,
    DivS,
    ModS,
    /// Shifts take `b` modulo 64.
    Shl,
    ShrU,
    ShrS,
    /// `a << b | c`
    Pack,
    Eq,
    Ne,
    LtU,
    LtS,
    /// The number of ones.
    Count,
    /// `a ? b : c`
    Mux,
    /// The slot `b + (a & mask)`, uncut. `b` is constant; `c` only orders it.
    Load,
    /// Counts the slot `b + 1` up, and gives that, after writing `a` to the slot `b`.
    Put,
    /// Makes the [`Call`] at position `b`, counts its `counter` up, and gives that.
    Call,
    /// Writes `a` to the slot `to`. If that changes it, applies the wakes that `mask` holds.
    Publish,
    /// Writes the bits of `b` that `c` selects to the slot `to + a`, and wakes as `Publish` does.
    Store,
}

impl Code {
    /// The result, if it depends on the arguments alone.
    #[inline(always)]
    pub(crate) fn eval(self, a: u64, b: u64, c: u64) -> Option<u64> {
        let signed = |divide: fn(i64, i64) -> i64| if b == 0 { 0 } else { divide(a as i64, b as i64) as u64 };
        Some(match self {
            Self::Copy => a,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            Self::DivU => a.checked_div(b).unwrap_or(0),
            Self::ModU => a.checked_rem(b).unwrap_or(0),
            Self::DivS => signed(i64::wrapping_div),
            Self::ModS => signed(i64::wrapping_rem),
            Self::Shl => a.wrapping_shl(b as u32),
            Self::ShrU => a.wrapping_shr(b as u32),
            Self::ShrS => (a as i64).wrapping_shr(b as u32) as u64,
            Self::Pack => a.wrapping_shl(b as u32) | c,
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::LtU => (a < b).into(),
            Self::LtS => ((a as i64) < b as i64).into(),
            Self::Count => a.count_ones().into(),
            Self::Mux => std::hint::select_unpredictable(a != 0, b, c),
            Self::Load | Self::Put | Self::Call | Self::Publish | Self::Store => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) code: Code,
    pub(crate) to: Slot,
    pub(crate) args: [Slot; 3],
    pub(crate) mask: u64,
}

/// Flags to set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wake {
    pub(crate) flags: Slot,
    pub(crate) bits: u64,
}

/// Up to 64 blocks, each a range of instructions. Bit `n` of the slot `flags` is for block `n`.
#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub(crate) flags: Slot,
    pub(crate) blocks: Vec<Range<usize>>,
}

/// A range of chunks, whose flags are in adjacent slots.
pub(crate) type Section = Range<usize>;

/// A primitive that is too wide for instructions.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    prim: Prim,
    /// The width and first slot of each argument, whose limbs are in every second slot.
    args: [(u32, Slot); 2],
    /// The limbs of the result follow it.
    counter: Slot,
}

impl Call {
    pub(crate) fn run(&self, state: &mut [u64]) -> u64 {
        let [a, b] = self.args.map(|(width, first)| {
            Bits::from_words(
                width,
                state[first as usize..].iter().step_by(2).take(width.div_ceil(64) as usize).copied(),
            )
        });
        let (result, counter) = (self.prim.eval(&[&a, &b]), self.counter as usize);
        state[counter + 1..][..result.words().len()].copy_from_slice(result.words());
        state[counter] = state[counter].wrapping_add(1);
        state[counter]
    }
}

/// Where the limbs of a word are, lowest first.
pub(crate) type Slots = SmallVec<[Slot; 2]>;

/// A memory is a plane of slots for each limb of its words, padded with zeros to a power of two.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Planes {
    pub(crate) first: Slot,
    pub(crate) size: u32,
}

impl Planes {
    pub(crate) fn slot(self, limb: usize, address: u64) -> Slot {
        self.first + limb as u32 * self.size + address as u32
    }
}

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) instructions: Vec<Instruction>,
    wakes: Vec<Wake>,
    pub(crate) calls: Vec<Call>,
    pub(crate) chunks: Vec<Chunk>,
    /// Computes what is needed to know which domains fire, and what the free one takes.
    pub(crate) triggers: Section,
    /// Computes the rest. It runs only when a domain fires, or someone looks.
    pub(crate) logic: Section,
    /// For each domain, updates its registers and memories.
    pub(crate) commits: Vec<Section>,
    /// The number of slots.
    pub(crate) size: usize,
    /// The slots that never change, and their values.
    pub(crate) constants: FxHashMap<Slot, u64>,
    /// The words that have slots: inputs, registers, triggers, and those that were asked for.
    pub(crate) words: FxHashMap<Word, Slots>,
    /// For each memory that is simulated, where it is.
    pub(crate) memories: Vec<Option<Planes>>,
    /// For each input, whom a change of it wakes.
    pub(crate) input_wakes: Vec<u64>,
}

impl Program {
    /// Compiles the state that `live` marks, and keeps `watched` up to date.
    pub(crate) fn new(netlist: &Netlist, live: &[bool], watched: &[Word]) -> Result<Self> {
        schedule::schedule(netlist, live, watched)
    }

    /// The wakes that a number stands for: its halves are the ends of a range.
    #[inline]
    pub(crate) fn wakes(&self, packed: u64) -> &[Wake] {
        &self.wakes[(packed >> 32) as usize..packed as u32 as usize]
    }

    #[inline]
    pub(crate) fn wake(&self, packed: u64, state: &mut [u64]) {
        self.wakes(packed).iter().for_each(|wake| state[wake.flags as usize] |= wake.bits);
    }

    pub(crate) fn wake_all(&self, state: &mut [u64]) {
        self.chunks
            .iter()
            .for_each(|chunk| state[chunk.flags as usize] = u64::MAX >> (64 - chunk.blocks.len()));
    }
}
