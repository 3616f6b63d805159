//! The order in which the methods are tried, each with more effort in turn.

use crate::budget::deadline_after;
use crate::effort::Effort;
use crate::falsify::cosimulate::Cosimulation;
use crate::falsify::explore::Explorer;
use crate::falsify::wait::Waiter;
use crate::miter::bench::Trace;
use crate::miter::counterexample::Counterexample;
use crate::miter::methods::{Finding, Prover};
use crate::miter::{Miter, Options};
use crate::model::system::{Memories, System};
use crate::prove::conjecture::Conjecturer;
use crate::prove::modules::Modules;
use crate::prove::speculate;
use gatewright_ir::{Ident, Result};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

/// The answer.
pub enum Verdict {
    /// The outputs are equal in every cycle, for all inputs.
    Proved,
    /// They are not, as the simulator has confirmed.
    Differs(Counterexample),
    /// Neither has been shown.
    Undecided(Undecided),
}

/// How far an undecided comparison has come.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Undecided {
    /// No inputs give a difference within this many cycles.
    pub depth: usize,
    /// The cycles that have been simulated.
    pub simulated: u64,
    /// The outputs that have not been proved equal.
    pub outputs: Vec<Ident>,
}

/// What is being tried.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Stage {
    /// Random simulation, after this many cycles of it.
    Simulation(u64),
    /// Finding registers that are equal.
    Correspondence,
    /// Simulation that goes on from runs in which something rare has happened.
    Exploration,
    /// Holding the inputs while timers run.
    Waiting,
    /// Proving that what simulation has not shown never happens.
    Conjecture,
    /// Looking for a difference within this many cycles.
    Bounded(usize),
    /// Induction over this many cycles.
    Induction(usize),
    /// Looking for a run on which registers of one name part.
    Hunting,
    /// Searching the states that can be reached.
    Reachability,
    /// Proving modules of one name equal, from the leaves up.
    Modules,
    /// A difference has been found, and is being made shorter.
    Shrinking,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Simulation(cycles) => write!(f, "simulating, after {cycles} cycles"),
            Self::Correspondence => write!(f, "matching registers"),
            Self::Exploration => write!(f, "exploring rare states"),
            Self::Waiting => write!(f, "waiting for timers"),
            Self::Conjecture => write!(f, "proving what simulation suggests"),
            Self::Bounded(depth) => write!(f, "checking the first {depth} cycles"),
            Self::Induction(depth) => write!(f, "inducting over {depth} cycles"),
            Self::Hunting => write!(f, "looking for registers that part"),
            Self::Reachability => write!(f, "searching the reachable states"),
            Self::Modules => write!(f, "proving module by module"),
            Self::Shrinking => write!(f, "shrinking a counterexample"),
        }
    }
}

impl Miter<'_> {
    /// [`Miter::decide`] for designs that are expected to be equal: it simulates only if their registers do not correspond.
    pub(crate) fn prove(&self, options: &Options) -> Result<Verdict> {
        let effort = Effort { level: 0, deadline: deadline_after(options.timeout) };
        let system = System::new(self, Memories::AsWords);
        let corresponds =
            || matches!(Prover::new(&system, &|_| {}).correspond(effort), Break(Finding::Proof));
        if speculate::proves(&system, effort.share(2)) || corresponds() {
            return Ok(Verdict::Proved);
        }
        let timeout = effort.deadline.saturating_duration_since(Instant::now());
        self.decide(&Options { timeout, ..options.clone() }, &|_| {})
    }

    /// Compares the two designs, and tells `progress` what it is at.
    pub fn decide(&self, options: &Options, progress: &dyn Fn(Stage)) -> Result<Verdict> {
        let deadline = deadline_after(options.timeout);
        let outputs = (0..self.outputs.len()).map(|output| self.output(output).name).collect();
        let mut search = Search {
            miter: self,
            cosimulation: Cosimulation::new(self, options.seed)?,
            progress,
            deadline,
            reached: Undecided { outputs, ..Undecided::default() },
        };
        Ok(search.run(options).break_value().unwrap_or(Verdict::Undecided(search.reached)))
    }
}

struct Search<'a> {
    miter: &'a Miter<'a>,
    cosimulation: Cosimulation<'a>,
    progress: &'a dyn Fn(Stage),
    deadline: Instant,
    reached: Undecided,
}

impl Search<'_> {
    fn run(&mut self, options: &Options) -> ControlFlow<Verdict> {
        let (miter, deadline) = (self.miter, self.deadline);
        let first = Effort { level: 0, deadline };
        let mut efforts =
            (0..).map(|level| Effort { level, deadline }).take_while(|effort| !effort.is_over());
        self.simulate(first)?;
        let system = System::new(miter, Memories::AsWords);
        let mut prover = Prover::new(&system, self.progress);
        if !options.sim_only {
            self.correspond(&mut prover, first)?;
        }

        let mut explorer = Explorer::new(miter, &system, options.seed, first.share(3).deadline);
        let mut waiter = Waiter::new(self.cosimulation.bench(), options.seed);
        if options.sim_only {
            return efforts.try_for_each(|effort| {
                self.simulate(Effort { level: effort.level + 1, ..effort })?;
                self.explore(explorer.as_mut(), waiter.as_mut(), effort)
            });
        }
        self.explore(explorer.as_mut(), None, first.turns(5))?;
        let (mut conjecturer, mut modules) = (Conjecturer::new(miter, &system), None);
        for effort in efforts {
            (self.progress)(Stage::Conjecture);
            explorer.iter_mut().for_each(|explorer| explorer.share(|lanes| conjecturer.observe(lanes)));
            if conjecturer.turn(prover.known(), effort.turns(16)) {
                return Break(Verdict::Proved);
            }
            self.explore(explorer.as_mut(), waiter.as_mut(), effort)?;
            if effort.level > 0 {
                self.correspond(&mut prover, effort)?;
            }
            self.simulate(Effort { level: effort.level + 1, ..effort.turn() })?;
            if let Some(modules) = modules.get_or_insert_with(|| Modules::new(miter, options)) {
                (self.progress)(Stage::Modules);
                if modules.turn(effort.turn()) {
                    return Break(Verdict::Proved);
                }
            }
            let finding = prover.search(effort);
            self.reached.depth = prover.depth;
            self.conclude(finding)?;
        }
        Continue(())
    }

    fn simulate(&mut self, effort: Effort) -> ControlFlow<Verdict> {
        (self.progress)(Stage::Simulation(self.reached.simulated));
        let before = self.cosimulation.cycles;
        let found = self.cosimulation.turn(effort);
        self.reached.simulated += self.cosimulation.cycles - before;
        self.confirm(found)
    }

    fn correspond(&mut self, prover: &mut Prover, effort: Effort) -> ControlFlow<Verdict> {
        self.conclude(prover.correspond(effort))?;
        self.reached.outputs = prover.open_outputs().map(|output| self.miter.output(output).name).collect();
        Continue(())
    }

    /// The kinds of simulation that go on from states that they have found.
    fn explore(
        &mut self,
        explorer: Option<&mut Explorer>,
        waiter: Option<&mut Waiter>,
        effort: Effort,
    ) -> ControlFlow<Verdict> {
        if let Some(explorer) = explorer {
            (self.progress)(Stage::Exploration);
            let before = explorer.cycles();
            let found = explorer.turn(effort.turns(8));
            self.reached.simulated += explorer.cycles() - before;
            self.confirm(found)?;
        }
        let Some(waiter) = waiter else { return Continue(()) };
        (self.progress)(Stage::Waiting);
        let found = waiter.turn(self.cosimulation.bench(), effort.turns(8));
        self.confirm(found)
    }

    fn conclude(&mut self, finding: ControlFlow<Finding>) -> ControlFlow<Verdict> {
        match finding {
            Continue(()) => Continue(()),
            Break(Finding::Proof) => Break(Verdict::Proved),
            Break(Finding::Difference(trace)) => self.confirm(Some(trace)),
        }
    }

    /// A difference counts only if the simulator shows it. The gates may have left a memory free, or
    /// given clocks and resets too few rounds to settle.
    fn confirm(&mut self, found: Option<Trace>) -> ControlFlow<Verdict> {
        let (bench, on_shrinking) = (self.cosimulation.bench(), || (self.progress)(Stage::Shrinking));
        let counterexample =
            found.and_then(|trace| Counterexample::confirm(bench, trace, self.deadline, on_shrinking));
        counterexample.map_or(Continue(()), |counterexample| Break(Verdict::Differs(counterexample)))
    }
}
