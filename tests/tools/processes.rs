//! Random modules with processes must behave alike in `sim`, as our Verilog in Icarus, and as what
//! Yosys makes of that Verilog; and `verilog --check` must prove them.
//!
//! `PROCESS_COUNT` says how many to try, and `PROCESS_SEED` is the seed of the first. The output of
//! the module with seed 7 is the port `y7`.

mod expression;
mod generate;
mod types;

use crate::harness::{Scratch, trial};
use gatewright::ir::{Bits, Design};
use gatewright::sim::random::Stimulus;
use gatewright::sim::vectors::{Column, Vectors};
use gatewright::sim::{Engine, Options, Simulator};
use generate::{INPUT_WIDTH, INPUTS, Module};
use libtest_mimic::Trial;
use std::fmt::Write;

/// How many modules each call of a tool takes.
const BATCH: usize = 50;
const CYCLES: usize = 16;
/// With few terms to an expression, nearly everything gets a wire or a temporary.
const FLAGS: [&str; 3] =
    ["-O0", "-O1", "-O0 --lowering-options=maximumNumberOfTermsPerExpression=2,noAlwaysComb"];

const YOSYS: &str = "read_verilog -sv out.sv; proc; select -assert-none t:$dlatch; memory_collect; opt_clean; write_json net.json";

type Row = Vec<Bits>;

pub(crate) fn trials() -> Vec<Trial> {
    vec![trial("random::processes", &["iverilog", "vvp", "yosys"], all_agree)]
}

fn all_agree(scratch: &Scratch) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect("a number"));
    let first = setting("PROCESS_SEED", 0);
    let seeds: Vec<u64> = (first..first + setting("PROCESS_COUNT", 24)).collect();
    // A single batch is written in every way. Several take the ways in turn.
    let ways = |batch: &[u64]| {
        if seeds.len() <= BATCH { &FLAGS[..] } else { &FLAGS[batch[0] as usize / BATCH % 3..][..1] }
    };
    let fails = |batch: &&[u64]| {
        let is_wrong = std::panic::catch_unwind(|| batch_agrees(batch, ways(batch), scratch)).is_err();
        println!("from seed {}: {}", batch[0], if is_wrong { "FAILED" } else { "ok" });
        is_wrong
    };
    let failed: Vec<u64> = seeds.chunks(BATCH).filter(fails).map(|seeds| seeds[0]).collect();
    assert_eq!(failed, [0; 0], "the batches from these seeds fail");
}

fn batch_agrees(seeds: &[u64], ways: &[&str], scratch: &Scratch) {
    let modules: Vec<Module> = seeds.iter().map(|&seed| generate::module(seed)).collect();
    // Every batch has the same inputs, so that a module fails alone as it does among others.
    let mut stimulus = Stimulus::new(0);
    let inputs: Vec<Row> = (0..CYCLES).map(|_| INPUTS.map(|_| stimulus.value(INPUT_WIDTH)).into()).collect();

    let all: Vec<&Module> = modules.iter().collect();
    let expected = simulate(&all, &inputs, scratch);
    scratch.write("bench.sv", bench(&all, &inputs));
    for flags in ways {
        scratch.run(&format!("gatewright verilog in.mlir --top top --init zero {flags} -o out.sv"));
        scratch.run("iverilog -g2012 -s bench -o bench bench.sv out.sv");
        compare(&all, &expected, &scratch.run("vvp -n bench"), flags);
    }

    scratch.run("gatewright verilog in.mlir --top top --check -o out.sv");

    let synthesisable: Vec<&Module> = modules.iter().filter(|module| module.is_synthesisable).collect();
    simulate(&synthesisable, &inputs, scratch);
    for flags in ways.iter().take(2) {
        scratch.run(&format!("gatewright verilog in.mlir --top top --init zero {flags} -o out.sv"));
        scratch.run(&format!("yosys -q -p '{YOSYS}'"));
        scratch.run("gatewright sim net.json --top top --engine interp --vectors vectors.csv");
    }
}

fn compare(modules: &[&Module], expected: &[Row], printed: &str, flags: &str) {
    let mut lines = printed.lines();
    for (cycle, row) in expected.iter().enumerate() {
        for (Module { seed, text, .. }, expected) in modules.iter().zip(row) {
            let expected = format!("{expected:x}");
            assert_eq!(lines.next(), Some(&*expected), "seed {seed}, cycle {cycle}, {flags}:\n{text}");
        }
    }
}

fn under_one_top(modules: &[&Module]) -> String {
    let ports = INPUTS.map(|name| format!(", in %{name}: i{INPUT_WIDTH}")).concat();
    let operands = INPUTS.map(|name| format!(", {name}: %{name}: i{INPUT_WIDTH}")).concat();
    let (mut text, mut outputs, mut instances) = (String::new(), String::new(), String::new());
    let (mut results, mut types) = (Vec::new(), Vec::new());
    for Module { seed, text: module, output_width: width, .. } in modules {
        text += module;
        write!(outputs, ", out y{seed}: i{width}").unwrap();
        writeln!(
            instances,
            "%y{seed} = hw.instance \"u{seed}\" @m{seed}(clk: %clk: i1{operands}) -> (y: i{width})"
        )
        .unwrap();
        results.push(format!("%y{seed}"));
        types.push(format!("i{width}"));
    }
    let output = if modules.is_empty() {
        String::new()
    } else {
        format!("{} : {}", results.join(", "), types.join(", "))
    };
    format!("{text}hw.module @top(in %clk: i1{ports}{outputs}) {{\n{instances}hw.output {output}\n}}\n")
}

/// Writes `in.mlir` and `vectors.csv`. Returns, for each cycle, the output of each module.
fn simulate(modules: &[&Module], inputs: &[Row], scratch: &Scratch) -> Vec<Row> {
    let text = under_one_top(modules);
    scratch.write("in.mlir", &text);
    let design = Design::parse(gatewright::registry(), "in.mlir", text).unwrap();
    let mut simulator = Simulator::new(&design, &Options::new(Engine::Interpreter)).unwrap();
    let mut vectors = Vectors::new(Column::all(simulator.netlist()));
    for row in inputs {
        // Input 0 is the clock.
        (1..).zip(row).for_each(|(index, value)| simulator.set_input(index, value).unwrap());
        vectors.record(&mut simulator);
        simulator.step().unwrap();
    }
    scratch.write("vectors.csv", vectors.to_csv(simulator.netlist()));
    vectors.rows().map(|cells| cells[INPUTS.len()..].iter().flatten().cloned().collect()).collect()
}

/// Prints each output on a line of its own, in each cycle.
fn bench(modules: &[&Module], inputs: &[Row]) -> String {
    let connections = INPUTS.map(|name| format!(", .{name}({name})")).concat();
    let mut text =
        format!("module bench;\nreg clk = 0;\nreg [{}:0] {};\n", INPUT_WIDTH - 1, INPUTS.join(", "));
    writeln!(text, "top top(.clk(clk){connections});\ntask cycle;\n#1;").unwrap();
    modules.iter().for_each(|module| writeln!(text, "$display(\"%0h\", top.y{});", module.seed).unwrap());
    text += "clk = 1; #1 clk = 0;\nendtask\ninitial begin\n";
    for row in inputs {
        let assignments: String =
            INPUTS.iter().zip(row).map(|(name, value)| format!("{name} = {value}; ")).collect();
        writeln!(text, "#1 {assignments}cycle;").unwrap();
    }
    text + "end\nendmodule\n"
}
