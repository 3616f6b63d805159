//! Asks the solver for inputs that make something new happen, within a few cycles of a run.
//!
//! The state is known, and the narrow inputs, which mostly shake hands, keep their values. So only what the
//! data reaches becomes gates, and finding one instruction in millions is a small problem.

use super::circuit::Circuit;
use super::event::Event;
use super::machine::State;
use super::memories::Memories;
use crate::aig::{Aig, Lit};
use crate::blast::{constant, pack};
use crate::solver::Solver;
use crate::unroll::overwrite;
use gatewright_ir::Bits;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::time::Instant;

/// The fewest bits in an input that is taken for data.
const WIDE: usize = 8;
/// The most gates in the cycles, and the most conflicts for each answer.
const GATES: usize = 1 << 18;
const CONFLICTS: i32 = 1_000;
/// The most bits in an open address for which the contents are looked up. Beyond, they are taken as zero.
const ADDRESS_BITS: usize = 6;

/// Some cycles from a known state.
pub(super) struct Aim {
    aig: Aig,
    /// For each bit of data, its cycle and its position among the bits of the inputs.
    open: FxHashMap<usize, (usize, usize)>,
    /// For each target, whether it happens in any cycle.
    hits: Vec<Lit>,
}

/// One design, part of the way through those cycles.
struct Side<'a> {
    is_b: bool,
    start: &'a State,
    /// What each node of the circuit has become.
    copies: Vec<Lit>,
    /// For each memory, the address, data and mask of each write so far.
    writes: Vec<Vec<[Vec<Lit>; 3]>>,
}

impl Aim {
    /// `rows` has the bits of the inputs in each cycle.
    pub(super) fn new(
        circuit: &Circuit,
        memories: &Memories,
        start: &State,
        rows: &[Vec<bool>],
        targets: &[Event],
    ) -> Self {
        let mut aim =
            Self { aig: Aig::new(None), open: FxHashMap::default(), hits: vec![Lit::FALSE; targets.len()] };
        let mut sides = [false, true].map(|is_b| Side::new(circuit, start, is_b));
        for (cycle, row) in rows.iter().enumerate() {
            let bits =
                circuit.inputs.iter().flat_map(|(_, bits)| bits.iter().map(|bit| (bit, bits.len() >= WIDE)));
            for (position, (bit, is_data)) in bits.enumerate() {
                let lit = if is_data { aim.aig.input() } else { Lit::FALSE.invert_if(row[position]) };
                aim.open.extend(is_data.then_some((lit.node(), (cycle, position))));
                sides.iter_mut().for_each(|side| side.copies[bit.node()] = lit);
            }
            sides.iter_mut().for_each(|side| side.compute(circuit, memories, &mut aim.aig));
            for (hit, &target) in aim.hits.iter_mut().zip(targets) {
                let now = match target {
                    Event::Holds(lit) => lit.through(&sides[0].copies),
                    Event::Differs(node) => aim.aig.xor(sides[0].copies[node], sides[1].copies[node]),
                };
                *hit = aim.aig.or(*hit, now);
            }
            if aim.aig.len() > GATES {
                break;
            }
            sides.iter_mut().for_each(|side| side.advance(circuit));
        }
        aim
    }

    /// Values for bits of the inputs, each with its cycle and its position, that hit some of the targets that
    /// no earlier answer has. The earlier targets are tried first.
    pub(super) fn answers(&self, most: usize, deadline: Instant) -> Vec<Vec<(usize, usize, bool)>> {
        let (mut solver, mut answers) = (Solver::new(deadline), Vec::new());
        let mut left = self.hits.iter().copied().filter(|hit| hit.node() != 0).unique().collect_vec();
        let mut count = 8;
        while !left.is_empty() && answers.len() < most && Instant::now() < deadline {
            let names = left.iter().take(count).map(|&hit| solver.literal(&self.aig, hit)).collect_vec();
            let any = solver.fresh();
            solver.add(names.iter().copied().chain([-any]));
            if solver.solve([any], CONFLICTS) != Some(true) {
                left.drain(..names.len());
                count *= 4;
                continue;
            }
            let mut holds = names.iter().map(|&name| solver.holds(name));
            let hit = left.extract_if(.., |_| holds.next().unwrap_or(false)).collect_vec();
            let placed = |(node, value)| (self.open[&node].0, self.open[&node].1, value);
            answers.push(solver.justify(&self.aig, hit).into_iter().map(placed).collect());
        }
        answers
    }
}

impl<'a> Side<'a> {
    fn new(circuit: &Circuit, start: &'a State, is_b: bool) -> Self {
        let mut copies = vec![Lit::FALSE; circuit.aig.len()];
        copies[circuit.is_b.node()] = Lit::FALSE.invert_if(is_b);
        for (position, bit) in circuit.state.iter().enumerate() {
            copies[bit.0.node()] = Lit::FALSE.invert_if(start.bit(position, is_b));
        }
        Self { is_b, start, copies, writes: vec![Vec::new(); circuit.memories.len()] }
    }

    fn word(&self, bits: &[Lit]) -> Vec<Lit> {
        bits.iter().map(|bit| bit.through(&self.copies)).collect()
    }

    fn compute(&mut self, circuit: &Circuit, memories: &Memories, aig: &mut Aig) {
        let mut reads = circuit.reads.iter().peekable();
        for node in 1..circuit.aig.len() {
            if let Some([a, b]) = circuit.aig.gate(node) {
                self.copies[node] = aig.and(a.through(&self.copies), b.through(&self.copies));
            } else if let Some(read) = reads.next_if(|read| read.data[0].node() == node) {
                let (address, width) = (self.word(&read.address), read.data.len() as u32);
                let at = |address| {
                    constant(&memories.word(self.start.contents(self.is_b), read.memory, address, width))
                };
                let mut word = constant(&Bits::zero(width));
                if address.iter().all(|bit| bit.node() == 0) {
                    word = at(pack(address.iter().map(|bit| bit.is_inverted())).words()[0]);
                } else if address.len() <= ADDRESS_BITS {
                    for number in 0..1 << address.len() {
                        let here = aig.equal(&address, &constant(&Bits::from_u64(64, number)));
                        word = aig.choose(here, &at(number), &word);
                    }
                }
                let word = overwrite(aig, &self.writes[read.memory], &address, word);
                read.data.iter().zip(word).for_each(|(bit, lit)| self.copies[bit.node()] = lit);
            }
        }
    }

    fn advance(&mut self, circuit: &Circuit) {
        for write in &circuit.writes {
            let words = [&write.address, &write.data, &write.mask].map(|bits| self.word(bits));
            self.writes[write.memory].push(words);
        }
        let nexts = circuit.state.iter().map(|bit| bit.1.through(&self.copies)).collect_vec();
        circuit.state.iter().zip(nexts).for_each(|(bit, next)| self.copies[bit.0.node()] = next);
    }
}
