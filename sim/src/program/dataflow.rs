//! A graph of 64-bit operations, simplified as it is built.

use super::{Call, Code, Slot, TEMPORARIES};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A 64-bit value: the position of its operation, which is after those of its arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct Limb(pub(super) u32);

impl Limb {
    pub(super) const ZERO: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Operation {
    Constant(u64),
    /// An input or a register. For a plane of a memory, it stands for all of its slots.
    Source(Slot),
    Apply(Code, [Limb; 3], u64),
}

pub(super) struct Dataflow {
    operations: IndexSet<Operation, FxBuildHasher>,
    /// For each limb, the bits that can be one.
    possible: Vec<u64>,
    pub(super) slots: u64,
    /// The slots that hold tables, and their values.
    pub(super) tables: Vec<(Slot, u64)>,
    pub(super) calls: Vec<Call>,
}

/// The lowest `width` bits, or all.
pub(super) fn ones(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64u32.saturating_sub(width))
}

impl Dataflow {
    pub(super) fn new() -> Self {
        let (operations, possible, tables, calls) = Default::default();
        let mut flow = Self { operations, possible, slots: TEMPORARIES.into(), tables, calls };
        flow.constant(0);
        flow
    }

    pub(super) fn len(&self) -> usize {
        self.operations.len()
    }

    pub(super) fn operation(&self, limb: Limb) -> Operation {
        self.operations[limb.index()]
    }

    /// The arguments of `limb` that are not constant.
    pub(super) fn inputs(&self, limb: Limb) -> impl Iterator<Item = Limb> {
        let args =
            if let Operation::Apply(_, args, _) = self.operation(limb) { args } else { [Limb::ZERO; 3] };
        args.into_iter().filter(|&arg| self.value(arg).is_none())
    }

    pub(super) fn value(&self, limb: Limb) -> Option<u64> {
        if let Operation::Constant(value) = self.operation(limb) { Some(value) } else { None }
    }

    pub(super) fn possible(&self, limb: Limb) -> u64 {
        self.possible[limb.index()]
    }

    /// The first of `count` new slots.
    pub(super) fn allocate(&mut self, count: u64) -> Slot {
        self.slots += count;
        (self.slots - count) as Slot
    }

    fn intern(&mut self, operation: Operation, possible: u64) -> Limb {
        let (index, is_new) = self.operations.insert_full(operation);
        self.possible.extend(is_new.then_some(possible));
        Limb(index as u32)
    }

    pub(super) fn constant(&mut self, value: u64) -> Limb {
        self.intern(Operation::Constant(value), value)
    }

    pub(super) fn source(&mut self, slot: Slot, possible: u64) -> Limb {
        self.intern(Operation::Source(slot), possible)
    }

    /// An operation that is kept as it is.
    pub(super) fn opaque(&mut self, code: Code, args: [Limb; 3], mask: u64, possible: u64) -> Limb {
        self.intern(Operation::Apply(code, args, mask), possible)
    }

    pub(super) fn binary(&mut self, code: Code, a: Limb, b: Limb) -> Limb {
        self.apply(code, [a, b, Limb::ZERO], u64::MAX)
    }

    /// A binary operation, cut to `width` bits.
    pub(super) fn cut(&mut self, code: Code, a: Limb, b: Limb, width: u32) -> Limb {
        self.apply(code, [a, b, Limb::ZERO], ones(width))
    }

    pub(super) fn with(&mut self, code: Code, a: Limb, b: u64) -> Limb {
        let b = self.constant(b);
        self.binary(code, a, b)
    }

    pub(super) fn field(&mut self, limb: Limb, low: u32, width: u32) -> Limb {
        let low = self.constant(low.into());
        self.cut(Code::ShrU, limb, low, width)
    }

    /// `high << shift | low`, cut to `width` bits.
    pub(super) fn pack(&mut self, high: Limb, shift: u32, low: Limb, width: u32) -> Limb {
        let shift = self.constant(shift.into());
        self.apply(Code::Pack, [high, shift, low], ones(width))
    }

    pub(super) fn mux(&mut self, cond: Limb, a: Limb, b: Limb) -> Limb {
        self.apply(Code::Mux, [cond, a, b], u64::MAX)
    }

    pub(super) fn apply(&mut self, code: Code, args: [Limb; 3], mask: u64) -> Limb {
        if let [Some(a), Some(b), Some(c)] = args.map(|arg| self.value(arg))
            && let Some(result) = code.eval(a, b, c)
        {
            return self.constant(result & mask);
        }
        let possible = self.bound(code, args);
        if possible & mask == 0 {
            return Limb::ZERO;
        }
        let mask = if possible & !mask == 0 { u64::MAX } else { mask };
        self.simplify(code, args, mask).unwrap_or_else(|| self.opaque(code, args, mask, possible & mask))
    }

    /// The bits that can be one in an uncut result.
    fn bound(&self, code: Code, args: [Limb; 3]) -> u64 {
        let [a, b, c] = args.map(|arg| self.possible(arg));
        let up_to = |most: Option<u64>| most.map_or(u64::MAX, |most| ones(64 - most.leading_zeros()));
        match (code, self.value(args[1])) {
            (Code::Copy, _) => a,
            (Code::And, _) => a & b,
            (Code::Or | Code::Xor, _) => a | b,
            (Code::Add, _) => up_to(a.checked_add(b)),
            (Code::Mul, _) => up_to(a.checked_mul(b)),
            (Code::MulHigh, _) if a.checked_mul(b).is_some() => 0,
            (Code::Shl | Code::ShrU | Code::Pack, Some(by)) => code.eval(a, by, c).unwrap_or(u64::MAX),
            (Code::Shl, None) if b < 64 => up_to(a.checked_mul(1 << b)),
            (Code::ShrU | Code::DivU | Code::ModU, _) => up_to(Some(a)),
            (Code::LtU, _) if b == 0 => 0,
            (Code::Eq | Code::Ne | Code::LtU | Code::LtS, _) => 1,
            (Code::Mux, _) => b | c,
            _ => u64::MAX,
        }
    }

    fn simplify(&mut self, code: Code, [a, b, c]: [Limb; 3], mask: u64) -> Option<Limb> {
        use Code::*;
        const ZERO: Limb = Limb::ZERO;
        let copy = |limb| (Copy, [limb, ZERO, ZERO], mask);
        let (code, args, mask) = match (code, self.operation(a), self.value(b)) {
            (Copy, ..) if mask == u64::MAX => return Some(a),
            (And | Or | Xor | Add | Mul | Eq | Ne, Operation::Constant(_), None) => (code, [b, a, c], mask),
            (Or | Xor | Add | Sub | Shl | ShrU | ShrS, _, Some(0)) | (Mul, _, Some(1)) => copy(a),
            (And, _, Some(bits)) => (Copy, [a, ZERO, ZERO], mask & bits),
            (Ne, _, Some(0)) if self.possible(a) == 1 => copy(a),
            (Xor, Operation::Apply(test @ (Eq | Ne), args, _), Some(1)) => {
                (if test == Eq { Ne } else { Eq }, args, mask)
            }
            (LtU, _, Some(bound)) if self.possible(a) < bound => return Some(self.constant(1)),
            (Pack, _, Some(by)) if self.possible(a).wrapping_shl(by as u32) & mask == 0 => copy(c),
            (Pack, ..) if c == ZERO => (Shl, [a, b, ZERO], mask),
            (Mux, Operation::Constant(level), _) => copy(if level != 0 { b } else { c }),
            (Mux, ..) if b == c => copy(b),
            _ => return None,
        };
        Some(self.apply(code, args, mask))
    }
}
