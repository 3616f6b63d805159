//! Building variables and processes.

use super::Reader;
use super::json::Bit;
use gatewright_dialects::comb::Logic;
use gatewright_dialects::hw;
use gatewright_dialects::sv::{self, Edge};
use gatewright_ir::{Builder, Ident, Op, Point, Type, Value};

/// A clock, an enable, a set or a reset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Control {
    pub(super) bit: Bit,
    pub(super) is_active_high: bool,
}

impl Control {
    pub(super) fn high(bit: Bit) -> Self {
        Self { bit, is_active_high: true }
    }

    /// Whether it is active, if it is constant.
    pub(super) fn constant(self) -> Option<bool> {
        self.bit.net().is_none().then(|| (self.bit == Bit::Level(true)) == self.is_active_high)
    }
}

impl Reader<'_> {
    /// A bit that is high while a control is active.
    pub(super) fn active(&mut self, control: Control) -> Value {
        let value = self.signal(&[control.bit]);
        self.inverted_if(!control.is_active_high, value)
    }

    pub(super) fn variable(&mut self, name: Ident, ty: Type, init: Option<Value>) -> Op {
        self.b.build_typed(sv::Reg { init, name, inner_sym: None }, &[hw::reference_to(ty)])
    }

    /// An empty process that runs when one of `events` becomes active; with none, on any change.
    pub(super) fn always(&mut self, events: &[Control]) -> Op {
        let signals = events.iter().map(|event| self.signal(&[event.bit])).collect();
        let edge = |event: &Control| if event.is_active_high { Edge::Rising } else { Edge::Falling };
        self.b.build(sv::Always { signals, edges: events.iter().map(edge).collect() })
    }

    /// A builder at the end of a region of a process or a branch.
    pub(super) fn within(&mut self, (op, region): (Op, usize)) -> Builder<'_> {
        self.b.inside(op, region)
    }

    /// Adds `if (control)` to the end of a region.
    pub(super) fn branch(&mut self, region: (Op, usize), control: Control) -> Op {
        let signal = self.signal(&[control.bit]);
        let mut b = self.within(region);
        // Within the process, the complement cannot lag behind the edge that has started it.
        let cond = if control.is_active_high { signal } else { b.not(signal) };
        b.build(sv::If { cond })
    }

    /// Moves a process behind the ops that have been built for it since, so that it reads in order.
    pub(super) fn end_process(&mut self, process: Op) {
        let end = Point::End(self.b.entry());
        self.b.move_op(process, end);
    }
}
