//! Random circuits must behave alike in the interpreter, in the JIT, once optimised, and as our
//! Verilog in Icarus. The variable `CIRCUITS` holds the seeds to try, as in `0..20000`.

use crate::harness::{Scratch, trial};
use gatewright::ir::pass::{PassManager, Pipeline};
use gatewright::ir::{Bits, Design};
use gatewright::pipelines::{self, Level};
use gatewright::sim::random::{Circuits, Stimulus};
use gatewright::sim::vectors::{Column, Vectors};
use gatewright::sim::{Engine, Options, Simulator};
use libtest_mimic::Trial;
use std::fmt::Write;

const CYCLES: usize = 24;

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("random::engines", &[], |scratch| each_seed(100, scratch, engines_agree)),
        trial("random::passes", &[], |scratch| each_seed(60, scratch, passes_keep_behaviour)),
        trial("random::icarus", &["iverilog", "vvp"], |scratch| each_seed(20, scratch, icarus_agrees)),
    ]
}

/// Tries every seed, and then fails if any has.
fn each_seed(usual: u64, scratch: &Scratch, test: fn(u64, &Scratch)) {
    let seeds = std::env::var("CIRCUITS").map_or(0..usual, |range| {
        let (from, to) = range.split_once("..").expect("CIRCUITS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let fails = |&seed: &u64| std::panic::catch_unwind(|| test(seed, scratch)).is_err();
    assert_eq!(seeds.filter(fails).collect::<Vec<_>>(), [0; 0], "these seeds fail");
}

fn circuit(seed: u64, is_portable: bool) -> Design {
    let mut circuits = Circuits::default();
    circuits.is_portable = is_portable;
    let text = circuits.generate(seed);
    Design::parse(gatewright::registry(), &format!("seed-{seed}.mlir"), text).unwrap()
}

fn compiled(design: &Design, level: Level) -> Design {
    let mut design = design.clone();
    let pipeline = pipelines::to_verilog(design.registry(), Some("top"), level).unwrap();
    PassManager::from(pipeline).run(&mut design).unwrap();
    design
}

fn load(design: &Design, engine: Engine) -> Simulator {
    Simulator::new(design, &Options::new(engine)).unwrap()
}

/// Random inputs, and what the interpreter makes of them.
fn record(design: &Design, seed: u64) -> (Simulator, Vectors) {
    let (mut simulator, mut stimulus) = (load(design, Engine::Interpreter), Stimulus::new(seed));
    let mut vectors = Vectors::new(Column::all(simulator.netlist()));
    for cycle in 0..CYCLES {
        for (index, port) in simulator.netlist().inputs.clone().iter().enumerate() {
            let value = match &*port.name {
                "clk" => continue,
                "rst" => Bits::from_bool(cycle % 13 == 9),
                _ => stimulus.value(port.width),
            };
            simulator.set_input(index, &value).unwrap();
        }
        vectors.record(&mut simulator);
        simulator.step().unwrap();
    }
    (simulator, vectors)
}

fn engines_agree(seed: u64, _: &Scratch) {
    let design = circuit(seed, false);
    let (_, vectors) = record(&design, seed);
    for engine in [Engine::Interpreter, Engine::Jit].into_iter().take(1 + usize::from(cfg!(feature = "jit")))
    {
        let mut simulator = load(&design, engine);
        vectors.prepare(&mut simulator);
        for row in 0..CYCLES {
            // Each run has the first schedule for a while, and then two that are made up.
            if row == 4 || row == 14 {
                simulator.reschedule(seed * 100 + row as u64).unwrap();
            }
            vectors.apply(row, &mut simulator).unwrap();
            let mismatch = vectors.mismatches(row, &mut simulator).into_iter().next();
            assert_eq!(mismatch.map(|error| error.to_string()), None, "seed {seed}, {engine:?}");
            simulator.step().unwrap();
        }
    }
    let ([mut stepped, mut run], columns) = ([(); 2].map(|()| record(&design, seed).0), vectors.columns());
    (0..5).for_each(|_| stepped.step().unwrap());
    run.run(5).unwrap();
    let [stepped, run] = [stepped, run].map(|mut simulator| {
        let mut last = Vectors::new(columns.to_vec());
        last.record(&mut simulator);
        (simulator.cycle(), last.to_csv(simulator.netlist()))
    });
    assert_eq!(stepped, run, "seed {seed}, five cycles at once");
    let mut optimised = load(&compiled(&design, Level::Optimised), Engine::Interpreter);
    assert_eq!(vectors.check(&mut optimised).err().map(|e| e.to_string()), None, "seed {seed}, optimised");
}

/// The passes that `-O1` leaves out, and the way through text and back.
fn passes_keep_behaviour(seed: u64, _: &Scratch) {
    let design = circuit(seed, false);
    let (_, vectors) = record(&design, seed);
    for passes in [
        "hw-dedup,hw-flatten-modules{hw-inline-all},hw.module(cse,canonicalize)",
        "hw-specialize,hw-aggregate-to-comb,hw.module(comb-int-range-narrowing,canonicalize),symbol-dce",
    ] {
        let mut changed = design.clone();
        PassManager::from(Pipeline::parse(design.registry(), passes).unwrap()).run(&mut changed).unwrap();
        let reread = Design::parse(design.registry().clone(), "changed.mlir", changed.to_string()).unwrap();
        let mismatch = vectors.check(&mut load(&reread, Engine::Interpreter)).err();
        assert_eq!(mismatch.map(|error| error.to_string()), None, "seed {seed}, {passes}");
    }
}

fn icarus_agrees(seed: u64, scratch: &Scratch) {
    let design = circuit(seed, true);
    let (simulator, vectors) = record(&design, seed);
    let ports: Vec<_> =
        vectors.columns().iter().map(|column| (column, column.port(simulator.netlist()))).collect();
    let mut bench = String::from("module bench;\nlogic clk = 0;\n");
    ports
        .iter()
        .for_each(|(_, port)| writeln!(bench, "logic [{}:0] {};", port.width - 1, port.name).unwrap());
    bench += "top top(.*);\ninitial begin\n";
    for (row, cells) in vectors.rows().enumerate() {
        let (mut inputs, mut checks) = (String::new(), String::new());
        for ((column, port), cell) in ports.iter().zip(cells) {
            let (name, value) = (port.name, format!("{}'h{:x}", port.width, cell.as_ref().unwrap()));
            match column {
                Column::Input(_) => writeln!(inputs, "{name} = {value};"),
                Column::Output(_) => writeln!(checks, "if ({name} !== {value}) $fatal(1, \"seed {seed}, row {row}: {name} is %h, not %h\", {name}, {value});"),
            }
            .unwrap();
        }
        writeln!(bench, "#1 {inputs}#1 {checks}clk = 1; #1 clk = 0;").unwrap();
    }
    scratch.write("bench.sv", bench + "$display(\"done\");\nend\nendmodule\n");
    let mut options = gatewright::verilog::Options::default();
    options.init_zero = true;
    let level = if seed.is_multiple_of(2) { Level::Plain } else { Level::Optimised };
    scratch
        .write("top.sv", gatewright::verilog::single(&compiled(&design, level), &options).unwrap().concat());
    scratch.run("iverilog -g2012 -o bench bench.sv top.sv");
    assert_eq!(scratch.run("vvp -n bench"), "done\n");
}
