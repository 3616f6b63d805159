//! The product machine: both designs as one [`System`], which claims that their outputs are equal.

use super::Miter;
use super::name_matches::{Side, name_matches};
use crate::model::clocks::{Clocking, Phases};
use crate::model::settle::Settler;
use crate::model::system::{Claim, Memories, System, live_memories, plain};
use gatewright_dialects::word::Word;
use itertools::Itertools;

/// The most bits in a memory without a twin that becomes registers, for those to correspond.
const SMALL_MEMORY: u64 = 1 << 15;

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
        let clocks = miter.clocks();
        let are_free = !is_lockstep && matches!(miter.clocking, Clocking::Free(_));
        let (mut system, Phases { before, after }) = Self::with_inputs(input_widths, &clocks, are_free);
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
            let mut settler = Settler::new(&mut system, netlist, &miter.live[side], is_kept, &[]);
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
        system.name_matches = name_matches(&system, [side_a, side_b]);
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
