//! Registers, memories and derived clocks, in terms of domains.

use super::flatten::{Flattener, Frame};
use super::{Domain, Kind, Memory, Name, Netlist, Register, When, Write, memory_file};
use crate::limits::MEMORY_WORDS;
use gatewright_dialects::comb::Predicate;
use gatewright_dialects::seq::{self, Shape};
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::{Bits, OpRef, Result, ensure};
use indexmap::IndexSet;
use itertools::Itertools;

impl Flattener<'_> {
    /// Adds the state of `op`, and says whether it is a kind of op that has any.
    pub(super) fn add_state(&mut self, op: OpRef, frame: Frame) -> Result<bool> {
        let value = if let Some(register) = op.get::<seq::FirReg>() {
            self.add_register(register, frame)
        } else if let Some(seq::ClockGate { input, enable, test_enable, .. }) = op.get() {
            let enables =
                [enable].into_iter().chain(test_enable).map(|value| frame.word(value)).collect_vec();
            let enable = self.apply(Prim::Or, &enables);
            self.add_gate(frame.word(input), enable, frame.name("$gate".into()))
        } else if let Some(seq::ClockDiv { input, stages }) = op.get() {
            self.add_divider(frame.word(input), stages as u32, frame.name("$divider".into()))
        } else if op.is::<seq::FirMem>() {
            return self.add_memory(op, frame).map(|()| true);
        } else if op.is::<seq::ReadPort>() || op.is::<seq::WritePort>() {
            let is_local = op.body().definer(op.operands()[0]).is_some_and(OpRef::is::<seq::FirMem>);
            ensure!(
                is_local,
                op,
                "cannot be simulated unless its memory is a `seq.firmem` of the same module"
            );
            return Ok(true);
        } else {
            return Ok(false);
        };
        self.define(frame.word(op.result(0)), value);
        Ok(true)
    }

    /// Equal domains become one later, once wires have been seen through.
    pub(super) fn domain(&mut self, clock: Word, reset: Option<Word>) -> u32 {
        self.netlist.domains.push(Domain { clock: Some(clock), reset });
        self.netlist.domains.len() as u32 - 1
    }

    fn state(
        &mut self,
        name: Name,
        width: u32,
        domain: u32,
        initial: Option<Bits>,
        next: impl FnOnce(&mut Self, Word) -> Word,
    ) -> Word {
        let index = self.netlist.registers.len();
        let word = self.node(width, Kind::Register(index as u32), &[]);
        self.netlist.registers.push(Register { name, word, next: word, reset_value: None, domain, initial });
        self.netlist.registers[index].next = next(self, word);
        word
    }

    fn add_register(&mut self, register: seq::FirReg, frame: Frame) -> Word {
        let seq::FirReg { next, clock, reset, reset_value, name, preset, is_async, .. } = register;
        let (mut next, clock, reset) =
            (frame.word(next), frame.word(clock), reset.map(|reset| frame.word(reset)));
        if let Some((reset, value)) = reset.zip(reset_value) {
            next = self.apply(Prim::Mux, &[reset, frame.word(value), next]);
        }
        self.pins.push(clock);
        let domain = self.domain(clock, reset.filter(|_| is_async));
        let index = self.netlist.registers.len();
        let word = self.state(frame.name(name), self.width(next), domain, preset.cloned(), |_, _| next);
        self.netlist.registers[index].reset_value =
            reset_value.filter(|_| is_async).map(|value| frame.word(value));
        word
    }

    fn add_gate(&mut self, clock: Word, enable: Word, name: Name) -> Word {
        self.pins.push(clock);
        let latch = |this: &mut Self, held| this.apply(Prim::Mux, &[clock, held, enable]);
        let held = self.state(name, 1, Domain::FREE, Some(Bits::zero(1)), latch);
        self.apply(Prim::And, &[clock, held])
    }

    /// The output is the top bit of what the counter is about to take, so it is no round late.
    fn add_divider(&mut self, clock: Word, stages: u32, name: Name) -> Word {
        if stages == 0 {
            return clock;
        }
        self.pins.push(clock);
        let low = self.not(clock);
        let was_low = self.state(name, 1, Domain::FREE, Some(Bits::zero(1)), |_, _| low);
        let parts = [self.int(stages - 1, 0), self.apply(Prim::And, &[clock, was_low])];
        let step = self.apply(Prim::Concat, &parts);
        let count_down = |this: &mut Self, count| this.apply(Prim::Sub, &[count, step]);
        let count = self.state(name, stages, Domain::FREE, Some(Bits::zero(stages)), count_down);
        let next = count_down(self, count);
        self.apply(Prim::Extract { low: stages - 1, width: 1 }, &[next])
    }

    fn add_memory(&mut self, op: OpRef, frame: Frame) -> Result<()> {
        let (body, memory) = (op.body(), op.view::<seq::FirMem>());
        let shape = Shape::of(op.ty()).expect("a memory has a shape");
        let planes = u64::from(shape.width.div_ceil(64).max(1));
        let size = shape.depth.max(2).checked_next_power_of_two().unwrap_or(u64::MAX).saturating_mul(planes);
        self.memory_words = self.memory_words.saturating_add(size);
        ensure!(
            self.memory_words <= MEMORY_WORDS,
            op,
            "takes the design's memories past the limit of {MEMORY_WORDS} words of 64 bits"
        );
        let index = self.netlist.memories.len() as u32;
        let mut writes = Vec::new();
        for port in body.users(op.result(0)) {
            ensure!(port.parent().is_none(), port, "cannot be simulated within another op");
            if let Some(seq::ReadPort { address, .. }) = port.get() {
                let word = self.node(shape.width, Kind::Read(index), &[frame.word(address)]);
                self.define(frame.word(port.result(0)), word);
            } else {
                ensure!(
                    port.is::<seq::WritePort>(),
                    port,
                    "cannot be simulated with a memory as its operand"
                );
                writes.push(port.id());
            }
        }
        if writes.len() > 1 {
            let positions =
                || body.ops(body.entry()).enumerate().map(|(position, op)| (op.id(), position)).collect();
            let order = self
                .text_order
                .entry(self.netlist.instances[frame.instance as usize].module)
                .or_insert_with(positions);
            writes.sort_by_key(|port| order[port]);
        }
        let ports = writes.iter().map(|&port| body.op(port).view::<seq::WritePort>()).collect_vec();
        let clocks = ports.iter().map(|port| self.domain(frame.word(port.clock), None)).collect();
        self.pins.extend(ports.iter().map(|port| frame.word(port.clock)));
        let writes = ports.iter().map(|port| self.write(port, shape, frame)).collect();
        let initial =
            memory.init.map(|init| memory_file::read(op, init, shape, &self.netlist.sources)).transpose()?;
        self.write_domains.push(clocks);
        self.netlist.memories.push(Memory {
            name: frame.name(memory.name.or_else(|| body.name(op.result(0))).unwrap_or_default()),
            depth: shape.depth,
            width: shape.width,
            domain: Domain::FREE,
            writes,
            initial: initial.unwrap_or_default(),
        });
        Ok(())
    }

    fn write(&mut self, port: &seq::WritePort, shape: Shape, frame: Frame) -> Write {
        let address = frame.word(port.address);
        let last = self.int(self.width(address), shape.depth.saturating_sub(1));
        let mut conditions = port.enable.iter().map(|&enable| frame.word(enable)).collect_vec();
        conditions.push(if shape.depth.is_power_of_two() && shape.depth > 1 {
            self.int(1, 1)
        } else {
            self.apply(Prim::Compare(Predicate::Ule), &[address, last])
        });
        let enable = self.apply(Prim::And, &conditions);
        let mask = port.mask.map_or(enable, |mask| frame.word(mask));
        let lanes = self.width(mask);
        let lane = |low| {
            let selected = self.apply(Prim::Extract { low, width: 1 }, &[mask]);
            let written = self.apply(Prim::And, &[selected, enable]);
            self.apply(Prim::Replicate(shape.width / lanes), &[written])
        };
        let lanes = (0..lanes).rev().map(lane).collect_vec();
        Write { address, data: frame.word(port.data), mask: self.apply(Prim::Concat, &lanes) }
    }
}

/// Makes equal domains one, and gives each memory a domain from those of its write ports.
///
/// A memory that is written on several clocks goes in the free domain, with each port watching for
/// its own edge. Ports then keep their order when their clocks rise together.
pub(super) fn merge_domains(netlist: &mut Netlist, write_domains: &[Vec<u32>]) {
    let mut distinct = IndexSet::<Domain, rustc_hash::FxBuildHasher>::default();
    let numbers = netlist.domains.iter().map(|&domain| distinct.insert_full(domain).0 as u32).collect_vec();
    netlist.domains = distinct.into_iter().collect();
    netlist.registers.iter_mut().for_each(|register| register.domain = numbers[register.domain as usize]);
    for task in &mut netlist.tasks {
        if let When::Edge(domain) = &mut task.when {
            *domain = numbers[*domain as usize];
        }
    }
    let Netlist { graph, memories, registers, domains, .. } = netlist;
    for (memory, ports) in memories.iter_mut().zip(write_domains) {
        let ports = ports.iter().map(|&domain| numbers[domain as usize]);
        if let Ok(domain) = ports.clone().all_equal_value() {
            memory.domain = domain;
            continue;
        }
        for (write, domain) in memory.writes.iter_mut().zip(ports) {
            let clock = domains[domain as usize].clock.expect("a write port has a clock");
            let was_low = graph.add(Kind::Register(registers.len() as u32), 1, &[]);
            let name = Name { local: "$edge".into(), ..memory.name };
            let (next, initial) = (graph.not(clock), Some(Bits::zero(1)));
            registers.push(Register {
                name,
                word: was_low,
                next,
                reset_value: None,
                domain: Domain::FREE,
                initial,
            });
            let args = [graph.apply(Prim::And, &[clock, was_low]), write.mask, graph.int(memory.width, 0)];
            write.mask = graph.apply(Prim::Mux, &args);
        }
    }
}
