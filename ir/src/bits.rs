//! Two-valued bit vectors of any width.

mod arithmetic;
mod text;

use smallvec::{SmallVec, smallvec};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// A bit vector whose arithmetic wraps at its width. Widths up to 128 need no allocation.
///
/// The operands of a binary operation must have the same width.
///
/// ```
/// use gatewright_ir::Bits;
/// let sum = &Bits::from_u64(4, 9) + &Bits::from_u64(4, 8);
/// assert_eq!(sum.to_u64(), Some(1));
/// assert_eq!(Bits::concat([&sum, &Bits::ones(2)]).to_u64(), Some(0b0001_11));
/// ```
#[derive(PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    /// Least significant first. Bits above `width` are zero.
    words: SmallVec<[u64; 2]>,
}

impl Bits {
    /// All zeros.
    pub fn zero(width: u32) -> Self {
        Self { width, words: smallvec![0; width.div_ceil(64) as usize] }
    }

    /// All ones.
    pub fn ones(width: u32) -> Self {
        Self::from_i64(width, -1)
    }

    /// One bit.
    pub fn from_bool(bit: bool) -> Self {
        Self::from_u64(1, bit.into())
    }

    /// `value`, truncated or zero-extended to `width`.
    pub fn from_u64(width: u32, value: u64) -> Self {
        Self::from_words(width, [value])
    }

    /// `value`, truncated or sign-extended to `width`.
    pub fn from_i64(width: u32, value: i64) -> Self {
        let fill = std::iter::repeat((value >> 63) as u64);
        Self::from_words(width, std::iter::once(value as u64).chain(fill))
    }

    /// Words, least significant first, truncated or zero-extended to `width`.
    pub fn from_words(width: u32, words: impl IntoIterator<Item = u64>) -> Self {
        let mut bits = Self::zero(width);
        bits.words.iter_mut().zip(words).for_each(|(slot, word)| *slot = word);
        bits.trimmed()
    }

    fn trimmed(mut self) -> Self {
        if let Some(last) = self.words.last_mut() {
            *last &= u64::MAX >> (self.width.wrapping_neg() % 64);
        }
        self
    }

    /// The number of bits.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The value as words, least significant first.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The unsigned value, if it fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.words.iter().skip(1).all(|&word| word == 0).then(|| self.word(0))
    }

    /// The unsigned value, or `limit` if that is smaller.
    pub fn clamped(&self, limit: u32) -> u32 {
        self.to_u64().map_or(limit, |value| value.min(limit.into()) as u32)
    }

    /// The bit at `index`; false beyond the width.
    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 == 1
    }

    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// Whether every bit is set.
    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    /// Whether the sign bit is set.
    pub fn is_negative(&self) -> bool {
        self.width > 0 && self.bit(self.width - 1)
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// The number of zeros below the lowest set bit; the width if there is none.
    pub fn trailing_zeros(&self) -> u32 {
        let lowest = self.words.iter().position(|&word| word != 0);
        lowest.map_or(self.width, |i| i as u32 * 64 + self.words[i].trailing_zeros())
    }

    /// The least width that holds the unsigned value.
    pub fn significant_bits(&self) -> u32 {
        let highest = self.words.iter().rposition(|&word| word != 0);
        highest.map_or(0, |i| (i as u32 + 1) * 64 - self.words[i].leading_zeros())
    }

    /// `width` bits from `low` upwards. Bits beyond the end read as zero.
    pub fn extract(&self, low: u32, width: u32) -> Self {
        let (first, shift) = (low as usize / 64, low % 64);
        let pair = |i: usize| u128::from(self.word(i + 1)) << 64 | u128::from(self.word(i));
        Self::from_words(width, (first..).map(|i| (pair(i) >> shift) as u64))
    }

    /// Overwrites the bits from `low` upwards with `part`, which must fit.
    pub fn insert(&mut self, low: u32, part: &Self) {
        assert!(low + part.width <= self.width, "inserted bits do not fit");
        let (first, shift) = (low as usize / 64, low % 64);
        for (i, &word) in part.words.iter().enumerate() {
            let length = (part.width - i as u32 * 64).min(64);
            let mask = ((1u128 << length) - 1) << shift;
            let value = u128::from(word) << shift;
            self.words[first + i] = self.words[first + i] & !(mask as u64) | value as u64;
            if let Some(next) = self.words.get_mut(first + i + 1) {
                *next = *next & !((mask >> 64) as u64) | (value >> 64) as u64;
            }
        }
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, width: u32) -> Self {
        self.extract(0, width)
    }

    /// Truncates or sign-extends.
    pub fn resize_signed(&self, width: u32) -> Self {
        if self.is_negative() { !&(!self).resize(width) } else { self.resize(width) }
    }

    /// Joins `parts`, the first in the highest bits.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self, IntoIter: Clone>) -> Self {
        let parts = parts.into_iter();
        let mut low = parts.clone().map(Self::width).sum();
        let mut whole = Self::zero(low);
        for part in parts {
            low -= part.width;
            whole.insert(low, part);
        }
        whole
    }

    /// `count` copies side by side.
    pub fn replicate(&self, count: u32) -> Self {
        Self::concat(std::iter::repeat_n(self, count as usize))
    }

    /// Shifts towards the high end.
    pub fn shl(&self, amount: u32) -> Self {
        let mut shifted = Self::zero(self.width);
        if amount < self.width {
            shifted.insert(amount, &self.resize(self.width - amount));
        }
        shifted
    }

    /// Shifts towards the low end, filling with zeros.
    pub fn shru(&self, amount: u32) -> Self {
        self.extract(amount, self.width)
    }

    /// Shifts towards the low end, filling with the sign.
    pub fn shrs(&self, amount: u32) -> Self {
        if self.is_negative() { !&(!self).shru(amount) } else { self.shru(amount) }
    }

    fn zip(&self, other: &Self, mut combine: impl FnMut(u64, u64) -> u64) -> Self {
        assert_eq!(self.width, other.width, "operands differ in width");
        let pairs = self.words.iter().zip(&other.words);
        Self::from_words(self.width, pairs.map(|(&a, &b)| combine(a, b)))
    }
}

impl Clone for Bits {
    /// Copies the words at once, where a derived clone would push each.
    fn clone(&self) -> Self {
        Self { width: self.width, words: SmallVec::from_slice(&self.words) }
    }
}

impl Not for &Bits {
    type Output = Bits;
    fn not(self) -> Bits {
        Bits::from_words(self.width, self.words.iter().map(|word| !word))
    }
}

macro_rules! bitwise {
    ($($name:ident $method:ident),*) => {$(
        impl $name for &Bits {
            type Output = Bits;
            fn $method(self, other: Self) -> Bits {
                self.zip(other, u64::$method)
            }
        }
    )*};
}
bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);
