//! Divides operations into blocks that can run in a fixed order, each only when an input has changed.
//!
//! First, an operation joins the cone of its users if they are all in one. Then, from the inputs
//! on, each cone joins an earlier block if that is expected to save time. It never joins one that
//! comes before a block that it reads, so the order stays topological.

use super::TEMPORARIES;
use super::dataflow::{Dataflow, Limb, Operation};
use itertools::Itertools;

/// The chance that a value differs from one cycle to the next.
const ACTIVITY: f32 = 0.06;
/// The time to test a block's flag, and to enter and leave the block, in operations.
const TEST_COST: f32 = 1.5;
const ENTRY_COST: f32 = 24.0;
/// The most operations in a cone.
const CONE_SIZE: usize = 160;
/// How many of a cone's inputs suggest a block for it to join.
const CANDIDATES: usize = 8;

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Block {
    /// In order.
    pub(super) operations: Vec<Limb>,
    /// What they read from outside the block, sorted.
    pub(super) inputs: Vec<Limb>,
}

/// The blocks that compute `roots`, apart from what is `done`. Marks their operations as done.
pub(super) fn partition(flow: &Dataflow, roots: &[Limb], done: &mut [bool]) -> Vec<Block> {
    let cones = cones(flow, roots, done);
    let mut blocks: Vec<Block> = Vec::new();
    let (mut home, mut last_reader) = (vec![NONE; flow.len()], vec![NONE; flow.len()]);
    for cone in cones {
        let known = |block: &u32| *block != NONE;
        let earliest = cone.inputs.iter().map(|input| home[input.index()]).filter(known).max();
        let readers = cone.inputs.iter().rev().take(CANDIDATES).map(|input| last_reader[input.index()]);
        let candidates = readers.chain(earliest).chain((blocks.len() as u32).checked_sub(1)).filter(known);
        let homes = &home;
        let joined = |index: u32| {
            let foreign = cone.inputs.iter().filter(move |input| homes[input.index()] != index);
            blocks[index as usize].inputs.iter().merge(foreign).dedup()
        };
        let saving = |index: u32| {
            let block = &blocks[index as usize];
            let size = block.operations.len() + cone.operations.len();
            let saving = block.cost() + cone.cost() - cost(joined(index).count(), size);
            (size <= TEMPORARIES as usize && saving > 0.0).then_some((index, saving))
        };
        let best = candidates
            .filter(|&index| Some(index) >= earliest)
            .filter_map(saving)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let (index, inputs) = match best {
            Some((index, _)) => (index, joined(index).copied().collect()),
            None => (blocks.len() as u32, cone.inputs.clone()),
        };
        blocks.resize_with(blocks.len().max(index as usize + 1), Block::default);
        cone.inputs.iter().for_each(|input| last_reader[input.index()] = index);
        cone.operations.iter().for_each(|limb| home[limb.index()] = index);
        blocks[index as usize].inputs = inputs;
        blocks[index as usize].operations.extend(cone.operations);
    }
    blocks
}

/// The expected time that a block takes in a cycle.
fn cost(inputs: usize, operations: usize) -> f32 {
    TEST_COST + (1.0 - (1.0 - ACTIVITY).powi(inputs as i32)) * (ENTRY_COST + operations as f32)
}

impl Block {
    fn cost(&self) -> f32 {
        cost(self.inputs.len(), self.operations.len())
    }
}

/// The fan-out-free cones, each after those that it reads.
fn cones(flow: &Dataflow, roots: &[Limb], done: &mut [bool]) -> Vec<Block> {
    const SEVERAL: u32 = NONE - 1;
    let mut owner = vec![NONE; flow.len()];
    roots.iter().for_each(|root| owner[root.index()] = SEVERAL);
    let mut cones: Vec<Block> = Vec::new();
    for limb in (0..flow.len() as u32).rev().map(Limb) {
        let users = std::mem::replace(&mut owner[limb.index()], NONE);
        if users == NONE || done[limb.index()] || !matches!(flow.operation(limb), Operation::Apply(..)) {
            continue;
        }
        let fits = users != SEVERAL && cones[users as usize].operations.len() < CONE_SIZE;
        let cone = if fits { users } else { cones.len() as u32 };
        cones.resize_with(cones.len().max(cone as usize + 1), Block::default);
        cones[cone as usize].operations.push(limb);
        (owner[limb.index()], done[limb.index()]) = (cone, true);
        for input in flow.inputs(limb) {
            let other = &mut owner[input.index()];
            *other = if *other == NONE || *other == cone { cone } else { SEVERAL };
        }
    }
    for (index, cone) in cones.iter_mut().enumerate() {
        cone.operations.reverse();
        let inputs = cone.operations.iter().flat_map(|&limb| flow.inputs(limb));
        cone.inputs =
            inputs.filter(|input| owner[input.index()] != index as u32).sorted_unstable().dedup().collect();
    }
    cones.reverse();
    cones
}
