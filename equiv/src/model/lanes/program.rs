//! A step as a list of multiplexers over slots.
//!
//! A conjunction and an exclusive or are multiplexers too, so there is one kind of instruction and
//! no branch to mispredict. A slot is used again once its value is dead, which keeps them in cache.

use super::block::{Block, aligned};
use crate::model::aig::{Aig, Lit};
use itertools::Itertools;
use std::ops::Range;

/// How many gates are [reordered](schedule) together.
const STRETCH: usize = 256;

/// `result = select ? high : low`, of slots. The sign of `high` says whether it is inverted, which keeps
/// a gate to 16 bytes.
struct Gate {
    result: u32,
    select: u32,
    high: i32,
    low: u32,
}

/// Slot 0 is false. The inputs follow, and then the state. A [`Lit`] here is of a slot.
pub(crate) struct Program {
    gates: Vec<Gate>,
    slots: usize,
    inputs: usize,
    /// For each bit of the state, how it starts and what it takes. The latter is no bit of the state.
    state: Vec<(bool, Lit)>,
    /// For each node, its slot.
    places: Vec<Lit>,
    pub(crate) stretches: Vec<Stretch>,
}

/// Gates that run together.
pub(crate) struct Stretch {
    gates: Range<usize>,
    /// Their nodes.
    pub(crate) nodes: Vec<usize>,
}

/// For a program whose slots are looked at between stretches. The value of each gate then lasts to the end of
/// its own.
#[derive(Clone, Copy)]
pub(crate) struct Looks<'a> {
    /// Nodes that no stretch goes across, in order.
    pub(crate) borders: &'a [usize],
    /// Gates that are computed only to be looked at.
    pub(crate) probes: &'a [Lit],
}

impl Program {
    /// `state` has, for each bit, its node, what it takes and how it starts. The `results` last to the end of
    /// a step.
    pub(crate) fn new(
        aig: &Aig,
        inputs: &[Lit],
        state: &[(Lit, Lit, bool)],
        results: &[Lit],
        looks: Option<Looks>,
    ) -> Self {
        let Looks { borders, probes } = looks.unwrap_or(Looks { borders: &[], probes: &[] });
        let roots = state.iter().map(|bit| bit.1).chain(results.iter().copied());
        let order = schedule(aig, roots.clone().chain(probes.iter().copied()), borders);
        let mut last_uses = vec![0; aig.len()];
        for &(node, args) in order.iter().flatten() {
            args.iter().for_each(|arg| last_uses[arg.node()] = node);
        }
        roots.for_each(|root| last_uses[root.node()] = usize::MAX);

        let mut places = vec![Lit::FALSE; aig.len()];
        inputs
            .iter()
            .chain(state.iter().map(|bit| &bit.0))
            .zip(1..)
            .for_each(|(lit, slot)| places[lit.node()] = Lit::of(slot));
        let fixed = 1 + inputs.len() + state.len();
        let (gates, stretches) = Default::default();
        let mut program =
            Self { gates, slots: fixed, inputs: inputs.len(), state: Vec::new(), places, stretches };
        let (mut free, mut dead) = (Vec::new(), Vec::new());
        for stretch in order {
            let first = program.gates.len();
            for &(node, args) in &stretch {
                let dying =
                    args.iter().map(|arg| arg.node()).filter(|&arg| last_uses[arg] == node).sorted().dedup();
                dead.extend(dying.map(|arg| program.places[arg].node()).filter(|&slot| slot >= fixed));
                if looks.is_none() {
                    free.append(&mut dead);
                }
                program.places[node] = program.add(args.map(|arg| program.place(arg)), free.pop());
                dead.extend((last_uses[node] == 0).then(|| program.places[node].node()));
            }
            free.append(&mut dead);
            let nodes = stretch.into_iter().map(|gate| gate.0).collect();
            program.stretches.push(Stretch { gates: first..program.gates.len(), nodes });
        }
        let first = program.gates.len();
        for &(_, next, initial) in state {
            let mut next = program.place(next);
            if (1 + inputs.len()..fixed).contains(&next.node()) {
                next = program.add([Lit::FALSE, Lit::FALSE, next], None);
            }
            program.state.push((initial, next));
        }
        program.stretches.push(Stretch { gates: first..program.gates.len(), nodes: Vec::new() });
        program
    }

    /// The slot of a literal of the graph.
    #[inline(always)]
    pub(crate) fn place(&self, lit: Lit) -> Lit {
        lit.through(&self.places)
    }

    /// Adds a multiplexer, whose result goes to `slot` or else to a new one.
    fn add(&mut self, [select, high, low]: [Lit; 3], slot: Option<usize>) -> Lit {
        let (high, low) = if select.is_inverted() { (low, high) } else { (high, low) };
        let result = slot.unwrap_or(self.slots);
        self.slots = self.slots.max(result + 1);
        self.gates.push(Gate {
            result: result as u32,
            select: select.node() as u32,
            high: high.node() as i32 | if high.is_inverted() == low.is_inverted() { 0 } else { i32::MIN },
            low: low.node() as u32,
        });
        Lit::of(result).invert_if(low.is_inverted())
    }

    pub(crate) fn size(&self) -> usize {
        self.gates.len() + self.state.len() + 4 * self.inputs + 64
    }

    pub(crate) fn slots(&self) -> usize {
        self.slots
    }

    /// The slots in the initial state.
    pub(crate) fn start<'a, const WORDS: usize>(&self, storage: &'a mut Vec<u64>) -> &'a mut [[u64; WORDS]] {
        let slots = aligned(storage, self.slots);
        for (slot, &(initial, _)) in slots[1 + self.inputs..].iter_mut().zip(&self.state) {
            *slot = Block::splat(initial).0;
        }
        slots
    }

    /// The slots of the inputs, which a step only reads.
    pub(crate) fn inputs(&self) -> Range<usize> {
        1..1 + self.inputs
    }

    /// The slots of the state.
    pub(crate) fn state(&self) -> Range<usize> {
        1 + self.inputs..1 + self.inputs + self.state.len()
    }

    /// Runs a cycle, and gives the lanes in which `result`, one of its results, is true.
    #[inline(always)]
    pub(crate) fn step<const WORDS: usize>(&self, slots: &mut [[u64; WORDS]], result: Lit) -> Block<WORDS> {
        compute(&self.gates, slots);
        let lanes = value(slots, self.place(result));
        self.advance(slots);
        lanes
    }

    /// Runs a part of a cycle.
    #[inline(always)]
    pub(crate) fn run<const WORDS: usize>(&self, stretch: &Stretch, slots: &mut [[u64; WORDS]]) {
        compute(&self.gates[stretch.gates.clone()], slots);
    }

    /// Ends a cycle.
    #[inline(always)]
    pub(crate) fn advance<const WORDS: usize>(&self, slots: &mut [[u64; WORDS]]) {
        for (&(_, next), slot) in self.state.iter().zip(1 + self.inputs..) {
            slots[slot] = value(slots, next).0;
        }
    }
}

#[inline(always)]
fn compute<const WORDS: usize>(gates: &[Gate], slots: &mut [[u64; WORDS]]) {
    for gate in gates {
        let high = Block(slots[(gate.high & i32::MAX) as usize]) ^ Block::splat(gate.high < 0);
        slots[gate.result as usize] =
            Block(slots[gate.select as usize]).select(high, Block(slots[gate.low as usize])).0;
    }
}

#[inline(always)]
pub(crate) fn value<const WORDS: usize>(slots: &[[u64; WORDS]], place: Lit) -> Block<WORDS> {
    Block(slots[place.node()]) ^ Block::splat(place.is_inverted())
}

/// The gates that `roots` need, in stretches, each with its `[select, high, low]`.
///
/// A gate that reads the one before it waits for the store. So the gates of each stretch go level by
/// level, while the stretches keep the order of the graph, in which few values are live at once.
fn schedule(aig: &Aig, roots: impl Iterator<Item = Lit>, borders: &[usize]) -> Vec<Vec<(usize, [Lit; 3])>> {
    let (mut is_needed, mut order) = (vec![false; aig.len()], Vec::new());
    roots.for_each(|root| is_needed[root.node()] = true);
    for node in (1..aig.len()).rev() {
        if let Some(args) = is_needed[node].then(|| aig.choice(node)).flatten() {
            args.iter().for_each(|arg| is_needed[arg.node()] = true);
            order.push((node, args));
        }
    }
    order.reverse();
    let part = |node: usize| borders.partition_point(|&border| border < node);
    let mut levels = vec![0; aig.len()];
    let by_level = |stretch: &[(usize, [Lit; 3])]| {
        for &(node, args) in stretch {
            let within = args.iter().filter(|arg| arg.node() >= stretch[0].0);
            levels[node] = within.map(|arg| levels[arg.node()] + 1).max().unwrap_or(0);
        }
        stretch.iter().copied().sorted_by_key(|&(node, _)| levels[node]).collect()
    };
    order
        .chunk_by(|a, b| part(a.0) == part(b.0))
        .flat_map(|part| part.chunks(STRETCH))
        .map(by_level)
        .collect()
}
