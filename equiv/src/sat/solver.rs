//! CaDiCaL, for many small questions about one graph. A gate becomes clauses when a question first needs it.

use super::cnf;
use crate::budget::Budget;
use crate::model::aig::{Aig, Lit};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::time::Instant;

/// The work of a conflict, which is one more for each so many variables.
const CONFLICT_WORK: u64 = 3000;
const VARIABLES_A_UNIT: u64 = 4;

/// Values of input nodes. Those of the others do not matter.
pub(crate) type Model = Vec<(usize, bool)>;

/// Whether two literals are equal.
pub(crate) enum Answer {
    Equal,
    Differ(Model),
    Unknown,
}

/// Counts the solver's work, and stops it when its budget is spent.
pub(crate) struct Meter {
    budget: Budget,
    work: u64,
    /// What a conflict counts as. While that is zero, the solver need not tell of any.
    conflict_work: u64,
}

impl Meter {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, work: 0, conflict_work: 0 }
    }
}

impl cadical::Callbacks for Meter {
    fn terminate(&mut self) -> bool {
        self.budget.is_spent(self.work)
    }

    fn max_length(&self) -> i32 {
        if self.conflict_work > 0 { i32::MAX } else { 0 }
    }

    fn learn(&mut self, _: &[i32]) {
        self.work += self.conflict_work;
    }
}

/// Every call must be given the same graph, which may grow.
pub(crate) struct Solver {
    sat: cadical::Solver<Meter>,
    deadline: Instant,
    variables: FxHashMap<usize, i32>,
    count: i32,
    questions: usize,
}

impl Solver {
    pub(crate) fn new(deadline: Instant) -> Self {
        // Preprocessing would eliminate variables that the next question has to bring back.
        Self::with_config("plain", Meter::new(Budget::until(deadline)))
    }

    /// For a few hard questions. It simplifies its clauses, and counts its [work](Self::work).
    pub(crate) fn for_hard_questions(budget: Budget) -> Self {
        Self::with_config("default", Meter { conflict_work: CONFLICT_WORK, ..Meter::new(budget) })
    }

    fn with_config(config: &str, meter: Meter) -> Self {
        let deadline = meter.budget.deadline;
        let mut sat = cadical::Solver::with_config(config).expect("CaDiCaL has this configuration");
        sat.set_callbacks(Some(meter));
        sat.add_clause([-1]);
        Self { sat, deadline, variables: [(0, 1)].into_iter().collect(), count: 1, questions: 0 }
    }

    fn meter(&mut self) -> &mut Meter {
        self.sat.get_callbacks().expect("a solver has a meter")
    }

    /// Adds to the work that has been done, and gives all of it.
    pub(crate) fn work(&mut self, more: u64) -> u64 {
        let variables = self.count as u64;
        let meter = self.meter();
        meter.conflict_work = CONFLICT_WORK + variables / VARIABLES_A_UNIT;
        meter.work += more;
        meter.work
    }

    /// A model assigns every variable, so those of old questions slow the new ones down.
    pub(crate) fn is_stale(&self) -> bool {
        self.questions * self.count as usize > 1 << 18 && self.questions > 32
    }

    /// A variable that stands for no gate.
    pub(crate) fn fresh(&mut self) -> i32 {
        self.count += 1;
        self.count
    }

    /// The solver's name for a literal.
    pub(crate) fn literal(&mut self, aig: &Aig, root: Lit) -> i32 {
        let mut pending = Vec::new();
        let result = self.name(root, &mut pending);
        while let Some(node) = pending.pop() {
            for clause in cnf::clauses(aig, node) {
                let names: SmallVec<[i32; 3]> =
                    clause.iter().map(|&lit| self.name(lit, &mut pending)).collect();
                self.add(names);
            }
        }
        result
    }

    /// A node that has had no name is `pending`.
    fn name(&mut self, lit: Lit, pending: &mut Vec<usize>) -> i32 {
        let variable = *self.variables.entry(lit.node()).or_insert_with(|| {
            pending.push(lit.node());
            self.count += 1;
            self.count
        });
        if lit.is_inverted() { -variable } else { variable }
    }

    /// How many nodes it knows.
    pub(crate) fn size(&self) -> u64 {
        self.count as u64
    }

    pub(crate) fn add(&mut self, clause: impl IntoIterator<Item = i32>) {
        self.sat.add_clause(clause);
    }

    /// Whether the assumptions can all hold; none if that takes more conflicts, or more time.
    pub(crate) fn solve(
        &mut self,
        assumptions: impl IntoIterator<Item = i32>,
        conflicts: i32,
    ) -> Option<bool> {
        self.questions += 1;
        self.sat.set_limit("conflicts", conflicts).expect("CaDiCaL has this limit");
        self.sat.solve_with(assumptions)
    }

    /// After a refutation, whether it has used an assumption.
    pub(crate) fn has_needed(&self, assumption: i32) -> bool {
        self.sat.failed(assumption)
    }

    /// After a solution, whether a literal is true in it.
    pub(crate) fn holds(&self, literal: i32) -> bool {
        self.sat.value(literal) == Some(true)
    }

    /// After a solution, the value of a node. One that no question has needed is false.
    pub(crate) fn value(&self, node: usize) -> bool {
        self.variables.get(&node).is_some_and(|&variable| self.holds(variable))
    }

    /// After a solution, the inputs that are enough to give `roots` their values in it.
    pub(crate) fn justify(&self, aig: &Aig, roots: impl IntoIterator<Item = Lit>) -> Model {
        let holds =
            |lit: Lit| (self.sat.value(self.variables[&lit.node()]) == Some(true)) != lit.is_inverted();
        justify(aig, roots, holds)
    }

    /// Compares two literals. It may start afresh, so it is not for a solver that has been [told](Self::add)
    /// more.
    pub(crate) fn compare(&mut self, aig: &Aig, pair: [Lit; 2], conflicts: i32) -> Answer {
        if self.is_stale() {
            *self = Self::new(self.deadline);
        }
        let [a, b] = pair.map(|lit| self.literal(aig, lit));
        for assumptions in [[a, -b], [-a, b]] {
            match self.solve(assumptions, conflicts) {
                Some(true) => return Answer::Differ(self.justify(aig, pair)),
                Some(false) => self.add(assumptions.map(|assumption| -assumption)),
                None => return Answer::Unknown,
            }
        }
        Answer::Equal
    }
}

/// The inputs that are enough to give `roots` their values, where `holds` gives that of each literal.
pub(crate) fn justify(aig: &Aig, roots: impl IntoIterator<Item = Lit>, holds: impl Fn(Lit) -> bool) -> Model {
    let (mut pending, mut seen, mut model) = (Vec::from_iter(roots), FxHashSet::default(), Model::new());
    while let Some(lit) = pending.pop() {
        let node = lit.node();
        if node == 0 || !seen.insert(node) {
            continue;
        }
        match (aig.multiplexer(node), aig.gate(node)) {
            (Some([select, high, low]), _) => {
                pending.extend([if holds(select) { high } else { low }, select])
            }
            (_, Some(args)) if holds(Lit::of(node)) => pending.extend(args),
            (_, Some([a, b])) => {
                let prefers_b = holds(a) || !holds(b) && seen.contains(&b.node());
                pending.push(if prefers_b { b } else { a });
            }
            (_, None) => model.push((node, holds(Lit::of(node)))),
        }
    }
    model
}
