//! The SSA names that are in scope while a body is read.

use crate::Value;
use rustc_hash::FxHashMap;

/// The first value that a name stands for, and how many.
pub(super) type Binding = (Value, u32);

/// Most names are small numbers, which index a table; the rest are hashed.
#[derive(Default)]
pub(super) struct Names<'a> {
    numbered: Vec<Option<Binding>>,
    named: FxHashMap<&'a str, Binding>,
}

impl<'a> Names<'a> {
    /// Has room for the numbers below `numbers`.
    pub(super) fn new(numbers: usize) -> Self {
        let named = FxHashMap::with_capacity_and_hasher(numbers / 4, Default::default());
        Self { numbered: vec![None; numbers], named }
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        let digits @ ([b'0'] | [b'1'..=b'9', ..]) = name.as_bytes() else { return None };
        digits.iter().try_fold(0, |number: usize, digit| {
            let number = number * 10 + usize::from(digit.wrapping_sub(b'0'));
            (digit.is_ascii_digit() && number < self.numbered.len()).then_some(number)
        })
    }

    #[inline]
    pub(super) fn get(&self, name: &str) -> Option<Binding> {
        self.position(name).map_or_else(|| self.named.get(name).copied(), |position| self.numbered[position])
    }

    #[inline]
    pub(super) fn numbered(&self, number: u64) -> Option<Binding> {
        *self.numbered.get(usize::try_from(number).ok()?)?
    }

    /// Returns what the name stood for before.
    #[inline]
    pub(super) fn insert(&mut self, name: &'a str, binding: Binding) -> Option<Binding> {
        match self.position(name) {
            Some(position) => self.numbered[position].replace(binding),
            None => {
                // Growing reads every name again, so it is done once.
                if self.named.len() == self.named.capacity() {
                    self.named.reserve(self.numbered.len().saturating_sub(self.named.len()));
                }
                self.named.insert(name, binding)
            }
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        match self.position(name) {
            Some(position) => self.numbered[position] = None,
            None => _ = self.named.remove(name),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = String> {
        let numbers = (0..self.numbered.len()).filter(|&number| self.numbered[number].is_some());
        numbers.map(|number| number.to_string()).chain(self.named.keys().map(|&name| name.to_owned()))
    }
}
