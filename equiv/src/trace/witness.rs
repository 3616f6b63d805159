//! A run that an engine proposes.

use crate::model::blast::pack;
use crate::model::clocks::Cycle;
use crate::model::system::System;
use crate::model::unroll::cycle;
use crate::sat::unrolling::Unrolling;
use gatewright_ir::Bits;
use gatewright_sim::netlist::Place;
use itertools::Itertools;

#[derive(Clone)]
pub(crate) struct Witness {
    /// Values for state that has no initial one. What is not listed starts at zero.
    pub(crate) start: Vec<(Place, Bits)>,
    pub(crate) cycles: Vec<Cycle>,
}

impl Witness {
    /// `state` has a value for each bit of the system's registers. Only those that are free count.
    pub(crate) fn new(system: &System, state: &[bool], cycles: Vec<Cycle>) -> Self {
        let mut start = Vec::new();
        for (register, (low, high)) in
            system.registers.iter().zip(system.offsets().into_iter().tuple_windows())
        {
            let chosen = &pack(state[low..high].iter().copied()) & &register.free;
            let value = &(&register.initial & &!&register.free) | &chosen;
            start.extend(register.origin.filter(|_| value != register.initial).map(|place| (place, value)));
        }
        Self { start, cycles }
    }

    /// The solution that an unrolling from the initial state has just found.
    pub(crate) fn of_unrolling(unrolling: &Unrolling) -> Self {
        let (system, values) = (unrolling.system, unrolling.values());
        let state = unrolling.first_state.iter().map(|bit| bit.value(&values) != 0).collect_vec();
        let cycles = unrolling.inputs.iter().map(|inputs| cycle(inputs, &values, 0)).collect();
        let mut witness = Self::new(system, &state, cycles);
        for (memory, reads) in system.memories.iter().zip(&unrolling.unroller.reads) {
            let words = reads.iter().map(|read| cycle(read, &values, 0));
            let words = words.filter_map(|read| Some((read[0].to_u64()?, read[1].clone())));
            // The first read of an address decides its word.
            for (address, word) in words.unique_by(|&(address, _)| address) {
                if memory.free.iter().any(|range| range.contains(&address)) {
                    witness.start.push((Place::Word(memory.origin, address), word));
                }
            }
        }
        witness
    }
}
