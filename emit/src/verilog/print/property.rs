//! Concurrent assertions. An operand is in parentheses unless it binds more tightly than its operator.

use super::Printer;
use super::expression::Binding;
use super::layout::Breaks;
use crate::verilog::build::syntax::Expr;
use crate::verilog::prepare::{Concurrent, Count, Junction, Property, Repetition};
use gatewright_dialects::sv::Edge;

/// How tightly an operator of sequences and properties binds, loosest first (IEEE 1800, table 16-3).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// A clock, `always` or `s_eventually`, which take all that follows them.
    Prefix,
    Implication,
    Until,
    Or,
    And,
    Not,
    Intersect,
    Concat,
    Repeat,
    Atom,
}

impl Printer<'_> {
    /// `signals` are the expressions that the assertion refers to.
    pub(super) fn concurrent_assertion(&mut self, assertion: &Concurrent, signals: &[Expr]) {
        if let Some(label) = assertion.label {
            self.out.text(&label).text(": ");
        }
        self.out.text(assertion.kind.keyword()).text(" property (").open(Breaks::AsNeeded);
        if let Some((edge, clock)) = assertion.clock {
            self.clocking(edge, signals[clock]);
        }
        if let Some(disable) = assertion.disable {
            self.out.text("disable iff (");
            self.root(signals[disable]);
            self.out.text(")").space();
        }
        self.property(&assertion.property, Level::Prefix, signals);
        self.out.close().text(")");
    }

    fn clocking(&mut self, edge: Edge, clock: Expr) {
        self.out.text("@(").text(edge.keyword()).text(" ");
        self.expression(clock, Binding::Atom);
        self.out.text(")").space();
    }

    /// A property where nothing that binds less than `least` may stand bare.
    fn property(&mut self, property: &Property, least: Level, signals: &[Expr]) {
        if let &Property::Bit(signal) = property {
            // `~a[*2]` would repeat `~a`, but does not look it.
            let binding = if least == Level::Atom { Binding::Atom } else { Binding::Unary };
            return self.expression(signals[signal], binding);
        }
        let is_enclosed = level(property) < least;
        self.out.text(if is_enclosed { "(" } else { "" }).open(Breaks::AsNeeded);
        stacker::maybe_grow(256 << 10, 4 << 20, || self.operator(property, signals));
        self.out.close().text(if is_enclosed { ")" } else { "" });
    }

    fn operator(&mut self, property: &Property, signals: &[Expr]) {
        let operand = |p: &mut Self, before: &str, operand: &Property, least| {
            p.out.text(before);
            p.property(operand, least, signals);
        };
        match property {
            Property::Bit(_) => operand(self, "", property, Level::Atom),
            &Property::Clocked(edge, clock, ref inner) => {
                self.clocking(edge, signals[clock]);
                operand(self, "", inner, Level::Concat);
            }
            &Property::Delay(count, ref inner) => {
                let is_range = count.most != Some(count.least);
                self.out.text(if is_range { "##[" } else { "##" });
                self.count(count);
                operand(self, if is_range { "] " } else { " " }, inner, Level::Repeat);
            }
            Property::Concat(parts) => {
                operand(self, "", &parts[0], Level::Concat);
                for part in &parts[1..] {
                    self.out.space();
                    match part {
                        Property::Delay(..) => self.operator(part, signals),
                        _ => operand(self, "##0 ", part, Level::Repeat),
                    }
                }
            }
            &Property::Repeat(repetition, count, ref inner) => {
                operand(self, "", inner, Level::Atom);
                self.out.text(match repetition {
                    Repetition::Consecutive => "[*",
                    Repetition::Goto => "[->",
                    Repetition::NonConsecutive => "[=",
                });
                self.count(count);
                self.out.text("]");
            }
            Property::Junction(junction, parts) => {
                let (keyword, least) = match junction {
                    Junction::Or => ("or ", Level::And),
                    Junction::And => ("and ", Level::Not),
                    Junction::Intersect => ("intersect ", Level::Concat),
                };
                operand(self, "", &parts[0], least);
                for part in &parts[1..] {
                    self.out.space();
                    operand(self, keyword, part, least);
                }
            }
            Property::Not(inner) => operand(self, "not ", inner, Level::Repeat),
            Property::Weak(inner) | Property::Strong(inner) => {
                let keyword = if matches!(property, Property::Weak(_)) { "weak(" } else { "strong(" };
                operand(self, keyword, inner, Level::Prefix);
                self.out.text(")");
            }
            Property::Always(inner) => operand(self, "always ", inner, Level::Not),
            Property::Eventually(inner) => operand(self, "s_eventually ", inner, Level::Not),
            Property::Until(invariant, end) => {
                operand(self, "", invariant, Level::Or);
                self.out.space();
                operand(self, "until ", end, Level::Or);
            }
            Property::Implication { antecedent, consequent, is_next_cycle } => {
                operand(self, "", antecedent, Level::Or);
                self.out.space();
                // Nothing follows a consequent, so a prefix may stand bare in it.
                operand(self, if *is_next_cycle { "|=> " } else { "|-> " }, consequent, Level::Prefix);
            }
        }
    }

    /// `2`, `2:5` or `2:$`
    fn count(&mut self, Count { least, most }: Count) {
        self.out.number(least);
        match most {
            Some(most) if most == least => {}
            Some(most) => _ = self.out.text(":").number(most),
            None => _ = self.out.text(":$"),
        }
    }
}

fn level(property: &Property) -> Level {
    match property {
        Property::Clocked(..) | Property::Always(_) | Property::Eventually(_) => Level::Prefix,
        Property::Implication { .. } => Level::Implication,
        Property::Until(..) => Level::Until,
        Property::Junction(Junction::Or, _) => Level::Or,
        Property::Junction(Junction::And, _) => Level::And,
        Property::Not(_) => Level::Not,
        Property::Junction(Junction::Intersect, _) => Level::Intersect,
        Property::Delay(..) | Property::Concat(_) => Level::Concat,
        Property::Repeat(..) => Level::Repeat,
        Property::Bit(_) | Property::Weak(_) | Property::Strong(_) => Level::Atom,
    }
}
