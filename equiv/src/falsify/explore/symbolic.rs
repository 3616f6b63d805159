//! Runs both designs from a known state, with a variable for each bit of data.
//!
//! At first they keep to a given run: whatever they compute from variables is [pinned](super::pins) to its
//! value there, so the state holds only constants and variables that have been moved about. Once they are
//! [released](Symbolic::release), it becomes gates. Only what changes is computed again.

mod contents;

use super::event::Event;
use super::machine::{Machine, State};
use super::pins::Pins;
use super::wiring::Wiring;
use crate::model::aig::{Aig, Lit};
use contents::Contents;
use itertools::Itertools;
use std::ops::Range;

/// What a node is in A and in B.
type Pair = [Lit; 2];

/// A word of data: its cycle, and the number of its field.
pub(super) type Place = (usize, usize);

pub(super) struct Symbolic<'a> {
    machine: &'a Machine,
    wiring: &'a Wiring,
    /// Where the words of data are, among the bits of the inputs.
    fields: &'a [Range<usize>],
    pub(super) aig: Aig,
    pub(super) pins: Pins,
    /// Each word so far, with the nodes of its variables.
    pub(super) words: Vec<(Place, Range<usize>)>,
    /// How many cycles have been computed.
    pub(super) cycles: usize,
    /// For each node of the circuit.
    values: Vec<Pair>,
    /// A bit for each node: whether it has to be computed again.
    stale: Vec<u64>,
    /// The nodes of the state that may take a new value.
    due: Vec<usize>,
    memories: [Contents<'a>; 2],
}

impl<'a> Symbolic<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        wiring: &'a Wiring,
        fields: &'a [Range<usize>],
        start: &'a State,
    ) -> Self {
        let circuit = &machine.circuit;
        let mut values = vec![[Lit::FALSE; 2]; circuit.aig.len()];
        values[circuit.is_b.node()] = [Lit::FALSE, Lit::TRUE];
        for (position, bit) in circuit.state.iter().enumerate() {
            values[bit.0.node()] = [false, true].map(|is_b| Lit::FALSE.invert_if(start.bit(position, is_b)));
        }
        let mut stale = vec![0; values.len().div_ceil(64)];
        (0..values.len()).filter(|&node| machine.computes(node)).for_each(|node| mark(&mut stale, node));
        Self {
            machine,
            wiring,
            fields,
            aig: Aig::new(None),
            pins: Pins::new(),
            words: Vec::new(),
            cycles: 0,
            values,
            stale,
            due: circuit.state.iter().map(|bit| bit.0.node()).collect(),
            memories: [false, true].map(|is_b| Contents::new(&machine.memories, start.contents(is_b))),
        }
    }

    /// Computes a cycle, given the bits of the inputs in the run.
    pub(super) fn compute(&mut self, row: &[bool]) {
        let mut inputs = row.iter().map(|&level| Lit::FALSE.invert_if(level)).collect_vec();
        for (field, bits) in self.fields.iter().enumerate() {
            self.words.push(((self.cycles, field), self.aig.len()..self.aig.len() + bits.len()));
            bits.clone().for_each(|bit| inputs[bit] = self.pins.variable(&mut self.aig, row[bit]));
        }
        let circuit = &self.machine.circuit;
        for (bit, lit) in circuit.inputs.iter().flat_map(|input| &input.1).zip(inputs) {
            self.set(bit.node(), [lit; 2]);
        }
        let mut first = 0;
        for read in &circuit.reads {
            self.settle(first..read.data[0].node());
            first = read.data[0].node();
            let [a, b] = [0, 1].map(|side| {
                let address = self.word(&read.address, side, Pins::pin);
                self.memories[side].read(&mut self.aig, read.memory, &address, read.data.len())
            });
            read.data.iter().zip(a).zip(b).for_each(|((bit, a), b)| self.set(bit.node(), [a, b]));
        }
        self.settle(first..self.values.len());
        self.cycles += 1;
    }

    /// Whether an event happens in the cycle that has been computed. What holds is taken from A.
    pub(super) fn happens(&mut self, event: Event) -> Lit {
        match event {
            Event::Holds(lit) => self.get(lit)[0],
            Event::Differs(node) => self.aig.xor(self.values[node][0], self.values[node][1]),
        }
    }

    /// Ends that cycle.
    pub(super) fn advance(&mut self) {
        for (write, side) in self.machine.circuit.writes.iter().cartesian_product([0, 1]) {
            let mask = self.word(&write.mask, side, Pins::pin);
            if mask.iter().any(|&bit| bit != Lit::FALSE) {
                let address = self.word(&write.address, side, Pins::pin);
                let data = self.word(&write.data, side, Pins::store);
                self.memories[side].write(&mut self.aig, write.memory, [address, data, mask]);
            }
        }
        let next = |node| (node, self.get(self.wiring.sources(node)[0]));
        let nexts = self.due.iter().copied().map(next).collect_vec();
        self.due.clear();
        for (node, next) in nexts {
            let next = next.map(|lit| self.pins.store(&self.aig, lit));
            self.set(node, next);
        }
    }

    /// From here on, the designs may leave the run.
    pub(super) fn release(&mut self) {
        self.pins.is_closed = true;
        for bit in &self.machine.circuit.state {
            self.set(bit.0.node(), self.get(bit.0).map(|lit| self.pins.resolve(lit)));
        }
        self.memories.iter_mut().for_each(|contents| contents.replace(|lit| self.pins.resolve(lit)));
    }

    #[inline]
    fn get(&self, lit: Lit) -> Pair {
        self.values[lit.node()].map(|value| value.invert_if(lit.is_inverted()))
    }

    fn word(&mut self, bits: &[Lit], side: usize, keep: fn(&mut Pins, &Aig, Lit) -> Lit) -> Vec<Lit> {
        let kept = |&bit: &Lit| {
            let lit = self.get(bit)[side];
            keep(&mut self.pins, &self.aig, lit)
        };
        bits.iter().map(kept).collect()
    }

    #[inline]
    fn set(&mut self, node: usize, value: Pair) {
        if std::mem::replace(&mut self.values[node], value) == value {
            return;
        }
        // The state has the first nodes of a circuit.
        let last_of_state = self.machine.circuit.state.last().map_or(0, |bit| bit.0.node());
        for user in self.wiring.users(node).iter().map(|&user| user as usize) {
            if user <= last_of_state {
                self.due.push(user);
            } else if self.machine.computes(user) {
                mark(&mut self.stale, user);
            }
        }
    }

    /// Computes the stale gates among some nodes. None before those is stale.
    fn settle(&mut self, nodes: Range<usize>) {
        for limb in nodes.start / 64..nodes.end.div_ceil(64) {
            while self.stale[limb] != 0 {
                let node = 64 * limb + self.stale[limb].trailing_zeros() as usize;
                if node >= nodes.end {
                    return;
                }
                self.stale[limb] &= self.stale[limb] - 1;
                let &[select, high, low] = self.wiring.sources(node) else { unreachable!("it is a gate") };
                let (select, high, low) = (self.get(select), self.get(high), self.get(low));
                let (of_a, of_b) = ([select[0], high[0], low[0]], [select[1], high[1], low[1]]);
                let a = choose(&mut self.aig, of_a);
                let b = if of_a == of_b { a } else { choose(&mut self.aig, of_b) };
                self.set(node, [a, b]);
            }
        }
    }
}

#[inline]
fn mark(bits: &mut [u64], node: usize) {
    bits[node / 64] |= 1 << (node % 64);
}

#[inline]
fn choose(aig: &mut Aig, [select, high, low]: [Lit; 3]) -> Lit {
    match select {
        Lit::TRUE => high,
        Lit::FALSE => low,
        _ => aig.mux(select, high, low),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::falsify::explore::circuit::Circuit;
    use crate::falsify::explore::machine::TEAMS;
    use crate::miter::{Miter, Options};
    use crate::oracle::{effort, mutants};

    /// Whatever the free variables are, the machine comes to the state that the gates say.
    #[test]
    fn gates_agree_with_the_machine() {
        let (mut pinned, mut computed) = (0, 0);
        for (seed, [a, b]) in (0..40).map(|seed| (seed, mutants(seed))) {
            let miter = Miter::new([&a, &b], &Options::default()).unwrap();
            let mut machine = Machine::new(Circuit::new(&miter, effort(0).deadline).unwrap());
            let wiring = Wiring::new(&machine.circuit, |node| machine.computes(node));
            let (start, mut random) = (machine.save(0), fastrand::Rng::with_seed(seed));
            let bits = machine.circuit.inputs.iter().map(|input| input.1.len()).sum::<usize>();
            let fields = (0..bits).map(|bit| bit..bit + 1).collect_vec();
            let mut run = Symbolic::new(&machine, &wiring, &fields, &start);
            for cycle in 0..10 {
                if cycle == 7 {
                    run.release();
                }
                run.compute(&(0..bits).map(|_| random.bool()).collect_vec());
                run.advance();
            }
            let mut values = Vec::new();
            run.aig.simulate(&mut values, |node| match run.pins.resolve(Lit::of(node)) {
                Lit::FALSE => 0,
                Lit::TRUE => !0,
                _ => random.u64(..),
            });
            let inputs = run.words.iter().map(|word| [values[word.1.start]; TEAMS]).collect_vec();
            let state = machine.circuit.state.iter().map(|bit| run.get(bit.0)).collect_vec();
            pinned +=
                run.words.iter().filter(|word| run.pins.resolve(Lit::of(word.1.start)).node() == 0).count();
            computed += state.iter().filter(|bit| run.aig.gate(bit[0].node()).is_some()).count();
            (0..10).for_each(|cycle| _ = machine.step(&inputs[cycle * bits..][..bits]));
            let end = machine.save(0);
            for (position, pair) in state.into_iter().enumerate() {
                let expected = [false, true].map(|is_b| end.bit(position, is_b));
                assert_eq!(pair.map(|lit| lit.value(&values) & 1 == 1), expected, "seed {seed}");
            }
        }
        assert!(pinned > 100 && computed > 100, "{pinned} {computed}");
    }
}
