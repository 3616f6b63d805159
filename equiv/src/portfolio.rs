//! Runs engines on all threads, and checks what they propose.
//!
//! A free thread takes the engine that has done the least work for its share. Of several witnesses, the
//! one that has taken the least wins, and the others run on until they have done as much. So the result
//! depends neither on the number of threads nor on their speed.

use crate::budget::Budget;
use crate::certify::{Certificate, Proof, Refusal, certify};
use crate::engine::{Engine, Progress};
use crate::model::system::System;
use crate::trace::witness::Witness;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// The work after which a thread chooses an engine again.
const SLICE: u64 = 1 << 20;
/// The first engine has so much to itself, since bounded model checking finds the shortest witness.
const HEAD_START: u64 = 1 << 21;

/// An engine, and its place in the race.
pub(crate) struct Entrant<'a> {
    engine: Box<dyn Engine + 'a>,
    budget: Budget,
    /// Its work counts so many times, so that it gets a smaller share.
    weight: u64,
    delay: u64,
    position: usize,
}

impl Entrant<'_> {
    fn cost(&self) -> u64 {
        self.delay + self.weight * self.engine.work()
    }
}

/// What an engine has done.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct EngineStats {
    /// Its name.
    pub name: &'static str,
    /// Its work, in units of about one propagation of a SAT solver.
    pub work: u64,
    /// How many of its certificates and witnesses have passed their check.
    pub accepted: u64,
    /// How many have not.
    pub rejected: u64,
}

pub(crate) enum Finding {
    Proof(Proof),
    Witness(Witness),
    /// No claim fails in so many steps from the start.
    HoldsTo(usize),
}

pub(crate) struct Portfolio<'a> {
    system: &'a System,
    most_cost: u64,
    deadline: Instant,
    /// For each engine, its budget, weight and delay.
    shares: Vec<(Budget, u64, u64)>,
    race: Mutex<Race<'a>>,
}

#[derive(Default)]
struct Race<'a> {
    /// The engines that have not ended, and that no thread is running.
    idle: Vec<Entrant<'a>>,
    stats: Vec<EngineStats>,
    depth: usize,
    /// An engine, and its induction over so many steps. That waits until the claims hold to that depth.
    waiting: Option<(usize, usize)>,
    proof: Option<Proof>,
    /// With its cost, and the position of its engine.
    witness: Option<((u64, usize), Witness)>,
}

impl<'a> Portfolio<'a> {
    /// No engine does more than `most_cost`, with its weight.
    pub(crate) fn new(system: &'a System, most_cost: u64, deadline: Instant) -> Self {
        Self { system, most_cost, deadline, shares: Vec::new(), race: Mutex::default() }
    }

    /// Adds the engine that `make` builds on a budget. One of `weight` 2 gets half as much work as one of 1.
    pub(crate) fn add<E: Engine + 'a>(&mut self, weight: u64, make: impl FnOnce(Budget) -> E) {
        let position = self.shares.len();
        let delay = if position == 0 { 0 } else { HEAD_START };
        let budget = Budget::new(self.most_cost / weight, self.deadline);
        let engine = Box::new(make(budget.clone()));
        self.shares.push((budget.clone(), weight, delay));
        let mut race = self.race();
        race.stats.push(EngineStats { name: engine.name(), ..EngineStats::default() });
        race.idle.push(Entrant { engine, budget, weight, delay, position });
    }

    /// `is_confirmed` says whether the simulator shows a failure on a witness.
    pub(crate) fn run(self, is_confirmed: impl Fn(&Witness) -> bool + Sync) -> (Finding, Vec<EngineStats>) {
        rayon::scope(|scope| {
            for _ in 0..rayon::current_num_threads().min(self.shares.len()) {
                scope.spawn(|_| {
                    while let Some(entrant) = self.next_entrant() {
                        self.run_slice(entrant, &is_confirmed);
                    }
                });
            }
        });
        let race = self.race.into_inner().unwrap_or_else(PoisonError::into_inner);
        let finding = match (race.witness, race.proof) {
            (Some((_, witness)), _) => Finding::Witness(witness),
            (None, Some(proof)) => Finding::Proof(proof),
            (None, None) => Finding::HoldsTo(race.depth),
        };
        (finding, race.stats)
    }

    fn race(&self) -> MutexGuard<'_, Race<'a>> {
        self.race.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_entrant(&self) -> Option<Entrant<'a>> {
        let idle = &mut self.race().idle;
        let runnable =
            (0..idle.len()).filter(|&index| !idle[index].budget.is_spent(idle[index].engine.work()));
        let cheapest = runnable.min_by_key(|&index| (idle[index].cost(), idle[index].position))?;
        Some(idle.swap_remove(cheapest))
    }

    fn run_slice(&self, mut entrant: Entrant<'a>, is_confirmed: &impl Fn(&Witness) -> bool) {
        let (position, end) = (entrant.position, entrant.cost() + SLICE);
        let mut has_ended = false;
        while !has_ended && entrant.cost() < end && !entrant.budget.is_spent(entrant.engine.work()) {
            let progress = entrant.engine.advance();
            has_ended = !matches!(progress, Progress::Searching | Progress::HoldsTo(_));
            match progress {
                Progress::Searching | Progress::GivenUp => {}
                Progress::HoldsTo(depth) => self.race().depth = depth,
                Progress::Certificate(Certificate::Induction(depth)) => {
                    self.race().waiting = Some((position, depth))
                }
                Progress::Certificate(certificate) => self.check_certificate(position, &certificate),
                Progress::Witness(witness) if is_confirmed(&witness) => {
                    self.accept_witness(&entrant, witness)
                }
                Progress::Witness(_) => self.race().stats[position].rejected += 1,
            }
            self.check_waiting();
        }
        let mut race = self.race();
        race.stats[position].work = entrant.engine.work();
        race.idle.extend((!has_ended).then_some(entrant));
    }

    fn check_waiting(&self) {
        let mut race = self.race();
        let reached = race.depth;
        let ready = race.waiting.take_if(|&mut (_, depth)| depth <= reached);
        drop(race);
        if let Some((position, depth)) = ready {
            self.check_certificate(position, &Certificate::Induction(depth));
        }
    }

    fn check_certificate(&self, position: usize, certificate: &Certificate) {
        match certify(self.system, certificate, self.deadline) {
            Ok(proof) => {
                let mut race = self.race();
                race.stats[position].accepted += 1;
                race.proof = Some(proof);
                self.shares.iter().for_each(|(budget, ..)| budget.cut_to(0));
            }
            Err(Refusal::Wrong) => self.race().stats[position].rejected += 1,
            Err(Refusal::Unchecked) => {}
        }
    }

    fn accept_witness(&self, entrant: &Entrant, witness: Witness) {
        let (mut race, rank) = (self.race(), (entrant.cost(), entrant.position));
        race.stats[entrant.position].accepted += 1;
        if race.witness.as_ref().is_none_or(|(best, _)| rank < *best) {
            race.witness = Some((rank, witness));
        }
        for (budget, weight, delay) in &self.shares {
            budget.cut_to((entrant.cost() + 1).saturating_sub(*delay).div_ceil(*weight));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::aig::Lit;
    use crate::model::problem::Problem;
    use crate::oracle::{effort, parse};
    use crate::trace::replay::Replay;
    use gatewright_ir::Bits;
    use gatewright_sim::netlist::Netlist;

    /// It fails in cycle 5, and not before.
    const COUNTER: &str = "hw.module @top(in %clk: !seq.clock) {
        %one = hw.constant 1 : i3
        %five = hw.constant 5 : i3
        %next = comb.add %count, %one : i3
        %count = seq.firreg %next clock %clk preset 0 : i3
        %ok = comb.icmp ne %count, %five : i3
        verif.assert %ok : i1
    }";

    /// Proposes these, from the last to the first.
    struct Faulty(Vec<Progress>);

    impl Engine for Faulty {
        fn name(&self) -> &'static str {
            "faulty"
        }

        fn work(&self) -> u64 {
            0
        }

        fn advance(&mut self) -> Progress {
            self.0.pop().unwrap()
        }
    }

    #[test]
    fn a_faulty_engine_is_caught() {
        let netlist = Netlist::new(&parse(COUNTER.into()), &Default::default()).unwrap();
        let problem = Problem::new(netlist, None).unwrap();
        let system = problem.system(&[0]);
        let run = |cycles| {
            Progress::Witness(Witness { start: Vec::new(), cycles: vec![vec![Bits::zero(1)]; cycles] })
        };
        let invariant = |cubes| Progress::Certificate(Certificate::Invariant(cubes));
        let induction = |depth| Progress::Certificate(Certificate::Induction(depth));
        let judge = |proposals: Vec<Progress>| {
            let mut portfolio = Portfolio::new(&system, u64::MAX, effort(0).deadline);
            portfolio.add(1, |_| Faulty(proposals));
            let (finding, stats) =
                portfolio.run(|witness| !Replay::new(&problem, &[0]).unwrap().failing(witness).is_empty());
            (matches!(finding, Finding::HoldsTo(_)), stats[0].rejected)
        };
        // The first node marks the first cycle, and the next three are the counter.
        let highest_bit = Lit::of(4);
        assert_eq!(judge(vec![invariant(vec![])]), (true, 1), "it does not imply the claim");
        assert_eq!(judge(vec![invariant(vec![vec![highest_bit]])]), (true, 1), "a step does not keep it");
        assert_eq!(judge(vec![invariant(vec![vec![]])]), (true, 1), "it is false at the start");
        assert_eq!(judge(vec![induction(0)]), (true, 1), "the step is wrong");
        assert_eq!(judge(vec![induction(8), Progress::HoldsTo(8)]), (true, 1), "the base is wrong");
        assert_eq!(judge(vec![run(5)]), (true, 1), "the run is too short");
        assert_eq!(judge(vec![run(6)]), (false, 0));
    }
}
