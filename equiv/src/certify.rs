//! Checks what an engine proposes, with fresh gates and a fresh solver. Only this makes a [`Proof`].

use crate::budget::Budget;
use crate::model::aig::Lit;
use crate::model::classes::Classes;
use crate::model::machine::{Cube, Machine};
use crate::model::system::System;
use crate::model::transition::Transition;
use crate::model::unroll::Start;
use crate::sat::solver::Solver;
use crate::sat::unrolling::Unrolling;
use itertools::Itertools;
use std::time::Instant;

/// A reason why the claims of a system always hold.
pub(crate) enum Certificate {
    /// They hold in any step that follows so many in which they do, and in so many from the start.
    Induction(usize),
    /// No run enters these cubes, and outside of them the claims hold. They are over the [plain](Transition::plain) state.
    Invariant(Vec<Cube>),
}

/// That a certificate has been checked.
pub(crate) struct Proof(());

pub(crate) enum Refusal {
    Wrong,
    /// There was no time or no room to tell.
    Unchecked,
}

pub(crate) fn certify(
    system: &System,
    certificate: &Certificate,
    deadline: Instant,
) -> Result<Proof, Refusal> {
    match certificate {
        &Certificate::Induction(depth) => certify_induction(system, depth, deadline),
        Certificate::Invariant(cubes) => {
            let transition = Transition::plain(system, Some(deadline)).ok_or(Refusal::Unchecked)?;
            certify_invariant(&transition.machine(), cubes, deadline)
        }
    }
}

fn certify_induction(system: &System, depth: usize, deadline: Instant) -> Result<Proof, Refusal> {
    let classes = Classes::unrelated(system);
    let mut base = Unrolling::new(system, &classes, Start::Initial, Budget::until(deadline));
    for _ in 0..depth {
        base.extend().ok_or(Refusal::Unchecked)?;
        impossible(base.can_fail(i32::MAX))?;
    }
    let mut step = Unrolling::new(system, &classes, Start::Anywhere, Budget::until(deadline));
    for _ in 0..=depth {
        step.extend().ok_or(Refusal::Unchecked)?;
    }
    impossible(step.can_fail(i32::MAX)).map(Proof)
}

/// That the states outside of `cubes` include the initial ones, lead only to one another, and never fail.
pub(crate) fn certify_invariant(
    machine: &Machine,
    cubes: &[Cube],
    deadline: Instant,
) -> Result<Proof, Refusal> {
    if machine.aig.is_full() {
        return Err(Refusal::Unchecked);
    }
    let is_latch = |lit: &Lit| machine.latches.contains_key(&lit.node());
    if !cubes.iter().all(|cube| cube.iter().all(is_latch) && !machine.has_start(cube)) {
        return Err(Refusal::Wrong);
    }
    let mut solver = Solver::new(deadline);
    let assumed = solver.literal(&machine.aig, machine.assumed);
    solver.add([assumed]);
    for cube in cubes {
        let clause = cube.iter().map(|&lit| solver.literal(&machine.aig, !lit)).collect_vec();
        solver.add(clause);
    }
    for cube in cubes {
        let enters = cube.iter().map(|&lit| solver.literal(&machine.aig, machine.next(lit))).collect_vec();
        impossible(solver.solve(enters, i32::MAX))?;
    }
    let fails = solver.literal(&machine.aig, machine.fails);
    impossible(solver.solve([fails], i32::MAX)).map(Proof)
}

fn impossible(is_satisfiable: Option<bool>) -> Result<(), Refusal> {
    match is_satisfiable {
        Some(false) => Ok(()),
        Some(true) => Err(Refusal::Wrong),
        None => Err(Refusal::Unchecked),
    }
}
