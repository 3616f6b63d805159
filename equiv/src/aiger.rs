//! The miter in the binary AIGER format, for other provers.

use crate::aig::{Lit, NODES};
use crate::correspond::Classes;
use crate::miter::Miter;
use crate::system::{Memories, System};
use crate::unroll::{Start, Unroller};
use gatewright_ir::{Diagnostic, Result};
use itertools::Itertools;

/// The most bits of memory that become latches.
const MEMORY_BITS: u64 = 1 << 21;

impl Miter {
    /// A circuit whose one output is true in a cycle in which the designs differ. Memories become
    /// latches, and every latch starts at zero.
    pub fn to_aiger(&self) -> Result<Vec<u8>> {
        let memories = self.sides.iter().flat_map(|side| &side.memories);
        if memories.map(|memory| memory.depth * u64::from(memory.width)).sum::<u64>() > MEMORY_BITS {
            return Err(Diagnostic::new(format!(
                "the memories are past the limit of {MEMORY_BITS} bits for AIGER"
            )));
        }
        let system = System::new(self, Memories::AsRegisters);
        let classes = Classes::unrelated(&system);
        let mut unroller = Unroller::new(&system, &classes, Start::Anywhere);
        let step = unroller.step(&self.input_widths());
        let Unroller { mut aig, state, .. } = unroller;
        let output = step.claims.iter().fold(Lit::FALSE, |any, &(_, [a, b])| {
            let differs = aig.xor(a, b);
            aig.or(any, differs)
        });
        if aig.is_full() {
            return Err(Diagnostic::new(format!("the miter is past the limit of {NODES} gates")));
        }

        // The format numbers inputs, then latches, then gates.
        let (inputs, cone) = (step.inputs.concat(), aig.cone(step.next.iter().copied().chain([output])));
        let gates = (0..aig.len()).filter(|&node| cone[node] && aig.gate(node).is_some()).collect_vec();
        let mut places = vec![Lit::FALSE; aig.len()];
        let latches = state.iter().enumerate().map(|(bit, lit)| (lit.node(), classes.initial(bit)));
        let nodes = inputs
            .iter()
            .map(|lit| (lit.node(), false))
            .chain(latches)
            .chain(gates.iter().map(|&node| (node, false)));
        nodes.zip(1..).for_each(|((node, inverts), place)| places[node] = Lit::of(place).invert_if(inverts));
        let number =
            |lit: Lit| 2 * lit.through(&places).node() + usize::from(lit.through(&places).is_inverted());

        let (ins, held, ands) = (inputs.len(), state.len(), gates.len());
        let nexts = step.next.iter().enumerate().map(|(bit, next)| next.invert_if(classes.initial(bit)));
        let lines = nexts.chain([output]).map(number).join("\n");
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
