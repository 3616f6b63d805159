//! The gates that some literals need, down to inputs, state and constants, as a graph of their own.

use super::constants::Constants;
use crate::model::aig::{Aig, Lit};
use crate::sat::solver::Solver;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A constant is an input here, so that the solver can tell whether it matters.
pub(super) struct Cone<'a> {
    whole: &'a Aig,
    constants: &'a Constants,
    pub(super) aig: Aig,
    /// For each input, its node in the whole graph.
    pub(super) leaves: IndexMap<usize, usize, FxBuildHasher>,
    copies: FxHashMap<usize, Lit>,
}

impl<'a> Cone<'a> {
    pub(super) fn new(whole: &'a Aig, constants: &'a Constants) -> Self {
        let (leaves, copies) = Default::default();
        Self { whole, constants, aig: Aig::new(), leaves, copies }
    }

    /// Takes in a literal of the whole graph.
    pub(super) fn copy(&mut self, root: Lit) -> Lit {
        let mut pending = vec![root.node()];
        while let Some(node) = pending.pop() {
            let lit = match (self.constants.value(node), self.whole.gate(node)) {
                _ if self.copies.contains_key(&node) => continue,
                (None, Some([a, b])) => {
                    let Some((a, b)) = self.copied(a).zip(self.copied(b)) else {
                        pending.extend([node, a.node(), b.node()]);
                        continue;
                    };
                    self.aig.and(a, b)
                }
                _ => {
                    self.leaves.insert(self.aig.len(), node);
                    self.aig.input()
                }
            };
            self.copies.insert(node, lit);
        }
        self.copied(root).expect("the root is copied last")
    }

    fn copied(&self, lit: Lit) -> Option<Lit> {
        Some(self.copies.get(&lit.node())?.invert_if(lit.is_inverted()))
    }

    /// After a solution, values of nodes of the whole graph that are enough to make `roots` true.
    pub(super) fn justify(&self, solver: &Solver, roots: &[Lit]) -> impl Iterator<Item = (usize, bool)> {
        let model = solver.justify(&self.aig, roots.iter().copied());
        model.into_iter().map(|(leaf, value)| (self.leaves[&leaf], value))
    }
}
