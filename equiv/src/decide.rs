//! The order in which the methods are tried, each with more effort in turn.

use crate::cosimulate::Cosimulation;
use crate::counterexample::Counterexample;
use crate::effort::Effort;
use crate::miter::{Miter, Options};
use crate::modules::Modules;
use crate::prove::{Finding, Prover};
use crate::system::{Memories, System};
use gatewright_ir::{Ident, Result};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

/// The longest timeout, which keeps the deadline within the clock's range.
const FOREVER: Duration = Duration::from_secs(1 << 32);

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
    /// Compares the two designs, and tells `progress` what it is at.
    pub fn decide(&self, options: &Options, progress: &dyn Fn(Stage)) -> Result<Verdict> {
        let deadline = Instant::now() + options.timeout.min(FOREVER);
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
        let mut efforts =
            (0..).map(|level| Effort { level, deadline }).take_while(|effort| !effort.is_over());
        if options.sim_only {
            return efforts.try_for_each(|effort| self.simulate(effort));
        }
        self.simulate(Effort { level: 0, deadline })?;
        let system = System::new(miter, Memories::AsWords);
        let (mut prover, mut modules) = (Prover::new(&system, self.progress), None);
        for effort in efforts {
            self.conclude(prover.correspond(effort))?;
            self.reached.outputs = prover.open_outputs().map(|output| miter.output(output).name).collect();
            let next = Effort { level: effort.level + 1, deadline };
            self.simulate(next.turn())?;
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
        let found = self.cosimulation.turn(effort);
        self.reached.simulated = self.cosimulation.cycles;
        self.conclude(found.map_or(Continue(()), |cycles| Break(Finding::Difference(cycles))))
    }

    /// A difference counts only if the simulator shows it. The gates may have left a memory free, or
    /// given clocks and resets too few rounds to settle.
    fn conclude(&mut self, finding: ControlFlow<Finding>) -> ControlFlow<Verdict> {
        let bench = self.cosimulation.bench();
        let counterexample = match finding {
            Continue(()) => None,
            Break(Finding::Proof) => return Break(Verdict::Proved),
            Break(Finding::Difference(mut cycles)) => bench.first_difference(&cycles).and_then(|last| {
                (self.progress)(Stage::Shrinking);
                cycles.truncate(last + 1);
                Counterexample::shrunk(bench, cycles, self.deadline)
            }),
        };
        counterexample.map_or(Continue(()), |counterexample| Break(Verdict::Differs(counterexample)))
    }
}
