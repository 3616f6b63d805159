//! Proof by conjecture: what simulation has not shown is taken never to happen, and is proved if it is
//! needed.
//!
//! The conjectures are that name matches are equal, that a bit keeps its initial value, and that a narrow
//! register has only the values that have been seen. The proof of a goal names those that it has used,
//! and they are the next goals, so most of a large design is never looked at.
//!
//! When a step breaks one, the state before it is chosen to be as near as possible to a sample. If the
//! [registers nearby](localisation) keep the designs out of such states, how they do is conjectured too. Otherwise
//! what follows from that state counts as seen. An arbitrary one would take the design through nonsense,
//! and break most of the others. A proof holds whatever the samples are.

mod cone;
mod constants;
mod frame;
mod lemmas;
mod localisation;
mod query;
mod samples;

use crate::effort::Effort;
use crate::miter::Miter;
use crate::model::aig::skewed;
use crate::model::classes::{Classes, Goal};
use crate::model::system::System;
use crate::model::transition::Transition;
use crate::sat::solver::Model;
use constants::Constants;
use frame::Frame;
use itertools::Itertools;
use lemmas::Lemmas;
use query::{Answer, Query};
use rustc_hash::FxHashMap;
use samples::Samples;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

/// The steps in a row that must show nothing new, after a conjecture has been broken.
const QUIET_STEPS: u32 = 4;
/// The part of a turn that one look at the [`localisation`] may take.
const LOOKS: u32 = 5;

pub(crate) struct Conjecturer<'a> {
    system: &'a System,
    /// The inputs that are resets, each with the level at which it is idle.
    resets: Vec<(usize, bool)>,
    samples: Samples,
    random: fastrand::Rng,
    /// Whether what counts as seen has broken a claim.
    is_hopeless: bool,
}

/// Why an attempt has ended.
enum End {
    Proof,
    /// Bits that were one in the transition have parted.
    Parting,
    Timeout,
    ClaimFails,
}

impl<'a> Conjecturer<'a> {
    pub(crate) fn new(miter: &Miter, system: &'a System) -> Self {
        let resets = (0..miter.inputs.len()).filter_map(|input| Some((input, miter.idle_level(input)?)));
        let (samples, random) = (Samples::new(system), fastrand::Rng::with_seed(0));
        Self { system, resets: resets.collect(), samples, random, is_hopeless: false }
    }

    /// Notes 64 states, given the lanes of each bit.
    pub(crate) fn observe(&mut self, lanes: &[u64]) {
        if !self.is_hopeless {
            self.samples.absorb(lanes);
        }
    }

    /// Says whether the claims are proved. `known` must be an invariant.
    pub(crate) fn turn(&mut self, known: &Classes, effort: Effort) -> bool {
        self.samples.classes.absorb(known);
        while !self.is_hopeless {
            let classes = self.samples.classes.clone();
            let Some(transition) = Transition::new(self.system, &classes, known, Some(effort.deadline))
            else {
                break;
            };
            match self.attempt(&Frame::new(transition, &classes), effort) {
                End::Proof => return true,
                End::Parting => {}
                End::Timeout => break,
                End::ClaimFails => self.is_hopeless = true,
            }
        }
        false
    }

    fn attempt(&mut self, frame: &Frame, effort: Effort) -> End {
        let (mut lemmas, mut constants) = (Lemmas::new(frame), Constants::new(frame, &self.samples));
        while let Some(lemma) = lemmas.next_open() {
            if effort.is_over() {
                return End::Timeout;
            }
            let (samples, random) = (&self.samples, &mut self.random);
            let query = Query { frame, constants: &constants, samples, lemmas: &mut lemmas, random, effort };
            match query.ask(lemma) {
                Answer::Holds(needs) => {
                    lemmas.prove(lemma, needs);
                    continue;
                }
                Answer::Unknown if effort.is_over() => return End::Timeout,
                Answer::Unknown => match lemmas.cube(lemma).first() {
                    Some(&(bit, _)) => self.samples.give_up(bit),
                    None => return End::Timeout,
                },
                Answer::Breaks { is_seen: false, .. }
                    if self.relate(frame, &constants, &lemmas, lemma, effort) => {}
                Answer::Breaks { state, inputs, .. } => {
                    if let Break(end) = self.follow(frame, &state, &inputs, effort) {
                        return end;
                    }
                    lemmas.cube(lemma).first().into_iter().for_each(|&(bit, _)| self.samples.doubt(bit));
                }
            }
            lemmas.retain(|cube| self.samples.excludes(cube));
            constants = Constants::new(frame, &self.samples);
        }
        if frame.is_invariant(&lemmas, effort) { End::Proof } else { End::Timeout }
    }

    /// Says whether there are new relations that keep a lemma from being broken.
    fn relate(
        &mut self,
        frame: &Frame,
        constants: &Constants,
        lemmas: &Lemmas,
        lemma: usize,
        effort: Effort,
    ) -> bool {
        let deadline = effort.deadline.min(Instant::now() + effort.length() / LOOKS);
        lemmas.cube(lemma).first().is_none_or(|&(bit, _)| self.samples.is_trusted(bit))
            && localisation::relations(frame, constants, &self.samples, lemmas.breach(lemma), deadline)
                .is_some_and(|cubes| self.samples.relate(cubes))
    }

    /// Takes steps from a state, the first with these inputs, while they show something new.
    fn follow(&mut self, frame: &Frame, state: &[bool], inputs: &Model, effort: Effort) -> ControlFlow<End> {
        let (transition, splat) = (&frame.transition, |level: bool| u64::from(level).wrapping_neg());
        let idle = self.resets.iter().map(|&(input, level)| (transition.inputs[input][0].node(), level));
        let mut fixed: FxHashMap<usize, bool> = idle.clone().chain(inputs.iter().copied()).collect();
        let (mut state, mut values) = (state.iter().map(|&level| splat(level)).collect_vec(), Vec::new());
        let mut quiet = 0;
        while quiet < QUIET_STEPS {
            transition.step(&mut state, &mut values, |node| match fixed.get(&node) {
                Some(&level) => splat(level),
                None => skewed(&mut self.random).rotate_left(8 * (node % 8) as u32),
            });
            fixed = idle.clone().collect();
            let lanes = transition.all_next.iter().map(|bit| bit.value(&values)).collect_vec();
            quiet = if self.samples.absorb(&lanes) { 0 } else { quiet + 1 };
            let mut end = effort.is_over().then_some(End::Timeout);
            for &(goal, _) in
                transition.goals.iter().filter(|(_, [a, b])| a.value(&values) != b.value(&values))
            {
                match goal {
                    Goal::Claim(_) => return Break(End::ClaimFails),
                    Goal::Twin(memory) => self.samples.classes.twins[memory] = None,
                    Goal::Bit(_) => {}
                }
                end = Some(End::Parting);
            }
            end.map_or(Continue(()), Break)?;
        }
        Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::falsify::cosimulate::Cosimulation;
    use crate::miter::Options;
    use crate::model::system::Memories;
    use crate::oracle::{effort, mutants, parse};
    use gatewright_ir::Design;

    /// With no samples but the initial state, every conjecture is as bold as can be.
    fn proves(a: &Design, b: &Design) -> bool {
        let miter = Miter::new([a, b], &Options::default()).unwrap();
        let system = System::new(&miter, Memories::AsWords);
        Conjecturer::new(&miter, &system).turn(&Classes::unrelated(&system), effort(0))
    }

    /// A digit counts to `last`, and a flag that stays set says whether it has been `alarm`.
    fn digit(last: u8, alarm: u8) -> Design {
        parse(format!(
            "hw.module @m(in %clk: !seq.clock, in %d: i32, out o: i1) {{
                %key = hw.constant 0x5eed : i32
                %zero = hw.constant 0 : i4
                %one = hw.constant 1 : i4
                %last = hw.constant {last} : i4
                %alarm = hw.constant {alarm} : i4
                %counts = comb.icmp eq %d, %key : i32
                %wraps = comb.icmp eq %digit, %last : i4
                %more = comb.add %digit, %one : i4
                %counted = comb.mux %wraps, %zero, %more : i4
                %next = comb.mux %counts, %counted, %digit : i4
                %digit = seq.firreg %next clock %clk : i4
                %rings = comb.icmp eq %digit, %alarm : i4
                %any = comb.or %rings, %o : i1
                %o = seq.firreg %any clock %clk : i1
                hw.output %o : i1
            }}"
        ))
    }

    #[test]
    fn only_values_that_cannot_be_reached_are_proved_away() {
        assert!(proves(&digit(9, 11), &digit(9, 14)));
        assert!(!proves(&digit(11, 11), &digit(11, 14)));
    }

    /// Two masters ask for a bus. The second waits while `rival` is set, and `o` says whether `late_a` and
    /// `clash` have ever been set together.
    fn arbiter(rival: &str, clash: &str) -> Design {
        parse(format!(
            "hw.module @m(in %clk: !seq.clock, in %first: i1, in %second: i32, out o: i1) {{
                %true = hw.constant true
                %false = hw.constant false
                %key = hw.constant 0x5eed : i32
                %asks = comb.icmp eq %second, %key : i32
                %not_b = comb.xor %b, %true : i1
                %grants_a = comb.and %first, %not_b : i1
                %is_free = comb.xor %{rival}, %true : i1
                %grants_b = comb.and %asks, %is_free : i1
                %a = seq.firreg %grants_a clock %clk : i1
                %b = seq.firreg %grants_b clock %clk : i1
                %late_a = seq.firreg %a clock %clk : i1
                %late_b = seq.firreg %b clock %clk : i1
                %both = comb.and %late_a, %{clash} : i1
                %any = comb.or %both, %o : i1
                %o = seq.firreg %any clock %clk : i1
                hw.output %o : i1
            }}"
        ))
    }

    #[test]
    fn registers_that_exclude_one_another_are_related() {
        assert!(proves(&arbiter("grants_a", "late_b"), &arbiter("grants_a", "false")));
        assert!(!proves(&arbiter("a", "late_b"), &arbiter("a", "false")));
    }

    #[test]
    fn nothing_is_proved_that_simulation_refutes() {
        let mut verdicts = [0, 0];
        for (seed, [a, b]) in (0..60).map(|seed| (seed, mutants(seed))) {
            let (miter, is_proved) = (Miter::new([&a, &b], &Options::default()).unwrap(), proves(&a, &b));
            assert!(
                !is_proved || Cosimulation::new(&miter, 0).unwrap().turn(effort(0)).is_none(),
                "seed {seed}"
            );
            verdicts[usize::from(is_proved)] += 1;
        }
        assert!(verdicts.iter().all(|&count| count >= 10), "{verdicts:?}");
    }

    #[test]
    fn a_wrong_lemma_fails_the_last_check() {
        let (a, b) = (digit(9, 11), digit(9, 14));
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        let system = System::new(&miter, Memories::AsWords);
        let classes = Samples::new(&system).classes;
        let frame = Frame::new(
            Transition::new(&system, &classes, &Classes::unrelated(&system), None).unwrap(),
            &classes,
        );
        let digit =
            system.offsets()[system.registers.iter().position(|register| register.name == "digit").unwrap()];
        let passes = |cubes: &[&[usize]]| {
            let mut lemmas = Lemmas::new(&frame);
            let cubes = cubes.iter().map(|cube| cube.iter().map(|bit| (digit + bit, true)).collect());
            let needs = cubes.map(|cube| lemmas.conjecture(cube)).collect();
            lemmas.prove(0, needs);
            frame.is_invariant(&lemmas, effort(0))
        };
        assert!(passes(&[&[1, 3], &[2, 3]]));
        assert!(!passes(&[&[2, 3]]) && !passes(&[&[3]]));
    }
}
