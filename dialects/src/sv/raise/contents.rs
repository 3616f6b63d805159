//! What `initial` processes put in a memory.

use super::runs::Runs;
use gatewright_ir::Bits;
use std::ops::Range;

/// The words that a memory starts with. A range of equal words takes the room of one.
#[doc(hidden)]
pub struct Contents {
    width: u32,
    words: Runs<u64, Word>,
}

#[derive(Clone)]
struct Word {
    bits: Bits,
    /// The bits that have been assigned. The others are zero.
    assigned: Bits,
}

impl Contents {
    pub(super) fn new(width: u32) -> Self {
        Self { width, words: Runs::default() }
    }

    /// The addresses that have been assigned, lowest first, with their word and whether all of its
    /// bits have been.
    pub fn runs(&self) -> impl Iterator<Item = (Range<u64>, &Bits, bool)> {
        self.words.iter().map(|(addresses, word)| (addresses, &word.bits, word.assigned.is_ones()))
    }

    pub(super) fn read(&self, address: u64) -> Bits {
        let word = self.words.cover(address..address + 1)[0].1;
        word.map_or_else(|| Bits::zero(self.width), |word| word.bits.clone())
    }

    /// Puts `part` in each of these words, from bit `low` up.
    pub(super) fn write(&mut self, addresses: Range<u64>, low: u32, part: &Bits) {
        let ones = Bits::ones(part.width());
        if part.width() == self.width {
            return self.words.set(addresses, Word { bits: part.clone(), assigned: ones });
        }
        let blank = Word { bits: Bits::zero(self.width), assigned: Bits::zero(self.width) };
        let before = self.words.cover(addresses).into_iter();
        let before: Vec<_> = before.map(|(run, word)| (run, word.unwrap_or(&blank).clone())).collect();
        for (run, mut word) in before {
            word.bits.insert(low, part);
            word.assigned.insert(low, &ones);
            self.words.set(run, word);
        }
    }
}
