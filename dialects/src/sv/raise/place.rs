//! References as parts of variables, and the logic that reads and writes those.

use super::Raiser;
use crate::comb::{self, Logic};
use crate::hw::{self, Array, Record};
use crate::sv::{ArrayIndex, PartSelectInOut, StructField};
use crate::word::Meaning;
use gatewright_ir::{Bits, Op, Result, Value};

/// A part of a variable.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) variable: Value,
    /// The word, if the variable is a memory.
    pub(super) address: Option<Value>,
    /// From the outside in.
    pub(super) steps: Vec<Step>,
}

/// Takes `width` bits.
#[derive(Clone, Copy)]
pub(super) struct Step {
    start: Start,
    pub(super) width: u32,
}

#[derive(Clone, Copy)]
enum Start {
    /// With all the bits in range.
    Fixed(u32),
    /// `index * stride - below`
    Moving { index: Value, stride: u32, below: u32 },
}

impl Place {
    /// The lowest bit, if that is fixed.
    pub(super) fn offset(&self) -> Option<u32> {
        self.steps.iter().map(|step| if let Start::Fixed(low) = step.start { Some(low) } else { None }).sum()
    }

    /// The bits that a write may change, in a variable of `width` bits.
    pub(super) fn span(&self, width: u32) -> Bits {
        let (mut low, mut size) = (0, width);
        for step in &self.steps {
            let Start::Fixed(start) = step.start else { break };
            (low, size) = (low + start, step.width);
        }
        Bits::ones(size).resize(width).shl(low)
    }
}

impl Raiser<'_> {
    /// The bits of a value, if it is computed from constants alone.
    pub(super) fn constant(&mut self, root: Value) -> Option<Bits> {
        let mut pending = vec![(root, false)];
        while let Some((value, is_ready)) = pending.pop() {
            if !is_ready && self.constants.contains_key(&value) {
                continue;
            }
            self.constants.insert(value, None);
            let Some((op, meaning)) = self.b.definer(value).and_then(|op| Some((op, Meaning::of(op)?)))
            else {
                continue;
            };
            if is_ready {
                let operands: Option<Vec<Bits>> =
                    op.operands().iter().map(|operand| self.constants[operand].clone()).collect();
                self.constants.insert(
                    value,
                    operands.and_then(|operands| meaning.evaluate(op, op.result_index(value)?, operands)),
                );
            } else {
                pending.push((value, true));
                pending.extend(op.operands().iter().map(|&operand| (operand, false)));
            }
        }
        self.constants[&root].clone()
    }

    /// What a reference refers to, if that is a variable of this module.
    pub(super) fn place(&mut self, reference: Value) -> Option<Place> {
        self.place_with(reference, &mut |_, index| index)
    }

    pub(super) fn target(&mut self, op: Op, reference: Value) -> Result<Place> {
        self.place(reference).ok_or_else(|| self.foreign_target(op))
    }

    pub(super) fn foreign_target(&self, op: Op) -> gatewright_ir::Diagnostic {
        self.b.op(op).error("cannot be raised unless its target is declared in the same module")
    }

    /// [`Self::place`], with each index as `resolve` gives it.
    pub(super) fn place_with(
        &mut self,
        mut reference: Value,
        resolve: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> Option<Place> {
        let mut parts = Vec::new();
        while !self.variables.contains_key(&reference) {
            let op = self.b.definer(reference).filter(|_| parts.len() <= self.b.op_count())?;
            parts.push(op.id());
            reference = *op.operands().first()?;
        }
        let mut place = Place { variable: reference, address: None, steps: Vec::new() };
        if self.variables[&reference].memory.is_some() {
            let index = self.b.op(parts.pop()?).get::<ArrayIndex>()?.index;
            place.address = Some(resolve(self, index));
        }
        for op in parts.into_iter().rev() {
            let op = self.b.op(op);
            let (whole, width) = (hw::referent(op.operand_ty(0))?, hw::referent(op.ty())?.width()?);
            let (index, stride, below) = if let Some(StructField { field, .. }) = op.get() {
                let record = Record::of_struct(whole)?;
                let (low, _) = record.span(record.fields().position(|other| other.name == field)?)?;
                place.steps.push(Step { start: Start::Fixed(low), width });
                continue;
            } else if let Some(ArrayIndex { index, .. }) = op.get() {
                (index, width, 0)
            } else {
                let PartSelectInOut { base, decrement, .. } = op.get()?;
                let stride = Array::of(whole).map_or(Some(1), |array| array.element.width())?;
                (base, stride, if decrement { width.saturating_sub(stride) } else { 0 })
            };
            let index = resolve(self, index);
            let low = self
                .constant(index)
                .and_then(|index| index.clamped(u32::MAX).checked_mul(stride)?.checked_sub(below));
            let low = low.filter(|low| whole.width().is_some_and(|total| low.saturating_add(width) <= total));
            place.steps.push(Step {
                start: low.map_or(Start::Moving { index, stride, below }, Start::Fixed),
                width,
            });
        }
        Some(place)
    }

    /// The packed bits at a place, in a variable that has the value `whole` or else its own.
    pub(super) fn read(&mut self, place: &Place, whole: Option<Value>) -> Value {
        let whole = match place.address {
            Some(address) => self.read_memory(place.variable, address),
            None => whole.unwrap_or(self.variables[&place.variable].value),
        };
        place.steps.iter().fold(whole, |whole, &step| self.take(whole, step))
    }

    /// `whole` with `value` put in at the end of `steps`.
    pub(super) fn write(&mut self, whole: Value, steps: &[Step], value: Value) -> Value {
        let mut outer = vec![whole];
        for &step in steps.iter().take(steps.len().saturating_sub(1)) {
            outer.push(self.take(outer[outer.len() - 1], step));
        }
        steps.iter().zip(outer).rev().fold(value, |part, (&step, whole)| self.put(whole, step, part))
    }

    fn take(&mut self, whole: Value, step: Step) -> Value {
        match step.start {
            Start::Fixed(low) => self.b.extract(whole, low, step.width),
            Start::Moving { index, stride, below } => {
                let (lhs, rhs) = self.shift_operands(whole, index, stride, below);
                let shifted = self.b.value(comb::ShrU { lhs, rhs, two_state: false });
                self.b.extract(shifted, 0, step.width)
            }
        }
    }

    fn put(&mut self, whole: Value, step: Step, part: Value) -> Value {
        let total = self.b.width(whole);
        match step.start {
            Start::Fixed(low) => {
                let end = low + step.width;
                let parts = [self.b.extract(whole, end, total - end), part, self.b.extract(whole, 0, low)];
                self.b.concat(&parts)
            }
            Start::Moving { index, stride, below } => {
                let (padded, rhs) = self.shift_operands(whole, index, stride, below);
                let width = self.b.width(padded);
                let [mask, part] = [self.b.constant(&Bits::ones(step.width)), part].map(|value| {
                    let lhs = self.b.resize(value, width);
                    self.b.value(comb::Shl { lhs, rhs, two_state: false })
                });
                let keep = self.b.not(mask);
                let kept = self.b.and(&[padded, keep]);
                let merged = self.b.or(&[kept, part]);
                self.b.extract(merged, below, total)
            }
        }
    }

    /// `whole` above `below` zeros, and `index * stride`, in one width in which both fit.
    fn shift_operands(&mut self, whole: Value, index: Value, stride: u32, below: u32) -> (Value, Value) {
        // The product is wider than the index, which may be as wide as any value can be.
        let index = if self.b.width(index) > 64 {
            let (fits, low) =
                (self.b.compare_with(comb::Predicate::Ult, index, u64::MAX), self.b.resize(index, 64));
            let beyond = self.b.int(64, u64::MAX);
            self.b.mux(fits, low, beyond)
        } else {
            index
        };
        let width = (self.b.width(whole) + below).max(self.b.width(index) + stride.max(1).ilog2() + 1);
        let zeros = self.b.int(below, 0);
        let padded = self.b.concat(&[whole, zeros]);
        let size = self.b.width(index) + stride.max(1).ilog2() + 1;
        let inputs = [self.b.resize(index, size), self.b.int(size, stride.into())].into_iter().collect();
        let offset = self.b.value(comb::Mul { inputs, two_state: false });
        (self.b.resize(padded, width), self.b.resize(offset, width))
    }
}
