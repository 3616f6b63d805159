//! Runs the simulator's rounds on symbols, which turns clocks and resets into plain logic.

use crate::model::system::plain;
use crate::model::system::{Claim, Memory, System, live_memories};
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::Bits;
use gatewright_netlist::{Domain, Evaluator, Kind, Netlist, Place, Write};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;

/// The rounds that are unrolled beyond one for each domain and latch. That no more are needed is a claim to prove.
const EXTRA_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 64;

/// One design, part of the way through a cycle. Its own words are mapped to those of the system.
pub(crate) struct Settler<'a> {
    system: &'a mut System,
    netlist: &'a Netlist,
    inputs: Vec<Word>,
    /// For each live register, its position in the system. There, `next` is its value so far.
    registers: Vec<Option<usize>>,
    memories: Vec<Option<Home>>,
    triggers: Vec<Trigger>,
    /// The domains that reset only to constants, each with the value of its reset that was last applied.
    /// Holding a register while that is high is the same as acting on its edge, and needs no state.
    level_resets: Vec<(u32, Word, Option<Word>)>,
    /// Bits that are sampled when a domain fires, each with whether it has been high then.
    samples: Vec<(Sample, Word)>,
    /// The values of words, since the last change.
    values: Vec<Option<Word>>,
}

/// A bit, and the domain at whose edges it counts.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) domain: u32,
    pub(crate) bit: Word,
}

#[derive(Clone, Copy)]
struct Trigger {
    domain: u32,
    word: Word,
    is_clock: bool,
    /// The register that holds its last level.
    level: usize,
    /// Whether that starts as what the initial state gives.
    starts_settled: bool,
}

#[derive(Clone)]
enum Home {
    Memory(usize),
    Registers(Range<usize>),
}

impl<'a> Settler<'a> {
    /// Adds the state that is `live`. A memory that is not `kept` becomes registers.
    pub(crate) fn new(
        system: &'a mut System,
        netlist: &'a Netlist,
        live: &[bool],
        is_kept: impl Fn(usize) -> bool,
        samples: &[Sample],
    ) -> Self {
        let frees_state = system.is_first.is_some();
        let is_live = |word: Word| live[word.0 as usize] && netlist.graph[word].width > 0;
        let initial = |index: usize| {
            let register = &netlist.registers[index];
            register.initial.clone().unwrap_or_else(|| Bits::zero(netlist.graph[register.word].width))
        };
        let registers = netlist.registers.iter().enumerate().map(|(index, register)| {
            is_live(register.word).then(|| {
                let home = system.add_register(plain(&netlist.path(register.name)), initial(index));
                system.registers[home].origin = Some(Place::Register(index));
                if frees_state {
                    system.registers[home].free = !&register.initialised;
                }
                home
            })
        });
        let registers = registers.collect_vec();
        let contents = netlist.memories.iter().map(|memory| {
            let mut words = BTreeMap::from_iter(memory.initial.iter().cloned());
            words.retain(|_, word| !word.is_zero());
            words
        });
        let contents = contents.collect_vec();
        let word_at = |memory: usize, address: u64| {
            contents[memory]
                .get(&address)
                .cloned()
                .unwrap_or_else(|| Bits::zero(netlist.memories[memory].width))
        };
        let home = |(index, is_live): (usize, bool)| {
            let memory = is_live.then(|| &netlist.memories[index])?;
            let free = if frees_state { uninitialised(memory) } else { Vec::new() };
            if is_kept(index) {
                let (width, address_width) = (memory.width, memory.depth.max(2).next_power_of_two().ilog2());
                system.memories.push(Memory {
                    origin: index,
                    free,
                    width,
                    address_width,
                    initial: contents[index].clone(),
                    writes: Vec::new(),
                    twin: None,
                });
                return Some(Home::Memory(system.memories.len() - 1));
            }
            let (first, name) = (system.registers.len(), plain(&netlist.path(memory.name)));
            for address in 0..memory.depth {
                let home = system.add_register(format!("{name}_{address}"), word_at(index, address));
                system.registers[home].origin = Some(Place::Word(index, address));
            }
            for address in free.into_iter().flatten() {
                system.registers[first + address as usize].free = Bits::ones(memory.width);
            }
            Some(Home::Registers(first..system.registers.len()))
        };
        let memories = live_memories(netlist, live).into_iter().enumerate().map(home).collect_vec();

        let in_registers = netlist
            .registers
            .iter()
            .zip(&registers)
            .filter_map(|(register, home)| home.map(|_| register.domain));
        let in_memories = netlist
            .memories
            .iter()
            .zip(&memories)
            .filter_map(|(memory, home)| home.as_ref().map(|_| memory.domain));
        let (mut triggers, mut evaluator) = (Vec::new(), Evaluator::default());
        let loads = netlist
            .registers
            .iter()
            .filter(|register| register.reset_value.is_some_and(|value| netlist.graph.bits(value).is_none()));
        let (loading, mut level_resets): (FxHashSet<u32>, _) =
            (loads.map(|register| register.domain).collect(), Vec::new());
        for domain in
            in_registers.chain(in_memories).chain(samples.iter().map(|sample| sample.domain)).unique()
        {
            let Domain { clock, mut reset, .. } = netlist.domains[domain as usize];
            level_resets
                .extend(reset.take_if(|_| !loading.contains(&domain)).map(|reset| (domain, reset, None)));
            let known = |word: Word| {
                if let Kind::Register(index) = netlist.graph[word].kind {
                    Some(initial(index as usize))
                } else {
                    None
                }
            };
            let read = |memory: u32, address: &Bits| word_at(memory as usize, address.words()[0]);
            for (word, is_clock) in [(clock, true), (reset, false)] {
                let Some(word) = word else { continue };
                let settled = evaluator.value(&netlist.graph, word, known, read);
                let start = if is_clock { settled.clone() } else { Bits::zero(1) };
                let starts_settled = start == *settled && (is_clock || !frees_state);
                let level = system.add_register(format!("$level{}", triggers.len()), start);
                triggers.push(Trigger { domain, word, is_clock, level, starts_settled });
            }
        }
        let inputs = netlist.inputs.iter().map(|port| system.graph.int(port.width, 0)).collect();
        let samples = samples.iter().map(|&sample| (sample, system.graph.int(1, 0))).collect();
        Self {
            system,
            netlist,
            inputs,
            registers,
            memories,
            triggers,
            level_resets,
            samples,
            values: Vec::new(),
        }
    }

    /// The position in the system of each live register, and of each memory that has been kept.
    pub(crate) fn finish(self) -> (Vec<Option<usize>>, Vec<Option<usize>>) {
        let kept = |home| if let Some(Home::Memory(index)) = home { Some(index) } else { None };
        (self.registers, self.memories.into_iter().map(kept).collect())
    }

    /// Gives inputs new values, and settles.
    pub(crate) fn apply(&mut self, inputs: &[(usize, Word)]) {
        let is_first = self.values.is_empty();
        if let Some(is_first_step) = self.system.is_first.filter(|_| is_first) {
            self.start_levels(is_first_step);
        }
        inputs.iter().for_each(|&(index, value)| self.inputs[index] = value);
        self.forget();
        if is_first {
            self.derive_levels();
        }
        let latches =
            self.netlist.registers.iter().filter(|register| register.domain == Domain::FREE).count();
        for _ in 0..(self.netlist.domains.len() + latches + EXTRA_ROUNDS).min(MOST_ROUNDS) {
            if self.round().is_empty() {
                return;
            }
        }
        let changes = self.round();
        self.system.claims.extend(changes.into_iter().map(|words| Claim { output: None, words }));
    }

    /// For each sample, whether its bit has been high at an edge so far.
    pub(crate) fn sampled(&self) -> Vec<Word> {
        self.samples.iter().map(|&(_, was_high)| was_high).collect()
    }

    /// A clock starts at the level that it has while the inputs are zero, and that may depend on free state.
    fn start_levels(&mut self, is_first_step: Word) {
        self.forget();
        for Trigger { word, is_clock, level, .. } in self.triggers.clone() {
            let at_start = self.value(word);
            if is_clock && self.system.graph.bits(at_start).is_none() {
                let args = [is_first_step, at_start, self.system.registers[level].next];
                self.system.registers[level].next = self.system.graph.apply(Prim::Mux, &args);
            }
        }
    }

    /// The last level of a trigger that depends on state alone follows from that state. Leaving it
    /// out of the state spares induction from having to find that.
    fn derive_levels(&mut self) {
        let mut has_input = Vec::new();
        for Trigger { word, level, starts_settled, .. } in self.triggers.clone() {
            let now = self.value(word);
            for index in has_input.len()..self.system.graph.len() {
                let node = &self.system.graph[Word(index as u32)];
                has_input.push(
                    matches!(node.kind, Kind::Input(_))
                        || node.args.iter().any(|arg| has_input[arg.0 as usize]),
                );
            }
            if starts_settled && !has_input[now.0 as usize] {
                self.system.registers[level].next = now;
            }
        }
    }

    fn forget(&mut self) {
        self.values.clear();
        self.values.resize(self.netlist.graph.len(), None);
    }

    /// Runs a round, and returns the old and new words of what it may have changed.
    fn round(&mut self) -> Vec<[Word; 2]> {
        let (netlist, never) = (self.netlist, self.system.graph.int(1, 0));
        let mut fires = vec![never; netlist.domains.len()];
        fires[Domain::FREE as usize] = self.system.graph.int(1, 1);
        let mut updates = Vec::new();
        for Trigger { domain, word, level, .. } in self.triggers.clone() {
            let (now, graph) = (self.value(word), &mut self.system.graph);
            let was_low = graph.not(self.system.registers[level].next);
            let rose = graph.apply(Prim::And, &[now, was_low]);
            fires[domain as usize] = graph.apply(Prim::Or, &[fires[domain as usize], rose]);
            self.system.registers[level].next = now;
        }
        for index in 0..self.samples.len() {
            let (Sample { domain, bit }, was_high) = self.samples[index];
            if fires[domain as usize] != never {
                let args = [fires[domain as usize], self.value(bit)];
                let is_high = self.system.graph.apply(Prim::And, &args);
                self.samples[index].1 = self.system.graph.apply(Prim::Or, &[was_high, is_high]);
            }
        }
        let mut resets = vec![never; netlist.domains.len()];
        for index in 0..self.level_resets.len() {
            let (domain, word, applied) = self.level_resets[index];
            let now = self.value(word);
            if applied != Some(now) {
                (resets[domain as usize], self.level_resets[index].2) = (now, Some(now));
            }
        }
        for (index, register) in netlist.registers.iter().enumerate() {
            let Some(home) = self.registers[index] else { continue };
            let (domain, mut next) = (register.domain as usize, self.system.registers[home].next);
            for (cond, value) in
                [(resets[domain], register.reset_value), (fires[domain], Some(register.next))]
            {
                if let Some(value) = value.filter(|_| cond != never) {
                    let args = [cond, self.value(value), next];
                    next = self.system.graph.apply(Prim::Mux, &args);
                }
            }
            updates.push((home, next));
        }
        let mut writes = Vec::new();
        for (index, memory) in netlist.memories.iter().enumerate() {
            let fire = fires[memory.domain as usize];
            for write in
                memory.writes.iter().filter(|_| fire != never && self.memories[index].is_some()).collect_vec()
            {
                let [address, data, mask] = write.words().map(|word| self.value(word));
                let none = self.system.graph.int(memory.width, 0);
                let mask = self.system.graph.apply(Prim::Mux, &[fire, mask, none]);
                writes.extend((mask != none).then_some((index, Write { address, data, mask }, none)));
            }
        }
        let mut changes = Vec::new();
        for (home, next) in updates {
            let old = std::mem::replace(&mut self.system.registers[home].next, next);
            changes.extend((old != next).then_some([old, next]));
        }
        for (memory, write, none) in writes {
            changes.push([write.mask, none]);
            self.write(memory, write);
        }
        if !changes.is_empty() {
            self.forget();
        }
        changes
    }

    fn write(&mut self, memory: usize, write: Write) {
        match self.memories[memory].clone().expect("only live memories are written") {
            Home::Memory(index) => self.system.memories[index].writes.push(write),
            Home::Registers(homes) => {
                for (home, address) in homes.zip(0..) {
                    let address = self.system.graph.int(self.system.graph[write.address].width, address);
                    self.system.registers[home].next =
                        self.system.after(write, address, self.system.registers[home].next);
                }
            }
        }
    }

    fn read(&mut self, memory: usize, address: Word) -> Word {
        let width = self.netlist.memories[memory].width;
        match self.memories[memory].clone().expect("only live memories are read") {
            Home::Memory(index) => {
                let old = self.system.graph.add(Kind::Read(index as u32), width, &[address]);
                self.system.memories[index]
                    .writes
                    .clone()
                    .into_iter()
                    .fold(old, |word, write| self.system.after(write, address, word))
            }
            Home::Registers(homes) => {
                let words = homes.rev().map(|home| self.system.registers[home].next).collect_vec();
                let array = self.system.graph.apply(Prim::Concat, &words);
                self.system.graph.apply(Prim::Select { stride: width, width }, &[array, address])
            }
        }
    }

    /// What a word of the design has now.
    pub(crate) fn value(&mut self, root: Word) -> Word {
        let (netlist, mut pending) = (self.netlist, vec![root]);
        while let Some(word) = pending.pop() {
            if self.values[word.0 as usize].is_some() {
                continue;
            }
            let node = &netlist.graph[word];
            let Some(args) = node
                .args
                .iter()
                .map(|arg| self.values[arg.0 as usize])
                .collect::<Option<SmallVec<[Word; 4]>>>()
            else {
                pending.push(word);
                pending.extend(node.args.iter().rev());
                continue;
            };
            self.values[word.0 as usize] = Some(match node.kind {
                Kind::Input(index) => self.inputs[index as usize],
                Kind::Register(index) => {
                    self.system.registers[self.registers[index as usize].expect("it is live")].next
                }
                Kind::Read(memory) => self.read(memory as usize, args[0]),
                ref kind => self.system.graph.add(kind.clone(), node.width, &args),
            });
        }
        self.values[root.0 as usize].expect("the root has just been computed")
    }
}

/// The addresses whose words the design does not give in full.
fn uninitialised(memory: &gatewright_netlist::Memory) -> Vec<Range<u64>> {
    let bounds = memory.initialised.iter().flat_map(|range| [range.start, range.end]);
    let gaps = [0].into_iter().chain(bounds).chain([memory.depth]).tuples();
    gaps.map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}
