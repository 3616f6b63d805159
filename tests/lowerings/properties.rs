//! `lower-ltl-to-sv` and `lower-ltl-to-monitors`, and properties that have been through Verilog.

mod draw;
mod model;

use crate::bench::{Bench, CYCLES, Delay, config};
use draw::{BITS, Text, property};
use gatewright::dialects::sv;
use gatewright::equiv::{Compile, Judgement};
use gatewright::import::verilog;
use gatewright::ir::Design;
use gatewright::ir::pass::{PassManager, Pipeline};
use gatewright::sim::Stop;
use itertools::Itertools;
use model::{Count, Property, Sequence, has_failed};
use proptest::prelude::*;
use proptest::sample::select;

/// How many cycles pass at most before the assertion is disabled for one.
const RUN: usize = 10;

/// The bit of the input that starts an attempt.
const START: u32 = BITS;

/// A module with the inputs of [`Text`] as the bits of `%x`, and an output that is not yet driven.
fn module(ops: &str) -> String {
    let bits = (0..=BITS).map(|bit| format!("%b{bit} = comb.extract %x from {bit} : (i4) -> i1")).join("\n");
    format!(
        "hw.module @top(in %clk: i1, in %en: i1, in %x: i4, out hit: i1) {{
            %true = hw.constant true
            {bits}
            {ops}
            hw.output %true : i1
        }}"
    )
}

fn checking(kind: &str, property: &Property, edge: &str) -> String {
    let mut text = Text::default();
    let root = text.property(property);
    let check = format!("verif.clocked_{kind} {} if %en, {edge} %clk : {}", root.name, root.ty);
    module(&format!("{}\n{check}", text.0.join("\n")))
}

fn on_start(property: Property) -> Property {
    Property::Implication(Sequence::Bit(START), Box::new(property))
}

fn lowered(text: &str) -> Design {
    let mut design = Design::parse(gatewright::registry(), "case.mlir", text).unwrap();
    PassManager::from(Pipeline::parse(design.registry(), "lower-to-core").unwrap()).run(&mut design).unwrap();
    design
}

/// A design with monitors. None for the rare property whose automaton is past the limit.
fn monitored(text: &str) -> Option<Design> {
    let mut design = Design::parse(gatewright::registry(), "case.mlir", text).unwrap();
    let pipeline = Pipeline::parse(design.registry(), "lower-to-core,hw.module(lower-ltl-to-monitors)");
    let mut manager = PassManager::from(pipeline.unwrap());
    manager.run(&mut design).unwrap();
    let is_too_large =
        manager.take_warnings().iter().any(|warning| warning.message().contains("past the limit"));
    (!is_too_large).then_some(design)
}

fn fails(bench: &mut Bench) -> bool {
    matches!(bench.step(), Some(Stop::Failed(_)))
}

/// Compares runs up to their first failure. In every other run only the first cycle starts an attempt,
/// so that long attempts are not hidden by short ones. `step` ends a cycle, and says whether it has failed.
fn check_runs(mut bench: Bench, property: &Property, ticks: usize, step: fn(&mut Bench) -> bool) {
    for run in 0..8 {
        bench.set("en", 1);
        let mut cycles = Vec::new();
        while cycles.len() < RUN {
            let starts = cycles.is_empty() || run % 2 == 0;
            let input = bench.draw(BITS) | u64::from(starts) << START;
            bench.set("x", input);
            cycles.extend(std::iter::repeat_n(input, ticks));
            let expected = has_failed(property, &cycles);
            assert_eq!(step(&mut bench), expected, "after the inputs {cycles:?}");
            if expected {
                break;
            }
        }
        bench.set("en", 0);
        assert!(!fails(&mut bench), "a disabled assertion cannot fail");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn monitors(
        property in property().prop_map(on_start), kind in select(&["assert", "assume"][..]),
        edge in select(&["posedge", "negedge", "edge"][..]), seed: u64,
    ) {
        let ticks = if edge == "edge" { 2 } else { 1 };
        let Some(design) = monitored(&checking(kind, &property, edge)) else { return Err(TestCaseError::reject("too large")) };
        check_runs(Bench::new(&design.to_string(), seed), &property, ticks, fails);
    }

    /// The writer and the reader of SystemVerilog keep each operator, and how it groups.
    #[test]
    fn through_verilog(property in property().prop_map(on_start), seed: u64) {
        let design = lowered(&checking("assert", &property, "posedge") );
        let text = gatewright::verilog::single(&design, &Default::default()).unwrap().concat();
        let read = verilog::read(gatewright::registry(), [("case.sv".to_owned(), text.clone())], &Default::default());
        let read = read.unwrap_or_else(|error| panic!("{error}\n{text}"));
        let Some(design) = monitored(&read.to_string()) else { return Err(TestCaseError::reject("too large")) };
        check_runs(Bench::new(&design.to_string(), seed), &property, 1, fails);
    }

    /// A cover is hit when the opposite of its property fails.
    #[test]
    fn covers(property in property(), seed: u64) {
        let opposite = on_start(Property::Not(Box::new(property)));
        let text = checking("cover", &Property::Not(Box::new(opposite.clone())), "posedge");
        let Some(mut design) = monitored(&text) else { return Err(TestCaseError::reject("too large")) };
        let top = design.lookup("top".into()).unwrap().id();
        let (body, _) = design.body_mut(top);
        let (cover, output) = (body.all::<sv::CoverProperty>().remove(0).1, body.last_op(body.entry()).unwrap().id());
        body.set_operand(output, 0, cover.property);
        check_runs(Bench::new(&design.to_string(), seed), &opposite, 1, |bench| {
            let is_hit = bench.peek("hit") == 1;
            bench.tick();
            is_hit
        });
    }

    #[test]
    fn past_and_sampled(cycles in 0..4usize, seed: u64) {
        let text = format!(
            "hw.module @top(in %clk: i1, in %x: i4, out y: i4) {{
                %now = ltl.sampled %x : i4
                %y = ltl.past %now, {cycles} clk %clk : i4
                hw.output %y : i4
            }}"
        );
        let (mut bench, mut delay) = (Bench::new(&text, seed), Delay::new(cycles));
        for _ in 0..CYCLES {
            let input = bench.word("x");
            bench.expect("y", delay.output(input));
            bench.tick();
            delay.shift(Some(input));
        }
    }
}

/// Each way to give a clock and a `disable iff` means the same.
#[test]
fn clocks_within_properties() {
    let spellings = [
        "%later = ltl.delay %b0, 1, 1 : i1
         %p = ltl.implication %b3, %later : i1, !ltl.sequence
         %off = comb.xor %en, %true : i1
         %disabled = ltl.disable %p if %off : !ltl.property
         %clocked = ltl.clock %disabled, posedge %clk : !ltl.property
         verif.assert %clocked : !ltl.property",
        "%first = ltl.clocked_atom %b3, posedge %clk : i1
         %later = ltl.clocked_delay %b0, posedge %clk, 1, 1 : i1
         %p = ltl.implication %first, %later : !ltl.sequence, !ltl.sequence
         %named = hw.wire %p : !ltl.property
         verif.assert %named if %en : !ltl.property",
    ];
    let later = Sequence::Delay(Count { least: 1, more: Some(1) }, Box::new(Sequence::Bit(0)));
    let property = on_start(Property::Plain(later));
    for (ops, seed) in spellings.into_iter().cartesian_product(0..8) {
        check_runs(Bench::new(&module(ops), seed), &property, 1, fails);
    }
}

/// A state for each pair of waits, and not for each set of them.
#[test]
fn long_windows_in_a_row_have_a_monitor() {
    let window = |s| Box::new(Sequence::Delay(Count { least: 1, more: Some(23) }, Box::new(s)));
    let property =
        on_start(Property::Plain(Sequence::Concat(window(Sequence::Bit(0)), window(Sequence::Bit(1)))));
    let mut bench = Bench::new(&checking("assert", &property, "posedge"), 0);
    bench.set("en", 1);
    // Bit 0 is high in all 24 cycles of its window, and bit 1 never.
    for cycle in 0..=48 {
        bench.set("x", if cycle == 0 { 1 << START } else { 1 });
        assert_eq!(fails(&mut bench), cycle == 48, "in cycle {cycle}");
    }
}

/// `--check` proves the text of a property, and refutes it after any of these slips.
#[test]
fn a_wrong_property_in_the_text_is_refuted() {
    let ops = "%twice = ltl.repeat %b0, 2, 0 : i1
        %later = ltl.delay %b1, 1, 2 : i1
        %p = ltl.implication %twice, %later : !ltl.sequence, !ltl.sequence
        verif.clocked_assert %p if %en, posedge %clk : !ltl.property";
    let design = lowered(&module(ops));
    let text = gatewright::verilog::single(&design, &Default::default()).unwrap().concat();
    let judge = |text: String| {
        let read = verilog::read(gatewright::registry(), [("case.sv".to_owned(), text)], &Default::default());
        Compile::default().prove_text(&design, &read.unwrap()).unwrap()
    };
    assert!(matches!(judge(text.clone()), Judgement::Proved(gaps) if gaps.is_empty()));
    for (right, wrong) in
        [("[*2]", "[*3]"), ("##[1:3]", "##[1:4]"), ("|->", "|=>"), ("(~en)", "(en)"), ("posedge", "negedge")]
    {
        assert!(text.contains(right), "{text}");
        assert!(matches!(judge(text.replace(right, wrong)), Judgement::Wrong(_)), "with {wrong}");
    }
}
