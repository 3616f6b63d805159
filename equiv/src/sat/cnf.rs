//! The clauses of a gate, after Tseitin. Three gates that make a multiplexer or an xor have one variable.

use crate::model::aig::{Aig, Lit};
use smallvec::{SmallVec, smallvec};

pub(crate) type Clause = SmallVec<[Lit; 3]>;

/// They hold exactly if the node has the value of its gate. An input has none.
pub(crate) fn clauses(aig: &Aig, node: usize) -> SmallVec<[Clause; 6]> {
    let out = Lit::of(node);
    let mut clauses = SmallVec::new();
    if let Some(multiplexer) = aig.multiplexer(node) {
        let [select, high, low] = multiplexer;
        for [high, low, out] in [[high, low, out], [!high, !low, !out]] {
            clauses.push(smallvec![!out, !select, high]);
            clauses.push(smallvec![!out, select, low]);
            // This follows from the others, and propagates sooner.
            if high != !low {
                clauses.push(smallvec![!out, high, low]);
            }
        }
    } else if let Some([a, b]) = aig.gate(node) {
        clauses.extend([smallvec![!out, a], smallvec![!out, b], smallvec![out, !a, !b]]);
    }
    clauses
}
