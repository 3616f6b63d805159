//! One bit in each lane. Every operation is inlined, so that it becomes the caller's vector instructions.

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// The bytes in a cache line.
const LINE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Block<const WORDS: usize>(pub(super) [u64; WORDS]);

impl<const WORDS: usize> Block<WORDS> {
    pub(super) const ZERO: Self = Self([0; WORDS]);

    /// The same 64 lanes, over and over.
    #[inline(always)]
    pub(super) fn repeat(word: u64) -> Self {
        Self([word; WORDS])
    }

    /// The same bit in every lane.
    #[inline(always)]
    pub(super) fn splat(bit: bool) -> Self {
        Self::repeat(u64::from(bit).wrapping_neg())
    }

    /// Combines the words of two blocks.
    #[inline(always)]
    pub(super) fn zip(mut self, other: Self, mut combine: impl FnMut(u64, u64) -> u64) -> Self {
        for index in 0..WORDS {
            self.0[index] = combine(self.0[index], other.0[index]);
        }
        self
    }

    /// `high` in its lanes that are set, and `low` in the others.
    #[inline(always)]
    pub(super) fn select(self, high: Self, low: Self) -> Self {
        low ^ self & (high ^ low)
    }

    pub(super) fn has(self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 == 1
    }

    pub(super) fn first_lane(self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }
}

macro_rules! bitwise {
    ($($operator:ident $method:ident),*) => {$(
        impl<const WORDS: usize> $operator for Block<WORDS> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, u64::$method)
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<const WORDS: usize> Not for Block<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::splat(true)
    }
}

/// Room for blocks that starts on a cache line, so that none lies across more lines than it must.
pub(super) fn aligned<const WORDS: usize>(storage: &mut Vec<u64>, count: usize) -> &mut [[u64; WORDS]] {
    *storage = vec![0; count * WORDS + LINE / 8];
    let padding = storage.as_ptr().addr().wrapping_neg() % LINE / 8;
    storage[padding..][..count * WORDS].as_chunks_mut().0
}
