//! CaDiCaL, for many small questions about one graph. A gate becomes clauses when a question first needs it.

use crate::aig::{Aig, Lit};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;

/// Values of input nodes. Those of the others do not matter.
pub(crate) type Model = Vec<(usize, bool)>;

/// Whether two literals are equal.
pub(crate) enum Answer {
    Equal,
    Differ(Model),
    Unknown,
}

/// Stops the solver.
pub(crate) struct Deadline(pub(crate) Instant);

impl cadical::Callbacks for Deadline {
    fn terminate(&mut self) -> bool {
        Instant::now() >= self.0
    }
}

/// Every call must be given the same graph, which may grow.
pub(crate) struct Solver {
    sat: cadical::Solver<Deadline>,
    deadline: Instant,
    variables: FxHashMap<usize, i32>,
    count: i32,
    questions: usize,
}

impl Solver {
    pub(crate) fn new(deadline: Instant) -> Self {
        // Preprocessing would eliminate variables that the next question has to bring back.
        let mut sat = cadical::Solver::with_config("plain").expect("CaDiCaL has this configuration");
        sat.set_callbacks(Some(Deadline(deadline)));
        sat.add_clause([-1]);
        Self { sat, deadline, variables: [(0, 1)].into_iter().collect(), count: 1, questions: 0 }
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
        let name = |this: &mut Self, lit: Lit, pending: &mut Vec<_>| {
            let variable = *this.variables.entry(lit.node()).or_insert_with(|| {
                this.count += 1;
                pending.push((lit.node(), this.count));
                this.count
            });
            if lit.is_inverted() { -variable } else { variable }
        };
        let result = name(self, root, &mut pending);
        while let Some((node, out)) = pending.pop() {
            if let Some(args) = aig.multiplexer(node) {
                let [select, high, low] = args.map(|arg| name(self, arg, &mut pending));
                for sign in [1, -1] {
                    self.add([-select, sign * high, -sign * out]);
                    self.add([select, sign * low, -sign * out]);
                    if high != -low {
                        self.add([sign * high, sign * low, -sign * out]);
                    }
                }
            } else if let Some(args) = aig.gate(node) {
                let [a, b] = args.map(|arg| name(self, arg, &mut pending));
                self.add([-out, a]);
                self.add([-out, b]);
                self.add([out, -a, -b]);
            }
        }
        result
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
