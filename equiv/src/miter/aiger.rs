//! The miter in the binary AIGER format, for other provers.

use crate::budget::{Budget, deadline_after};
use crate::miter::Miter;
use crate::miter::product::Product;
use crate::model::aig::{Lit, NODES};
use crate::model::transition::Transition;
use gatewright_ir::{Diagnostic, Result};
use itertools::Itertools;
use std::time::Duration;

/// The most bits of memory that become latches.
const MEMORY_BITS: u64 = 1 << 21;

impl Miter<'_> {
    /// A circuit whose one output is true in a cycle in which the designs differ. Memories become
    /// latches, and every latch starts at zero.
    pub fn to_aiger(&self) -> Result<Vec<u8>> {
        if self.memory_bits() > MEMORY_BITS {
            return Err(Diagnostic::new(format!(
                "the memories are past the limit of {MEMORY_BITS} bits for AIGER"
            )));
        }
        let system = self.product(Product::RegistersUpTo(u64::MAX), &[]);
        let Transition { aig, inputs, state, next, initial, differs, .. } =
            Transition::plain(&system, &Budget::until(deadline_after(Duration::MAX)))
                .map_err(|_| Diagnostic::new(format!("the miter is past the limit of {NODES} gates")))?;

        // The format numbers inputs, then latches, then gates.
        let inputs = inputs.concat();
        let cone = aig.cone(next.iter().copied().chain([differs]));
        let gates = (0..aig.len()).filter(|&node| cone[node] && aig.gate(node).is_some()).collect_vec();
        let mut places = vec![Lit::FALSE; aig.len()];
        let latches = state.iter().map(|lit| lit.node()).zip(initial.iter().copied());
        let nodes = inputs
            .iter()
            .map(|lit| (lit.node(), false))
            .chain(latches)
            .chain(gates.iter().map(|&node| (node, false)));
        nodes.zip(1..).for_each(|((node, inverts), place)| places[node] = Lit::of(place).invert_if(inverts));
        let number =
            |lit: Lit| 2 * lit.through(&places).node() + usize::from(lit.through(&places).is_inverted());

        let (ins, held, ands) = (inputs.len(), state.len(), gates.len());
        let nexts = next.iter().zip(&initial).map(|(next, &initial)| next.invert_if(initial));
        let lines = nexts.chain([differs]).map(number).join("\n");
        let mut bytes = format!("aig {} {ins} {held} 1 {ands}\n{lines}\n", ins + held + ands).into_bytes();
        for node in gates {
            let [a, b] = aig.gate(node).expect("it is a gate").map(number);
            for mut delta in [number(Lit::of(node)) - a.max(b), a.abs_diff(b)] {
                while delta >= 0x80 {
                    bytes.push(delta as u8 | 0x80);
                    delta >>= 7;
                }
                bytes.push(delta as u8);
            }
        }
        Ok(bytes)
    }
}
