//! A step as a list of multiplexers over slots.
//!
//! A conjunction and an exclusive or are multiplexers too, so there is one kind of instruction and
//! no branch to mispredict. A slot is used again once its value is dead, which keeps them in cache.

use super::block::{Block, aligned};
use crate::aig::{Aig, Lit};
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
pub(super) struct Program {
    gates: Vec<Gate>,
    slots: usize,
    inputs: usize,
    /// For each bit of the state, how it starts and what it takes. The latter is no bit of the state.
    state: Vec<(bool, Lit)>,
    differs: Lit,
}

impl Program {
    /// `state` has, for each bit, its node, what it takes and how it starts.
    pub(super) fn new(aig: &Aig, inputs: &[Lit], state: &[(Lit, Lit, bool)], differs: Lit) -> Self {
        let roots = state.iter().map(|bit| bit.1).chain([differs]);
        let order = schedule(aig, roots.clone());
        let mut last_uses = vec![0; aig.len()];
        for &(node, args) in &order {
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
        let mut program = Self {
            gates: Vec::new(),
            slots: fixed,
            inputs: inputs.len(),
            state: Vec::new(),
            differs: Lit::FALSE,
        };
        let mut free = Vec::new();
        for (node, args) in order {
            let dying =
                args.iter().map(|arg| arg.node()).filter(|&arg| last_uses[arg] == node).sorted().dedup();
            free.extend(dying.map(|arg| places[arg].node()).filter(|&slot| slot >= fixed));
            places[node] = program.add(args.map(|arg| arg.through(&places)), free.pop());
        }
        program.differs = differs.through(&places);
        for &(_, next, initial) in state {
            let mut next = next.through(&places);
            if (1 + inputs.len()..fixed).contains(&next.node()) {
                next = program.add([Lit::FALSE, Lit::FALSE, next], None);
            }
            program.state.push((initial, next));
        }
        program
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

    pub(super) fn size(&self) -> usize {
        self.gates.len() + self.state.len() + 4 * self.inputs + 64
    }

    pub(super) fn slots(&self) -> usize {
        self.slots
    }

    /// The slots in the initial state.
    pub(super) fn start<'a, const WORDS: usize>(&self, storage: &'a mut Vec<u64>) -> &'a mut [[u64; WORDS]] {
        let slots = aligned(storage, self.slots);
        for (slot, &(initial, _)) in slots[1 + self.inputs..].iter_mut().zip(&self.state) {
            *slot = Block::splat(initial).0;
        }
        slots
    }

    /// The slots of the inputs, which a step only reads.
    pub(super) fn inputs(&self) -> Range<usize> {
        1..1 + self.inputs
    }

    /// Runs a cycle, and gives the lanes in which the designs differ.
    #[inline(always)]
    pub(super) fn step<const WORDS: usize>(&self, slots: &mut [[u64; WORDS]]) -> Block<WORDS> {
        for gate in &self.gates {
            let high = Block(slots[(gate.high & i32::MAX) as usize]) ^ Block::splat(gate.high < 0);
            slots[gate.result as usize] =
                Block(slots[gate.select as usize]).select(high, Block(slots[gate.low as usize])).0;
        }
        let differs = value(slots, self.differs);
        for (&(_, next), slot) in self.state.iter().zip(1 + self.inputs..) {
            slots[slot] = value(slots, next).0;
        }
        differs
    }
}

#[inline(always)]
fn value<const WORDS: usize>(slots: &[[u64; WORDS]], lit: Lit) -> Block<WORDS> {
    Block(slots[lit.node()]) ^ Block::splat(lit.is_inverted())
}

/// The gates that `roots` need, each with its `[select, high, low]`.
///
/// A gate that reads the one before it waits for the store. So the gates of each stretch go level by
/// level, while the stretches keep the order of the graph, in which few values are live at once.
fn schedule(aig: &Aig, roots: impl Iterator<Item = Lit>) -> Vec<(usize, [Lit; 3])> {
    let (mut is_needed, mut order) = (vec![false; aig.len()], Vec::new());
    roots.for_each(|root| is_needed[root.node()] = true);
    for node in (1..aig.len()).rev() {
        let args = || aig.multiplexer(node).or_else(|| aig.gate(node).map(|[a, b]| [a, b, Lit::FALSE]));
        if let Some(args) = is_needed[node].then(args).flatten() {
            args.iter().for_each(|arg| is_needed[arg.node()] = true);
            order.push((node, args));
        }
    }
    order.reverse();
    let mut levels = vec![0; aig.len()];
    for stretch in order.chunks_mut(STRETCH) {
        let first = stretch[0].0;
        for &(node, args) in &*stretch {
            let within = args.iter().filter(|arg| arg.node() >= first);
            levels[node] = within.map(|arg| levels[arg.node()] + 1).max().unwrap_or(0);
        }
        stretch.sort_by_key(|&(node, _)| levels[node]);
    }
    order
}
