//! From a netlist to a program: limbs, then blocks, then slots and instructions.

use super::dataflow::{Dataflow, Limb, Operation, ones};
use super::limbs::{Limbs, Operand, limb_widths};
use super::partition::{Block, partition};
use super::{Chunk, Code, Instruction, Planes, Program, Section, Slot, Wake};
use crate::limits::MACHINE_WORDS;
use crate::netlist::{Domain, Kind, Netlist, Node};
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::{Diagnostic, Result};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

/// Cranelift's time grows faster than a function does, so a chunk ends at about this many instructions.
const CHUNK_SIZE: usize = 800;
/// The most register limbs that one flag stands for.
const COMMIT_SIZE: usize = 64;

pub(super) fn schedule(netlist: &Netlist, live: &[bool], watched: &[Word]) -> Result<Program> {
    let mut lowering = Lowering {
        netlist,
        flow: Dataflow::new(),
        limbs: Vec::new(),
        memories: vec![None; netlist.memories.len()],
    };
    lowering.lower(live)?;
    let updates = lowering.updates(live);
    let triggers = netlist.domains.iter().flat_map(|domain| domain.clock.into_iter().chain(domain.reset));
    let triggers = triggers.filter(|word| live[word.0 as usize]).collect_vec();
    let Lowering { flow, limbs, memories, .. } = lowering;
    let limbs_of =
        |words: &[Word]| words.iter().flat_map(|word| limbs[word.0 as usize].clone()).collect_vec();
    let reads =
        |updates: &[Vec<Update>]| updates.iter().flatten().flat_map(|update| update.args).collect_vec();
    let early = [limbs_of(&triggers), reads(&updates[..=Domain::FREE as usize])].concat();
    let late = [limbs_of(watched), reads(&updates)].concat();
    let mut done = vec![false; flow.len()];
    let sections = [partition(&flow, &early, &mut done), partition(&flow, &late, &mut done)];

    let mut layout = Layout::new(flow, &sections, early.iter().chain(&late));
    let [triggers_section, logic] = sections.map(|blocks| layout.add_logic(&blocks));
    let commits = updates.into_iter().map(|updates| layout.add_commits(updates)).collect();
    let sources =
        netlist.graph.iter().filter(|(_, node)| matches!(node.kind, Kind::Input(_) | Kind::Register(_)));
    for word in sources.map(|(word, _)| word).chain(triggers).chain(watched.iter().copied()) {
        let slots: super::Slots = limbs[word.0 as usize].iter().map(|&limb| layout.slot(limb)).collect();
        if !slots.is_empty() {
            layout.program.words.insert(word, slots);
        }
    }
    let inputs = netlist.inputs.iter().map(|port| &limbs[port.word.0 as usize][..]);
    Ok(Program { triggers: triggers_section, logic, commits, memories, ..layout.finish(inputs) })
}

struct Lowering<'a> {
    netlist: &'a Netlist,
    flow: Dataflow,
    /// For each word; none for one that is not live.
    limbs: Vec<Limbs>,
    memories: Vec<Option<Planes>>,
}

/// A change of state when a domain fires: a [`Code::Publish`] or a [`Code::Store`].
struct Update {
    code: Code,
    target: Limb,
    args: [Limb; 3],
}

impl Lowering<'_> {
    fn lower(&mut self, live: &[bool]) -> Result<()> {
        let mut size = 0;
        for (word, node) in self.netlist.graph.iter() {
            let is_needed = live[word.0 as usize] || matches!(node.kind, Kind::Input(_));
            let limbs = if is_needed { self.node(node) } else { Limbs::new() };
            size += limbs.len();
            if size.max(self.flow.len()) as u64 > MACHINE_WORDS {
                return Err(Diagnostic::new(format!(
                    "the design is past the limit of {MACHINE_WORDS} values of 64 bits"
                )));
            }
            self.limbs.push(limbs);
        }
        Ok(())
    }

    fn node(&mut self, node: &Node) -> Limbs {
        let (graph, flow) = (&self.netlist.graph, &mut self.flow);
        let operand =
            |word: &Word| Operand { limbs: &self.limbs[word.0 as usize], width: graph[*word].width };
        match node.kind {
            Kind::Constant(ref bits) => flow.bits(bits),
            Kind::Unknown(_) => limb_widths(node.width).map(|_| Limb::ZERO).collect(),
            Kind::Input(_) | Kind::Register(_) => {
                let first = flow.allocate(node.width.div_ceil(64).into());
                limb_widths(node.width)
                    .zip(first..)
                    .map(|(width, slot)| flow.source(slot, ones(width)))
                    .collect()
            }
            Kind::Read(memory) => {
                let address = operand(&node.args[0]);
                let size = 1 << address.width;
                let allocate =
                    || Planes { first: flow.allocate(u64::from(size * node.width.div_ceil(64))), size };
                let planes = *self.memories[memory as usize].get_or_insert_with(allocate);
                let load = |(limb, width)| {
                    let plane = flow.source(planes.slot(limb, 0), u64::MAX);
                    flow.load(planes.slot(limb, 0), size, address.limbs[0], plane, width)
                };
                limb_widths(node.width).enumerate().map(load).collect()
            }
            Kind::Prim(prim) => {
                // Picking from the parts of an array saves packing them.
                if let Prim::Select { stride, width } = prim
                    && let Node { kind: Kind::Prim(Prim::Concat), args: parts, width: total } =
                        &graph[node.args[0]]
                    && stride == width
                    && (*total > 64 || stride > 1 && parts.len() <= 4)
                    && parts.iter().all(|&part| graph[part].width % stride == 0)
                {
                    let mut elements = Vec::new();
                    for part in parts.iter().rev().map(operand) {
                        elements.extend(
                            (0..part.width / stride)
                                .map(|index| flow.extract(part.limbs, index * stride, width)),
                        );
                    }
                    return flow.pick(elements, operand(&node.args[1]), width);
                }
                flow.prim(prim, &node.args.iter().map(operand).collect::<SmallVec<[_; 4]>>(), node.width)
            }
        }
    }

    /// The updates of each domain.
    fn updates(&mut self, live: &[bool]) -> Vec<Vec<Update>> {
        let Self { netlist, flow, limbs, memories } = self;
        let mut updates = netlist.domains.iter().map(|_| Vec::new()).collect_vec();
        let mut add = |flow: &mut Dataflow, domain: u32, code, target, args: [Limb; 3]| {
            // State is read through a copy, since another update of the same round may change it.
            let args = args.map(|arg| match flow.operation(arg) {
                Operation::Source(_) => {
                    flow.opaque(Code::Copy, [arg, Limb::ZERO, Limb::ZERO], u64::MAX, flow.possible(arg))
                }
                _ => arg,
            });
            updates[domain as usize].push(Update { code, target, args });
        };
        let of = |word: Word| &limbs[word.0 as usize];
        for register in netlist.registers.iter().filter(|register| live[register.word.0 as usize]) {
            for (&target, &next) in
                of(register.word).iter().zip(of(register.next)).filter(|(now, next)| now != next)
            {
                add(flow, register.domain, Code::Publish, target, [next, Limb::ZERO, Limb::ZERO]);
            }
        }
        for (memory, planes) in netlist.memories.iter().zip(memories) {
            let Some(planes) = planes else { continue };
            for write in &memory.writes {
                for (limb, (&data, &mask)) in of(write.data).iter().zip(of(write.mask)).enumerate() {
                    let plane = flow.source(planes.slot(limb, 0), u64::MAX);
                    let address = flow.with(Code::And, of(write.address)[0], u64::from(planes.size) - 1);
                    // An idle port does not wake as its address and data change.
                    let [address, data] = [address, data].map(|limb| flow.mux(mask, limb, Limb::ZERO));
                    add(flow, memory.domain, Code::Store, plane, [address, data, mask]);
                }
            }
        }
        updates
    }
}

struct Layout {
    flow: Dataflow,
    program: Program,
    /// For each limb, the slot in which other blocks find it, once it has one.
    slots: Vec<Option<Slot>>,
    is_published: Vec<bool>,
    /// For each limb, the block that computes it.
    writer: Vec<Option<Flag>>,
    /// For each limb, the blocks that read it, in order.
    readers: Vec<SmallVec<[Flag; 1]>>,
    chunk_size: usize,
}

/// A block, as its chunk and its position there.
type Flag = (u32, u32);

impl Layout {
    fn new<'a>(flow: Dataflow, sections: &'a [Vec<Block>], roots: impl Iterator<Item = &'a Limb>) -> Self {
        let count = flow.len();
        let mut is_published = vec![false; count];
        sections
            .iter()
            .flatten()
            .flat_map(|block| &block.inputs)
            .chain(roots)
            .for_each(|limb| is_published[limb.index()] = true);
        let (slots, writer, readers) = (vec![None; count], vec![None; count], vec![smallvec![]; count]);
        Self { flow, program: Program::default(), slots, is_published, writer, readers, chunk_size: 0 }
    }

    fn slot(&mut self, limb: Limb) -> Slot {
        *self.slots[limb.index()].get_or_insert_with(|| match self.flow.operation(limb) {
            Operation::Source(slot) => slot,
            Operation::Apply(..) => self.flow.allocate(1),
            Operation::Constant(value) => {
                let slot = self.flow.allocate(1);
                self.program.constants.insert(slot, value);
                slot
            }
        })
    }

    /// Starts a section. Until [`Self::finish`], an instruction that wakes has the limb that it
    /// changes in place of its wakes.
    fn section(&mut self, fill: impl FnOnce(&mut Self)) -> Section {
        let start = self.program.chunks.len();
        self.chunk_size = CHUNK_SIZE;
        fill(self);
        start..self.program.chunks.len()
    }

    fn add_block(&mut self, instructions: Vec<Instruction>, inputs: impl IntoIterator<Item = Limb>) -> Flag {
        let Program { chunks, instructions: all, .. } = &mut self.program;
        if self.chunk_size >= CHUNK_SIZE || chunks.last().is_none_or(|chunk| chunk.blocks.len() == 64) {
            chunks.push(Chunk { flags: 0, blocks: Vec::new() });
            self.chunk_size = 0;
        }
        let chunk = chunks.len() - 1;
        let flag = (chunk as u32, chunks[chunk].blocks.len() as u32);
        chunks[chunk].blocks.push(all.len()..all.len() + instructions.len());
        self.chunk_size += instructions.len();
        all.extend(instructions);
        inputs.into_iter().for_each(|input| self.readers[input.index()].push(flag));
        flag
    }

    fn add_logic(&mut self, blocks: &[Block]) -> Section {
        let mut temporaries = rustc_hash::FxHashMap::<Limb, Slot>::default();
        self.section(|this| {
            for block in blocks {
                let mut instructions = Vec::new();
                for (&limb, to) in block.operations.iter().zip(0..) {
                    let Operation::Apply(code, args, mask) = this.flow.operation(limb) else {
                        unreachable!("blocks compute")
                    };
                    let args =
                        args.map(|arg| temporaries.get(&arg).copied().unwrap_or_else(|| this.slot(arg)));
                    instructions.push(Instruction { code, to, args, mask });
                    temporaries.insert(limb, to);
                    if this.is_published[limb.index()] {
                        instructions.push(Instruction {
                            code: Code::Publish,
                            to: this.slot(limb),
                            args: [to; 3],
                            mask: limb.0.into(),
                        });
                    }
                }
                temporaries.clear();
                let flag = this.add_block(instructions, block.inputs.iter().copied());
                block.operations.iter().for_each(|limb| this.writer[limb.index()] = Some(flag));
            }
        })
    }

    /// Registers that one block feeds share a flag. Stores keep their order, and each runs again
    /// after a change of its memory, which may have undone it.
    fn add_commits(&mut self, updates: Vec<Update>) -> Section {
        let (registers, stores): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|update| update.code == Code::Publish);
        let registers = registers.into_iter().map(|update| (self.writer[update.args[0].index()], update));
        let registers = registers.sorted_by_key(|(writer, _)| *writer).collect_vec();
        let groups = registers.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(COMMIT_SIZE));
        let groups = groups.map(|group| group.iter().map(|(_, update)| update).collect_vec());
        self.section(|this| {
            for group in groups.chain(stores.iter().map(|store| vec![store])) {
                let instruction = |update: &&Update| Instruction {
                    code: update.code,
                    to: this.slot(update.target),
                    args: update.args.map(|arg| this.slot(arg)),
                    mask: update.target.0.into(),
                };
                let instructions = group.iter().map(instruction).collect();
                let memories =
                    group.iter().filter(|update| update.code == Code::Store).map(|update| update.target);
                let args =
                    group.iter().flat_map(|update| update.args).filter(|&arg| this.flow.value(arg).is_none());
                let inputs = args.chain(memories).collect_vec();
                this.add_block(instructions, inputs);
            }
        })
    }

    fn finish<'a>(mut self, inputs: impl Iterator<Item = &'a [Limb]>) -> Program {
        let first = self.flow.allocate(self.program.chunks.len() as u64);
        let Self { flow, mut program, readers, .. } = self;
        program.chunks.iter_mut().zip(first..).for_each(|(chunk, slot)| chunk.flags = slot);
        let mut wakes_of = |limbs: &[Limb]| {
            let start = program.wakes.len();
            for &(chunk, block) in limbs.iter().flat_map(|limb| &readers[limb.index()]) {
                match program.wakes[start..].last_mut() {
                    Some(wake) if wake.flags == first + chunk => wake.bits |= 1 << block,
                    _ => program.wakes.push(Wake { flags: first + chunk, bits: 1 << block }),
                }
            }
            (start as u64) << 32 | program.wakes.len() as u64
        };
        for instruction in
            program.instructions.iter_mut().filter(|it| matches!(it.code, Code::Publish | Code::Store))
        {
            instruction.mask = wakes_of(&[Limb(instruction.mask as u32)]);
        }
        program.input_wakes = inputs.map(wakes_of).collect();
        program.constants.extend(flow.tables);
        Program { size: flow.slots as usize, calls: flow.calls, ..program }
    }
}
