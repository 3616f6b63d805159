//! `lower-seq-firmem`, `hw-memory-sim`, `lower-seq-hlmem` and `lower-seq-fifo`.

use crate::bench::{Bench, CYCLES, Delay, config, index_width, optional};
use gatewright_sim::Stop;
use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::{HashMap, VecDeque};

/// In the order in which a generated memory lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Port {
    Read,
    ReadWrite,
    Write,
}

#[derive(Clone, Debug)]
struct Firmem {
    depth: u64,
    lanes: u32,
    lane_width: u32,
    is_masked: bool,
    read_latency: usize,
    write_latency: usize,
    /// The position among `undefined`, `old` and `new`.
    read_under_write: usize,
    ports: Vec<Port>,
}

prop_compose! {
    fn firmems()(
        depth in 1..10u64, lanes in 1..4u32, lane_width in 1..9u32, is_masked: bool, read_latency in 0..4usize,
        write_latency in 1..4usize, read_under_write in 0..3usize,
        ports in vec(select(&[Port::Read, Port::ReadWrite, Port::Write][..]), 0..3),
    ) -> Firmem {
        let ports = [ports, vec![Port::Write, Port::Read]].concat();
        Firmem { depth, lanes, lane_width, is_masked, read_latency, write_latency, read_under_write, ports }
    }
}

/// A write on its way into a memory.
#[derive(Clone, Copy, Default)]
struct Write {
    address: u64,
    data: u64,
    /// The bits that are written.
    bits: u64,
}

impl Firmem {
    fn width(&self) -> u32 {
        self.lanes * self.lane_width
    }

    fn readers(&self) -> Vec<usize> {
        self.ports.iter().positions(|&port| port != Port::Write).collect()
    }

    /// A module with inputs for each port, and the output `q0` and so on for each that reads.
    fn module(&self, body: &str) -> String {
        let (address, width, lanes) = (index_width(self.depth).max(1), self.width(), self.lanes);
        let inputs = (0..self.ports.len()).map(|i| {
            format!(
                "in %a{i}: i{address}, in %e{i}: i1, in %w{i}: i1, in %d{i}: i{width}, in %m{i}: i{lanes}"
            )
        });
        let outputs = self.readers().into_iter().map(|i| format!("out q{i}: i{width}"));
        let (values, types): (Vec<_>, Vec<_>) =
            self.readers().iter().map(|i| (format!("%q{i}"), format!("i{width}"))).unzip();
        let (ports, values, types) = (inputs.chain(outputs).join(", "), values.join(", "), types.join(", "));
        format!("hw.module @top(in %clk: !seq.clock, {ports}) {{\n{body}\nhw.output {values} : {types} }}")
    }

    fn as_ops(&self) -> String {
        let ty = format!(
            "<{} x {}{}>",
            self.depth,
            self.width(),
            optional(self.is_masked, format!(", mask {}", self.lanes))
        );
        let port = |(i, port): (usize, &Port)| {
            let mask = optional(self.is_masked, format!("mask %m{i}"));
            let rest = format!(
                "clock %clk enable %e{i} {mask} : {ty}{}",
                optional(self.is_masked, format!(", i{}", self.lanes))
            );
            match port {
                Port::Read => {
                    format!("%q{i} = seq.firmem.read_port %mem[%a{i}], clock %clk enable %e{i} : {ty}")
                }
                Port::ReadWrite => {
                    format!("%q{i} = seq.firmem.read_write_port %mem[%a{i}] = %d{i} if %w{i}, {rest}")
                }
                Port::Write => format!("seq.firmem.write_port %mem[%a{i}] = %d{i}, {rest}"),
            }
        };
        let (Self { read_latency, write_latency, .. }, ports) =
            (self, self.ports.iter().enumerate().map(port).join("\n"));
        let collision = ["undefined", "old", "new"][self.read_under_write];
        self.module(&format!(
            "%mem = seq.firmem {read_latency}, {write_latency}, {collision}, port_order : {ty}\n{ports}"
        ))
    }

    fn as_generated_module(&self) -> String {
        // The name, the value and the type of each input.
        let mut inputs = Vec::new();
        for (i, &port) in self.ports.iter().enumerate() {
            let mut add = |name: &str, width: u32| {
                inputs.push((format!("{name}{i}"), format!("%{name}{i}"), format!("i{width}")))
            };
            add("a", index_width(self.depth).max(1));
            add("e", 1);
            let rest = [
                ("w", 1, port == Port::ReadWrite),
                ("d", self.width(), port != Port::Read),
                ("m", self.lanes, port != Port::Read && self.is_masked),
            ];
            inputs.push((format!("clk{i}"), "%clk".into(), "!seq.clock".into()));
            let present = rest.iter().filter(|(_, _, is_present)| *is_present);
            inputs.extend(
                present.map(|(name, width, _)| {
                    (format!("{name}{i}"), format!("%{name}{i}"), format!("i{width}"))
                }),
            );
        }
        let outputs = self.readers().iter().map(|i| format!("q{i}: i{}", self.width())).collect_vec();
        let declared = inputs.iter().map(|(name, _, ty)| format!("in %{name}: {ty}"));
        let declared = declared.chain(outputs.iter().map(|output| format!("out {output}"))).join(", ");
        let arguments = inputs.iter().map(|(name, value, ty)| format!("{name}: {value}: {ty}")).join(", ");
        let results = self.readers().iter().map(|i| format!("%q{i}")).join(", ");
        let [reads, both, writes] = [Port::Read, Port::ReadWrite, Port::Write]
            .map(|kind| self.ports.iter().filter(|&&port| port == kind).count());
        let Self { depth, read_latency, write_latency, read_under_write, .. } = self;
        format!(
            r#"hw.generator.schema @schema, "FIRRTL_Memory", []
            hw.module.generated @mem, @schema({declared}) attributes {{
                depth = {depth}, width = {}, readLatency = {read_latency}, writeLatency = {write_latency},
                readUnderWrite = {read_under_write} : i32, numReadPorts = {reads}, numReadWritePorts = {both}, numWritePorts = {writes}
            }}
            {}"#,
            self.width(),
            self.module(&format!(
                r#"{results} = hw.instance "mem" @mem({arguments}) -> ({})"#,
                outputs.join(", ")
            ))
        )
    }

    /// Under `old`, a read delays the word; otherwise it delays the address. The later write wins.
    fn check(&self, mut bench: Bench) {
        let (mut words, delays_word) = (vec![0; self.depth as usize], self.read_under_write == 1);
        let mut reads = self.ports.iter().map(|_| Delay::<u64>::new(self.read_latency)).collect_vec();
        let mut writes = self.ports.iter().map(|_| Delay::<Write>::new(self.write_latency - 1)).collect_vec();
        for _ in 0..CYCLES {
            let mut due = Vec::new();
            let mut expected = Vec::new();
            for (i, &port) in self.ports.iter().enumerate() {
                let [address, enable, mode, data, mask] =
                    ["a", "e", "w", "d", "m"].map(|name| bench.word(&format!("{name}{i}")));
                let is_writing = port == Port::Write || port == Port::ReadWrite && mode == 1;
                let word_at = |address: u64| words.get(address as usize).copied().unwrap_or(0);
                let taken = if delays_word { word_at(address) } else { address };
                let delayed = reads[i].output(taken);
                expected.push(if delays_word { delayed } else { word_at(delayed) });
                reads[i].shift((enable == 1 && !is_writing).then_some(taken));

                let is_written = |bit: &u32| {
                    enable == 1 && is_writing && (!self.is_masked || mask >> (bit / self.lane_width) & 1 == 1)
                };
                let write = Write {
                    address,
                    data,
                    bits: (0..self.width()).filter(is_written).map(|bit| 1 << bit).sum(),
                };
                due.push(writes[i].output(write));
                writes[i].shift(Some(write));
            }
            self.readers().into_iter().for_each(|i| bench.expect(&format!("q{i}"), expected[i]));
            bench.tick();
            for Write { address, data, bits } in due {
                words
                    .get_mut(address as usize)
                    .into_iter()
                    .for_each(|word| *word = *word & !bits | data & bits);
            }
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn firmem(memory in firmems(), seed: u64) {
        memory.check(Bench::new(&memory.as_ops(), seed));
    }

    #[test]
    fn generated_memory(mut memory in firmems(), seed: u64) {
        memory.ports.sort();
        memory.check(Bench::new(&memory.as_generated_module(), seed));
    }

    /// A read's last register holds the word, and the others its address.
    #[test]
    fn hlmem(rows in 1..6u64, columns in 1..6u64, width in 1..33u32, read_latency in 0..4usize, write_latency in 1..4usize, seed: u64) {
        let (row, column, ty) = (index_width(rows), index_width(columns), format!("<{rows}x{columns}xi{width}>"));
        let text = format!(
            "hw.module @top(in %clk: !seq.clock, in %rst: i1, in %en: i1, in %d: i{width},
                in %rr: i{row}, in %rc: i{column}, in %wr: i{row}, in %wc: i{column}, out q: i{width}) {{
                %m = seq.hlmem @m %clk, %rst : {ty}
                %q = seq.read %m[%rr, %rc] {{latency = {read_latency}}} : !seq.hlmem{ty}
                seq.write %m[%wr, %wc] %d wren %en {{latency = {write_latency}}} : !seq.hlmem{ty}
                hw.output %q : i{width}
            }}"
        );
        let (mut bench, mut words) = (Bench::new(&text, seed), HashMap::new());
        let (mut addresses, mut read) = (Delay::new(read_latency.saturating_sub(1)), Delay::new(read_latency.min(1)));
        let mut writes = Delay::new(write_latency - 1);
        for _ in 0..CYCLES {
            let [read_at, write_at] = [["rr", "rc"], ["wr", "wc"]].map(|names| names.map(|name| bench.word(name)));
            let (reset, enable, data) = (bench.rare_flag("rst"), bench.flag("en"), bench.word("d"));
            let word = words.get(&addresses.output(read_at)).copied().unwrap_or(0);
            bench.expect("q", read.output(word));
            bench.tick();
            let is_in_range = write_at[0] < rows && write_at[1] < columns;
            let write = (enable && !reset && is_in_range).then_some((write_at, data));
            words.extend(writes.output(write));
            writes.shift(Some(write));
            addresses.shift(Some(read_at));
            read.shift(Some(word));
        }
    }

    /// The last cycle may misuse the queue, which must then fail an assertion.
    #[test]
    fn fifo(depth in 1..7usize, width in 1..33u32, latency in 0..4u64, high in 0..7usize, low in 0..7usize, seed: u64) {
        let (high, low) = (high.min(depth), low.min(depth));
        let text = format!(
            "hw.module @top(in %clk: !seq.clock, in %rst: i1, in %pop: i1, in %push: i1, in %d: i{width},
                out q: i{width}, out full: i1, out empty: i1, out high: i1, out low: i1) {{
                %q, %full, %empty, %high, %low = seq.fifo depth {depth} rd_latency {latency} almost_full {high} almost_empty {low}
                    in %d rdEn %pop wrEn %push clk %clk rst %rst : i{width}
                hw.output %q, %full, %empty, %high, %low : i{width}, i1, i1, i1, i1
            }}"
        );
        let (mut bench, mut queue, mut due) = (Bench::new(&text, seed), VecDeque::new(), HashMap::new());
        for cycle in 0..=CYCLES {
            let (is_last, length) = (cycle == CYCLES, queue.len());
            let (reset, data) = (bench.rare_flag("rst"), bench.word("d"));
            let (pop, push) = (bench.draw(1) == 1 && (length > 0 || is_last), bench.draw(1) == 1 && (length < depth || is_last));
            bench.set("pop", pop.into());
            bench.set("push", push.into());
            for (flag, level) in [("full", length == depth), ("empty", length == 0), ("high", length >= high), ("low", length <= low)] {
                bench.expect(flag, level.into());
            }
            let popped = pop.then(|| queue.pop_front()).flatten();
            // With a latency above two, the word is read after its place is free, and may be a newer one.
            due.extend(popped.filter(|_| latency <= 2).map(|word| (cycle + latency, word)));
            due.remove(&cycle).into_iter().for_each(|word| bench.expect("q", word));
            let is_misused = !reset && (pop && length == 0 || push && length == depth);
            assert_eq!(matches!(bench.step(), Some(Stop::Failed(_))), is_misused);
            queue.extend(push.then_some(data));
            if reset {
                queue.clear();
            }
        }
    }
}
