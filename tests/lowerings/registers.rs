//! `lower-seq-compreg` and `lower-seq-shiftreg`.

use crate::bench::{Bench, CYCLES, config, optional};
use proptest::prelude::*;

/// A module whose output is `%q`, with `%start` as a constant and `%initial` as an initial value.
fn module(width: u32, start: u64, register: &str) -> String {
    format!(
        "hw.module @top(in %clk: !seq.clock, in %rst: i1, in %en: i1, in %d: i{width}, in %r: i{width}, out q: i{width}, out first: i{width}) {{
            %start = hw.constant {start} : i{width}
            %inverse = seq.initial () {{
                %0 = hw.constant {} : i{width}
                seq.yield %0 : i{width}
            }} : () -> !seq.immutable<i{width}>
            %initial = seq.initial (%inverse) {{
            ^bb0(%x: i{width}):
                %ones = hw.constant -1 : i{width}
                %1 = comb.xor %x, %ones : i{width}
                seq.yield %1 : i{width}
            }} : (!seq.immutable<i{width}>) -> !seq.immutable<i{width}>
            %first = seq.from_immutable %initial : (!seq.immutable<i{width}>) -> i{width}
            %q = {register} : i{width}
            hw.output %q, %first : i{width}, i{width}
        }}",
        start ^ mask(width)
    )
}

fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// A single register is a row of one. A reset does not wait for the enable.
fn check_row(mut bench: Bench, mut row: Vec<u64>, has_enable: bool, has_reset: bool) {
    for _ in 0..CYCLES {
        let (reset, enable) = (bench.rare_flag("rst") && has_reset, bench.flag("en") || !has_enable);
        let (data, reset_value) = (bench.word("d"), bench.word("r"));
        bench.expect("q", row[row.len() - 1]);
        bench.tick();
        if reset {
            row.fill(reset_value);
        } else if enable {
            row.insert(0, data);
            row.pop();
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn compreg(width in 1..=64u32, start: u64, has_enable: bool, has_reset: bool, has_start: bool, seed: u64) {
        let start = start & mask(width);
        let op = if has_enable { "seq.compreg.ce %d, %clk, %en" } else { "seq.compreg %d, %clk" };
        let register = format!("{op} {} {}", optional(has_reset, "reset %rst, %r"), optional(has_start, "initial %initial"));
        let mut bench = Bench::new(&module(width, start, &register), seed);
        bench.expect("first", start);
        check_row(bench, vec![if has_start { start } else { 0 }], has_enable, has_reset);
    }

    #[test]
    fn shiftreg(width in 1..=64u32, length in 1..7usize, start: u64, has_reset: bool, has_start: bool, seed: u64) {
        let start = start & mask(width);
        let (reset, power_on) = (optional(has_reset, "reset %rst, %r"), optional(has_start, "powerOn %start"));
        let register = format!("seq.shiftreg[{length}] %d, %clk, %en {reset} {power_on}");
        let bench = Bench::new(&module(width, start, &register), seed);
        check_row(bench, vec![if has_start { start } else { 0 }; length], true, has_reset);
    }
}
