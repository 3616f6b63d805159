//! Random expressions, in which signed operators are as common as any.

use super::generate::{Generator, Value};

const PREDICATES: [&str; 8] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "uge"];

impl Generator {
    pub(super) fn constant(&mut self, width: u32, number: u64) -> Value {
        Value { name: self.define(format!("hw.constant {number} : i{width}")), width }
    }

    pub(super) fn any_constant(&mut self, width: u32) -> Value {
        let number = self.rng.u64(..) >> (64 - width.min(63));
        self.constant(width, number)
    }

    pub(super) fn concat(&mut self, parts: &[Value]) -> Value {
        let names: Vec<&str> = parts.iter().map(|part| &*part.name).collect();
        let types: Vec<String> = parts.iter().map(|part| format!("i{}", part.width)).collect();
        let name = self.define(format!("comb.concat {} : {}", names.join(", "), types.join(", ")));
        Value { name, width: parts.iter().map(|part| part.width).sum() }
    }

    /// An expression of up to `depth` operators, which later ones may use again.
    pub(super) fn expression(&mut self, width: u32, depth: u32) -> Value {
        if depth == 0 || self.rng.u8(..4) == 0 {
            return self.operand(width);
        }
        let op = self.operator(width, depth - 1);
        let value = Value { name: self.define(op), width };
        if self.rng.bool() {
            self.values.push(value.clone());
        }
        value
    }

    fn operator(&mut self, width: u32, depth: u32) -> String {
        if width == 1 && self.rng.bool() {
            let (width, predicate) = (self.rng.u32(1..=6), self.pick(&PREDICATES));
            let [lhs, rhs] = [(); 2].map(|()| self.expression(width, depth).name);
            return format!("comb.icmp {predicate} {lhs}, {rhs} : i{width}");
        }
        let lhs = self.expression(width, depth).name;
        match self.rng.u8(..10) {
            0..3 => {
                let (op, rhs) =
                    (self.pick(&["add", "sub", "xor", "xor", "and", "or"]), self.expression(width, depth));
                format!("comb.{op} {lhs}, {} : i{width}", rhs.name)
            }
            3 => format!("comb.xor {lhs}, {} : i{width}", self.define(format!("hw.constant -1 : i{width}"))),
            4 | 5 if width <= 16 => {
                let (any, one) = (self.expression(width, depth).name, self.constant(width, 1).name);
                let odd = self.define(format!("comb.or {any}, {one} : i{width}"));
                format!(
                    "comb.{} {lhs}, {odd} : i{width}",
                    self.pick(&["divs", "divs", "mods", "divu", "mul"])
                )
            }
            4..8 => {
                let mut amount = self.expression(width.min(2), depth);
                if width > 2 {
                    let zeros = self.constant(width - 2, 0);
                    amount = self.concat(&[zeros, amount]);
                }
                format!(
                    "comb.{} {lhs}, {} : i{width}",
                    self.pick(&["shrs", "shrs", "shru", "shl"]),
                    amount.name
                )
            }
            8 if width <= 4 => {
                let (bits, index) =
                    (self.expression(4 * width, depth).name, self.expression(2, depth + 1).name);
                let ty = format!("!hw.array<4xi{width}>");
                let array = self.define(format!("hw.bitcast {bits} : (i{}) -> {ty}", 4 * width));
                format!("hw.array_get {array}[{index}] : {ty}, i2")
            }
            _ => {
                let (cond, rhs) = (self.expression(1, depth).name, self.expression(width, depth).name);
                format!("comb.mux {cond}, {lhs}, {rhs} : i{width}")
            }
        }
    }

    /// A constant, or bits of values that have been defined. The latest are the likeliest.
    fn operand(&mut self, width: u32) -> Value {
        let count = self.values.len();
        if count == 0 || self.rng.u8(..10) == 0 {
            return self.any_constant(width);
        }
        let oldest = if self.rng.bool() { 0 } else { count.saturating_sub(3) };
        let value = self.values[self.rng.usize(oldest..count)].clone();
        match width.checked_sub(value.width) {
            Some(0) => value,
            Some(missing) => {
                let rest = self.operand(missing);
                self.concat(&[rest, value])
            }
            None => {
                let low = self.rng.u32(..=value.width - width);
                let op = format!("comb.extract {} from {low} : (i{}) -> i{width}", value.name, value.width);
                Value { name: self.define(op), width }
            }
        }
    }
}
