//! The product machine: both designs as one [`System`], which claims that their outputs are equal.

use super::Miter;
use super::name_matches::{Side, name_matches};
use super::undefined::{resolve, without_shadows};
use crate::model::clocks::{Clocking, Phases};
use crate::model::settle::Settler;
use crate::model::system::{Claim, System, live_memories, plain};
use gatewright_dialects::word::{Prim, Word, Words};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The most bits in a memory without a twin that becomes registers. All the block RAM of an iCE40 has no more.
pub(super) const SMALL_MEMORY: u64 = 1 << 17;

/// The positions in A and in B of two memories that probably hold the same words.
pub(crate) type Twins = [usize; 2];

/// What kind of product to make.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    /// A memory stays words if it has a twin, or is large.
    ForProofs,
    /// A memory becomes registers if it has no more than so many bits.
    RegistersUpTo(u64),
    /// The same, with all clocks rising and falling together in each step. That is only some of the runs of
    /// free clocks, so it is for finding differences. [`Miter::in_lockstep`] gives the cycles of such steps.
    InLockstep(u64),
}

impl Miter<'_> {
    pub(crate) fn product(&self, kind: Product, twins: &[Twins]) -> System {
        let (ports, clocks) =
            ((0..self.inputs.len()).map(|index| self.input(index)).collect_vec(), self.clocks());
        let are_free = matches!(self.clocking, Clocking::Free(_)) && !matches!(kind, Product::InLockstep(_));
        let (mut system, Phases { before, after }) = System::with_inputs(&ports, &clocks, are_free);
        let mut homes = Vec::new();
        let [(a, side_a), (b, side_b)] = [0, 1].map(|side| {
            let (netlist, first) = (&self.sides[side], system.registers.len());
            system.words_of_a = system.graph.len();
            let is_kept = |index: usize| match kind {
                Product::ForProofs if index >= self.own_memories(side) => true,
                Product::ForProofs if twins.iter().any(|pair| pair[side] == index) => true,
                Product::ForProofs => self.bits_of_memory(side, index) > SMALL_MEMORY,
                Product::RegistersUpTo(most) | Product::InLockstep(most) => {
                    self.bits_of_memory(side, index) > most
                }
            };
            let mut settler = Settler::new(&mut system, netlist, &self.live[side], is_kept, &[]);
            let ports = |values: &[Word]| {
                self.inputs.iter().zip(values).map(|(pair, &value)| (pair[side], value)).collect_vec()
            };
            let look = |settler: &mut Settler| {
                self.compared_words(side).map(|word| settler.value(word)).collect_vec()
            };
            settler.apply(&ports(&before));
            let mut looks = vec![look(&mut settler)];
            if are_free {
                settler.apply(&ports(&after));
                looks.push(look(&mut settler));
            } else if !clocks.is_empty() {
                settler.apply(&ports(&after));
                settler.apply(&ports(&before));
            }
            let (registers, memories) = settler.finish();
            homes.push(memories);
            (looks, Side { netlist, registers: first..system.registers.len(), homes: registers })
        });
        for (of_a, of_b) in a.iter().zip(&b) {
            let (outputs, shadows) = of_a.split_at(of_b.len());
            for (output, (&own, &other)) in outputs.iter().zip(of_b).enumerate() {
                let own =
                    shadows.get(output).map_or(own, |&shadow| resolve(&mut system.graph, own, shadow, other));
                system.claims.push(Claim { output: Some(output), words: [own, other] });
            }
        }

        let registers_of_a = side_a.homes.clone();
        system.name_matches = name_matches(&system, [side_a, side_b]);
        let twins = twins.iter().filter_map(|&[a, b]| Some([a, homes[0][a]?, homes[1][b]?])).collect_vec();
        if self.has_shadows {
            resolve_registers(&mut system, &registers_of_a);
            for &[position, a, b] in &twins {
                let shadow = homes[0][self.own_memories(0) + position];
                shadow.into_iter().for_each(|shadow| resolve_writes(&mut system, [a, shadow, b]));
            }
        }
        if let Some(cycle) = &self.prologue {
            system.advance(cycle);
        }
        for [_, a, b] in twins {
            system.memories[b].twin = (system.memories[a].initial == system.memories[b].initial).then_some(a);
        }
        system
    }

    pub(super) fn bits_of_memory(&self, side: usize, index: usize) -> u64 {
        let memory = &self.sides[side].memories[index];
        memory.depth.saturating_mul(memory.width.into())
    }

    /// How many memories of a side are no shadows.
    fn own_memories(&self, side: usize) -> usize {
        without_shadows(&self.sides[side].memories, side == 0 && self.has_shadows).len()
    }
}

/// Where a register of A takes undefined bits, it takes those of its name match. Any value is right
/// there, and this one keeps the two equal.
fn resolve_registers(system: &mut System, homes: &[Option<usize>]) {
    let offsets = system.offsets();
    let partners: FxHashMap<u32, u32> =
        system.name_matches.iter().map(|&[a, b]| (a.min(b), a.max(b))).collect();
    let (own, shadows) = homes.split_at(without_shadows(homes, true).len());
    for (home, shadow) in own.iter().zip(shadows).filter_map(|(&home, &shadow)| home.zip(shadow)) {
        let next_of_partner = |bit: usize| {
            let bit = partners.get(&(bit as u32)).map_or(bit, |&partner| partner as usize);
            let register = offsets.partition_point(|&offset| offset <= bit) - 1;
            system.graph.extract(system.registers[register].next, (bit - offsets[register]) as u32, 1)
        };
        let bits = (offsets[home]..offsets[home + 1]).rev().map(next_of_partner).collect_vec();
        let other = system.graph.apply(Prim::Concat, &bits);
        let [own, shadow] = [home, shadow].map(|register| system.registers[register].next);
        system.registers[home].next = resolve(&mut system.graph, own, shadow, other);
    }
}

/// The same, for the write ports of a memory of A, its shadow and its twin.
fn resolve_writes(system: &mut System, memories: [usize; 3]) {
    let ports = memories.map(|memory| system.memories[memory].writes.len());
    for port in (0..ports[0]).filter(|_| ports.iter().all_equal()) {
        let [own, shadow, other] = memories.map(|memory| system.memories[memory].writes[port].data);
        system.memories[memories[0]].writes[port].data = resolve(&mut system.graph, own, shadow, other);
    }
}

/// Pairs memories of one shape: by path, and what is left in order.
pub(crate) fn twins(miter: &Miter) -> Vec<Twins> {
    let mut unpaired = [0, 1].map(|side| live_memories(&miter.sides[side], &miter.live[side]));
    unpaired[0].truncate(miter.own_memories(0));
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
