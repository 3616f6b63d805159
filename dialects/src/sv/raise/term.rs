//! Values that are folded as they are computed, so that a loop over constants builds no ops.

use super::Raiser;
use super::drive::Update;
use crate::comb::{Extract, Logic};
use crate::hw::Bitcast;
use crate::sv;
use crate::word::Meaning;
use gatewright_ir::{Bits, OpRef, Type, Value};
use itertools::Itertools;
use std::collections::hash_map::Entry;
use std::rc::Rc;

/// How many ops a search for the source of a value looks through. Bodies may have cycles.
pub(super) const REACH: usize = 256;

/// A value of the module, or a constant that has no op yet.
#[derive(Clone, PartialEq)]
pub(super) enum Term {
    Bits(Rc<Bits>),
    Value(Value),
}

impl From<Bits> for Term {
    fn from(bits: Bits) -> Self {
        Self::Bits(Rc::new(bits))
    }
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

/// What an op computes. `$signed` and `$unsigned` keep the bits of their argument.
pub(super) fn meaning(op: OpRef) -> Option<Meaning> {
    let is_cast = op.get().is_some_and(|sv::System { function, arguments }| {
        matches!(function.as_str(), "signed" | "unsigned")
            && arguments.len() == 1
            && op.operand_ty(0).width() == op.ty().width()
    });
    Meaning::of(op).or(is_cast.then_some(Meaning::Identity))
}

impl Raiser<'_> {
    /// The bits of a term, if it is computed from constants alone.
    pub(super) fn bits(&mut self, term: &Term) -> Option<Rc<Bits>> {
        match term {
            Term::Bits(bits) => Some(bits.clone()),
            Term::Value(value) => self.constant(*value),
        }
    }

    pub(super) fn constant(&mut self, root: Value) -> Option<Rc<Bits>> {
        if let Some(known) = self.constants.get(&root) {
            return known.clone();
        }
        let mut pending = vec![(root, false)];
        while let Some((value, is_ready)) = pending.pop() {
            if is_ready {
                let bits = self.evaluate(value);
                self.constants.insert(value, bits);
            } else if let Entry::Vacant(entry) = self.constants.entry(value) {
                entry.insert(None);
                pending.push((value, true));
                let op = self.b.definer(value).filter(|&op| meaning(op).is_some());
                let operands = op.map_or(&[][..], OpRef::operands).iter().copied();
                pending.extend(operands.chain(self.same_as(value)).map(|operand| (operand, false)));
            }
        }
        self.constants[&root].clone()
    }

    /// The bits of a value whose operands have been tried as constants.
    fn evaluate(&self, value: Value) -> Option<Rc<Bits>> {
        if let Some(same) = self.same_as(value) {
            return self.constants[&same].clone();
        }
        let op = self.b.definer(value)?;
        let meaning = meaning(op).filter(|_| op.ty().width().is_some())?;
        let operands = op.operands().iter().map(|operand| self.constants[operand].as_deref());
        let operands: Vec<&Bits> = operands.collect::<Option<_>>()?;
        meaning.evaluate(op, op.result_index(value)?, operands.into_iter().cloned()).map(Rc::new)
    }

    /// What a read has become, or what is assigned to the whole of a wire.
    pub(super) fn same_as(&self, value: Value) -> Option<Value> {
        if let Some(&read) = self.reads.get(&value) {
            return Some(read);
        }
        let variable = &self.variables[self.placeholders.get(&value)?];
        let [driver] = &variable.drivers[..] else { return None };
        let is_whole = self.b.ty(driver.value).width() == Some(variable.width);
        (is_whole && matches!(driver.update, Update::Continuous)).then_some(driver.value)
    }

    /// Where the bits of `value` from `low` up come from, through reads, casts and extracts.
    pub(super) fn source(&self, mut value: Value, mut low: u32) -> (Value, u32) {
        for _ in 0..REACH {
            if let Some(&read) = self.reads.get(&value) {
                value = read;
            } else if let Some(Bitcast { input }) = self.b.get(value) {
                value = input;
            } else if let Some(extract) = self.b.get::<Extract>(value) {
                (value, low) = (extract.input, low + extract.low);
            } else {
                break;
            }
        }
        (value, low)
    }

    pub(super) fn width(&mut self, term: &Term) -> u32 {
        match term {
            Term::Bits(bits) => bits.width(),
            Term::Value(value) => self.b.width(*value),
        }
    }

    /// The packed bits of a term, as a value.
    pub(super) fn integer(&mut self, term: &Term) -> Value {
        match term {
            Term::Bits(bits) => self.b.constant(bits),
            Term::Value(value) => self.b.packed(*value),
        }
    }

    pub(super) fn typed(&mut self, term: &Term, ty: Type) -> Value {
        let value = match term {
            Term::Bits(bits) => self.b.constant(bits),
            Term::Value(value) => *value,
        };
        self.b.cast(value, ty)
    }

    pub(super) fn slice(&mut self, term: &Term, low: u32, width: u32) -> Term {
        if width == self.width(term) {
            return term.clone();
        }
        if let Some(bits) = self.bits(term) {
            return bits.extract(low, width).into();
        }
        let whole = self.integer(term);
        self.b.extract(whole, low, width).into()
    }

    /// Puts terms side by side, the first in the lowest bits.
    pub(super) fn join(&mut self, parts: &[Term]) -> Term {
        if let [only] = parts {
            return only.clone();
        }
        if let Some(constants) = parts.iter().rev().map(|part| self.bits(part)).collect::<Option<Vec<_>>>() {
            return Bits::concat(constants.iter().map(|bits| &**bits)).into();
        }
        let values = parts.iter().rev().map(|part| self.integer(part)).collect_vec();
        self.b.concat(&values).into()
    }

    pub(super) fn choose(&mut self, cond: Value, on_true: &Term, on_false: &Term) -> Term {
        if on_true == on_false {
            return on_true.clone();
        }
        let (on_true, on_false) = (self.integer(on_true), self.integer(on_false));
        self.b.mux(cond, on_true, on_false).into()
    }
}
