//! Looks for a difference in two stages: a run on which the states part, and then a way on to an output.
//!
//! Until they part, name matches are the same gates, so the solver has only to reach the fault and
//! nothing to prove. From there on the state is known, and nearly the same on both sides. Either
//! stage thus gets much deeper than a bounded check. Neither shows that there is no difference.

use crate::effort::Effort;
use crate::model::aig::{Aig, Lit};
use crate::model::blast::constant;
use crate::model::classes::Classes;
use crate::model::clocks::Cycle;
use crate::model::system::System;
use crate::model::unroll::{Start, Step, Unroller, cycle};
use crate::sat::solver::Solver;
use crate::sat::sweep::spread;

/// The steps in which the states may part, and in which that may then show, at the lowest effort.
const PARTING_STEPS: i32 = 32;
const SHOWING_STEPS: usize = 6;
/// The conflicts for each step, and the most gates, at the lowest effort.
const CONFLICTS: i32 = 500;
const GATES: i32 = 1 << 19;

/// Inputs that make a claim fail. `known` must be an invariant.
pub(crate) fn hunt(system: &System, known: &Classes, effort: Effort) -> Option<Vec<Cycle>> {
    let mut guess = known.joined(&Classes::by_name(system));
    while guess != *known {
        let mut run = Run::new(system, &guess, effort);
        let (step, values) = run.extend(effort.scaled(PARTING_STEPS) as usize, |unroller, step| {
            let goals = guess.goals(unroller, step).into_iter();
            goals.filter(|&(goal, _)| !guess.has_as(known, goal)).map(|goal| goal.1).collect()
        })?;
        let parting = run.cycles(&values);
        if step.claims.iter().any(|(_, [a, b])| a.value(&values) != b.value(&values)) {
            return Some(parting);
        }

        let mut run = Run::new(system, known, effort.share(2));
        for inputs in &parting {
            let step = run.unroller.step_on(inputs.iter().map(constant).collect());
            run.unroller.advance(&step);
        }
        let claims = |_: &mut Unroller, step: &Step| step.claims.iter().map(|claim| claim.1).collect();
        if let Some((_, values)) = run.extend(SHOWING_STEPS << effort.level.min(8), claims) {
            return Some([parting, run.cycles(&values)].concat());
        }
        // If no bits have parted, memories have.
        if !guess.split(&step.next, &values) {
            if guess.twins == known.twins {
                break;
            }
            guess.twins.clone_from(&known.twins);
        }
    }
    None
}

/// Steps from the initial state.
struct Run<'a> {
    unroller: Unroller<'a>,
    /// Those of each step that has been left open.
    inputs: Vec<Vec<Vec<Lit>>>,
    effort: Effort,
}

impl<'a> Run<'a> {
    fn new(system: &'a System, classes: &'a Classes, effort: Effort) -> Self {
        Self {
            unroller: Unroller::new(system, classes, Start::Initial, Some(effort.deadline)),
            inputs: Vec::new(),
            effort,
        }
    }

    /// Adds steps until one of the `pairs` of the last differs, and gives that step and the value of each
    /// node, the same in every lane. A step that is too hard is passed over.
    fn extend(
        &mut self,
        most: usize,
        pairs: impl Fn(&mut Unroller, &Step) -> Vec<[Lit; 2]>,
    ) -> Option<(Step, Vec<u64>)> {
        let (effort, mut solver) = (self.effort, Solver::new(self.effort.deadline));
        let has_room =
            |aig: &Aig| !aig.is_full() && aig.len() < effort.scaled(GATES) as usize && !effort.is_over();
        for _ in 0..most {
            let step = self.unroller.step();
            self.inputs.push(step.inputs.clone());
            let pairs = pairs(&mut self.unroller, &step);
            let differs = self.unroller.aig.any_differ(pairs);
            let aig = Some(&self.unroller.aig).filter(|aig| has_room(aig))?;
            let question = solver.literal(aig, differs);
            match solver.solve([question], effort.scaled(CONFLICTS)) {
                Some(true) => {
                    let mut random = fastrand::Rng::with_seed(effort.level.into());
                    let (lanes, mut values) =
                        (spread(&[solver.justify(aig, [differs])], aig.len(), &mut random), Vec::new());
                    aig.simulate(&mut values, |node| (lanes[node] & 1).wrapping_neg());
                    return Some((step, values));
                }
                Some(false) => solver.add([-question]),
                None => {}
            }
            self.unroller.advance(&step);
        }
        None
    }

    fn cycles(&self, values: &[u64]) -> Vec<Cycle> {
        self.inputs.iter().map(|inputs| cycle(inputs, values, 0)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::miter::bench::Bench;
    use crate::miter::{Miter, Options};
    use crate::model::system::Memories;
    use crate::oracle::{effort, parse};

    /// One value of `d` parts the registers, and another shows them.
    #[test]
    fn a_parting_is_followed_to_an_output() {
        let design = |magic: u32| {
            let text = format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i32, out o: i1) {{
                    %magic = hw.constant {magic} : i32
                    %key = hw.constant 0x5eed : i32
                    %hit = comb.icmp eq %d, %magic : i32
                    %first = seq.firreg %hit clock %clk : i1
                    %second = seq.firreg %first clock %clk : i1
                    %shows = comb.icmp eq %d, %key : i32
                    %o = comb.and %second, %shows : i1
                    hw.output %o : i1
                }}"
            );
            parse(text)
        };
        let (a, b) = (design(0x1234_5678), design(0x1234_5679));
        let miter = Miter::new([&a, &b], &Options::default()).unwrap();
        let system = System::new(&miter, Memories::AsWords);
        let cycles = hunt(&system, &Classes::unrelated(&system), effort(0)).unwrap();
        assert_eq!(Bench::new(&miter).unwrap().first_difference(&cycles.into()), Some(2));
    }
}
