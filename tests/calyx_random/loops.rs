//! Random loops over memories, in the shapes that front ends write, end under every goal as they do
//! under `-O0`. This checks pipelining and sharing.

use crate::{LOWERINGS, count, run, setting};
use fastrand::Rng;
use itertools::Itertools;

/// Sequential memories of eight words, one of four by two, and a combinational one.
const MEMORIES: [&str; 4] = ["a", "b", "grid", "table"];
const VARIABLES: usize = 3;

struct Generator {
    rng: Rng,
    cells: String,
    wires: String,
    names: u32,
    /// The assignments of the group that is being written.
    group: String,
    /// The ports that have a value to compute with.
    values: Vec<String>,
    /// The counters of the loops around the statement at hand.
    counters: Vec<String>,
    /// For each memory, the address that is reused, as an accumulator's is.
    favourites: [String; MEMORIES.len()],
}

impl Generator {
    fn cell(&mut self, prototype: &str) -> String {
        self.names += 1;
        self.cells += &format!("c{} = {prototype};\n", self.names);
        format!("c{}", self.names)
    }

    fn operator(&mut self, name: &str, left: &str, right: &str) -> String {
        let cell = self.cell(&format!("std_{name}(8)"));
        self.group += &format!("{cell}.left = {left}; {cell}.right = {right}; ");
        cell + ".out"
    }

    /// Ends the group that is being written, which waits for the cell `awaited` unless it is combinational.
    fn finish(&mut self, assignments: String, awaited: Option<&str>) -> String {
        self.names += 1;
        let (name, logic) = (format!("g{}", self.names), std::mem::take(&mut self.group));
        self.wires += &match awaited {
            Some(cell) => format!("group {name} {{ {logic}{assignments} {name}[done] = {cell}.done; }}\n"),
            None => format!("comb group {name} {{ {logic} }}\n"),
        };
        name
    }

    fn write(&mut self, register: &str, value: &str, enable: &str) -> String {
        self.finish(format!("{register}.in = {value}; {register}.write_en = {enable};"), Some(register)) + ";"
    }

    /// A port, most often one of the latest.
    fn operand(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("8'd{}", self.rng.u8(..)),
            1..4 => self.rng.choice(&self.values).unwrap().clone(),
            _ => self.rng.choice(&self.values[self.values.len() - 2..]).unwrap().clone(),
        }
    }

    fn expression(&mut self) -> String {
        let first = self.operand();
        (0..self.rng.u8(..3)).fold(first, |left, _| {
            let (name, right) = (self.rng.choice(["add", "add", "sub", "xor"]).unwrap(), self.operand());
            self.operator(name, &left, &right)
        })
    }

    /// A variable, or a new temporary.
    fn target(&mut self) -> String {
        if self.rng.u8(..3) == 0 {
            return format!("v{}", self.rng.usize(..VARIABLES));
        }
        let temporary = self.cell("std_reg(8)");
        self.values.push(format!("{temporary}.out"));
        temporary
    }

    /// Fixed, affine in a counter, or from data.
    fn index(&mut self, memory: usize) -> String {
        let counter = self.counters.last().cloned().unwrap_or("8'd1".into());
        let number = format!("8'd{}", self.rng.u8(..4));
        match self.rng.u8(..10) {
            _ if self.rng.u8(..4) == 0 || memory == 1 && self.rng.bool() => self.favourites[memory].clone(),
            0 | 1 => self.operand(),
            2 | 3 => self.operator("add", &counter, &number),
            4 => self.operator("sub", &counter, &number),
            5 => self.operator("sub", &number, &counter),
            6 => self.operator("lsh", &counter, "8'd1"),
            7 => self.operator("add", &counter, &self.counters.first().cloned().unwrap_or(number)),
            _ => counter,
        }
    }

    /// Addresses a memory, and returns its name.
    fn address(&mut self) -> &'static str {
        let memory = self.rng.usize(..MEMORIES.len());
        let name = MEMORIES[memory];
        for (dimension, bits) in if name == "grid" { &[2, 1][..] } else { &[3] }.iter().enumerate() {
            let (index, slice) = (self.index(memory), self.cell(&format!("std_slice(8, {bits})")));
            self.group += &format!("{slice}.in = {index}; {name}.addr{dimension} = {slice}.out; ");
        }
        if name != "table" {
            self.group += &format!("{name}.content_en = 1'd1; ");
        }
        name
    }

    fn load(&mut self) -> String {
        let memory = self.address();
        let word = format!("{memory}.read_data");
        if memory != "table" && self.rng.u8(..4) == 0 {
            self.values.push(word);
            return self.finish(format!("{memory}.write_en = 1'd0;"), Some(memory)) + ";";
        }
        let (target, enable) =
            (self.target(), if memory == "table" { "1'd1".into() } else { format!("{memory}.done") });
        self.write(&target, &word, &enable)
    }

    fn store(&mut self) -> String {
        let (data, memory) = (self.expression(), self.address());
        // A write leaves `read_data` undefined.
        self.values.retain(|value| *value != format!("{memory}.read_data"));
        self.finish(format!("{memory}.write_data = {data}; {memory}.write_en = 1'd1;"), Some(memory)) + ";"
    }

    fn unit(&mut self) -> String {
        let (prototype, out) = match self.rng.u8(..12) {
            0 => ("std_div_pipe(8)", "out_quotient"),
            1 => ("std_addFN(4, 4, 8)", "out"),
            2 => ("std_mulFN(4, 4, 8)", "out"),
            _ => ("std_mult_pipe(8)", "out"),
        };
        let (unit, left, right) = (self.cell(prototype), self.expression(), self.operand());
        // A group that looks at an unrelated `done` stays dynamic.
        if self.counters.is_empty() && self.rng.bool() {
            let wire = self.cell("std_wire(1)");
            self.group += &format!("{wire}.in = out.done; ");
        }
        self.group +=
            &format!("{unit}.left = {left}; {unit}.right = {right}; {unit}.go = !{unit}.done ? 1'd1; ");
        let result = format!("{unit}.{out}");
        if self.rng.u8(..4) == 0 {
            self.values.push(result);
            return self.finish(String::new(), Some(&unit)) + ";";
        }
        let target = self.target();
        self.write(&target, &result, &format!("{unit}.done"))
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 11 } else { 14 }) {
            0..4 => self.load(),
            4..7 => self.store(),
            7 | 8 => self.unit(),
            9 | 10 => {
                let (value, target) = (self.expression(), self.target());
                self.write(&target, &value, "1'd1")
            }
            11 => self.a_loop(depth - 1),
            _ => {
                let (left, right) = (self.operand(), self.operand());
                let condition = self.operator("lt", &left, &right);
                let test = self.finish(String::new(), None);
                format!(
                    "if {condition} with {test} {{ {} }} else {{ {} }}",
                    self.block(1..4, depth - 1),
                    self.block(0..2, 0)
                )
            }
        }
    }

    /// Now and then what it computes is read after it, whether or not it has run.
    fn block(&mut self, length: std::ops::Range<u32>, depth: u32) -> String {
        let before = self.values.clone();
        let statements = (0..self.rng.u32(length)).map(|_| self.statement(depth)).join("\n");
        if self.rng.u8(..4) != 0 {
            self.values.retain(|value| before.contains(value));
        }
        format!("seq {{ {statements} }}")
    }

    fn a_loop(&mut self, depth: u32) -> String {
        let (counter, outer) = (self.cell("std_reg(8)"), self.counters.last().cloned());
        let first = format!("8'd{}", self.rng.u8(..2));
        let start = self.write(&counter, &first, "1'd1");
        let index = format!("{counter}.out");
        self.favourites =
            [(); MEMORIES.len()].map(|()| outer.clone().unwrap_or(format!("8'd{}", self.rng.u8(..8))));
        // A store in the body would leave these undefined for the next iteration.
        self.values.retain(|value| !value.ends_with("read_data"));
        self.values.push(index.clone());
        self.counters.push(index.clone());
        let body = self.block(2..8, depth);
        self.counters.pop();
        let stride = format!("8'd{}", self.rng.choice([1, 1, 2]).unwrap());
        let next = self.operator("add", &index, &stride);
        let step = self.write(&counter, &next, "1'd1");
        let limit = format!("8'd{}", self.rng.u8(..10));
        let condition = match self.rng.u8(..6) {
            0 | 1 => return format!("{start} repeat {} {{ {body} {step} }}", self.rng.u8(..9)),
            2 => self.operator("lt", &index, &outer.unwrap_or(limit)),
            3 => {
                let (more, small) =
                    (self.operator("lt", &index, &limit), self.operator("lt", "v0.out", "8'd220"));
                let both = self.cell("std_and(1)");
                self.group += &format!("{both}.left = {more}; {both}.right = {small}; ");
                both + ".out"
            }
            _ => self.operator("le", &index, &limit),
        };
        format!("{start} while {condition} with {} {{ {body} {step} }}", self.finish(String::new(), None))
    }
}

/// A program and its data file.
fn program(seed: u64) -> (String, String) {
    let (cells, wires, group, counters) = Default::default();
    let values = (0..VARIABLES).map(|v| format!("v{v}.out")).collect();
    let favourites = [(); MEMORIES.len()].map(|()| "8'd0".to_owned());
    let mut g =
        Generator { rng: Rng::with_seed(seed), cells, wires, names: 0, group, values, counters, favourites };
    let mut control =
        [g.block(0..4, 0), g.a_loop(2), g.block(0..4, 0), g.a_loop(1), g.block(0..4, 0)].join("\n");
    for v in 0..VARIABLES {
        g.cells += &format!("v{v} = std_reg(8);\n");
        control += &format!("invoke out(addr0 = 2'd{v}, write_data = v{v}.out)();\n");
    }
    let mut row = |length| format!("{:?}", (0..length).map(|_| g.rng.u8(..)).collect_vec());
    let grid = format!("[{}]", (0..4).map(|_| row(2)).join(", "));
    let contents = [("a", row(8)), ("b", row(8)), ("grid", grid), ("table", row(8)), ("out", row(VARIABLES))];
    let entries = contents.map(|(name, data)| {
        format!(r#""{name}": {{"data": {data}, "format": {{"numeric_type": "bitnum"}}}}"#)
    });
    let text = format!(
        "component main() -> () {{ cells {{
           @external a = seq_mem_d1(8, 8, 3); @external b = seq_mem_d1(8, 8, 3); @external grid = seq_mem_d2(8, 4, 2, 2, 1);
           @external table = comb_mem_d1(8, 8, 3); @external out = comb_mem_d1(8, 3, 2);
           {} }} wires {{ {} }} control {{ seq {{ {control} }} }} }}",
        g.cells, g.wires
    );
    (text, format!("{{{}}}", entries.join(", ")))
}

#[test]
fn every_goal_ends_as_the_plain_lowering_does() {
    let (first, count) = (setting("CALYX_SEED").unwrap_or(0), count(12));
    let (mut pipelined, mut cycles) = (0, [0; LOWERINGS.len()]);
    for seed in first..first + count {
        let (text, data) = program(seed.into());
        let outcomes = LOWERINGS.map(|goal| {
            run(&text, &data, goal)
                .unwrap_or_else(|error| panic!("seed {seed}, {goal:?}: {error}\n{text}\n{data}"))
        });
        let memories = outcomes.each_ref().map(|outcome| outcome.report.split_once("memories").unwrap().1);
        for (index, goal) in LOWERINGS.iter().enumerate() {
            assert_eq!(memories[index], memories[0], "seed {seed}, {goal:?}\n{text}\n{data}");
            cycles[index] += outcomes[index].cycles;
        }
        pipelined += outcomes[2].pipelined_loops;
    }
    println!("{pipelined} loops pipelined in {count} programs; cycles for {LOWERINGS:?}: {cycles:?}");
    assert!(pipelined >= count as usize / 2, "only {pipelined} loops were pipelined");
}
