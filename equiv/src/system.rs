//! Both designs as one machine without clocks, which takes a step for each cycle.

use crate::miter::{Clocking, Cycle, Miter, plain};
use crate::namesakes::{Side, namesakes};
use crate::settle::Settler;
use gatewright_dialects::comb::Predicate;
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::Bits;
use gatewright_sim::netlist::{Evaluator, Graph, Kind, Netlist, Write};
use itertools::Itertools;
use std::collections::BTreeMap;

/// The most bits in a memory without a twin that becomes registers, for those to correspond.
const SMALL_MEMORY: u64 = 1 << 15;

#[derive(Default)]
pub(crate) struct System {
    /// [`Kind::Input`] numbers the miter's pairs of inputs.
    pub(crate) graph: Graph,
    pub(crate) input_widths: Vec<u32>,
    /// The first hold the levels of free clocks, for both designs.
    pub(crate) registers: Vec<Register>,
    pub(crate) free_clocks: usize,
    /// How many words there were before those of B.
    pub(crate) words_of_a: usize,
    /// Bits of state that their names suggest are equal.
    pub(crate) namesakes: Vec<[u32; 2]>,
    pub(crate) memories: Vec<Memory>,
    /// What must be equal in every step.
    pub(crate) claims: Vec<Claim>,
}

pub(crate) struct Register {
    /// Equal names suggest equal values.
    pub(crate) name: String,
    pub(crate) word: Word,
    pub(crate) next: Word,
    pub(crate) initial: Bits,
}

pub(crate) struct Memory {
    pub(crate) width: u32,
    pub(crate) address_width: u32,
    /// The words that do not start at zero.
    pub(crate) initial: BTreeMap<u64, Bits>,
    pub(crate) writes: Vec<Write>,
    /// An earlier memory that starts the same, and probably stays so.
    pub(crate) twin: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    /// The pair of outputs; none for the claim that clocks and resets have settled.
    pub(crate) output: Option<usize>,
    pub(crate) words: [Word; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Memories {
    AsWords,
    AsRegisters,
    /// As registers if they have no more than so many bits.
    RegistersUpTo(u64),
}

impl System {
    pub(crate) fn new(miter: &Miter, memories: Memories) -> Self {
        Self::build(miter, memories, false)
    }

    /// With all clocks rising and falling together in each step. That is only some of the runs of
    /// free clocks, so it is for finding differences. [`Miter::in_lockstep`] gives the cycles of such steps.
    pub(crate) fn in_lockstep(miter: &Miter, memories: Memories) -> Self {
        Self::build(miter, memories, true)
    }

    fn build(miter: &Miter, memories: Memories, is_lockstep: bool) -> Self {
        let input_widths = (0..miter.inputs.len()).map(|index| miter.input(index).width).collect();
        let mut system = Self { input_widths, ..Self::default() };
        let inputs = (0..miter.inputs.len())
            .map(|index| system.graph.add(Kind::Input(index as u32), miter.input(index).width, &[]))
            .collect_vec();
        let (mut before, mut after) = (inputs.clone(), inputs.clone());
        let (clocks, are_free) =
            (miter.clocks(), !is_lockstep && matches!(miter.clocking, Clocking::Free(_)));
        for &clock in &clocks {
            if are_free {
                let level = system.add_register(String::new(), Bits::zero(1));
                (before[clock], system.registers[level].next) = (system.registers[level].word, inputs[clock]);
            } else {
                (before[clock], after[clock]) = (system.graph.int(1, 0), system.graph.int(1, 1));
            }
        }
        system.free_clocks = system.registers.len();
        let twins = twins(miter);
        let mut homes = Vec::new();
        let [(a, side_a), (b, side_b)] = [0, 1].map(|side| {
            let (netlist, first) = (&miter.sides[side], system.registers.len());
            system.words_of_a = system.graph.len();
            let is_kept = |index: usize| {
                let bits = netlist.memories[index].depth.saturating_mul(netlist.memories[index].width.into());
                match memories {
                    Memories::AsWords => bits > SMALL_MEMORY || twins.iter().any(|pair| pair[side] == index),
                    Memories::AsRegisters => false,
                    Memories::RegistersUpTo(most) => bits > most,
                }
            };
            let mut settler = Settler::new(&mut system, netlist, &miter.live[side], is_kept);
            let ports = |values: &[Word]| {
                miter.inputs.iter().zip(values).map(|(pair, &value)| (pair[side], value)).collect_vec()
            };
            let outputs = |settler: &mut Settler| {
                miter.outputs.iter().map(|pair| settler.value(netlist.outputs[pair[side]].word)).collect_vec()
            };
            settler.apply(&ports(&before));
            let mut seen = outputs(&mut settler);
            if are_free {
                settler.apply(&ports(&after));
                seen.extend(outputs(&mut settler));
            } else if !clocks.is_empty() {
                settler.apply(&ports(&after));
                settler.apply(&ports(&before));
            }
            let (registers, memories) = settler.finish();
            homes.push(memories);
            (seen, Side { netlist, registers: first..system.registers.len(), homes: registers })
        });
        system.namesakes = namesakes(&system, [side_a, side_b]);
        let outputs = (0..miter.outputs.len()).cycle();
        system.claims.extend(
            a.into_iter()
                .zip(b)
                .zip(outputs)
                .map(|((a, b), output)| Claim { output: Some(output), words: [a, b] }),
        );
        if let Some(cycle) = &miter.prologue {
            system.advance(cycle);
        }
        for (a, b) in twins.iter().filter_map(|&[a, b]| homes[0][a].zip(homes[1][b])) {
            system.memories[b].twin = (system.memories[a].initial == system.memories[b].initial).then_some(a);
        }
        system
    }

    /// Adds a register that keeps its value, and gives its position.
    pub(crate) fn add_register(&mut self, name: String, initial: Bits) -> usize {
        let word = self.graph.add(Kind::Register(self.registers.len() as u32), initial.width(), &[]);
        self.registers.push(Register { name, word, next: word, initial });
        self.registers.len() - 1
    }

    /// What `write` leaves at `address`, where `old` was.
    pub(crate) fn after(&mut self, write: Write, address: Word, old: Word) -> Word {
        let graph = &mut self.graph;
        let keep = graph.not(write.mask);
        let parts = [graph.apply(Prim::And, &[write.data, write.mask]), graph.apply(Prim::And, &[old, keep])];
        let is_here = graph.apply(Prim::Compare(Predicate::Eq), &[write.address, address]);
        let new = graph.apply(Prim::Or, &parts);
        graph.apply(Prim::Mux, &[is_here, new, old])
    }

    pub(crate) fn is_of_a(&self, register: &Register) -> bool {
        (register.word.0 as usize) < self.words_of_a
    }

    /// Where each register starts among all bits of state, and then where the last ends.
    pub(crate) fn offsets(&self) -> Vec<usize> {
        let ends = self.registers.iter().scan(0, |end, register| {
            *end += register.initial.width() as usize;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// Makes the state after `cycle` the initial one.
    fn advance(&mut self, cycle: &Cycle) {
        let mut evaluator = Evaluator::default();
        let known = |word: Word| match self.graph[word].kind {
            Kind::Input(index) => Some(cycle[index as usize].clone()),
            Kind::Register(index) => Some(self.registers[index as usize].initial.clone()),
            _ => None,
        };
        let read = |memory: u32, address: &Bits| self.memories[memory as usize].word(address);
        let mut value = |word| evaluator.value(&self.graph, word, known, read).clone();
        let nexts = self.registers.iter().map(|register| value(register.next)).collect_vec();
        let writes = self
            .memories
            .iter()
            .map(|memory| memory.writes.iter().map(|write| write.words().map(&mut value)).collect_vec())
            .collect_vec();
        self.registers.iter_mut().zip(nexts).for_each(|(register, next)| register.initial = next);
        for (memory, writes) in self.memories.iter_mut().zip(writes) {
            for [address, data, mask] in writes {
                let word = &(&memory.word(&address) & &!&mask) | &(&data & &mask);
                memory.initial.insert(address.words()[0], word);
            }
            memory.initial.retain(|_, word| !word.is_zero());
        }
    }
}

impl Memory {
    fn word(&self, address: &Bits) -> Bits {
        self.initial.get(&address.words()[0]).cloned().unwrap_or_else(|| Bits::zero(self.width))
    }
}

/// For each memory, whether an output depends on it.
pub(crate) fn live_memories(netlist: &Netlist, live: &[bool]) -> Vec<bool> {
    let mut memories = vec![false; netlist.memories.len()];
    for (word, node) in netlist.graph.iter() {
        if let Kind::Read(memory) = node.kind {
            memories[memory as usize] |= live[word.0 as usize];
        }
    }
    memories
}

/// Pairs memories of one shape: by path, and what is left in order.
fn twins(miter: &Miter) -> Vec<[usize; 2]> {
    let mut unpaired = [0, 1].map(|side| live_memories(&miter.sides[side], &miter.live[side]));
    let mut pairs = Vec::new();
    for by_path in [true, false] {
        let keys = [0, 1].map(|side| {
            let netlist = &miter.sides[side];
            let key = |index: usize| {
                let memory = &netlist.memories[index];
                ((memory.depth, memory.width, by_path.then(|| plain(&netlist.path(memory.name)))), index)
            };
            unpaired[side].iter().positions(|&is_unpaired| is_unpaired).map(key).collect_vec()
        });
        let [of_a, of_b] = keys;
        let mut others = of_b.into_iter().rev().into_group_map();
        for (key, a) in of_a {
            if let Some(b) = others.get_mut(&key).and_then(Vec::pop) {
                (unpaired[0][a], unpaired[1][b]) = (false, false);
                pairs.push([a, b]);
            }
        }
    }
    pairs
}
