//! `lower-hw-to-sv`, `lower-sim-to-sv` and `lower-verif-to-sv`.

use crate::bench::{Bench, CYCLES, config, optional};
use gatewright_sim::Stop;
use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

const EDGES: &[&str] = &["posedge", "negedge", "edge"];

/// Whether a change from `before` to `now` is an edge of this kind.
fn is_edge(edge: &str, before: bool, now: bool) -> bool {
    before != now && edge != if now { "negedge" } else { "posedge" }
}

/// A part of a format, for a number `%x` of 10 bits.
#[derive(Clone, Copy, Debug)]
enum Fragment {
    Literal(&'static str),
    Character,
    Number { base: &'static str, is_signed: bool, is_left_aligned: bool, width: Option<usize> },
}

fn fragments() -> impl Strategy<Value = Fragment> {
    let number =
        (select(&["dec", "hex", "oct", "bin"][..]), any::<[bool; 2]>(), proptest::option::of(0..14usize));
    prop_oneof![
        1 => select(&["text", "100%", "%d"][..]).prop_map(Fragment::Literal),
        1 => Just(Fragment::Character),
        4 => number.prop_map(|(base, [is_signed, is_left_aligned], width)| {
            Fragment::Number { base, is_signed: is_signed && base == "dec", is_left_aligned, width }
        }),
    ]
}

impl Fragment {
    fn op(self) -> String {
        match self {
            Self::Literal(text) => format!("sim.fmt.literal {text:?}"),
            Self::Character => "sim.fmt.char %letter : i7".into(),
            Self::Number { base, is_signed, is_left_aligned, width } => {
                let width = width.map_or(String::new(), |width| format!("specifierWidth {width}"));
                let (case, left) = (
                    optional(base == "hex", ", isUpper false"),
                    optional(is_left_aligned, "isLeftAligned true"),
                );
                format!("sim.fmt.{base} %x{case} {left} {width} {} : i10", optional(is_signed, "signed"))
            }
        }
    }

    /// Without a width, a number is as wide as the longest of 10 bits.
    fn text(self, x: u64, letter: u64) -> String {
        let Self::Number { base, is_signed, is_left_aligned, width } = self else {
            return if let Self::Literal(text) = self {
                text.into()
            } else {
                char::from(letter as u8).into()
            };
        };
        let (digits, longest) = match base {
            "dec" if is_signed && x >= 512 => ((x as i64 - 1024).to_string(), 4),
            "dec" => (x.to_string(), 4),
            "hex" => (format!("{x:x}"), 3),
            "oct" => (format!("{x:o}"), 4),
            _ => (format!("{x:b}"), 10),
        };
        match (width.unwrap_or(longest), base) {
            (width, _) if is_left_aligned => format!("{digits:<width$}"),
            (width, "dec") => format!("{digits:>width$}"),
            (width, _) => format!("{digits:0>width$}"),
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn triggered(edge in select(EDGES), seed: u64) {
        let text = format!(
            r#"hw.module @top(in %trigger: i2, in %a: i8, in %b: i8) {{
                %level = comb.parity %trigger : i2
                hw.triggered {edge} %level (%b, %a) : i8, i8 {{
                ^bb0(%first: i8, %second: i8):
                    sv.write "%0d %0d"(%first, %second) : i8, i8
                }}
            }}"#
        );
        let (mut bench, mut before) = (Bench::new(&text, seed), false);
        for _ in 0..CYCLES {
            let (now, a, b) = (bench.word("trigger").count_ones() == 1, bench.word("a"), bench.word("b"));
            bench.tick();
            assert_eq!(bench.stdout.take(), optional(is_edge(edge, before, now), format!("{b} {a}")));
            before = now;
        }
    }

    /// Each print has a condition of its own, may go to standard error, and may be procedural.
    #[test]
    fn prints(prints in vec((vec(fragments(), 1..4), any::<[bool; 2]>()), 1..4), seed: u64) {
        let mut body = "%stderr = sim.stderr_stream\n".to_owned();
        for (i, (parts, [is_log, is_procedural])) in prints.iter().enumerate() {
            body.extend(parts.iter().enumerate().map(|(j, part)| format!("%p{i}_{j} = {}\n", part.op())));
            body += &format!("%t{i} = sim.fmt.concat ({})\n", (0..parts.len()).map(|j| format!("%p{i}_{j}")).join(", "));
            let stream = optional(*is_log, "to %stderr");
            body += &match is_procedural {
                true => format!("sim.triggered %clk if %c{i} {{ sim.proc.print %t{i} {stream} }}\n"),
                false => format!("sim.print %t{i} on %clk if %c{i} {stream}\n"),
            };
        }
        let ports = "in %clk: !seq.clock, in %x: i10, in %letter: i7, in %c0: i1, in %c1: i1, in %c2: i1";
        let mut bench = Bench::new(&format!("hw.module @top({ports}) {{ {body} }}"), seed);
        for _ in 0..CYCLES {
            let (x, letter, mut expected) = (bench.word("x"), bench.word("letter"), [String::new(), String::new()]);
            for (i, (parts, [is_log, _])) in prints.iter().enumerate() {
                if bench.flag(&format!("c{i}")) {
                    expected[usize::from(*is_log)].extend(parts.iter().map(|part| part.text(x, letter)));
                }
            }
            bench.tick();
            assert_eq!([bench.stdout.take(), bench.stderr.take()], expected);
        }
    }

    #[test]
    fn stops(outcome in select(&["success", "failure", "pause"][..]), is_verbose: bool, is_procedural: bool, seed: u64) {
        let verbosity = if is_verbose { "verbose" } else { "quiet" };
        let (op, flags) = if outcome == "pause" { ("pause", verbosity.into()) } else { ("terminate", format!("{outcome}, {verbosity}")) };
        let body = match is_procedural {
            true => format!("sim.triggered %clk if %now {{ sim.{op} {flags} }}"),
            false => format!("sim.clocked_{op} %clk, %now, {flags}"),
        };
        let mut bench = Bench::new(&format!("hw.module @top(in %clk: !seq.clock, in %now: i1) {{ {body} }}"), seed);
        for _ in 0..CYCLES {
            let now = bench.flag("now");
            let has_failed = bench.step().map(|stop| matches!(stop, Stop::Failed(_)));
            assert_eq!(has_failed, now.then_some(outcome == "failure"));
        }
    }

    /// One without a clock reports when it starts to fail, unless it is in a process. A cover never fails.
    #[test]
    fn assertions(
        kind in select(&["assert", "assume", "cover"][..]), edge in select(EDGES), has_enable: bool,
        style in select(&["clocked", "procedural", "continuous"][..]), seed: u64,
    ) {
        let enable = optional(has_enable, "if %en");
        let body = match style {
            "clocked" => format!(r#"verif.clocked_{kind} %ok {enable}, {edge} %level label "named" : i1"#),
            "procedural" => format!(r#"sv.always {edge} %level {{ verif.{kind} %ok {enable} label "named" : i1 }}"#),
            _ => format!(r#"verif.{kind} %ok {enable} label "named" : i1"#),
        };
        let text = format!("hw.module @top(in %trigger: i2, in %ok: i1, in %en: i1) {{ %level = comb.parity %trigger : i2 {body} }}");
        let (mut bench, mut before, mut was_broken) = (Bench::new(&text, seed), false, false);
        for _ in 0..CYCLES {
            let (now, holds, enable) = (bench.word("trigger").count_ones() == 1, bench.flag("ok"), bench.flag("en"));
            let is_broken = kind != "cover" && !holds && (enable || !has_enable);
            let is_checked = if style == "continuous" { !was_broken } else { is_edge(edge, before, now) };
            let label = bench.step().map(|stop| if let Stop::Failed(failure) = stop { failure.message } else { stop.to_string() });
            assert_eq!(label.as_deref(), (is_broken && is_checked).then_some("named"));
            (before, was_broken) = (now, is_broken);
        }
    }

    /// The clock ticks only in some cycles, so that an asynchronous reset can come and go between its edges.
    #[test]
    fn has_been_reset(is_async: bool, seed: u64) {
        let text = format!(
            "hw.module @top(in %clk: i1, in %runs: i1, in %rst: i1, out q: i1) {{
                %gated = comb.and %clk, %runs : i1
                %q = verif.has_been_reset %gated, {} %rst
                hw.output %q : i1
            }}",
            if is_async { "async" } else { "sync" }
        );
        let (mut bench, mut has_seen) = (Bench::new(&text, seed), false);
        for _ in 0..CYCLES {
            let (runs, reset) = (bench.flag("runs"), bench.rare_flag("rst"));
            bench.expect("q", (has_seen && !reset).into());
            bench.tick();
            has_seen |= reset && (runs || is_async);
        }
    }

    #[test]
    fn formatted_strings(seed: u64) {
        let text = r#"hw.module @top(in %clk: i1, in %a: i8, in %b: i8) {
            %text = verif.format_verilog_string "%0d%%%0h"(%a, %b) : i8, i8
            sv.always posedge %clk { verif.print %text }
        }"#;
        let mut bench = Bench::new(text, seed);
        let (a, b) = (bench.word("a"), bench.word("b"));
        bench.tick();
        assert_eq!(bench.stdout.take(), format!("{a}%{b:x}"));
    }
}
