//! Wrapping arithmetic and comparison.

use super::Bits;
use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

impl Bits {
    /// Compares as unsigned numbers.
    pub fn cmp_unsigned(&self, other: &Self) -> Ordering {
        assert_eq!(self.width, other.width, "operands differ in width");
        self.words.iter().rev().cmp(other.words.iter().rev())
    }

    /// Compares as two's complement numbers.
    pub fn cmp_signed(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.cmp_unsigned(other))
    }

    /// The magnitude, as an unsigned number of the same width.
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// Unsigned quotient and remainder; `None` for a zero divisor.
    pub fn div_rem_unsigned(&self, divisor: &Self) -> Option<(Self, Self)> {
        assert_eq!(self.width, divisor.width, "operands differ in width");
        match divisor.to_u64() {
            Some(0) => None,
            Some(word) => {
                let mut quotient = self.clone();
                let remainder = quotient.divide_by_word(word);
                Some((quotient, Self::from_u64(self.width, remainder)))
            }
            None => Some(self.long_division(divisor)),
        }
    }

    /// Signed quotient, rounded towards zero, and remainder, which has the dividend's sign.
    pub fn div_rem_signed(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (quotient, remainder) = self.abs().div_rem_unsigned(&divisor.abs())?;
        let signed = |bits: Self, negative: bool| if negative { -&bits } else { bits };
        Some((
            signed(quotient, self.is_negative() != divisor.is_negative()),
            signed(remainder, self.is_negative()),
        ))
    }

    /// Divides in place, and returns the remainder.
    pub(super) fn divide_by_word(&mut self, divisor: u64) -> u64 {
        self.words.iter_mut().rev().fold(0, |remainder, word| {
            let pair = u128::from(remainder) << 64 | u128::from(*word);
            *word = (pair / u128::from(divisor)) as u64;
            (pair % u128::from(divisor)) as u64
        })
    }

    /// Schoolbook division in base 2^64. With the divisor's top bit set, a digit guessed from the
    /// leading words is at most two too large.
    fn long_division(&self, divisor: &Self) -> (Self, Self) {
        let shift = divisor.significant_bits().wrapping_neg() % 64;
        let length = divisor.significant_bits().div_ceil(64) as usize;
        let divisor = divisor.resize(length as u32 * 64 + 64).shl(shift).words;
        let mut rest = self.resize(self.words.len() as u32 * 64 + 64).shl(shift);
        let mut quotient = Self::zero(self.width);
        for place in (0..=self.words.len() - length).rev() {
            let window = &mut rest.words[place..=place + length];
            let leading = u128::from(window[length]) << 64 | u128::from(window[length - 1]);
            let mut digit = (leading / u128::from(divisor[length - 1])).min(u64::MAX.into()) as u64;
            let mut negative = subtract_multiple(window, &divisor, digit);
            while negative {
                digit -= 1;
                negative = add_multiple(window, &divisor, 1) == 0;
            }
            quotient.words[place] = digit;
        }
        (quotient, rest.extract(shift, self.width))
    }
}

/// `sum += words * factor`, over the length of `sum`. Returns the carry.
fn add_multiple(sum: &mut [u64], words: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(words).fold(0, |carry, (slot, &word)| {
        let total = u128::from(word) * u128::from(factor) + u128::from(*slot) + u128::from(carry);
        *slot = total as u64;
        (total >> 64) as u64
    })
}

/// `rest -= words * factor`. Returns whether the result went below zero.
fn subtract_multiple(rest: &mut [u64], words: &[u64], factor: u64) -> bool {
    let borrow = rest.iter_mut().zip(words).fold(0, |borrow: u64, (slot, &word)| {
        let taken = u128::from(word) * u128::from(factor) + u128::from(borrow);
        let (difference, under) = slot.overflowing_sub(taken as u64);
        *slot = difference;
        (taken >> 64) as u64 + u64::from(under)
    });
    borrow != 0
}

impl Add for &Bits {
    type Output = Bits;
    fn add(self, other: Self) -> Bits {
        assert_eq!(self.width, other.width, "operands differ in width");
        let mut sum = self.clone();
        add_multiple(&mut sum.words, &other.words, 1);
        sum.trimmed()
    }
}

impl Sub for &Bits {
    type Output = Bits;
    fn sub(self, other: Self) -> Bits {
        assert_eq!(self.width, other.width, "operands differ in width");
        let mut difference = self.clone();
        subtract_multiple(&mut difference.words, &other.words, 1);
        difference.trimmed()
    }
}

impl Neg for &Bits {
    type Output = Bits;
    fn neg(self) -> Bits {
        &Bits::zero(self.width) - self
    }
}

impl Mul for &Bits {
    type Output = Bits;
    fn mul(self, other: Self) -> Bits {
        assert_eq!(self.width, other.width, "operands differ in width");
        let mut product = Bits::zero(self.width);
        for (place, &digit) in other.words.iter().enumerate().filter(|(_, digit)| **digit != 0) {
            add_multiple(&mut product.words[place..], &self.words, digit);
        }
        product.trimmed()
    }
}
