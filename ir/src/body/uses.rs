//! Use lists. Each operand slot is a node of a doubly linked list, so setting an operand takes
//! constant time, and replacing a value takes time in proportion to its uses.

use super::{Body, Op, OpRef, Span, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u32);
entity_impl!(Slot);

#[derive(Clone)]
pub(super) struct Link {
    user: Op,
    previous: PackedOption<Slot>,
    next: PackedOption<Slot>,
}

/// One operand of one op.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Use {
    /// The op that has the operand.
    pub op: Op,
    /// The operand's position.
    pub index: usize,
}

impl Body {
    /// The uses of a value, the most recent first.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + Clone {
        let next = |slot: &Slot| self.links[slot.index()].next.expand();
        std::iter::successors(self.values[value].first_use.expand(), next).map(|slot| {
            let op = self.links[slot.index()].user;
            Use { op, index: slot.index() - self.ops[op].operands.start as usize }
        })
    }

    /// The op of each use of a value.
    pub fn users(&self, value: Value) -> impl Iterator<Item = OpRef<'_>> + Clone {
        self.uses(value).map(|found| self.op(found.op))
    }

    /// Whether a value has a use.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.values[value].first_use.is_some()
    }

    /// Whether a value has exactly one use.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.values[value].first_use.expand().is_some_and(|slot| self.links[slot.index()].next.is_none())
    }

    /// Changes one operand.
    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        let span = self.ops[op].operands;
        assert!(index < span.len as usize, "`{}` has no operand {index}", self.op(op).name());
        self.retarget(Slot::new(span.start as usize + index), value);
    }

    /// Changes all operands, and their number.
    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        self.unlink_operands(op);
        self.ops[op].operands = self.link_operands(op, values);
        self.revision += 1;
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while let Some(slot) = self.values[old].first_use.expand().filter(|_| old != new) {
            self.retarget(slot, new);
        }
    }

    fn retarget(&mut self, slot: Slot, value: Value) {
        self.unlink(slot);
        self.operands[slot.index()] = value;
        self.link(slot);
        self.revision += 1;
    }

    pub(super) fn link_operands(&mut self, user: Op, values: &[Value]) -> Span {
        let span = Span { start: self.operands.len() as u32, len: values.len() as u32 };
        for &value in values {
            self.operands.push(value);
            self.links.push(Link { user, previous: None.into(), next: None.into() });
            self.link(Slot::new(self.links.len() - 1));
        }
        span
    }

    pub(super) fn unlink_operands(&mut self, op: Op) {
        for slot in std::mem::take(&mut self.ops[op].operands).range() {
            self.unlink(Slot::new(slot));
        }
    }

    #[inline]
    fn link(&mut self, slot: Slot) {
        let head = &mut self.values[self.operands[slot.index()]].first_use;
        let next = std::mem::replace(head, slot.into());
        let link = &mut self.links[slot.index()];
        (link.previous, link.next) = (None.into(), next);
        if let Some(next) = next.expand() {
            self.links[next.index()].previous = slot.into();
        }
    }

    fn unlink(&mut self, slot: Slot) {
        let Link { previous, next, .. } = self.links[slot.index()];
        match previous.expand() {
            Some(previous) => self.links[previous.index()].next = next,
            None => self.values[self.operands[slot.index()]].first_use = next,
        }
        if let Some(next) = next.expand() {
            self.links[next.index()].previous = previous;
        }
    }
}
