//! A concurrent assertion of a temporal property, as SystemVerilog says it (IEEE 1800, clause 16).

use super::model::AssertionKind;
use gatewright_dialects::sv::Edge;
use gatewright_dialects::word::Word;
use gatewright_ir::Ident;

/// A position in [`Concurrent::signals`].
pub(crate) type Signal = usize;

/// `label: assert property (@(posedge clock) disable iff (disable) property)`
pub(crate) struct Concurrent {
    pub(crate) kind: AssertionKind,
    pub(crate) label: Option<Ident>,
    pub(crate) clock: Option<(Edge, Signal)>,
    pub(crate) disable: Option<Signal>,
    pub(crate) property: Property,
    /// Its expressions, all of one bit.
    pub(crate) signals: Vec<Word>,
}

/// A property or a sequence.
pub(crate) enum Property {
    Bit(Signal),
    /// `@(edge clock) p`
    Clocked(Edge, Signal, Box<Property>),
    /// `##2 s`
    Delay(Count, Box<Property>),
    /// `a ##1 b ##0 c`. A part that is no [`Property::Delay`] follows with `##0`.
    Concat(Vec<Property>),
    /// `s[*2]`, `b[->2]` or `b[=2]`
    Repeat(Repetition, Count, Box<Property>),
    Junction(Junction, Vec<Property>),
    Not(Box<Property>),
    Weak(Box<Property>),
    Strong(Box<Property>),
    Always(Box<Property>),
    Eventually(Box<Property>),
    Until(Box<Property>, Box<Property>),
    /// `s |-> p`, or `s |=> p` if the consequent starts in the next cycle.
    Implication {
        antecedent: Box<Property>,
        consequent: Box<Property>,
        is_next_cycle: bool,
    },
}

/// `least:most`. Without `most`, there is no bound.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub(crate) least: u64,
    pub(crate) most: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Repetition {
    Consecutive,
    Goto,
    NonConsecutive,
}

#[derive(Clone, Copy)]
pub(crate) enum Junction {
    And,
    Or,
    Intersect,
}
