//! `lower-hwarith-to-hw`, `convert-synth-to-comb` and `convert-datapath-to-comb`.

use crate::bench::{Bench, CYCLES, config, optional};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use std::fmt;

fn mask(width: u32) -> u64 {
    (1 << width) - 1
}

/// `siN` or `uiN`
#[derive(Clone, Copy, Debug)]
struct Number {
    width: u32,
    is_signed: bool,
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}i{}", if self.is_signed { "s" } else { "u" }, self.width)
    }
}

impl Number {
    fn any() -> impl Strategy<Value = Self> {
        (1..10u32, any::<bool>()).prop_map(|(width, is_signed)| Self { width, is_signed })
    }

    fn value(self, bits: u64) -> i64 {
        let is_negative = self.is_signed && bits >> (self.width - 1) == 1;
        bits as i64 - if is_negative { 1 << self.width } else { 0 }
    }

    fn bits(self, value: i64) -> u64 {
        value as u64 & mask(self.width)
    }
}

/// The type that CIRCT's documentation gives the result.
fn result_type(op: &str, a: Number, b: Number) -> Number {
    let (unsigned, signed) = if a.is_signed { (b, a) } else { (a, b) };
    let width = match op {
        "mul" => a.width + b.width,
        "div" => a.width + u32::from(b.is_signed),
        _ if a.is_signed != b.is_signed && unsigned.width >= signed.width => unsigned.width + 2,
        _ => a.width.max(b.width) + 1,
    };
    Number { width, is_signed: a.is_signed || b.is_signed || op == "sub" }
}

/// One bit of a gate's output.
fn gate(name: &str, inputs: &[bool]) -> bool {
    let high = inputs.iter().filter(|&&input| input).count();
    match name {
        "aig.and_inv" => high == inputs.len(),
        "xor_inv" => high % 2 == 1,
        "majority" | "mig.maj_inv" => 2 * high > inputs.len(),
        "onehot" => high == 1,
        "gamble" => high == 0 || high == 3,
        "mux_inv" => inputs[if inputs[0] { 1 } else { 2 }],
        "dot" => inputs[0] != (inputs[2] || inputs[0] && inputs[1]),
        _ => unreachable!("there is no gate {name}"),
    }
}

fn inputs(count: usize, width: u32) -> String {
    (0..count).map(|index| format!("in %x{index}: i{width}")).join(", ")
}

fn draw(bench: &mut Bench, count: usize) -> Vec<u64> {
    (0..count).map(|index| bench.word(&format!("x{index}"))).collect()
}

/// A module whose output is the sum of the `rows` results of `op`.
fn sum_of_rows(op: &str, operands: usize, rows: usize, width: u32) -> String {
    let results = (0..rows).map(|row| format!("%rows#{row}")).join(", ");
    format!(
        "hw.module @top({}, out y: i{width}) {{
            %rows:{rows} = {op}
            %y = comb.add {results} : i{width}
            hw.output %y : i{width}
        }}",
        inputs(operands, width)
    )
}

proptest! {
    #![proptest_config(config())]

    /// The result is exact: it is the number that arithmetic without bounds gives.
    #[test]
    fn signed_arithmetic(op in select(&["add", "sub", "mul", "div"][..]), a in Number::any(), b in Number::any(), seed: u64) {
        let y = result_type(op, a, b);
        let text = format!(
            "hw.module @top(in %a: {a}, in %b: {b}, out y: {y}) {{
                %y = hwarith.{op} %a, %b : ({a}, {b}) -> {y}
                hw.output %y : {y}
            }}"
        );
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES {
            let (lhs, rhs) = (a.value(bench.word("a")), b.value(bench.word("b")));
            let exact = match op {
                "add" => lhs + rhs,
                "sub" => lhs - rhs,
                "mul" => lhs * rhs,
                _ => lhs.checked_div(rhs).unwrap_or(0),
            };
            assert_eq!(y.value(y.bits(exact)), exact);
            bench.expect("y", y.bits(exact));
        }
    }

    #[test]
    fn comparisons_casts_and_constants(
        relation in select(&["eq", "ne", "lt", "le", "gt", "ge"][..]), a in Number::any(), b in Number::any(), bits: u64, seed: u64,
    ) {
        let constant = b.value(bits & mask(b.width));
        let text = format!(
            "hw.module @top(in %a: {a}, in %b: {b}, out holds: i1, out cast: {b}, out wide: i12) {{
                %holds = hwarith.icmp {relation} %a, %b : {a}, {b}
                %cast = hwarith.cast %a : ({a}) -> {b}
                %constant = hwarith.constant {constant} : {b}
                %wide = hwarith.cast %constant : ({b}) -> i12
                hw.output %holds, %cast, %wide : i1, {b}, i12
            }}"
        );
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES {
            let (lhs, rhs) = (a.value(bench.word("a")), b.value(bench.word("b")));
            let holds = match relation {
                "eq" => lhs == rhs,
                "ne" => lhs != rhs,
                "lt" => lhs < rhs,
                "le" => lhs <= rhs,
                "gt" => lhs > rhs,
                _ => lhs >= rhs,
            };
            bench.expect("holds", holds.into());
            bench.expect("cast", b.bits(lhs));
            bench.expect("wide", constant as u64 & mask(12));
        }
    }

    #[test]
    fn gates(
        name in select(&["aig.and_inv", "xor_inv", "mig.maj_inv", "majority", "onehot", "gamble", "mux_inv", "dot"][..]),
        count in 1..8usize, inverted: [bool; 7], seed: u64,
    ) {
        let count = match name {
            "aig.and_inv" | "xor_inv" => count,
            "mig.maj_inv" => count | 1,
            _ => 3,
        };
        let operands = (0..count).map(|index| format!("{} %x{index}", optional(inverted[index], "not"))).join(", ");
        let text = format!(
            "hw.module @top({}, out y: i5) {{
                %first = synth.{name} {operands} : i5
                %second = synth.{name} {operands} : i5
                %y = synth.choice %first, %second : i5
                hw.output %y : i5
            }}",
            inputs(count, 5)
        );
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES {
            let words = draw(&mut bench, count);
            let column = |bit: u32| words.iter().zip(inverted).map(|(word, is_inverted)| (word >> bit & 1 == 1) != is_inverted).collect_vec();
            bench.expect("y", (0..5).map(|bit| u64::from(gate(name, &column(bit))) << bit).sum());
        }
    }

    #[test]
    fn compressors(rows in 2..5usize, more in 1..7usize, width in 0..10u32, seed: u64) {
        let count = rows + more;
        let operands = (0..count).map(|index| format!("%x{index}")).join(", ");
        let op = format!("datapath.compress {operands} : i{width} [{count} -> {rows}]");
        let text = sum_of_rows(&op, count, rows, width);
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES * u64::from(width > 0) {
            let sum: u64 = draw(&mut bench, count).iter().sum();
            bench.expect("y", sum & mask(width));
        }
    }

    /// There may be fewer rows than bits, or more.
    #[test]
    fn partial_products(is_of_sum: bool, rows in 1..10usize, width in 1..10u32, seed: u64) {
        let (name, count) = if is_of_sum { ("datapath.pos_partial_product", 3) } else { ("datapath.partial_product", 2) };
        let operands = (0..count).map(|index| format!("%x{index}")).join(", ");
        let types = |count| vec![format!("i{width}"); count].join(", ");
        let op = format!("{name} {operands} : ({}) -> ({})", types(count), types(rows));
        let mut bench = Bench::new(&sum_of_rows(&op, count, rows, width), seed);
        for _ in 0..CYCLES {
            let mut words = draw(&mut bench, count);
            let multiplicand = words.pop().unwrap();
            bench.expect("y", (words.iter().sum::<u64>() * multiplicand) & mask(width));
        }
    }
}
