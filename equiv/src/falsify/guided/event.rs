//! What can happen at a gate.

use crate::model::aig::Lit;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Event {
    /// The literal is true.
    Holds(Lit),
    /// The node has one value in A and the other in B.
    Differs(usize),
}

impl Event {
    pub(super) const PER_NODE: usize = 3;

    /// Its position among all events.
    pub(super) fn number(self) -> usize {
        match self {
            Self::Holds(lit) => Self::PER_NODE * lit.node() + usize::from(lit.is_inverted()),
            Self::Differs(node) => Self::PER_NODE * node + 2,
        }
    }

    pub(super) fn numbered(number: usize) -> Self {
        match (number / Self::PER_NODE, number % Self::PER_NODE) {
            (node, 2) => Self::Differs(node),
            (node, kind) => Self::Holds(Lit::of(node).invert_if(kind == 1)),
        }
    }

    pub(super) fn node(self) -> usize {
        match self {
            Self::Holds(lit) => lit.node(),
            Self::Differs(node) => node,
        }
    }
}
