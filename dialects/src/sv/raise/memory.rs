//! Unpacked arrays that are used as memories.

use super::Raiser;
use super::place::Place;
use crate::comb::{Logic, Predicate};
use crate::hw::{self, Array};
use crate::seq::{self, MemoryInit, Shape};
use crate::sv::{
    Always, AlwaysFF, ArrayIndex, Edge, NonblockingAssign, Radix, ReadInOut, ReadMem, ResetStyle,
};
use gatewright_ir::{Bits, Ident, Op, OpRef, Result, Value};

/// Whether an op is in a process that runs on one edge of one signal.
fn is_clocked(op: OpRef) -> bool {
    op.ancestors().last().is_some_and(|process| match (process.get(), process.get()) {
        (Some(Always { edges, .. }), _) => matches!(edges[..], [Edge::Rising | Edge::Falling]),
        (_, Some(AlwaysFF { edge, reset_style, .. })) => {
            edge != Edge::Both && reset_style != Some(ResetStyle::Async)
        }
        _ => false,
    })
}

impl Raiser<'_> {
    /// Makes a memory, if the array is only ever indexed, and written on clock edges with `<=`.
    pub(super) fn declare_memory(&mut self, reference: Value, name: Ident) -> Option<Value> {
        let array = Array::of(hw::referent(self.b.ty(reference))?).filter(|array| !array.packed)?;
        let (depth, width) = (array.length()?, array.element.width()?);
        let declaration = self.b.definer(reference)?;
        if depth == 0 || width == 0 || declaration.parent().is_some() || !declaration.operands().is_empty() {
            return None;
        }
        let (mut pending, mut is_masked) = (Vec::new(), false);
        for user in self.b.users(reference).filter(|user| !user.is::<ReadMem>()) {
            pending.push((user.is::<ArrayIndex>().then(|| user.result(0))?, false));
        }
        while let Some((part, is_within_word)) = pending.pop() {
            for user in self.b.users(part).filter(|user| !user.is::<ReadInOut>()) {
                if user.is::<NonblockingAssign>() && is_clocked(user) {
                    is_masked |= is_within_word;
                } else {
                    pending
                        .push((user.results().next().filter(|_| hw::referent(user.ty()).is_some())?, true));
                }
            }
        }
        let memory = seq::FirMem::new(name);
        Some(self.b.value_typed(memory, Shape { depth, width, lanes: is_masked.then_some(width) }.ty()))
    }

    pub(super) fn load_memory(&mut self, op: Op, ReadMem { target, file, radix }: ReadMem) -> Result<()> {
        let memory = self.variables.get(&target).and_then(|variable| self.b.definer(variable.memory?));
        let Some((id, memory @ seq::FirMem { init: None, .. })) = memory.map(|op| (op.id(), op.view()))
        else {
            return Err(self.b.op(op).error(
                "can be raised only as the one file of an array that is written on clock edges alone",
            ));
        };
        let init = MemoryInit { file, is_binary: radix == Radix::Binary, is_inline: true };
        self.b.update(id, seq::FirMem { init: Some(init), ..memory });
        Ok(())
    }

    /// The memory, its shape, the index as an address, and whether that has lost none of its bits.
    fn address(&mut self, variable: Value, index: Value) -> (Value, Shape, Value, Value) {
        let memory = self.variables[&variable].memory.expect("only memories have addresses");
        let shape = Shape::of(self.b.ty(memory)).expect("a memory has a shape");
        let fits = match self.b.width(index).checked_sub(shape.address_width()) {
            None | Some(0) => self.b.int(1, 1),
            Some(_) => self.b.compare_with(Predicate::Ult, index, shape.depth),
        };
        (memory, shape, self.b.resize(index, shape.address_width()), fits)
    }

    pub(super) fn read_memory(&mut self, variable: Value, index: Value) -> Value {
        let (memory, shape, address, fits) = self.address(variable, index);
        let clock = self.b.value(seq::ConstClock { level: seq::Level(false) });
        let word = self.b.value(seq::ReadPort { memory, address, clock, enable: None });
        let zero = self.b.int(shape.width, 0);
        if self.constant(fits).is_some_and(|fits| fits.is_ones()) {
            word
        } else {
            self.b.mux(fits, word, zero)
        }
    }

    pub(super) fn write_memory(
        &mut self,
        place: &Place,
        index: Value,
        value: Value,
        event: (Edge, Value),
        guard: Option<Value>,
    ) {
        let (memory, shape, address, fits) = self.address(place.variable, index);
        let (zero, size) = (self.b.int(shape.width, 0), self.b.width(value));
        let data = self.write(zero, &place.steps, value);
        let mask = shape.lanes.map(|_| {
            let ones = self.b.constant(&Bits::ones(size));
            self.write(zero, &place.steps, ones)
        });
        let (clock, enable) =
            (self.clock(event), Some(guard.map_or(fits, |guard| self.b.and(&[guard, fits]))));
        self.b.build(seq::WritePort { memory, address, clock, enable, data, mask });
    }
}
