//! The syntax tree of sequences and properties (IEEE 1800, clause 16).

use super::syntax::{Expr, Verb};
use gatewright_dialects::sv::Edge;
use gatewright_ir::{Ident, Loc};

/// A concurrent assertion of more than a boolean expression.
pub(super) struct TemporalAssertion {
    pub(super) verb: Verb,
    pub(super) label: Option<Ident>,
    pub(super) event: Option<(Edge, Expr)>,
    pub(super) disable: Option<Expr>,
    pub(super) property: Property,
}

/// A property or a sequence. Which it is follows from its operators.
pub(super) struct Property {
    pub(super) form: Box<Form>,
    pub(super) loc: Loc,
}

pub(super) enum Form {
    Boolean(Expr),
    /// `@(posedge clock) p`
    Clocked((Edge, Expr), Property),
    /// `##[1:3] s`
    Delayed(Range, Property),
    /// A sequence, and the [`Form::Delayed`] ones that follow it.
    Chain(Vec<Property>),
    /// `s[*1:3]`
    Consecutive(Property, Range),
    /// `b[->1:3]`
    Goto(Property, Range),
    /// `b[=1:3]`
    NonConsecutive(Property, Range),
    Intersect(Vec<Property>),
    And(Vec<Property>),
    Or(Vec<Property>),
    Weak(Property),
    Strong(Property),
    Not(Property),
    Always(Property),
    /// `s_eventually p`
    Eventually(Property),
    Until(Property, Property),
    /// `s |-> p`
    Overlapping(Property, Property),
    /// `s |=> p`
    NonOverlapping(Property, Property),
}

/// A number of cycles or of repetitions.
#[derive(Clone, Copy)]
pub(super) enum Range {
    Exactly(Expr),
    /// `low:high`
    Between(Expr, Expr),
    /// `low:$`
    AtLeast(Expr),
    /// `[*]`
    Any,
    /// `[+]`
    OneOrMore,
}
