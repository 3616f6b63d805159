//! `lower-pipeline-to-hw`

use crate::bench::{Bench, CYCLES, Delay, config, optional};
use itertools::Itertools;
use proptest::collection;
use proptest::prelude::*;

/// A module around `pipeline`, which has the results `%y` and `%done`.
fn module(pipeline: &str) -> String {
    format!(
        "hw.module @top(in %clk: !seq.clock, in %rst: i1, in %stall: i1, in %go: i1, in %a: i8, in %outside: i8, out y: i8, out done: i1) {{
            %y, %done = {pipeline}
            hw.output %y, %done : i8, i1
        }}"
    )
}

/// Each stage adds `%outside` to the value of the stage before.
fn stages(count: usize, has_explicit_registers: bool) -> String {
    let stage = |index: usize| {
        let before = index - 1;
        let (registers, arguments, source) = match has_explicit_registers {
            true => (format!("regs(%v{before} : i8)"), format!("%in{index}: i8,"), String::new()),
            false => (String::new(), String::new(), format!("%in{index} = pipeline.src %v{before} : i8")),
        };
        format!(
            "pipeline.stage ^bb{index} {registers}
            ^bb{index}({arguments} %enable{index}: i1):
                {source}
                %v{index} = comb.add %in{index}, %outside : i8"
        )
    };
    format!("{}\npipeline.return %v{} : i8", (1..count).map(stage).join("\n"), count - 1)
}

proptest! {
    #![proptest_config(config())]

    /// `can_stall` has a flag for each stage but the last.
    #[test]
    fn scheduled_pipelines(
        can_stall in collection::vec(any::<bool>(), 0..6), has_stall: bool, has_flags: bool, has_reset: bool,
        has_explicit_registers: bool, seed: u64,
    ) {
        let (count, has_flags) = (can_stall.len() + 1, has_flags && has_stall);
        let pipeline = format!(
            "pipeline.scheduled(%v0 : i8 = %a) {} clock(%clk) {} go(%go) entryEn(%enable0) {} -> (y : i8) {{ {} }}",
            optional(has_stall, "stall(%stall)"),
            optional(has_reset, "reset(%rst)"),
            optional(has_flags, format!("{{stallability = {can_stall:?}}}")),
            stages(count, has_explicit_registers)
        );
        let must_move = |stage: usize| has_flags && can_stall.get(stage) == Some(&false);
        let mut bench = Bench::new(&module(&pipeline), seed);
        let (mut is_full, mut data) = (vec![false; count], vec![0u8; count]);
        for _ in 0..CYCLES {
            let (stall, reset) = (bench.flag("stall") && has_stall, bench.rare_flag("rst") && has_reset);
            let outside = bench.word("outside") as u8;
            (is_full[0], data[0]) = (bench.flag("go"), bench.word("a") as u8);
            let is_pushed = |stage: usize| (1..stage).rev().find(|&before| must_move(before)).is_some_and(|before| is_full[before]);
            let moves = (0..count).map(|stage| !stall || must_move(stage) || is_pushed(stage)).collect_vec();
            let leaves = (0..count).map(|stage| is_full[stage] && moves[stage]).collect_vec();
            let results = (0..count).map(|stage| if stage == 0 { data[0] } else { data[stage].wrapping_add(outside) }).collect_vec();
            bench.expect("y", results[count - 1].into());
            bench.expect("done", leaves[count - 1].into());
            bench.tick();
            for stage in 1..count {
                is_full[stage] = !reset && if moves[stage] { leaves[stage - 1] } else { is_full[stage] };
                if leaves[stage - 1] || !has_stall {
                    data[stage] = results[stage - 1];
                }
            }
        }
    }

    /// A result of latency 1 is registered only in the stages after the next.
    #[test]
    fn latency_regions(count in 2..6usize, seed: u64) {
        let empty_stages = (1..count).map(|index| format!("pipeline.stage ^bb{index}\n^bb{index}(%enable{index}: i1):")).join("\n");
        let pipeline = format!(
            "pipeline.scheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable0) -> (y : i8) {{
                %slow = pipeline.latency 1 -> (i8) {{
                    %square = comb.mul %x, %x : i8
                    %held = seq.compreg %square, %clk : i8
                    pipeline.latency.return %held : i8
                }}
                {empty_stages}
                %late_square = pipeline.src %slow : i8
                %late_x = pipeline.src %x : i8
                %sum = comb.add %late_square, %late_x : i8
                pipeline.return %sum : i8
            }}"
        );
        check_delayed(Bench::new(&module(&pipeline), seed), count - 1, |a| a * a + a);
    }

    /// The pipeline is as long as its slowest path.
    #[test]
    fn unscheduled_pipelines(add in 0..3usize, multiply in 0..4usize, seed: u64) {
        let pipeline = "pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) {operator_lib = @library} -> (y : i8) {
            %sum = comb.add %square, %triple {ssp.operator_type = @add} : i8
            %square = comb.mul %x, %x {ssp.operator_type = @multiply} : i8
            %double = comb.add %x, %x {ssp.operator_type = @add} : i8
            %triple = comb.add %double, %x {ssp.operator_type = @add} : i8
            pipeline.return %sum : i8
        }";
        let library = format!("ssp.library @library {{ operator_type @add [latency<{add}>] operator_type @multiply [latency<{multiply}>] }}");
        check_delayed(Bench::new(&(library + &module(pipeline)), seed), multiply.max(2 * add) + add, |a| a * a + 3 * a);
    }
}

/// `y` is `function` of `a`, and `done` is `go`, so many cycles later.
fn check_delayed(mut bench: Bench, cycles: usize, function: fn(u64) -> u64) {
    let mut delay = Delay::new(cycles);
    for _ in 0..CYCLES {
        let input = (function(bench.word("a")) & 0xff, bench.word("go"));
        let (y, done) = delay.output(input);
        bench.expect("y", y);
        bench.expect("done", done);
        bench.tick();
        delay.shift(Some(input));
    }
}
