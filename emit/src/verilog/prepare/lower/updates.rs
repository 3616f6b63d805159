//! The statements of a clocked process, in which updates under the same condition share an `if`.
//!
//! ```text
//! if (load) a <= x;            if (load) begin
//! c <= z;                =>      a <= x;
//! if (load) b <= y;              b <= y;
//!                              end
//!                              c <= z;
//! ```
//!
//! Each register is assigned once on any path, and without blocking, so the order does not matter.

use crate::verilog::prepare::graph::Graph;
use crate::verilog::prepare::model::{Action, Statement};
use gatewright_dialects::word::Word;
use gatewright_ir::Loc;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Updates {
    entries: Vec<Entry>,
    /// The position of the `if` for each condition.
    branches: FxHashMap<Word, usize>,
}

enum Entry {
    Statement(Statement),
    If(Word, Box<[Updates; 2]>),
}

impl Updates {
    pub(super) fn push(&mut self, statement: Statement) {
        self.entries.push(Entry::Statement(statement));
    }

    /// What runs if `cond` holds, and what runs otherwise.
    pub(super) fn under(&mut self, cond: Word) -> &mut [Self; 2] {
        let position = *self.branches.entry(cond).or_insert(self.entries.len());
        if position == self.entries.len() {
            self.entries.push(Entry::If(cond, Box::default()));
        }
        match &mut self.entries[position] {
            Entry::If(_, sides) => sides,
            Entry::Statement(_) => unreachable!("a branch is at this position"),
        }
    }

    pub(super) fn into_statements(self, graph: &mut Graph) -> Vec<Statement> {
        let statement = |entry| match entry {
            Entry::Statement(statement) => Some(statement),
            Entry::If(cond, sides) => {
                let [then, otherwise] = (*sides).map(|side| side.into_statements(graph));
                branch(graph, cond, then, otherwise)
            }
        };
        self.entries.into_iter().filter_map(statement).collect()
    }
}

/// An `if` that has something to do when its condition holds.
fn branch(
    graph: &mut Graph,
    cond: Word,
    then: Vec<Statement>,
    otherwise: Vec<Statement>,
) -> Option<Statement> {
    let action = match (then.is_empty(), otherwise.is_empty()) {
        (true, true) => return None,
        (true, false) => Action::If { cond: graph.not(cond), then: otherwise, otherwise: then },
        (false, _) => Action::If { cond, then, otherwise },
    };
    Some(Statement::new(action, Loc::UNKNOWN))
}
