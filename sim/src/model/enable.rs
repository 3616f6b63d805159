//! Finds when a register keeps its value.
//!
//! `r <= a ? x : (b ? y : r)` is `if (a | b) r <= a ? x : y`. Registers that are written together
//! then share one test, and their values matter only while it holds.

use super::dataflow::{Dataflow, Limb, Operation};
use crate::code::Code;

/// The most muxes that are looked through for one register.
const REACH: u32 = 48;

impl Dataflow {
    /// An enable and a value such that `next` is `enable ? value : target`.
    pub(super) fn find_enable(&mut self, target: Limb, next: Limb) -> Option<(Limb, Limb)> {
        let (enable, value) = self.split(target, next, &mut { REACH });
        self.value(enable).is_none().then_some((enable, value))
    }

    fn split(&mut self, target: Limb, next: Limb, reach: &mut u32) -> (Limb, Limb) {
        match self.operation(next) {
            _ if next == target => (Limb::ZERO, target),
            Operation::Apply(Code::Mux, [cond, a, b], u64::MAX) if *reach > 0 && self.is_bit(cond) => {
                *reach -= 1;
                let (if_not, b) = self.split(target, b, reach);
                let (if_so, a) = self.split(target, a, reach);
                let value = match (if_so, if_not) {
                    (Limb::ZERO, _) => b,
                    (_, Limb::ZERO) => a,
                    _ => self.mux(cond, a, b),
                };
                (self.mux(cond, if_so, if_not), value)
            }
            _ => (Limb::ONE, next),
        }
    }
}
