//! Runs a circuit in lanes. Each word of a block is a *team* of runs that start from one state: its low
//! half is A and its high half B, on the same inputs.

use super::circuit::{Circuit, Read, Write};
use crate::aig::Lit;
use crate::lanes::block::{self, aligned, transpose};
use crate::lanes::program::{Looks, Program, value};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(super) const TEAMS: usize = 8;
pub(super) const RUNS: usize = 32;

pub(super) type Block = block::Block<TEAMS>;
/// A bit for each run of a team.
pub(super) type Runs = u32;

/// The limbs of memories that have been written, by the number of a plane of limbs and the address.
type Contents = FxHashMap<(u32, u64), u64>;

/// The bits of state of a run, [`RUNS`] to a limb: those of A in its low half, and those of B in its high half.
pub(super) type Registers = Vec<u64>;

/// The state of a run: for A and for B, the bits of its registers and the contents of its memories.
#[derive(Clone)]
pub(super) struct State {
    bits: Registers,
    contents: [Rc<Contents>; 2],
}

/// What can happen at a gate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Event {
    /// The literal is true.
    Holds(Lit),
    /// The node has one value in A and the other in B.
    Differs(usize),
}

impl Event {
    pub(super) const PER_NODE: usize = 3;

    /// Its position among all events.
    pub(super) fn number(self) -> usize {
        match self {
            Self::Holds(lit) => Self::PER_NODE * lit.node() + usize::from(lit.is_inverted()),
            Self::Differs(node) => Self::PER_NODE * node + 2,
        }
    }

    pub(super) fn numbered(number: usize) -> Self {
        match (number / Self::PER_NODE, number % Self::PER_NODE) {
            (node, 2) => Self::Differs(node),
            (node, kind) => Self::Holds(Lit::of(node).invert_if(kind == 1)),
        }
    }

    pub(super) fn node(self) -> usize {
        match self {
            Self::Holds(lit) => lit.node(),
            Self::Differs(node) => node,
        }
    }
}

/// The events that are awaited in a stretch, each as a place and a literal of the graph.
#[derive(Clone, Default)]
struct Watches {
    holds: Vec<[Lit; 2]>,
    differs: Vec<[Lit; 2]>,
}

pub(super) struct Machine {
    pub(super) circuit: Circuit,
    program: Program,
    storage: Vec<u64>,
    /// For each memory, the number of its first plane.
    planes: Vec<u32>,
    /// For each team, what A and B have started with; and for each lane, what it has written since.
    contents: Vec<[Rc<Contents>; 2]>,
    changes: Vec<Contents>,
    /// For each gate that runs, its stretch.
    stretches: Vec<Option<u32>>,
    watches: Vec<Watches>,
    /// The events of the last step, which are awaited no more, and their runs.
    pub(super) events: Vec<(Event, [Runs; TEAMS])>,
}

impl Machine {
    pub(super) fn new(circuit: Circuit) -> Self {
        let inputs =
            circuit.inputs.iter().map(|input| &input.1).chain(circuit.reads.iter().map(|read| &read.data));
        let inputs = inputs.flatten().copied().chain([circuit.is_b]).collect_vec();
        let borders = circuit.reads.iter().map(|read| read.data[0].node()).collect_vec();
        let program = Program::new(
            &circuit.aig,
            &inputs,
            &circuit.state,
            &circuit.results(),
            Some(Looks { borders: &borders, probes: &circuit.probes }),
        );
        let mut storage = Vec::new();
        program.start::<TEAMS>(&mut storage)[program.place(circuit.is_b).node()] = [!0 << RUNS; TEAMS];
        let (mut planes, mut initial) = (vec![0], Contents::default());
        for (index, memory) in circuit.memories.iter().enumerate() {
            for (&address, word) in &memory.initial {
                initial.extend(
                    (planes[index]..).zip(word.words()).map(|(plane, &limb)| ((plane, address), limb)),
                );
            }
            planes.push(planes[index] + memory.width.div_ceil(64));
        }
        let (mut stretches, initial) = (vec![None; circuit.aig.len()], Rc::new(initial));
        for (stretch, index) in program.stretches.iter().zip(0..) {
            stretch.nodes.iter().for_each(|&node| stretches[node] = Some(index));
        }
        Self {
            circuit,
            storage,
            planes,
            contents: vec![[initial.clone(), initial]; TEAMS],
            changes: vec![Contents::default(); 64 * TEAMS],
            stretches,
            watches: vec![Watches::default(); program.stretches.len()],
            events: Vec::new(),
            program,
        }
    }

    /// Whether a node is a gate that runs, and so one that can be watched.
    pub(super) fn computes(&self, node: usize) -> bool {
        self.stretches[node].is_some()
    }

    /// Awaits an event, until it next happens.
    pub(super) fn watch(&mut self, event: Event) {
        let Some(stretch) = self.stretches[event.node()] else { return };
        let (watches, entry) = (&mut self.watches[stretch as usize], |lit| [self.program.place(lit), lit]);
        match event {
            Event::Holds(lit) => watches.holds.push(entry(lit)),
            Event::Differs(node) => watches.differs.push(entry(Lit::of(node))),
        }
    }

    /// The registers of a run.
    pub(super) fn registers(&mut self, team: usize, run: usize) -> Registers {
        let slots = &aligned::<TEAMS>(&mut self.storage, self.program.slots())[self.program.state()];
        let limb = |slots: &[[u64; TEAMS]]| {
            slots.iter().rev().fold(0, |limb, slot| limb << 1 | slot[team] >> run & (1 << RUNS | 1))
        };
        slots.chunks(RUNS).map(limb).collect()
    }

    /// The state of the first run of a team.
    pub(super) fn save(&mut self, team: usize) -> State {
        let bits = self.registers(team, 0);
        let contents = [0, 1].map(|side| {
            let (mut contents, changes) =
                (self.contents[team][side].clone(), &self.changes[64 * team + RUNS * side]);
            if !changes.is_empty() {
                Rc::make_mut(&mut contents).extend(changes);
            }
            contents
        });
        State { bits, contents }
    }

    /// Puts all runs of a team in a state.
    pub(super) fn restore(&mut self, team: usize, state: &State) {
        let slots = &mut aligned::<TEAMS>(&mut self.storage, self.program.slots())[self.program.state()];
        for (slots, limb) in slots.chunks_mut(RUNS).zip(&state.bits) {
            for (bit, slot) in slots.iter_mut().enumerate() {
                slot[team] = (limb >> bit & (1 << RUNS | 1)) * u64::from(Runs::MAX);
            }
        }
        self.contents[team].clone_from(&state.contents);
        self.changes[64 * team..][..64].iter_mut().for_each(Contents::clear);
    }

    /// Runs a cycle on the low halves of `inputs`, and gives the runs in which an output differs.
    pub(super) fn step(&mut self, inputs: &[[u64; TEAMS]]) -> [Runs; TEAMS] {
        step(self, inputs)
    }
}

impl State {
    /// About how many bytes it takes.
    pub(super) fn size(&self) -> usize {
        let own = self.contents.iter().filter(|contents| Rc::strong_count(contents) == 1);
        8 * self.bits.len() + own.map(|contents| 32 * contents.len()).sum::<usize>()
    }
}

/// All that this calls is inlined, so that it is compiled for each width of vector.
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn step(machine: &mut Machine, inputs: &[[u64; TEAMS]]) -> [Runs; TEAMS] {
    let Machine { circuit, program, storage, planes, contents, changes, watches, events, .. } = machine;
    let slots = aligned::<TEAMS>(storage, program.slots());
    for (slot, input) in slots[program.inputs()].iter_mut().zip(inputs) {
        *slot = block::Block(*input).zip(Block::ZERO, |word, _| word & u64::from(Runs::MAX) | word << RUNS).0;
    }
    events.clear();
    let mut memories = Ports { program, planes, contents, changes };
    let mut reads = circuit.reads.iter().peekable();
    for (stretch, watches) in program.stretches.iter().zip(watches) {
        while let Some(read) =
            reads.next_if(|read| stretch.nodes.first().is_none_or(|&node| read.data[0].node() < node))
        {
            memories.read(read, slots);
        }
        program.run(stretch, slots);
        let mut index = 0;
        while let Some(&[place, lit]) = watches.holds.get(index) {
            let lanes = value(slots, place);
            if lanes.is_zero() {
                index += 1;
            } else {
                events.push((Event::Holds(lit), lanes.0.map(|word| (word | word >> RUNS) as Runs)));
                watches.holds.swap_remove(index);
            }
        }
        index = 0;
        while let Some(&[place, lit]) = watches.differs.get(index) {
            let lanes = differences(block::Block(slots[place.node()]));
            if lanes.is_zero() {
                index += 1;
            } else {
                events.push((Event::Differs(lit.node()), lanes.0.map(|word| word as Runs)));
                watches.differs.swap_remove(index);
            }
        }
    }
    let mut differs = Block::ZERO;
    for &output in &circuit.outputs {
        differs = differs | differences(value(slots, program.place(output)));
    }
    for write in &circuit.writes {
        memories.write(write, slots);
    }
    program.advance(slots);
    differs.0.map(|word| word as Runs)
}

#[inline(always)]
fn differences(block: Block) -> Block {
    block.zip(block, |word, _| word ^ word.rotate_left(RUNS as u32))
}

/// The memories of all lanes.
struct Ports<'a> {
    program: &'a Program,
    planes: &'a [u32],
    contents: &'a [[Rc<Contents>; 2]],
    changes: &'a mut [Contents],
}

impl Ports<'_> {
    /// For each lane of a word, the number that up to 64 literals make.
    #[inline(always)]
    fn numbers(&self, bits: &[Lit], slots: &[[u64; TEAMS]]) -> [Block; 64] {
        let mut blocks = [Block::ZERO; 64];
        for (block, &bit) in blocks.iter_mut().zip(bits) {
            *block = value(slots, self.program.place(bit));
        }
        transpose(&mut blocks);
        blocks
    }

    #[inline(always)]
    fn limb(&self, team: usize, lane: usize, key: (u32, u64)) -> u64 {
        let limb =
            self.changes[64 * team + lane].get(&key).or_else(|| self.contents[team][lane / RUNS].get(&key));
        limb.copied().unwrap_or(0)
    }

    #[inline(always)]
    fn read(&self, read: &Read, slots: &mut [[u64; TEAMS]]) {
        let addresses = self.numbers(&read.address, slots);
        for (bits, plane) in read.data.chunks(64).zip(self.planes[read.memory]..) {
            let mut limbs = [Block::ZERO; 64];
            for team in 0..TEAMS {
                for (lane, limb) in limbs.iter_mut().enumerate() {
                    limb.0[team] = self.limb(team, lane, (plane, addresses[lane].0[team]));
                }
            }
            transpose(&mut limbs);
            for (&bit, block) in bits.iter().zip(limbs) {
                slots[self.program.place(bit).node()] = block.0;
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, write: &Write, slots: &[[u64; TEAMS]]) {
        let addresses = self.numbers(&write.address, slots);
        for ((data, mask), plane) in
            write.data.chunks(64).zip(write.mask.chunks(64)).zip(self.planes[write.memory]..)
        {
            let (data, masks) = (self.numbers(data, slots), self.numbers(mask, slots));
            for (lane, masks) in masks.iter().enumerate() {
                for (team, mask) in masks.0.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
                    let key = (plane, addresses[lane].0[team]);
                    let old = self.limb(team, lane, key);
                    let new = old & !mask | data[lane].0[team] & mask;
                    if new != old {
                        self.changes[64 * team + lane].insert(key, new);
                    }
                }
            }
        }
    }
}
