//! Assignments and unit propagation, with two watched literals for each clause.

use super::{Clause, ConeSolver, Value, Watch};
use crate::model::aig::Lit;
use std::ops::Range;

impl Clause {
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl ConeSolver {
    pub(super) fn attach(&mut self, lits: &[Lit]) -> Clause {
        let start = self.literals.len() as u32;
        self.literals.extend(lits);
        let clause = Clause { start, end: self.literals.len() as u32 };
        self.watches[lits[0].index()].push(Watch { clause, blocker: lits[1] });
        self.watches[lits[1].index()].push(Watch { clause, blocker: lits[0] });
        clause
    }

    pub(super) fn detach(&mut self, clause: Clause) {
        for lit in &self.literals[clause.range()][..2] {
            let watches = &mut self.watches[lit.index()];
            let position = watches.iter().rposition(|watch| watch.clause == clause);
            watches.swap_remove(position.expect("the first two literals are watched"));
        }
    }

    #[inline]
    pub(super) fn assign(&mut self, lit: Lit, reason: Clause) {
        self.values[lit.index()] = Value::True;
        self.values[(!lit).index()] = Value::False;
        let variable = &mut self.variables[lit.node()];
        variable.level = self.levels.len() as u32;
        variable.reason = reason;
        self.trail.push(lit);
    }

    /// Starts a level with a literal that is not false.
    pub(super) fn decide(&mut self, lit: Lit) {
        self.levels.push(self.trail.len());
        if !self.holds(lit) {
            self.assign(lit, Clause::default());
        }
    }

    /// Keeps so many levels.
    pub(super) fn backtrack(&mut self, level: usize) {
        let Some(&start) = self.levels.get(level) else { return };
        for lit in self.trail.drain(start..) {
            let variable = &mut self.variables[lit.node()];
            variable.phase = !lit.is_inverted();
            self.undecided = self.undecided.max(variable.position as usize + 1);
            let value = if variable.is_in_cone { Value::Open } else { Value::Outside };
            self.values[2 * lit.node()..][..2].fill(value);
        }
        self.undecided = self.undecided.min(self.order.len());
        self.levels.truncate(level);
        self.propagated = start;
    }

    /// Assigns all that follows from the trail, and gives a clause that has become false.
    pub(super) fn propagate(&mut self) -> Option<Clause> {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.watches[(!lit).index()]);
            self.work += 2 + watches.len() as u64 / 4;
            let conflict = self.visit(!lit, &mut watches);
            self.watches[(!lit).index()] = watches;
            if conflict.is_some() {
                return conflict;
            }
        }
        None
    }

    /// Looks at the clauses that watch a literal which has become false.
    #[inline]
    fn visit(&mut self, falsified: Lit, watches: &mut Vec<Watch>) -> Option<Clause> {
        // What holds without assumptions holds for every later cone too, so it must reach all clauses.
        let ignored = if self.levels.is_empty() { Value::True } else { Value::Outside };
        let is_satisfied = |value: Value| value == Value::True || value == ignored;
        let mut index = 0;
        while let Some(&Watch { clause, blocker }) = watches.get(index) {
            index += 1;
            if is_satisfied(self.values[blocker.index()]) {
                continue;
            }
            self.work += 1;
            let lits = &mut self.literals[clause.range()];
            if lits[0] == falsified {
                lits.swap(0, 1);
            }
            let other = lits[0];
            watches[index - 1].blocker = other;
            if is_satisfied(self.values[other.index()]) {
                continue;
            }
            if let Some(open) =
                (2..lits.len()).find(|&at| self.values[lits[at].index()] != Value::False && lits[at] != other)
            {
                lits.swap(1, open);
                index -= 1;
                self.watches[lits[1].index()].push(watches.swap_remove(index));
            } else if self.values[other.index()] == Value::False {
                return Some(clause);
            } else {
                self.assign(other, clause);
            }
        }
        None
    }
}
