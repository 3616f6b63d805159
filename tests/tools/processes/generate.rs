//! Random modules with processes, as MLIR text.
//!
//! A module has one meaning in every tool. It reads nothing out of range and never divides by zero,
//! it has no latch, and no process reads what another assigns with `=` on the same clock edge.
//! Writes do go out of range.

use super::types::{Shape, variable_shape};
use fastrand::Rng;
use std::fmt::Write;

/// The inputs of every module, beside `clk`.
pub(super) const INPUTS: [&str; 3] = ["a", "b", "c"];
pub(super) const INPUT_WIDTH: u32 = 12;

/// A module `m{seed}`, whose one output `y` shows all of its variables.
pub(super) struct Module {
    pub(super) seed: u64,
    pub(super) text: String,
    pub(super) output_width: u32,
    /// Yosys takes no loop without constant bounds, and no logic in an `initial` process.
    pub(super) is_synthesisable: bool,
}

/// An integer that has been defined.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) name: String,
    pub(super) width: u32,
}

/// A reference to a variable, or to a part of one.
#[derive(Clone)]
struct Place {
    name: String,
    shape: Shape,
}

#[derive(Clone)]
struct Variable {
    place: Place,
    is_blocking: bool,
}

pub(super) struct Generator {
    pub(super) rng: Rng,
    text: String,
    names: u32,
    /// The values that may be used here.
    pub(super) values: Vec<Value>,
    /// The variables that may be read here, and those that may be written.
    readable: Vec<Place>,
    writable: Vec<Variable>,
    is_synthesisable: bool,
}

pub(super) fn module(seed: u64) -> Module {
    let is_synthesisable = !seed.is_multiple_of(4);
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        text: String::new(),
        names: 0,
        values: INPUTS.map(|name| Value { name: format!("%{name}"), width: INPUT_WIDTH }).into(),
        readable: Vec::new(),
        writable: Vec::new(),
        is_synthesisable,
    };
    let output = generator.body();
    let inputs = INPUTS.map(|name| format!("in %{name}: i{INPUT_WIDTH}")).join(", ");
    let Value { name, width } = output;
    let text = format!(
        "hw.module @m{seed}(in %clk: i1, {inputs}, out y: i{width}) {{\n{}hw.output {name} : i{width}\n}}\n",
        generator.text
    );
    Module { seed, text, output_width: width, is_synthesisable }
}

impl Generator {
    fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.text, "{text}").unwrap();
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// Writes an op with one result, and returns the name of that.
    pub(super) fn define(&mut self, op: impl std::fmt::Display) -> String {
        let name = self.fresh_name();
        self.line(format_args!("{name} = {op}"));
        name
    }

    pub(super) fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn body(&mut self) -> Value {
        let mut all = Vec::new();
        for _ in 0..self.rng.usize(1..=3) {
            let is_clocked = self.rng.bool();
            let variables: Vec<Variable> =
                (0..self.rng.usize(1..=3)).map(|_| self.variable(is_clocked)).collect();
            if is_clocked {
                self.clocked(&variables)
            } else {
                self.combinational(&variables)
            }
            for Variable { place, is_blocking } in variables {
                if !is_clocked || !is_blocking {
                    self.readable.push(place.clone());
                }
                all.push(place);
            }
        }
        let mut parts = Vec::new();
        for place in all {
            match place.shape {
                Shape::Memory(length, _) => {
                    parts.extend((0..length).map(|word| self.read_word(&place, word)))
                }
                _ => parts.push(self.read_whole(&place)),
            }
        }
        self.concat(&parts)
    }

    fn variable(&mut self, is_clocked: bool) -> Variable {
        let is_blocking = !is_clocked || self.rng.bool();
        let shape = variable_shape(&mut self.rng, is_clocked && !is_blocking);
        let has_init = is_clocked && self.rng.u8(..4) == 0 && !matches!(shape, Shape::Memory(..));
        let init = if has_init { format!("init {}", self.typed_constant(&shape)) } else { String::new() };
        let name = self.define(format!("sv.reg {init} : !hw.inout<{shape}>"));
        Variable { place: Place { name, shape }, is_blocking }
    }

    /// Every variable gets a value first, so that none holds its old one.
    fn combinational(&mut self, variables: &[Variable]) {
        let first: Vec<String> =
            variables.iter().map(|variable| self.typed_value(&variable.place.shape)).collect();
        let head = self.pick(&["sv.alwayscomb", "sv.always"]);
        self.process(head, variables, |this| {
            for (Variable { place, .. }, value) in variables.iter().zip(first) {
                this.line(format_args!("sv.bpassign {}, {value} : {}", place.name, place.shape));
            }
            this.statements(3);
        });
    }

    fn clocked(&mut self, variables: &[Variable]) {
        if self.rng.bool() {
            self.initial(variables);
        }
        let head = self.pick(&["sv.always posedge %clk", "sv.alwaysff(posedge %clk)"]);
        self.process(head, variables, |this| this.statements(3));
    }

    /// A process that sees constants and its own variables alone.
    fn initial(&mut self, variables: &[Variable]) {
        let (values, readable) = (std::mem::take(&mut self.values), std::mem::take(&mut self.readable));
        let variables: Vec<Variable> = (variables.iter())
            .filter(|variable| !matches!(variable.place.shape, Shape::Memory(..)))
            .map(|variable| Variable { is_blocking: true, ..variable.clone() })
            .collect();
        if !variables.is_empty() {
            self.process("sv.initial", &variables, |this| {
                for Variable { place, .. } in &variables {
                    let value = this.typed_constant(&place.shape);
                    this.line(format_args!("sv.bpassign {}, {value} : {}", place.name, place.shape));
                }
                if !this.is_synthesisable {
                    this.statements(2);
                }
            });
        }
        (self.values, self.readable) = (values, readable);
    }

    /// A process, after some logic outside of it that reads its variables.
    fn process(&mut self, head: &str, variables: &[Variable], body: impl FnOnce(&mut Self)) {
        let (values, readable) = (self.values.len(), self.readable.len());
        self.readable.extend(variables.iter().map(|variable| variable.place.clone()));
        self.writable = variables.to_vec();
        for _ in 0..self.rng.usize(..5) {
            self.read_or_compute();
        }
        self.region(head, body);
        self.values.truncate(values);
        self.readable.truncate(readable);
    }

    fn region(&mut self, head: impl std::fmt::Display, body: impl FnOnce(&mut Self)) {
        let values = self.values.len();
        self.line(format_args!("{head} {{"));
        body(self);
        self.line("}");
        self.values.truncate(values);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..=2 + depth) {
            match self.rng.u8(..if depth > 0 { 12 } else { 8 }) {
                0..4 => self.assignment(),
                4..8 => self.read_or_compute(),
                8 | 9 => self.branch(depth - 1),
                10 => self.case(depth - 1),
                _ => self.repeat(depth - 1),
            }
        }
    }

    fn assignment(&mut self) {
        let Variable { place, is_blocking } = self.pick(&self.writable.clone());
        let place = self.part(place, true);
        let value = self.typed_value(&place.shape);
        let op = if is_blocking { "sv.bpassign" } else { "sv.passign" };
        self.line(format_args!("{op} {}, {value} : {}", place.name, place.shape));
    }

    fn branch(&mut self, depth: u32) {
        let cond = self.expression(1, 2).name;
        self.region(format!("sv.if {cond}"), |this| this.statements(depth));
        if self.rng.bool() {
            self.region("else", |this| this.statements(depth));
        }
    }

    fn case(&mut self, depth: u32) {
        let (width, has_wildcards) = (self.rng.u32(2..=4), self.rng.bool());
        let selector = self.expression(width, 2).name;
        self.line(format_args!("sv.case {} {selector} : i{width}", if has_wildcards { "casez" } else { "" }));
        let digits: &[char] = if has_wildcards { &['0', '1', 'z'] } else { &['0', '1'] };
        let arms = self.rng.usize(1..=3);
        let default = self.rng.usize(..arms + 2);
        for arm in 0..=arms {
            let pattern: String = (0..width).map(|_| self.pick(digits)).collect();
            let head = if arm == default { "default:".into() } else { format!("case b{pattern}:") };
            self.region(head, |this| this.statements(depth));
        }
    }

    /// The counter has a bit to spare, so that it never wraps.
    fn repeat(&mut self, depth: u32) {
        let (first, last, stride) = (self.rng.u64(..2), self.rng.u64(1..6), self.rng.u64(1..3));
        let [start, mut end, step] = [first, last, stride].map(|number| self.constant(4, number));
        if !self.is_synthesisable && depth == 0 {
            // The quotient of two negative numbers, which as unsigned ones would give 0 or 1.
            let (low, one) = (self.expression(3, 1), self.constant(1, 1));
            let (dividend, divisor) = (self.concat(&[one, low]), self.constant(4, 0b1110));
            end.name = self.define(format!("comb.divs {}, {} : i4", dividend.name, divisor.name));
        }
        let name = self.fresh_name();
        self.region(
            format!("sv.for {name} = {} to {} step {} : i4", start.name, end.name, step.name),
            |this| {
                this.values.push(Value { name, width: 4 });
                this.statements(depth);
            },
        );
    }

    fn read_or_compute(&mut self) {
        let value = if self.rng.bool() {
            let variable = self.pick(&self.readable.clone());
            let place = self.part(variable, false);
            self.read_whole(&place)
        } else {
            let width = self.rng.u32(1..=INPUT_WIDTH);
            self.expression(width, 2)
        };
        self.values.push(value);
    }

    /// Any part of a place. Only one that is written may be out of range.
    fn part(&mut self, mut place: Place, is_written: bool) -> Place {
        while matches!(place.shape, Shape::Memory(..)) || self.rng.u8(..5) < 3 {
            let Place { name, shape } = &place;
            let reference = format!("!hw.inout<{shape}>");
            let (op, shape) = match shape.clone() {
                Shape::Struct(fields) => {
                    let position = self.rng.usize(..fields.len());
                    (
                        format!("sv.struct_field_inout {name}[\"f{position}\"] : {reference}"),
                        fields[position].clone(),
                    )
                }
                Shape::Int(length) | Shape::Array(length, _)
                    if shape.element().is_none() || self.rng.u8(..3) == 0 =>
                {
                    let (count, is_descending) = (self.rng.u32(1..=length), self.rng.bool());
                    let least = if is_descending { count - 1 } else { 0 };
                    let Value { name: base, width } = self.index(least, length - count, is_written);
                    let direction = if is_descending { "decrement" } else { "" };
                    let select = format!("{name}[{base} {direction} : {count}]");
                    (
                        format!("sv.indexed_part_select_inout {select} : {reference}, i{width}"),
                        shape.with_length(count),
                    )
                }
                Shape::Array(length, element) | Shape::Memory(length, element) => {
                    let Value { name: index, width } = self.index(0, length - 1, is_written);
                    (format!("sv.array_index_inout {name}[{index}] : {reference}, i{width}"), *element)
                }
                Shape::Int(_) => unreachable!("an integer has no elements"),
            };
            place = Place { name: self.define(op), shape };
        }
        place
    }

    /// An index from `least` to `least + spare`, or if it `may_overflow` any index.
    fn index(&mut self, least: u32, spare: u32, may_overflow: bool) -> Value {
        let width = (least + spare).max(1).ilog2() + 1;
        match self.rng.u8(..4) {
            0 => {
                let number =
                    if may_overflow { self.rng.u32(..1 << width) } else { least + self.rng.u32(..=spare) };
                self.constant(width, number.into())
            }
            _ if may_overflow || least == 0 && spare + 1 == 1 << width => self.expression(width, 2),
            _ => {
                let any = self.expression(width, 1).name;
                let [count, least] =
                    [spare + 1, least].map(|number| self.constant(width, number.into()).name);
                let offset = self.define(format!("comb.modu {any}, {count} : i{width}"));
                Value { name: self.define(format!("comb.add {offset}, {least} : i{width}")), width }
            }
        }
    }

    fn read_word(&mut self, memory: &Place, word: u32) -> Value {
        let Place { name, shape } = memory;
        let index = self.constant(2, word.into()).name;
        let name = self.define(format!("sv.array_index_inout {name}[{index}] : !hw.inout<{shape}>, i2"));
        self.read_whole(&Place { name, shape: shape.element().unwrap().clone() })
    }

    fn read_whole(&mut self, Place { name, shape }: &Place) -> Value {
        let (read, width) =
            (self.define(format!("sv.read_inout {name} : !hw.inout<{shape}>")), shape.width());
        Value { name: self.cast(read, shape, &Shape::Int(width)), width }
    }

    fn typed_value(&mut self, shape: &Shape) -> String {
        let bits = self.expression(shape.width(), 2).name;
        self.cast(bits, &Shape::Int(shape.width()), shape)
    }

    fn typed_constant(&mut self, shape: &Shape) -> String {
        let bits = self.any_constant(shape.width()).name;
        self.cast(bits, &Shape::Int(shape.width()), shape)
    }

    fn cast(&mut self, value: String, from: &Shape, to: &Shape) -> String {
        if from == to { value } else { self.define(format!("hw.bitcast {value} : ({from}) -> {to}")) }
    }
}
