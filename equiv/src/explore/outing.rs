//! What a team does between two starts: it replays a run, which all but its first vary, and then goes on at
//! random.

use super::event::Event;
use super::machine::{RUNS, Runs, TEAMS};
use super::trails::{Point, Trails};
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
    /// The cycle from which the solver is to choose the inputs.
    pub(super) aim: Option<usize>,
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
            aim: None,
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

    /// Makes runs leave the model, in the cycle `first` or later: some for good, and the others in a few bits
    /// of `inputs`.
    pub(super) fn vary(&mut self, first: usize, inputs: &[Range<usize>], random: &mut Rng) {
        let (cycles, bits) = (first..self.model.cycle, self.bits);
        for run in (1..RUNS).filter(|_| !cycles.is_empty() && bits > 0) {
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
    }

    /// The model's inputs in so many cycles from the next on. Its last are held.
    pub(super) fn ahead(&self, count: usize) -> Vec<Vec<bool>> {
        let row = |cycle: usize| {
            &self.rows[(cycle.min(self.model.cycle - 1) - self.cycles.start) * self.bits..][..self.bits]
        };
        (self.cycle..self.cycle + count)
            .map(|cycle| row(cycle).iter().map(|runs| runs & 1 == 1).collect())
            .collect()
    }

    /// Makes the other runs take `rows` from the next cycle on, each with one of the `answers` put in. Those
    /// that share an answer differ in what comes after.
    pub(super) fn take(&mut self, rows: &[Vec<bool>], answers: &[Vec<(usize, usize, bool)>]) {
        self.aim = None;
        if answers.is_empty() {
            return;
        }
        self.rows.truncate((self.cycle - self.cycles.start) * self.bits);
        let first = self.rows.len();
        self.rows.extend(rows.iter().flatten().map(|&bit| Runs::from(bit).wrapping_neg()));
        for (run, answer) in (1..RUNS).zip(answers.iter().cycle()) {
            for &(cycle, bit, value) in answer {
                let runs = &mut self.rows[first + cycle * self.bits + bit];
                *runs = *runs & !(1 << run) | Runs::from(value) << run;
            }
            (self.departures[run], self.cuts[run]) = (self.cycle, self.cycle + rows.len());
        }
        self.last_until(self.cycle + rows.len() + AFTER_NEWS);
    }

    /// Puts the inputs of the next cycle in a team's word, but for the runs that take what has been drawn
    /// there.
    pub(super) fn steer(&mut self, team: usize, inputs: &mut [[u64; TEAMS]]) {
        let is_drawn =
            self.cuts.iter().rev().fold(0, |runs: Runs, &cut| runs << 1 | Runs::from(cut <= self.cycle));
        let first = (self.cycle - self.cycles.start) * self.bits;
        self.rows.resize(self.rows.len().max(first + self.bits), 0);
        for (runs, input) in self.rows[first..].iter_mut().zip(inputs) {
            *runs = *runs & !is_drawn | input[team] as Runs & is_drawn;
            input[team] = (*runs).into();
        }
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

/// A number from 1 to `most`, whose logarithm is uniform.
fn up_to(most: usize, random: &mut Rng) -> usize {
    ((most as f32 + 1.0).powf(random.f32()) as usize).clamp(1, most)
}
