//! Steps of a [`System`] as gates.
//!
//! A memory stays a list of writes over its first contents, so its size costs nothing.

use crate::model::aig::{Aig, Lit};
use crate::model::blast::{constant, pack};
use crate::model::classes::Classes;
use crate::model::clocks::Cycle;
use crate::model::system::System;
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::Bits;
use gatewright_sim::netlist::{Graph, Kind, Node};
use itertools::Itertools;
use smallvec::SmallVec;
use std::time::Instant;

/// How far nested sums or products are taken apart.
const TERMS: usize = 12;

/// What the first step starts from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Initial,
    /// Any state that the classes allow.
    Anywhere,
}

pub(crate) struct Unroller<'a> {
    pub(crate) aig: Aig,
    system: &'a System,
    classes: &'a Classes,
    start: Start,
    /// The bits of all registers, in order.
    pub(crate) state: Vec<Lit>,
    /// For each memory, the address, data and mask of each write so far.
    writes: Vec<Vec<[Vec<Lit>; 3]>>,
    /// For each memory of unknown contents, the addresses that have been read and a new word for each.
    pub(crate) reads: Vec<Vec<[Vec<Lit>; 2]>>,
}

pub(crate) struct Step {
    /// The bits of each input.
    pub(crate) inputs: Vec<Vec<Lit>>,
    /// The bits that the claims say are equal, each with its claim.
    pub(crate) claims: Vec<(usize, [Lit; 2])>,
    /// Whether the assumptions hold.
    pub(crate) assumed: Lit,
    /// The state that follows, without regard to the classes.
    pub(crate) next: Vec<Lit>,
    /// For each memory, the address, data and mask of each write.
    pub(crate) writes: Vec<Vec<[Vec<Lit>; 3]>>,
}

impl<'a> Unroller<'a> {
    /// Every state is taken to obey `classes`.
    pub(crate) fn new(
        system: &'a System,
        classes: &'a Classes,
        start: Start,
        deadline: Option<Instant>,
    ) -> Self {
        let mut aig = Aig::new(deadline);
        let is_free = system.free_bits();
        let state = classes.impose(|bit| match start {
            Start::Initial if !is_free[bit] => Lit::FALSE.invert_if(classes.initial(bit)),
            _ => aig.input(),
        });
        let count = system.memories.len();
        Self {
            aig,
            system,
            classes,
            start,
            state,
            writes: vec![Vec::new(); count],
            reads: vec![Vec::new(); count],
        }
    }

    /// The gates of the next step.
    pub(crate) fn step(&mut self) -> Step {
        let inputs = self.system.input_widths.iter().map(|&width| self.aig.inputs(width)).collect();
        self.step_on(inputs)
    }

    /// The same, with these bits for each pair of inputs.
    pub(crate) fn step_on(&mut self, inputs: Vec<Vec<Lit>>) -> Step {
        let (system, offsets) = (self.system, self.system.offsets());
        let mut needed = vec![false; system.graph.len()];
        let written =
            system.memories.iter().flat_map(|memory| &memory.writes).flat_map(|write| write.words());
        let roots = system
            .registers
            .iter()
            .map(|register| register.next)
            .chain(system.claims.iter().flat_map(|claim| claim.words));
        roots.chain(written).chain(system.assumed).for_each(|word| needed[word.0 as usize] = true);
        for (word, node) in system.graph.iter().rev() {
            if needed[word.0 as usize] {
                node.args.iter().for_each(|arg| needed[arg.0 as usize] = true);
            }
        }
        let mut words: Vec<Vec<Lit>> = Vec::with_capacity(system.graph.len());
        for (word, node) in system.graph.iter() {
            let args = node.args.iter().map(|arg| &words[arg.0 as usize][..]).collect::<SmallVec<[_; 4]>>();
            let bits = match node.kind {
                _ if !needed[word.0 as usize] => Vec::new(),
                _ if self.aig.is_full() => vec![Lit::FALSE; node.width as usize],
                Kind::Constant(ref bits) => constant(bits),
                Kind::Input(index) => inputs[index as usize].clone(),
                Kind::Register(index) => {
                    self.state[offsets[index as usize]..offsets[index as usize + 1]].to_vec()
                }
                Kind::Read(memory) => self.read(memory as usize, args[0]),
                Kind::Prim(prim @ (Prim::Add | Prim::Mul)) => {
                    let (terms, factor) = terms(&system.graph, word, prim);
                    let terms = terms.iter().map(|term| &words[term.0 as usize][..]).collect_vec();
                    let result = self.aig.prim(prim, &terms, node.width as usize);
                    factor
                        .into_iter()
                        .fold(result, |result, factor| self.aig.arithmetic(prim, &result, &constant(&factor)))
                }
                Kind::Prim(prim) => self.aig.prim(prim, &args, node.width as usize),
                Kind::Unknown(_) => unreachable!("no output depends on an unknown value"),
            };
            drop(args);
            words.push(bits);
        }
        let bits = |word: Word| &words[word.0 as usize];
        let claims = system.claims.iter().enumerate().flat_map(|(index, claim)| {
            bits(claim.words[0]).iter().zip(bits(claim.words[1])).map(move |(&a, &b)| (index, [a, b]))
        });
        let writes = system.memories.iter().map(|memory| {
            memory.writes.iter().map(|write| write.words().map(|word| bits(word).clone())).collect()
        });
        Step {
            inputs,
            claims: claims.collect(),
            assumed: system.assumed.map_or(Lit::TRUE, |word| bits(word)[0]),
            next: system.registers.iter().flat_map(|register| bits(register.next)).copied().collect(),
            writes: writes.collect(),
        }
    }

    /// Moves on to the state after `step`.
    pub(crate) fn advance(&mut self, step: &Step) {
        self.state = self.classes.impose(|bit| step.next[bit]);
        self.writes.iter_mut().zip(&step.writes).for_each(|(all, new)| all.extend_from_slice(new));
    }

    /// Pairs of bits that are equal if two memories, equal before `step`, are equal after it.
    pub(crate) fn stay_equal(&mut self, step: &Step, memories: [usize; 2]) -> Vec<[Lit; 2]> {
        let memory = &self.system.memories[memories[0]];
        let (address, old) = (self.aig.inputs(memory.address_width), self.aig.inputs(memory.width));
        let [a, b] =
            memories.map(|memory| overwrite(&mut self.aig, &step.writes[memory], &address, old.clone()));
        a.into_iter().zip(b).map(|(a, b)| [a, b]).collect()
    }

    fn read(&mut self, memory: usize, address: &[Lit]) -> Vec<Lit> {
        let index = self.classes.twins[memory].unwrap_or(memory);
        let is_known = self.start == Start::Initial || self.system.memories[index].writes.is_empty();
        let word =
            if is_known { self.initial_word(index, address) } else { self.unknown_word(index, address) };
        overwrite(&mut self.aig, &self.writes[index], address, word)
    }

    fn initial_word(&mut self, index: usize, address: &[Lit]) -> Vec<Lit> {
        let memory = &self.system.memories[index];
        let number = |number| constant(&Bits::from_u64(memory.address_width, number));
        let mut word = constant(&Bits::zero(memory.width));
        for (&at, content) in &memory.initial {
            let here = self.aig.equal(address, &number(at));
            word = self.aig.choose(here, &constant(content), &word);
        }
        if memory.free.is_empty() {
            return word;
        }
        let mut is_free = Lit::FALSE;
        for range in &memory.free {
            let is_below = self.aig.is_less(address, &number(range.start));
            let is_above = self.aig.is_less(&number(range.end - 1), address);
            let is_within = self.aig.and(!is_below, !is_above);
            is_free = self.aig.or(is_free, is_within);
        }
        let unknown = self.unknown_word(index, address);
        self.aig.choose(is_free, &unknown, &word)
    }

    /// A new word, unless the address has been read before.
    fn unknown_word(&mut self, index: usize, address: &[Lit]) -> Vec<Lit> {
        let (aig, reads) = (&mut self.aig, &mut self.reads[index]);
        let first = reads.iter().position(|[other, _]| other == address).unwrap_or_else(|| {
            reads.push([address.to_vec(), aig.inputs(self.system.memories[index].width)]);
            reads.len() - 1
        });
        let mut word = reads[first][1].clone();
        for [other, content] in reads[..first].iter().rev() {
            let same = aig.equal(address, other);
            word = aig.choose(same, content, &word);
        }
        word
    }
}

/// The values of inputs in one lane.
pub(crate) fn cycle(inputs: &[Vec<Lit>], values: &[u64], lane: u32) -> Cycle {
    inputs.iter().map(|bits| pack(bits.iter().map(|bit| bit.value(values) >> lane & 1 == 1))).collect()
}

/// The arguments of a sum or product however it is bracketed, with its constants apart and combined.
fn terms(graph: &Graph, root: Word, prim: Prim) -> (Vec<Word>, Option<Bits>) {
    let (mut terms, mut combined, mut pending) = (Vec::new(), None, graph[root].args.to_vec());
    let mut count = pending.len();
    while let Some(word) = pending.pop() {
        match &graph[word] {
            Node { kind: Kind::Constant(bits), .. } => {
                combined = Some(combined.map_or_else(|| bits.clone(), |other| prim.eval(&[&other, bits])))
            }
            Node { kind, args, .. } if *kind == Kind::Prim(prim) && count + args.len() <= TERMS => {
                count += args.len();
                pending.extend(args);
            }
            _ => terms.push(word),
        }
    }
    (terms, combined)
}

/// What `writes` make of the `word` at an address.
pub(crate) fn overwrite(
    aig: &mut Aig,
    writes: &[[Vec<Lit>; 3]],
    address: &[Lit],
    mut word: Vec<Lit>,
) -> Vec<Lit> {
    for [at, data, mask] in writes {
        let here = aig.equal(address, at);
        for ((bit, &data), &mask) in word.iter_mut().zip(data).zip(mask) {
            let is_written = aig.and(here, mask);
            *bit = aig.mux(is_written, data, *bit);
        }
    }
    word
}
