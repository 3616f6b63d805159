//! Primitives of any width as operations on limbs: 64 bits each, the lowest first, with zeros above
//! the width.

use super::dataflow::{Dataflow, Limb, ones};
use crate::code::Code;
use gatewright_dialects::comb::Predicate;
use gatewright_dialects::word::Prim;
use gatewright_ir::Bits;
use smallvec::{SmallVec, smallvec};

pub(crate) type Limbs = SmallVec<[Limb; 2]>;

type Combine<'a> = &'a dyn Fn(&mut Dataflow, &[Limb], &[Limb]) -> Limbs;

/// A word.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub(super) limbs: &'a [Limb],
    pub(super) width: u32,
}

/// The number of bits in each limb of a word.
pub(super) fn limb_widths(width: u32) -> impl Iterator<Item = u32> {
    (0..width.div_ceil(64)).map(move |limb| (width - 64 * limb).min(64))
}

impl Dataflow {
    pub(super) fn bits(&mut self, bits: &Bits) -> Limbs {
        bits.words()
            .iter()
            .take(bits.width().div_ceil(64) as usize)
            .map(|&word| self.constant(word))
            .collect()
    }

    pub(super) fn prim(&mut self, prim: Prim, args: &[Operand], width: u32) -> Limbs {
        let a = args[0];
        let mut fold = |combine: Combine| {
            args[1..].iter().fold(Limbs::from(a.limbs), |sum, arg| combine(self, &sum, arg.limbs))
        };
        match prim {
            Prim::And => fold(&|this, a, b| this.bitwise(Code::And, a, b)),
            Prim::Or => fold(&|this, a, b| this.bitwise(Code::Or, a, b)),
            Prim::Xor => fold(&|this, a, b| this.bitwise(Code::Xor, a, b)),
            Prim::Add => fold(&|this, a, b| this.add(a, b, width)),
            Prim::Mul => fold(&|this, a, b| this.multiply(a, b, width)),
            Prim::Sub => self.subtract(a.limbs, args[1].limbs, width),
            Prim::DivU | Prim::ModU | Prim::DivS | Prim::ModS => self.divide(prim, a, args[1]),
            Prim::Shl | Prim::ShrU | Prim::ShrS => self.shift(prim, a, args[1]),
            Prim::Compare(predicate) => smallvec![self.compare(predicate, a, args[1])],
            Prim::Parity => {
                let folded = self.reduce(Code::Xor, a.limbs);
                smallvec![self.cut(Code::Count, folded, Limb::ZERO, 1)]
            }
            Prim::Extract { low, .. } => self.extract(a.limbs, low, width),
            Prim::Concat => self.concat(args.iter().rev().copied()),
            Prim::Replicate(_) if a.width == 1 => {
                limb_widths(width).map(|width| self.cut(Code::Sub, Limb::ZERO, a.limbs[0], width)).collect()
            }
            Prim::Replicate(count) => self.concat(std::iter::repeat_n(a, count as usize)),
            Prim::Mux => self.choose(a.limbs[0], args[1].limbs, args[2].limbs),
            Prim::Select { stride, .. } => self.select(a, args[1], stride, width),
            Prim::Inject => self.inject(a, args[1], args[2]),
        }
    }

    fn bitwise(&mut self, code: Code, a: &[Limb], b: &[Limb]) -> Limbs {
        a.iter().zip(b).map(|(&a, &b)| self.binary(code, a, b)).collect()
    }

    pub(super) fn reduce(&mut self, code: Code, limbs: &[Limb]) -> Limb {
        limbs.iter().fold(Limb::ZERO, |sum, &limb| self.binary(code, sum, limb))
    }

    pub(super) fn choose(&mut self, cond: Limb, a: &[Limb], b: &[Limb]) -> Limbs {
        a.iter().zip(b).map(|(&a, &b)| self.mux(cond, a, b)).collect()
    }

    pub(super) fn add(&mut self, a: &[Limb], b: &[Limb], width: u32) -> Limbs {
        let mut carry = Limb::ZERO;
        let limb = |((&a, &b), width)| {
            let partial = self.cut(Code::Add, a, b, width);
            let sum = self.cut(Code::Add, partial, carry, width);
            let carries = [self.binary(Code::LtU, partial, b), self.binary(Code::LtU, sum, carry)];
            carry = self.reduce(Code::Or, &carries);
            sum
        };
        a.iter().zip(b).zip(limb_widths(width)).map(limb).collect()
    }

    fn subtract(&mut self, a: &[Limb], b: &[Limb], width: u32) -> Limbs {
        let mut borrow = Limb::ZERO;
        let limb = |((&a, &b), width)| {
            let partial = self.cut(Code::Sub, a, b, width);
            let difference = self.cut(Code::Sub, partial, borrow, width);
            let borrows = [self.binary(Code::LtU, a, b), self.binary(Code::LtU, partial, borrow)];
            borrow = self.reduce(Code::Or, &borrows);
            difference
        };
        a.iter().zip(b).zip(limb_widths(width)).map(limb).collect()
    }

    /// Extends the sign of a limb of `width` bits to 64.
    pub(super) fn extend(&mut self, limb: Limb, width: u32) -> Limb {
        self.with(Code::Extend, limb, width.into())
    }

    fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Limb {
        if predicate == Predicate::Eq {
            if let ([a], [b]) = (a.limbs, b.limbs) {
                return self.binary(Code::Eq, *a, *b);
            }
            let differences = self.bitwise(Code::Xor, a.limbs, b.limbs);
            let any = self.reduce(Code::Or, &differences);
            return self.with(Code::Eq, any, 0);
        }
        let mut less = Limb::ZERO;
        for (index, width) in limb_widths(a.width).enumerate() {
            let (x, y) = (a.limbs[index], b.limbs[index]);
            let here = if predicate == Predicate::Slt && index + 1 == a.limbs.len() {
                let [x, y] = [x, y].map(|limb| self.with(Code::Shl, limb, (64 - width).into()));
                self.binary(Code::LtS, x, y)
            } else {
                self.binary(Code::LtU, x, y)
            };
            let equal = self.binary(Code::Eq, x, y);
            less = if index == 0 { here } else { self.mux(equal, less, here) };
        }
        less
    }

    /// Bits beyond the end are zero.
    pub(super) fn extract(&mut self, limbs: &[Limb], low: u32, width: u32) -> Limbs {
        let (first, shift) = ((low / 64) as usize, low % 64);
        let at = |index: usize| limbs.get(first + index).copied().unwrap_or(Limb::ZERO);
        let limb = |(index, width)| {
            let lower = self.field(at(index), shift, width);
            if shift + width > 64 { self.pack(at(index + 1), 64 - shift, lower, width) } else { lower }
        };
        limb_widths(width).enumerate().map(limb).collect()
    }

    /// Of parts from the lowest up.
    pub(super) fn concat<'a>(&mut self, parts: impl Iterator<Item = Operand<'a>>) -> Limbs {
        let (mut limbs, mut used) = (Limbs::new(), 0);
        for (&limb, width) in parts.flat_map(|part| part.limbs.iter().zip(limb_widths(part.width))) {
            match limbs.last_mut() {
                Some(last) if used != 0 => *last = self.pack(limb, used, *last, 64),
                _ => limbs.push(limb),
            }
            if used + width > 64 {
                limbs.push(self.field(limb, 64 - used, 64));
            }
            used = (used + width) % 64;
        }
        limbs
    }

    /// Cuts the highest limb to `width`.
    pub(super) fn trim(&mut self, mut limbs: Limbs, width: u32) -> Limbs {
        if let Some(last) = limbs.last_mut() {
            *last = self.with(Code::And, *last, ones((width - 1) % 64 + 1));
        }
        limbs
    }
}
