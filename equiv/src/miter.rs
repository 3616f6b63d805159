//! Two designs to one problem: which of their ports and registers are the same, and what a cycle is.

mod aiger;
pub(crate) mod bench;
pub(crate) mod counterexample;
pub(crate) mod decide;
pub(crate) mod methods;
mod name_matches;
pub(crate) mod overlay;
mod product;
pub(crate) mod undefined;

use crate::miter::undefined::with_ones;
use crate::model::clocks::{Clocking, Cycle, Reset, only_clocks};
use crate::model::system::{live_memories, plain};
use gatewright_ir::{Bits, Design, Diagnostic, Result};
use gatewright_sim::netlist::{Kind, Netlist, Port};
use gatewright_sim::{Elaboration, Externs};
use itertools::Itertools;
use std::time::Duration;

/// How many differences between ports an error lists.
const LISTED: usize = 8;

/// How to compare.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The top module of each design, if it has several roots.
    pub tops: [Option<String>; 2],
    /// The macros that are defined, each `NAME` or `NAME=TEXT`.
    pub defines: Vec<String>,
    /// Compares only after a cycle of reset, in which every other input is zero.
    pub reset: Option<Reset>,
    /// When to give up.
    pub timeout: Duration,
    /// Only simulates, so never proves.
    pub sim_only: bool,
    /// The seed of the stimulus.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        let (tops, defines, timeout) = (Default::default(), Vec::new(), Duration::from_secs(60));
        Self { tops, defines, reset: None, timeout, sim_only: false, seed: 0 }
    }
}

/// Two designs, A and B, whose ports match.
pub struct Miter<'a> {
    /// None if the netlists say more than the outputs of the designs do.
    pub(crate) designs: Option<[&'a Design; 2]>,
    pub(crate) sides: [Netlist; 2],
    /// For each side, the words that an output depends on.
    pub(crate) live: [Vec<bool>; 2],
    /// The positions of the same port in each side.
    pub(crate) inputs: Vec<[usize; 2]>,
    pub(crate) outputs: Vec<[usize; 2]>,
    pub(crate) clocking: Clocking,
    /// The cycle of reset.
    pub(crate) prologue: Option<Cycle>,
}

impl<'a> Miter<'a> {
    /// Elaborates two designs, and matches their ports by name.
    pub fn new(designs: [&'a Design; 2], options: &Options) -> Result<Self> {
        let elaborate = |side: usize| {
            let mut elaboration = Elaboration::default();
            (elaboration.top, elaboration.defines) = (options.tops[side].clone(), options.defines.clone());
            (elaboration.externs, elaboration.no_assert) = (Externs::BlackBox, true);
            let mut netlist = Netlist::new(designs[side], &elaboration)?;
            netlist.remove_tasks();
            Ok(netlist)
        };
        let (a, b): (Result<_>, Result<_>) = rayon::join(|| elaborate(0), || elaborate(1));
        Self::of_netlists(Some(designs), [a?, b?], options)
    }

    pub(crate) fn of_netlists(
        designs: Option<[&'a Design; 2]>,
        sides: [Netlist; 2],
        options: &Options,
    ) -> Result<Self> {
        let mut differences = Vec::new();
        // A tool may drop a black box that has no inputs, and on which nothing depends.
        let used = sides.each_ref().map(|side| side.influence(side.outputs.iter().map(|port| port.word)));
        let is_needed =
            |side: usize, port: &Port| port.black_box.is_none() || used[side][port.word.0 as usize];
        let inputs = pair(
            sides.each_ref().map(|side| &side.inputs[..]),
            ["input", "output"],
            is_needed,
            &mut differences,
        );
        let mut outputs = pair(
            sides.each_ref().map(|side| &side.outputs[..]),
            ["output", "input"],
            |_, _| true,
            &mut differences,
        );
        if !differences.is_empty() {
            let more = differences.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
            let list = differences.into_iter().take(LISTED).chain(more).join("; ");
            return Err(Diagnostic::new(format!("the ports differ: {list}")));
        }
        // An input that goes straight out on both sides, as a black box's clock does, is no logic.
        let wired: rustc_hash::FxHashSet<_> =
            inputs.iter().map(|pair| [0, 1].map(|side| sides[side].inputs[pair[side]].word)).collect();
        outputs.retain(|pair| !wired.contains(&[0, 1].map(|side| sides[side].outputs[pair[side]].word)));
        let live = liveness(&sides, &outputs);
        let mut miter =
            Self { designs, sides, live, inputs, outputs, clocking: Clocking::Single(None), prologue: None };
        miter.clocking = miter.find_clocking();
        miter.prologue = options.reset.as_ref().map(|reset| miter.reset_cycle(reset)).transpose()?;
        Ok(miter)
    }

    /// The netlists of A and B.
    pub fn netlists(&self) -> &[Netlist; 2] {
        &self.sides
    }

    pub(crate) fn input(&self, index: usize) -> &Port {
        &self.sides[0].inputs[self.inputs[index][0]]
    }

    /// About how many words one simulated cycle computes.
    pub(crate) fn size(&self) -> usize {
        self.sides.iter().map(|side| side.graph.len() + 64).sum()
    }

    /// The bits in the memories that an output depends on.
    pub(crate) fn memory_bits(&self) -> u64 {
        let sides = self.sides.iter().zip(&self.live);
        let memories = sides.flat_map(|(side, live)| side.memories.iter().zip(live_memories(side, live)));
        memories
            .filter(|(_, is_live)| *is_live)
            .map(|(memory, _)| memory.depth * u64::from(memory.width))
            .sum()
    }

    /// The inputs that are clocks.
    pub(crate) fn clocks(&self) -> Vec<usize> {
        self.clocking.clocks()
    }

    /// The cycles in which all clocks rise and fall together, once in each of these steps.
    pub(crate) fn in_lockstep(&self, steps: Vec<Cycle>) -> Vec<Cycle> {
        let Clocking::Free(_) = self.clocking else { return steps };
        let clocks = self.clocks();
        let at = |level: bool, mut cycle: Cycle| {
            clocks.iter().for_each(|&clock| cycle[clock] = Bits::from_bool(level));
            cycle
        };
        // The cycle of reset has left them high.
        let fall = self.prologue.clone().map(|cycle| at(false, cycle));
        fall.into_iter()
            .chain(steps.into_iter().flat_map(|step| [at(true, step.clone()), at(false, step)]))
            .collect()
    }

    pub(crate) fn is_free_clock(&self, input: usize) -> bool {
        matches!(&self.clocking, Clocking::Free(clocks) if clocks[input])
    }

    /// If an input is named as resets are, the level at which it probably does nothing.
    pub(crate) fn idle_level(&self, input: usize) -> Option<bool> {
        let port = self.input(input);
        let name = port.name.to_ascii_lowercase();
        let is_reset = port.width == 1 && (name.contains("reset") || name.contains("rst"));
        is_reset.then(|| name.ends_with('n') || name.ends_with("_ni"))
    }

    pub(crate) fn output(&self, index: usize) -> &Port {
        &self.sides[0].outputs[self.outputs[index][0]]
    }

    pub(crate) fn idle_cycle(&self) -> Cycle {
        (0..self.inputs.len()).map(|index| Bits::zero(self.input(index).width)).collect()
    }

    fn find_clocking(&self) -> Clocking {
        let word = |side: usize, index: usize| self.sides[side].inputs[self.inputs[index][side]].word;
        let is_clock = |index: usize| {
            let is_marked = (0..2).any(|side| self.sides[side].inputs[self.inputs[index][side]].is_clock);
            is_marked && (0..2).any(|side| self.live[side][word(side, index).0 as usize])
        };
        let marks = (0..self.inputs.len()).map(is_clock).collect_vec();
        Clocking::new(marks, |clock| {
            (0..2).all(|side| {
                let outputs = self.outputs.iter().map(|pair| self.sides[side].outputs[pair[side]].word);
                only_clocks(&self.sides[side], &self.live[side], outputs, word(side, clock))
            })
        })
    }

    /// Whether all state that matters changes on the rising edge of the one clock, or takes a
    /// constant under a reset that is an input.
    pub(crate) fn is_synchronous(&self) -> bool {
        let Clocking::Single(clock) = self.clocking else { return false };
        self.sides.iter().zip(&self.live).enumerate().all(|(side, (netlist, live))| {
            let clock = clock.map(|clock| netlist.inputs[self.inputs[clock][side]].word);
            let is_plain = |domain: u32| {
                let domain = netlist.domains[domain as usize];
                let is_input = |word| matches!(netlist.graph[word].kind, Kind::Input(index) if netlist.inputs[index as usize].black_box.is_none());
                clock.is_some() && domain.clock == clock && domain.reset.is_none_or(is_input)
            };
            let mut registers = netlist.registers.iter().filter(|register| live[register.word.0 as usize]);
            let mut memories = netlist.memories.iter().zip(live_memories(netlist, live));
            registers.all(|register| {
                is_plain(register.domain) && register.reset_value.is_none_or(|value| netlist.graph.bits(value).is_some())
            }) && memories.all(|(memory, is_live)| !is_live || memory.writes.is_empty() || is_plain(memory.domain))
        })
    }

    /// The same with other values for what is undefined, if anything may be.
    pub(crate) fn with_other_undefined(&self) -> Option<Self> {
        let [a, b] = [0, 1].map(|side| with_ones(&self.sides[side], &self.live[side]));
        a.as_ref().or(b.as_ref())?;
        let sides =
            [(a, 0), (b, 1)].map(|(changed, side)| changed.unwrap_or_else(|| self.sides[side].clone()));
        Some(Self {
            designs: self.designs,
            live: liveness(&sides, &self.outputs),
            sides,
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
            clocking: self.clocking.clone(),
            prologue: self.prologue.clone(),
        })
    }

    fn reset_cycle(&self, reset: &Reset) -> Result<Cycle> {
        let port = reset.find((0..self.inputs.len()).map(|index| self.input(index)))?;
        let mut cycle = self.idle_cycle();
        if let Clocking::Free(_) = self.clocking {
            self.clocks().into_iter().for_each(|clock| cycle[clock] = Bits::ones(1));
        }
        cycle[port] = Bits::from_bool(reset.is_active_high);
        Ok(cycle)
    }
}

fn liveness(sides: &[Netlist; 2], outputs: &[[usize; 2]]) -> [Vec<bool>; 2] {
    [0, 1].map(|side| sides[side].influence(outputs.iter().map(|pair| sides[side].outputs[pair[side]].word)))
}

/// `kinds` is what these are called in the top module, and in a black box. A port that `is_needed`
/// on its side must have a partner.
fn pair(
    sides: [&[Port]; 2],
    kinds: [&str; 2],
    is_needed: impl Fn(usize, &Port) -> bool,
    differences: &mut Vec<String>,
) -> Vec<[usize; 2]> {
    let key = |port: &Port| match port.black_box.and(port.name.rsplit_once('.')) {
        Some((instance, name)) => (Some(plain(instance)), name.to_owned()),
        None => (None, port.name.to_string()),
    };
    let describe = |port: &Port| match port.black_box {
        Some(_) => format!("the black box {} `{}`", kinds[1], port.name),
        None => format!("the {} `{}`", kinds[0], port.name),
    };
    let with_bits = |side: usize| sides[side].iter().enumerate().filter(|(_, port)| port.width > 0);
    let mut unmatched = with_bits(1).rev().map(|(index, port)| (key(port), index)).into_group_map();
    let mut pairs = Vec::new();
    for (index, a) in with_bits(0) {
        match unmatched.get_mut(&key(a)).and_then(Vec::pop).map(|other| (other, &sides[1][other])) {
            None if !is_needed(0, a) => {}
            None => differences.push(format!("only A has {}", describe(a))),
            Some((_, b)) if a.width != b.width => {
                differences.push(format!("{} has {} bits in A and {} in B", describe(a), a.width, b.width))
            }
            Some((_, b)) if a.black_box != b.black_box => {
                let [of_a, of_b] = [a, b].map(|port| port.black_box.unwrap_or_default());
                differences.push(format!("{} is of `{of_a}` in A and of `{of_b}` in B", describe(a)));
            }
            Some((other, _)) => pairs.push([index, other]),
        }
    }
    differences.extend(
        unmatched
            .into_values()
            .flatten()
            .filter(|&index| is_needed(1, &sides[1][index]))
            .sorted()
            .map(|index| format!("only B has {}", describe(&sides[1][index]))),
    );
    pairs
}
