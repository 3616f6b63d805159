//! Guided simulation: runs that make a gate do something rare are kept, varied and taken further.
//!
//! Random inputs from the start seldom get a processor past its first instructions. Here each new thing
//! that a gate does is a place to go on from. A gate that differs between the designs for the first
//! time is such a thing too, so a difference is followed from where it arises to an output.
//! What chance would not find is [aimed](aim) at, and the data that has hit is [quoted](vocabulary) in other runs.
//!
//! It runs the [overlay](crate::miter::overlay) of the designs, with all clocks in lockstep.

mod aim;
mod circuit;
mod event;
mod guide;
mod machine;
mod memories;
mod outing;
mod pins;
mod sampler;
mod symbolic;
mod trails;
mod vocabulary;
mod wiring;

use crate::effort::Effort;
use crate::falsify::lanes::stimulus::{Role, Stimulus};
use crate::miter::Miter;
use crate::miter::bench::Trace;
use crate::model::blast::pack;
use crate::model::system::System;
use aim::Aim;
use circuit::Circuit;
use fastrand::Rng;
use guide::{Guide, Rarity};
use itertools::Itertools;
use machine::{Machine, RUNS, TEAMS};
use outing::Outing;
use sampler::Sampler;
use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};
use symbolic::Symbolic;
use trails::{Point, Trails};
use vocabulary::Vocabulary;

/// After so many steps in which nothing has happened for the first time, a turn ends, at the lowest effort.
const QUIET_STEPS: i32 = 256;
/// The steps between samples of any run, and the most samples of runs with news in one step.
const SAMPLING_GAP: u64 = 4;
const SAMPLES: usize = 16;
/// The steps before any aim, and how many times as long as the aims they take from then on.
const UNAIMED_STEPS: u64 = 1 << 10;
const STEPPING: u32 = 2;
/// For how many cycles before a find an aim follows the data, at least and at most.
const FOLLOWED: RangeInclusive<usize> = 96..=300;
/// The most cycles before the find at which it leaves the run.
const LEEWAY: usize = 16;
/// One aim in so many calls the solver.
const THOROUGH: u8 = 2;

pub(crate) struct Explorer<'a> {
    miter: &'a Miter<'a>,
    machine: Machine,
    guide: Guide,
    trails: Trails,
    vocabulary: Vocabulary,
    sampler: Sampler,
    stimulus: Stimulus<TEAMS>,
    /// The bits of the inputs in the last cycle, and those of each input among them.
    bits: Vec<[u64; TEAMS]>,
    inputs: Vec<Range<usize>>,
    /// One for each team.
    outings: Vec<Outing>,
    random: Rng,
    steps: u64,
    /// The time that steps have taken since there have been aims, and the time that those have taken.
    stepping: Duration,
    aiming: Duration,
    /// The last step in which something has happened for the first time.
    news: u64,
}

impl<'a> Explorer<'a> {
    /// None if the designs are too large. `system` is the one whose states it [shares](Self::share).
    pub(crate) fn new(miter: &'a Miter, system: &System, seed: u64, deadline: Instant) -> Option<Self> {
        let mut machine = Machine::new(Circuit::new(miter, deadline)?);
        let live = &machine.circuit.inputs;
        let roles =
            live.iter().map(|(input, bits)| (bits.len() as u32, Role::of(miter, *input))).collect_vec();
        let ranges =
            live.iter().scan(0, |end, (_, bits)| Some(std::mem::replace(end, *end + bits.len())..*end));
        let (inputs, stimulus) = (ranges.collect_vec(), Stimulus::new(seed, &roles));
        let trails =
            Trails::new(inputs.last().map_or(0, |input| input.end), machine.save(0), stimulus.manner(0));
        let mut random = Rng::with_seed(!seed);
        Some(Self {
            miter,
            guide: Guide::new(&mut machine),
            vocabulary: Vocabulary::new(&inputs),
            sampler: Sampler::new(&machine.circuit, system),
            outings: (0..TEAMS).map(|_| Outing::new(Point::default(), 0, &trails, &mut random)).collect(),
            bits: vec![[0; TEAMS]; trails.bits()],
            machine,
            trails,
            stimulus,
            inputs,
            random,
            steps: 0,
            stepping: Duration::ZERO,
            aiming: Duration::ZERO,
            news: 0,
        })
    }

    /// How many cycles there have been, in all runs.
    pub(crate) fn cycles(&self) -> u64 {
        self.steps * (TEAMS * RUNS) as u64
    }

    /// Shows `observe` the states that have been sampled since the last call, as 64 lanes of each bit.
    pub(crate) fn share(&mut self, observe: impl FnMut(&[u64])) {
        self.sampler.drain(observe);
    }

    /// Runs for a turn, and gives inputs on which the designs differ.
    pub(crate) fn turn(&mut self, effort: Effort) -> Option<Trace> {
        // The longer news has kept coming, the longer it is worth waiting for more.
        let patience = |explorer: &Self| (effort.scaled(QUIET_STEPS) as u64).max(explorer.news / 2);
        let first = self.steps;
        while self.steps - self.news.max(first) < patience(self) && !effort.is_over() {
            let (start, aiming) = (Instant::now(), self.aiming);
            if let Some(point) = self.step(effort.deadline) {
                return Some(self.trace(point));
            }
            if self.steps > UNAIMED_STEPS {
                self.stepping += start.elapsed().saturating_sub(self.aiming - aiming);
            }
        }
        None
    }

    /// Takes every team a cycle further, and gives a point at which an output has just differed.
    fn step(&mut self, deadline: Instant) -> Option<Point> {
        self.stimulus.draw_alike(&mut self.bits);
        for (team, outing) in self.outings.iter_mut().enumerate() {
            outing.steer(team, &mut self.bits, &self.vocabulary, &mut self.random);
        }
        let differs = self.machine.step(&self.bits);
        self.steps += 1;
        let found = differs.iter().find_position(|&&runs| runs != 0).map(|(team, runs)| {
            let cycle = self.outings[team].cycle;
            Point { trail: self.remember(team, runs.trailing_zeros() as usize, cycle), cycle }
        });
        self.note_events();
        if self.guide.tick(&mut self.machine, &mut self.random) {
            self.vocabulary.deal(|event| self.guide.worth(event), &mut self.random);
        }
        for team in 0..TEAMS {
            let outing = &self.outings[team];
            if let Some(point) = outing.replayed() {
                self.trails.offer(point, || self.machine.save(team));
            }
            if outing.is_over() {
                self.harvest(team);
                self.set_out(team, deadline);
            }
        }
        found
    }

    /// Gives each event that is worth keeping to one of its runs.
    fn note_events(&mut self) {
        let (first_team, first_run) = (self.random.usize(..TEAMS), self.random.usize(..RUNS));
        let mut sampled =
            Vec::from_iter(self.steps.is_multiple_of(SAMPLING_GAP).then_some((first_team, first_run)));
        for (event, runs) in std::mem::take(&mut self.machine.events) {
            let rarity = self.guide.note(event, &mut self.machine);
            let is_worthy = |&team: &usize| match rarity {
                Rarity::First => runs[team] != 0,
                // The first run is the replay, and what that does is known.
                Rarity::Rare => runs[team] != 0 && runs[team] & 1 == 0,
                Rarity::Common => false,
            };
            let Some(team) = (first_team..TEAMS).chain(0..first_team).find(is_worthy) else { continue };
            let run =
                (runs[team].rotate_right(first_run as u32).trailing_zeros() as usize + first_run) % RUNS;
            self.outings[team].witness(run, event);
            if let Rarity::First = rarity {
                self.outings[team].prolong();
                sampled.push((team, run));
                self.news = self.steps;
            }
        }
        for (team, run) in sampled.into_iter().unique().take(SAMPLES) {
            self.sampler.offer(|| self.machine.registers(team, run));
        }
    }

    /// Keeps the runs of an outing that have shown anything.
    fn harvest(&mut self, team: usize) {
        let mut events = std::mem::take(&mut self.outings[team].events);
        events.sort_by_key(|&(run, cycle, _)| (run, cycle));
        for of_run in events.chunk_by(|a, b| a.0 == b.0) {
            let (run, last, _) = of_run[of_run.len() - 1];
            let trail = self.remember(team, run, last);
            for of_cycle in of_run.chunk_by(|a, b| a.1 == b.1) {
                self.guide.keep(Point { trail, cycle: of_cycle[0].1 }, of_cycle.iter().map(|event| event.2));
            }
        }
    }

    /// Makes a trail of a run, up to a cycle.
    fn remember(&mut self, team: usize, run: usize, end: usize) -> usize {
        let (start, rows) = self.outings[team].inputs(run, end);
        self.trails.add(start, rows, self.stimulus.manner(64 * team + run))
    }

    fn set_out(&mut self, team: usize, deadline: Instant) {
        let model = self.guide.choose(&mut self.random);
        let before = |cycles: usize| Point { cycle: model.cycle.saturating_sub(cycles), ..model };
        let followed = model.cycle - self.trails.state(before(*FOLLOWED.start())).0;
        let aims = self.aiming * STEPPING < self.stepping
            && !self.vocabulary.fields.is_empty()
            && (1..=*FOLLOWED.end()).contains(&followed);
        let first = before(if aims { *FOLLOWED.start() } else { Outing::look_back(&mut self.random) });
        let (start, state) = self.trails.state(first);
        self.machine.restore(team, state);
        self.stimulus.imitate(team, self.trails.manner(model));
        self.outings[team] = Outing::new(model, start, &self.trails, &mut self.random);
        let began = Instant::now();
        let is_aimed = aims && self.aim(team, model, first, deadline);
        if aims {
            self.aiming += began.elapsed();
        }
        if !is_aimed {
            self.outings[team].vary(first.cycle, &self.inputs, &self.vocabulary, &mut self.random);
        }
    }

    /// Chooses the data of a team that has set out from the last state before `first`. Says whether it
    /// could.
    fn aim(&mut self, team: usize, model: Point, first: Point, deadline: Instant) -> bool {
        let Self { machine, guide, vocabulary, random, .. } = self;
        let ((start, state), outing) = (self.trails.state(first), &mut self.outings[team]);
        let departure = model.cycle.saturating_sub(random.usize(1..=LEEWAY)).max(start);
        let (rows, fields) = (outing.planned(departure + aim::CYCLES), vocabulary.fields.clone());
        let run = Symbolic::new(machine, &guide.wiring, &fields, state);
        let Some(aim) = Aim::new(run, &rows, &guide.targets(), deadline) else { return false };
        let answers = aim.answers(random.u8(..THOROUGH) == 0, random);
        for answer in &answers {
            vocabulary.learn(answer.event, answer.words.iter().map(|&((_, field), word)| (field, word)));
        }
        outing.take(&rows, &aim, &answers, vocabulary, random);
        true
    }

    /// The inputs on the way to a point.
    fn trace(&self, point: Point) -> Trace {
        let step = |row: trails::Row| {
            let mut cycle = self.miter.idle_cycle();
            for ((input, _), bits) in self.machine.circuit.inputs.iter().zip(&self.inputs) {
                cycle[*input] = pack(bits.clone().map(|bit| row.bit(bit)));
            }
            cycle
        };
        self.miter.in_lockstep(self.trails.rows(0, point).into_iter().map(step).collect()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::miter::Options;
    use crate::miter::bench::Bench;
    use crate::model::clocks::Reset;
    use crate::model::system::Memories;
    use crate::oracle::{effort, mutants, parse};

    fn explore(miter: &Miter, steps: usize) -> Option<Trace> {
        explore_with(miter, steps, Duration::ZERO)
    }

    /// `credit` is the time that the steps count as having taken, which aims may then have a share of.
    fn explore_with(miter: &Miter, steps: usize, credit: Duration) -> Option<Trace> {
        let system = System::new(miter, Memories::AsWords);
        let mut explorer = Explorer::new(miter, &system, 0, effort(0).deadline).unwrap();
        explorer.stepping = credit;
        (0..steps).find_map(|_| explorer.step(effort(0).deadline)).map(|point| explorer.trace(point))
    }

    #[test]
    fn runs_agree_with_the_simulator() {
        let mut differences = 0;
        for (seed, [a, b]) in (0..30).map(|seed| (seed, mutants(seed))) {
            let reset = (seed % 2 == 1).then(|| Reset { port: "rst".into(), is_active_high: true });
            let miter = Miter::new([&a, &b], &Options { reset, ..Options::default() }).unwrap();
            if let Some(trace) = explore(&miter, 200) {
                assert!(Bench::new(&miter).unwrap().first_difference(&trace).is_some(), "seed {seed}");
                differences += 1;
            }
        }
        assert!(differences >= 10, "{differences}");
    }

    /// Two halves of a word come four cycles apart. The fault needs one of each in 2^16, and the first is
    /// looked at only with the second.
    #[test]
    fn aims_find_what_chance_does_not() {
        let design = |key: u32| {
            parse(format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i16, out o: i1) {{
                    %one = hw.constant 1 : i8
                    %key = hw.constant {key} : i32
                    %factor = hw.constant 0x10001 : i32
                    %more = comb.add %count, %one : i8
                    %count = seq.firreg %more clock %clk : i8
                    %is_late = comb.extract %count from 5 : (i8) -> i1
                    %d1 = seq.firreg %d clock %clk : i16
                    %d2 = seq.firreg %d1 clock %clk : i16
                    %d3 = seq.firreg %d2 clock %clk : i16
                    %d4 = seq.firreg %d3 clock %clk : i16
                    %word = comb.concat %d4, %d : i16, i16
                    %mixed = comb.mul %word, %factor : i32
                    %hit = comb.icmp eq %mixed, %key : i32
                    %o = comb.and %hit, %is_late : i1
                    hw.output %o : i1
                }}"
            ))
        };
        let (a, b) = (design(0x1234_5678), design(0x6543_2187));
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        assert!(explore(&miter, 400).is_none());
        let trace = explore_with(&miter, 400, Duration::from_secs(3600)).unwrap();
        assert_eq!(Bench::new(&miter).unwrap().first_difference(&trace), Some(trace.cycles.len() - 1));
    }

    /// Eight bytes in a row open it. The fault is then written to a large memory, and has to be read again.
    #[test]
    fn a_lock_is_opened_a_byte_at_a_time() {
        let design = |prize: u8| {
            parse(format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i8, in %at: i6, out o: i72) {{
                    %code = hw.aggregate_constant [3 : i8, 141 : i8, 59 : i8, 26 : i8, 53 : i8, 58 : i8, 97 : i8, 93 : i8] : !hw.array<8xi8>
                    %zero = hw.constant 0 : i4
                    %one = hw.constant 1 : i4
                    %index = comb.extract %right from 0 : (i4) -> i3
                    %is_open = comb.extract %right from 3 : (i4) -> i1
                    %wanted = hw.array_get %code[%index] : !hw.array<8xi8>, i3
                    %hit = comb.icmp eq %d, %wanted : i8
                    %more = comb.add %right, %one : i4
                    %next = comb.mux %hit, %more, %zero : i4
                    %right = seq.firreg %next clock %clk : i4
                    %prize = hw.constant {prize} : i8
                    %data = comb.replicate %prize : (i8) -> i72
                    %words = seq.firmem 0, 1, undefined, port_order : <64 x 72>
                    seq.firmem.write_port %words[%at] = %data, clock %clk enable %is_open : <64 x 72>
                    %o = seq.firmem.read_port %words[%at], clock %clk : <64 x 72>
                    hw.output %o : i72
                }}"
            ))
        };
        let (a, b) = (design(1), design(2));
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        let trace = explore(&miter, 20_000).unwrap();
        assert_eq!(Bench::new(&miter).unwrap().first_difference(&trace), Some(trace.cycles.len() - 1));
        assert!(explore(&Miter::new([&a, &a], &Options::default()).unwrap(), 2_000).is_none());
    }
}
