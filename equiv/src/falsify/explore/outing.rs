//! What a team does between two starts: it replays a run, which all but its first vary, and then goes on at
//! random.

use super::aim::{Aim, Answer};
use super::event::Event;
use super::machine::{RUNS, Runs, TEAMS};
use super::trails::{Point, Trails};
use super::vocabulary::Vocabulary;
use fastrand::Rng;
use std::ops::Range;

/// The cycles after the replay, as a rule; and those that follow any news.
const TAIL: usize = 32;
const AFTER_NEWS: usize = 8;
/// The most cycles after the replay, and the most bits of inputs in those.
const LONGEST_TAIL: usize = 1 << 12;
const TAIL_BITS: usize = 1 << 22;
/// The most changes to the inputs of a run, and the most cycles for which one lasts.
const EDITS: usize = 4;
const SPAN: usize = 64;
/// The most answers that get a run, and how many of those get a second.
const ANSWERS: usize = 24;
const REPEATED: usize = 4;

pub(super) struct Outing {
    /// The run that is replayed.
    model: Point,
    /// The cycles that it takes, and the next.
    cycles: Range<usize>,
    pub(super) cycle: usize,
    /// For each cycle, the bits of the inputs: as they have been, or else as they are planned.
    rows: Vec<Runs>,
    bits: usize,
    /// For each run, the first cycle in which it may leave the model, and that from which its inputs are
    /// random.
    departures: [usize; RUNS],
    cuts: [usize; RUNS],
    /// The runs whose data is quoted, once their inputs are random.
    quoting: Runs,
    /// The events that are worth keeping, each with its run and the cycle after it.
    pub(super) events: Vec<(usize, usize, Event)>,
}

impl Outing {
    /// How many cycles of a model to vary. What an input causes may show only much later.
    pub(super) fn look_back(random: &mut Rng) -> usize {
        if random.u8(..8) == 0 { 1 } else { 8 << random.u8(..4) }
    }

    /// `start` is the cycle of the team's state.
    pub(super) fn new(model: Point, start: usize, trails: &Trails, random: &mut Rng) -> Self {
        let bits = trails.bits();
        let rows = trails.rows(start, model).into_iter();
        let rows = rows.flat_map(|row| (0..bits).map(move |bit| Runs::from(row.bit(bit)).wrapping_neg()));
        let mut outing = Self {
            model,
            cycles: start..model.cycle,
            cycle: start,
            rows: rows.collect(),
            bits,
            departures: [model.cycle; RUNS],
            cuts: [model.cycle; RUNS],
            quoting: random.u32(..),
            events: Vec::new(),
        };
        // Counters need a long one now and then.
        outing.last_until(model.cycle + (TAIL << (random.u16(..).trailing_zeros() / 2)));
        outing
    }

    fn last_until(&mut self, cycle: usize) {
        let most = self.model.cycle + (TAIL_BITS / (self.bits + 1)).clamp(TAIL, LONGEST_TAIL);
        self.cycles.end = cycle.clamp(self.cycles.end, most);
    }

    /// Makes runs leave the model, in the cycle `first` or later: some for good, some to quote data, and the
    /// others in a few bits of `inputs`.
    pub(super) fn vary(
        &mut self,
        first: usize,
        inputs: &[Range<usize>],
        vocabulary: &Vocabulary,
        random: &mut Rng,
    ) {
        let (cycles, bits) = (first..self.model.cycle, self.bits);
        let mut quoting = 0;
        for run in (1..RUNS).filter(|_| !cycles.is_empty() && bits > 0) {
            if !vocabulary.is_empty() && random.bool() {
                self.departures[run] = random.usize(cycles.clone());
                quoting |= 1 << run;
                continue;
            }
            if random.u8(..3) == 0 {
                self.cuts[run] = random.usize(cycles.clone());
                self.departures[run] = self.cuts[run];
                continue;
            }
            for _ in 0..up_to(EDITS, random) {
                let (cycle, low) = (random.usize(cycles.clone()), random.usize(..bits));
                let input = &inputs[inputs.partition_point(|input| input.end <= low)];
                let (field, span) =
                    (low..input.end.min(low + up_to(input.len(), random)), up_to(SPAN, random));
                for bit in field.filter(|&bit| bit == low || random.bool()) {
                    let rows = (cycle..cycles.end).take(span).map(|cycle| (cycle - self.cycles.start) * bits);
                    rows.for_each(|row| self.rows[row + bit] ^= 1 << run);
                }
                self.departures[run] = self.departures[run].min(cycle);
            }
        }
        self.quote(cycles, quoting, vocabulary, random);
    }

    /// Once they have left the model, some of `runs` quote each word of data, some half, and some an eighth.
    fn quote(&mut self, cycles: Range<usize>, runs: Runs, vocabulary: &Vocabulary, random: &mut Rng) {
        let (dense, sparse) = (random.u32(..), random.u32(..));
        for cycle in cycles {
            let runs = runs & reached(&self.departures, cycle);
            let row = &mut self.rows[(cycle - self.cycles.start) * self.bits..];
            for field in 0..vocabulary.fields.len() {
                let chosen = dense | random.u32(..) & (!sparse | random.u32(..) & random.u32(..));
                vocabulary.quote(field, row, runs & chosen, random);
            }
        }
    }

    /// The model's inputs from the start up to a cycle. Its last are held.
    pub(super) fn planned(&self, end: usize) -> Vec<Vec<bool>> {
        let row = |cycle: usize| {
            &self.rows[(cycle.min(self.model.cycle - 1) - self.cycles.start) * self.bits..][..self.bits]
        };
        (self.cycles.start..end).map(|cycle| row(cycle).iter().map(|runs| runs & 1 == 1).collect()).collect()
    }

    /// Makes the other runs take the rows of an aim, each with one of its `answers` put in. Half of them, and
    /// those that have none, quote the other words that are free.
    pub(super) fn take(
        &mut self,
        rows: &[Vec<bool>],
        aim: &Aim,
        answers: &[Answer],
        vocabulary: &Vocabulary,
        random: &mut Rng,
    ) {
        let (end, answers) = (self.cycles.start + aim.cycles(), &answers[..answers.len().min(ANSWERS)]);
        let held = rows[..aim.cycles()].iter().flatten().skip(self.rows.len());
        self.rows.extend(held.map(|&bit| Runs::from(bit).wrapping_neg()));
        let quoting = !1 & (!1 << answers.len() | random.u32(..));
        for (cycle, field) in aim.free_words() {
            vocabulary.quote(field, &mut self.rows[cycle * self.bits..], quoting, random);
        }
        for (run, answer) in (1..RUNS).zip(answers.iter().chain(answers.iter().take(REPEATED))) {
            let is_quoting = quoting >> run & 1 == 1;
            for &((cycle, field), word) in
                answer.words.iter().filter(|(_, word)| word.care != 0 || !is_quoting)
            {
                let bits = &mut self.rows[cycle * self.bits..][vocabulary.fields[field].clone()];
                for (position, runs) in bits.iter_mut().enumerate() {
                    *runs = *runs & !(1 << run) | (word.value >> position & 1) << run;
                }
            }
        }
        self.departures[1..].fill(self.cycles.start);
        self.cuts[1..].fill(end);
        self.last_until(end + AFTER_NEWS);
    }

    /// Puts the inputs of the next cycle in a team's word, but for the runs that take what has been drawn
    /// there.
    pub(super) fn steer(
        &mut self,
        team: usize,
        inputs: &mut [[u64; TEAMS]],
        vocabulary: &Vocabulary,
        random: &mut Rng,
    ) {
        let is_drawn = reached(&self.cuts, self.cycle);
        let first = (self.cycle - self.cycles.start) * self.bits;
        self.rows.resize(self.rows.len().max(first + self.bits), 0);
        let row = &mut self.rows[first..];
        for (runs, input) in row.iter_mut().zip(&*inputs) {
            *runs = *runs & !is_drawn | input[team] as Runs & is_drawn;
        }
        (0..vocabulary.fields.len())
            .for_each(|field| vocabulary.quote(field, row, is_drawn & self.quoting, random));
        row.iter().zip(inputs).for_each(|(&runs, input)| input[team] = runs.into());
        self.cycle += 1;
    }

    /// Keeps an event of the last cycle.
    pub(super) fn witness(&mut self, run: usize, event: Event) {
        self.events.push((run, self.cycle, event));
    }

    /// More may come of what has just happened.
    pub(super) fn prolong(&mut self) {
        self.last_until(self.cycle + AFTER_NEWS);
    }

    /// Where the first run is, while it replays the model.
    pub(super) fn replayed(&self) -> Option<Point> {
        (self.cycle <= self.model.cycle).then_some(Point { cycle: self.cycle, ..self.model })
    }

    pub(super) fn is_over(&self) -> bool {
        self.cycle >= self.cycles.end
    }

    /// Where a run has left the model, and the bits of its inputs from there up to a cycle.
    pub(super) fn inputs(&self, run: usize, end: usize) -> (Point, impl Iterator<Item = bool>) {
        let start = self.departures[run].min(end);
        let rows = &self.rows[(start - self.cycles.start) * self.bits..(end - self.cycles.start) * self.bits];
        (Point { cycle: start, ..self.model }, rows.iter().map(move |runs| runs >> run & 1 == 1))
    }
}

/// The runs for which one of `cycles` has come.
fn reached(cycles: &[usize; RUNS], now: usize) -> Runs {
    cycles.iter().rev().fold(0, |runs, &cycle| runs << 1 | Runs::from(cycle <= now))
}

/// A number from 1 to `most`, whose logarithm is uniform.
fn up_to(most: usize, random: &mut Rng) -> usize {
    ((most as f32 + 1.0).powf(random.f32()) as usize).clamp(1, most)
}
