//! Words of data that have made something happen, for other runs to quote.
//!
//! Few random words are instructions, or commands, or headers. Those that have been [aimed](super::aim) are,
//! and what one cannot bring about, some in a row often do.

use super::event::Event;
use super::machine::{RUNS, Runs};
use crate::model::lanes::block::transposed;
use fastrand::Rng;
use itertools::Itertools;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// The fewest bits in an input that is taken for data.
const WIDE: usize = 8;
/// The most words of a width that are kept.
const KEPT: usize = 1 << 14;
/// How many of those there are to choose from. Choosing is cheaper than drawing by weight.
const DECK: usize = 1 << 10;

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) value: u32,
    /// The bits that have mattered.
    pub(super) care: u32,
}

pub(super) struct Vocabulary {
    /// Where words are, among the bits of the inputs.
    pub(super) fields: Vec<Range<usize>>,
    /// By width, the words, each with what it has brought about.
    words: BTreeMap<usize, VecDeque<(Word, Event)>>,
    decks: BTreeMap<usize, Vec<Word>>,
}

impl Vocabulary {
    pub(super) fn new(inputs: &[Range<usize>]) -> Self {
        let split = |&Range { start, end }: &Range<usize>| {
            (start..end).step_by(u32::BITS as usize).map(move |low| low..end.min(low + u32::BITS as usize))
        };
        let fields = inputs.iter().filter(|input| input.len() >= WIDE).flat_map(split).collect();
        Self { fields, words: BTreeMap::new(), decks: BTreeMap::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.decks.is_empty()
    }

    /// Keeps the word that has done most for an event. Each comes with the number of its field.
    pub(super) fn learn(&mut self, event: Event, words: impl Iterator<Item = (usize, Word)>) {
        if let Some((field, word)) = words.max_by_key(|(_, word)| word.care.count_ones()) {
            let known = self.words.entry(self.fields[field].len()).or_default();
            known.push_front((word, event));
            known.truncate(KEPT);
        }
    }

    /// Deals the words that will be quoted: more of those whose events have more worth.
    pub(super) fn deal(&mut self, worth: impl Fn(Event) -> f32, random: &mut Rng) {
        for (&width, words) in &self.words {
            let sums = words.iter().scan(0.0, |sum, &(_, event)| {
                *sum += worth(event).sqrt();
                Some(*sum)
            });
            let sums = sums.collect_vec();
            let draw = |_| {
                let point = random.f32() * sums[sums.len() - 1];
                words[sums.partition_point(|&sum| sum < point)].0
            };
            self.decks.insert(width, (0..DECK).map(draw).collect());
        }
    }

    /// Puts a word in a field of a row, for each of some runs. In half, the bits that have not mattered vary.
    pub(super) fn quote(&self, field: usize, row: &mut [Runs], runs: Runs, random: &mut Rng) {
        let bits = &mut row[self.fields[field].clone()];
        let Some(deck) = self.decks.get(&bits.len()).filter(|_| runs != 0) else { return };
        let mut words = [0; 64];
        for run in (0..RUNS).filter(|run| runs >> run & 1 == 1) {
            let Word { value, care } = deck[random.usize(..DECK)];
            words[run] = u64::from(if random.bool() { value } else { value ^ random.u32(..) & !care });
        }
        bits.iter_mut().zip(transposed(words)).for_each(|(bit, new)| *bit = *bit & !runs | new as Runs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_quoted_in_any_field_of_its_width() {
        let (mut vocabulary, mut random) = (Vocabulary::new(&[0..3, 3..43, 43..51]), Rng::with_seed(0));
        assert_eq!(vocabulary.fields, [3..35, 35..43, 43..51]);
        let words = [(1, Word { value: 0x5a, care: 0x3f }), (0, Word { value: 1, care: 1 })];
        vocabulary.learn(Event::Differs(1), words.into_iter());
        vocabulary.deal(|_| 1.0, &mut random);
        let mut row = [0; 51];
        (0..3).for_each(|field| vocabulary.quote(field, &mut row, 0xffff_0000, &mut random));
        assert_eq!(row[..35], [0; 35]);
        assert_eq!(row[43..49], [0, 1, 0, 1, 1, 0].map(|bit| bit * 0xffff_0000));
        assert!(row[50] != 0 && row[50] & 0xffff == 0);
    }
}
