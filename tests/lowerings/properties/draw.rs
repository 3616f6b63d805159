//! Random properties, and their MLIR.

use super::model::{Count, Property, Sequence};
use proptest::option;
use proptest::prelude::*;

/// A property reads so many bits of the input, from bit 0 up.
pub(super) const BITS: u32 = 3;

const BIT: &str = "i1";
const SEQUENCE: &str = "!ltl.sequence";
const PROPERTY: &str = "!ltl.property";

fn count() -> impl Strategy<Value = Count> {
    (0..3usize, option::weighted(0.8, 0..3usize)).prop_map(|(least, more)| Count { least, more })
}

fn bounded_count() -> impl Strategy<Value = Count> {
    (0..3usize, 0..2usize).prop_map(|(least, more)| Count { least, more: Some(more) })
}

fn sequence() -> impl Strategy<Value = Sequence> {
    let leaf = prop_oneof![
        8 => (0..BITS).prop_map(Sequence::Bit),
        1 => Just(Sequence::True),
        1 => (bounded_count(), 0..BITS).prop_map(|(count, bit)| Sequence::Goto(count, bit)),
        1 => (bounded_count(), 0..BITS).prop_map(|(count, bit)| Sequence::NonConsecutive(count, bit)),
    ];
    leaf.prop_recursive(2, 8, 2, |inner| {
        let part = || inner.clone().prop_map(Box::new);
        let one_cycle =
            || Box::new(Sequence::Delay(Count { least: 1, more: Some(0) }, Box::new(Sequence::True)));
        prop_oneof![
            (count(), part()).prop_map(|(count, s)| Sequence::Delay(count, s)),
            (count(), part()).prop_map(|(count, s)| Sequence::Repeat(count, s)),
            (part(), count(), part())
                .prop_map(|(a, count, b)| Sequence::Concat(a, Box::new(Sequence::Delay(count, b)))),
            part().prop_map(move |a| Sequence::Concat(a, one_cycle())),
            (part(), part()).prop_map(|(a, b)| Sequence::Concat(a, b)),
            (part(), part()).prop_map(|(a, b)| Sequence::And(a, b)),
            (part(), part()).prop_map(|(a, b)| Sequence::Or(a, b)),
            (part(), part()).prop_map(|(a, b)| Sequence::Intersect(a, b)),
        ]
    })
}

pub(super) fn property() -> impl Strategy<Value = Property> {
    let leaf = prop_oneof![
        8 => sequence().prop_map(Property::Plain),
        1 => sequence().prop_map(Property::Weak),
        1 => sequence().prop_map(Property::Strong),
        1 => any::<bool>().prop_map(Property::Constant),
    ];
    leaf.prop_recursive(2, 8, 2, |inner| {
        let part = || inner.clone().prop_map(Box::new);
        let always = |p| Property::Not(Box::new(Property::Eventually(Box::new(Property::Not(p)))));
        prop_oneof![
            part().prop_map(Property::Not),
            part().prop_map(Property::Eventually),
            part().prop_map(always),
            (sequence(), part()).prop_map(|(s, p)| Property::Implication(s, p)),
            (part(), part()).prop_map(|(p, q)| Property::And(p, q)),
            (part(), part()).prop_map(|(p, q)| Property::Or(p, q)),
            (part(), part()).prop_map(|(p, q)| Property::Until(p, q)),
        ]
    })
}

/// A value in the text.
pub(super) struct Value {
    pub(super) name: String,
    pub(super) ty: &'static str,
}

/// Ops that read the bits `%b0`, `%b1` and so on, and the constant `%true`.
#[derive(Default)]
pub(super) struct Text(pub(super) Vec<String>);

impl Text {
    fn op(&mut self, name: &str, operands: &[Value], suffix: &str, ty: &'static str) -> Value {
        let names: Vec<&str> = operands.iter().map(|operand| &*operand.name).collect();
        let types: Vec<&str> = operands.iter().map(|operand| operand.ty).collect();
        self.line(&format!("{name} {}{suffix} : {}", names.join(", "), types.join(", ")), ty)
    }

    fn line(&mut self, op: &str, ty: &'static str) -> Value {
        let name = format!("%t{}", self.0.len());
        self.0.push(format!("{name} = {op}"));
        Value { name, ty }
    }

    fn counted(&mut self, name: &str, input: Value, Count { least, more }: Count) -> Value {
        let more = more.map(|more| format!(", {more}")).unwrap_or_default();
        self.op(name, &[input], &format!(", {least}{more}"), SEQUENCE)
    }

    fn junction(&mut self, name: &str, operands: [Value; 2]) -> Value {
        let ty = [PROPERTY, SEQUENCE].into_iter().find(|&ty| operands.iter().any(|operand| operand.ty == ty));
        self.op(name, &operands, "", ty.unwrap_or(BIT))
    }

    fn sequence(&mut self, sequence: &Sequence) -> Value {
        let bit = |bit| Value { name: format!("%b{bit}"), ty: BIT };
        match sequence {
            Sequence::Bit(index) => bit(index),
            Sequence::True => Value { name: "%true".into(), ty: BIT },
            Sequence::Goto(count, index) => self.counted("ltl.goto_repeat", bit(index), *count),
            Sequence::NonConsecutive(count, index) => {
                self.counted("ltl.non_consecutive_repeat", bit(index), *count)
            }
            Sequence::Delay(count, s) | Sequence::Repeat(count, s) => {
                let name = if matches!(sequence, Sequence::Delay(..)) { "ltl.delay" } else { "ltl.repeat" };
                let input = self.sequence(s);
                self.counted(name, input, *count)
            }
            Sequence::Concat(a, b) | Sequence::And(a, b) | Sequence::Or(a, b) | Sequence::Intersect(a, b) => {
                let operands = [self.sequence(a), self.sequence(b)];
                match sequence {
                    Sequence::Concat(..) => self.op("ltl.concat", &operands, "", SEQUENCE),
                    Sequence::And(..) => self.junction("ltl.and", operands),
                    Sequence::Or(..) => self.junction("ltl.or", operands),
                    _ => self.junction("ltl.intersect", operands),
                }
            }
        }
    }

    /// An operand of `and` or `or`. Two sequences would be joined as sequences, which differs if one can be empty.
    fn as_property(&mut self, property: &Property) -> Value {
        let value = self.property(property);
        if value.ty == SEQUENCE { self.op("ltl.weak", &[value], "", PROPERTY) } else { value }
    }

    pub(super) fn property(&mut self, property: &Property) -> Value {
        let (name, operands) = match property {
            Property::Constant(value) => {
                return self.line(&format!("ltl.boolean_constant {value}"), PROPERTY);
            }
            Property::Plain(s) => return self.sequence(s),
            Property::And(p, q) | Property::Or(p, q) => {
                let operands = [self.as_property(p), self.as_property(q)];
                return self.junction(
                    if matches!(property, Property::And(..)) { "ltl.and" } else { "ltl.or" },
                    operands,
                );
            }
            Property::Weak(s) => ("ltl.weak", vec![self.sequence(s)]),
            Property::Strong(s) => ("ltl.strong", vec![self.sequence(s)]),
            Property::Not(p) => ("ltl.not", vec![self.property(p)]),
            Property::Eventually(p) => ("ltl.eventually", vec![self.property(p)]),
            Property::Implication(s, p) => ("ltl.implication", vec![self.sequence(s), self.property(p)]),
            Property::Until(p, q) => ("ltl.until", vec![self.property(p), self.property(q)]),
        };
        self.op(name, &operands, "", PROPERTY)
    }
}
