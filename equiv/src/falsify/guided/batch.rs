//! A batch of 32 runs. The first replays a saved trace. The others replay it with mutated inputs, and then
//! all go on at random.

use super::corpus::{Corpus, Point};
use super::event::Event;
use super::lanes::{BATCHES, RUNS, Runs};
use fastrand::Rng;
use std::ops::Range;

/// The cycles after the replay, as a rule; and those that follow a new event.
const TAIL: usize = 32;
const AFTER_NEWS: usize = 8;
/// The most cycles after the replay, and the most bits of inputs in those.
const LONGEST_TAIL: usize = 1 << 12;
const TAIL_BITS: usize = 1 << 22;
/// The most changes to the inputs of a run, and the most cycles for which one lasts.
const EDITS: usize = 4;
const SPAN: usize = 64;

pub(super) struct Batch {
    /// The end of the trace that is replayed.
    seed: Point,
    /// The cycles that it takes, and the next.
    cycles: Range<usize>,
    pub(super) cycle: usize,
    /// For each cycle, the bits of the inputs: as they have been, or else as they are planned.
    rows: Vec<Runs>,
    bits: usize,
    /// For each run, the first cycle in which it may leave the trace, and that from which its inputs are random.
    departures: [usize; RUNS],
    cuts: [usize; RUNS],
    /// The events that are worth keeping, each with its run and the cycle after it.
    pub(super) events: Vec<(usize, usize, Event)>,
}

impl Batch {
    /// `start` is the cycle of the state that it starts from.
    pub(super) fn new(seed: Point, start: usize, corpus: &Corpus, random: &mut Rng) -> Self {
        let bits = corpus.bits();
        let rows = corpus.rows(start, seed).into_iter();
        let rows = rows.flat_map(|row| (0..bits).map(move |bit| Runs::from(row.bit(bit)).wrapping_neg()));
        let mut batch = Self {
            seed,
            cycles: start..seed.cycle,
            cycle: start,
            rows: rows.collect(),
            bits,
            departures: [seed.cycle; RUNS],
            cuts: [seed.cycle; RUNS],
            events: Vec::new(),
        };
        // Counters need a long tail now and then.
        batch.last_until(seed.cycle + (TAIL << (random.u16(..).trailing_zeros() / 2)));
        batch
    }

    fn last_until(&mut self, cycle: usize) {
        let most = self.seed.cycle + (TAIL_BITS / (self.bits + 1)).clamp(TAIL, LONGEST_TAIL);
        self.cycles.end = cycle.clamp(self.cycles.end, most);
    }

    /// Makes runs leave the trace, in the cycle `first` or later: some for good, and the others in a few bits of `inputs`.
    pub(super) fn mutate(&mut self, first: usize, inputs: &[Range<usize>], random: &mut Rng) {
        let (cycles, bits) = (first..self.seed.cycle, self.bits);
        for run in (1..RUNS).filter(|_| !cycles.is_empty() && bits > 0) {
            if random.u8(..3) == 0 {
                self.cuts[run] = random.usize(cycles.clone());
                self.departures[run] = self.cuts[run];
                continue;
            }
            for _ in 0..up_to(EDITS, random) {
                let (cycle, low) = (random.usize(cycles.clone()), random.usize(..bits));
                let input = &inputs[inputs.partition_point(|input| input.end <= low)];
                let field = low..input.end.min(low + up_to(input.len(), random));
                let span = up_to(SPAN, random);
                for bit in field.filter(|&bit| bit == low || random.bool()) {
                    let rows = (cycle..cycles.end).take(span).map(|cycle| (cycle - self.cycles.start) * bits);
                    rows.for_each(|row| self.rows[row + bit] ^= 1 << run);
                }
                self.departures[run] = self.departures[run].min(cycle);
            }
        }
    }

    /// Puts the inputs of the next cycle in its `word` of each block, but for the runs that take the random ones there.
    pub(super) fn drive(&mut self, word: usize, inputs: &mut [[u64; BATCHES]]) {
        let is_random =
            self.cuts.iter().rev().fold(0, |runs, &cut| runs << 1 | Runs::from(cut <= self.cycle));
        let first = (self.cycle - self.cycles.start) * self.bits;
        self.rows.resize(self.rows.len().max(first + self.bits), 0);
        for (runs, input) in self.rows[first..].iter_mut().zip(inputs) {
            *runs = *runs & !is_random | input[word] as Runs & is_random;
            input[word] = u64::from(*runs);
        }
        self.cycle += 1;
    }

    /// Keeps an event of the last cycle.
    pub(super) fn note(&mut self, run: usize, event: Event) {
        self.events.push((run, self.cycle, event));
    }

    /// More may come of what has just happened.
    pub(super) fn prolong(&mut self) {
        self.last_until(self.cycle + AFTER_NEWS);
    }

    /// Where the first run is, while it replays the trace.
    pub(super) fn replayed(&self) -> Option<Point> {
        (self.cycle <= self.seed.cycle).then_some(Point { cycle: self.cycle, ..self.seed })
    }

    pub(super) fn is_over(&self) -> bool {
        self.cycle >= self.cycles.end
    }

    /// Where a run has left the trace, and the bits of its inputs from there up to a cycle.
    pub(super) fn inputs(&self, run: usize, end: usize) -> (Point, impl Iterator<Item = bool>) {
        let start = self.departures[run].min(end);
        let rows = &self.rows[(start - self.cycles.start) * self.bits..(end - self.cycles.start) * self.bits];
        (Point { cycle: start, ..self.seed }, rows.iter().map(move |runs| runs >> run & 1 == 1))
    }
}

/// A number from 1 to `most`, whose logarithm is uniform.
fn up_to(most: usize, random: &mut Rng) -> usize {
    ((most as f32 + 1.0).powf(random.f32()) as usize).clamp(1, most)
}
