//! Small designs whose Verilog must do what their comments say, at `-O0` and at `-O1`.
//!
//! Each file of `cases/` holds designs with a module `top`, divided by lines `// -----`. A design
//! starts with a comment that names it. These lines say what must hold:
//!
//! | Line | Meaning |
//! |---|---|
//! | `// STEP: a=1 b=2 -> y=3` | In Icarus: sets inputs in this order, and then compares signals of `top` |
//! | `// BENCH: text` | More Verilog for Icarus, such as an external module |
//! | `// PRINTS: text` | Icarus prints this line |
//! | `// WRITES: file text` | In Icarus, the design writes this text to this file |
//! | `// YOSYS: commands` | Yosys reads the Verilog, and these commands succeed |
//! | `// LINT` | Verilator `-Wall` is silent |
//! | `// HAS: text` | The Verilog holds this text |
//! | `// FLAGS: flags` | More flags for `gatewright verilog` |

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

pub(crate) fn trials() -> Vec<Trial> {
    let mut files: Vec<_> =
        fs::read_dir(source("tests/tools/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut trials = Vec::new();
    for file in files {
        for design in fs::read_to_string(&file).unwrap().split("// -----\n").map(str::to_owned) {
            let title = design.lines().next().unwrap().trim_start_matches("// ");
            let name = format!("cases::{}: {title}", file.file_stem().unwrap().display());
            trials.push(trial(name, &["iverilog", "vvp", "yosys", "verilator"], move |scratch| {
                check(&design, scratch)
            }));
        }
    }
    trials
}

fn directives<'a>(design: &'a str, name: &str) -> Vec<&'a str> {
    let rest = |line: &'a str| line.strip_prefix("// ")?.strip_prefix(name);
    design.lines().filter_map(rest).map(str::trim).collect()
}

fn check(design: &str, scratch: &Scratch) {
    let [steps, prints, yosys, lint, has] =
        ["STEP:", "PRINTS:", "YOSYS:", "LINT", "HAS:"].map(|name| directives(design, name));
    assert!(
        [&steps, &prints, &yosys, &lint, &has].iter().any(|lines| !lines.is_empty()),
        "nothing is checked"
    );
    scratch.write("in.mlir", design);
    scratch.write("bench.sv", bench(&steps) + &directives(design, "BENCH:").join("\n"));
    for level in ["-O0", "-O1"] {
        scratch.run(&format!(
            "gatewright verilog in.mlir {level} {} -o out.sv",
            directives(design, "FLAGS:").join(" ")
        ));
        let verilog = fs::read_to_string(scratch.path("out.sv")).unwrap();
        for text in &has {
            assert!(verilog.contains(text), "{level}: no `{text}` in\n{verilog}");
        }
        if !steps.is_empty() || !prints.is_empty() {
            scratch.run("iverilog -g2012 -s bench -o bench out.sv bench.sv");
            let printed = scratch.run("vvp -n bench");
            let is_printed = |text: &&str| printed.lines().any(|line| line.trim().ends_with(text));
            let is_right = !printed.contains("wrong:") && prints.iter().chain(&["done"]).all(is_printed);
            assert!(is_right, "{level}:\n{printed}\n{verilog}");
            for (file, text) in directives(design, "WRITES:").iter().filter_map(|line| line.split_once(' ')) {
                assert_eq!(fs::read_to_string(scratch.path(file)).unwrap(), text);
            }
        }
        if !yosys.is_empty() {
            scratch.run(&format!("yosys -q -p 'read_verilog -sv out.sv; {}'", yosys.join("; ")));
        }
        if !lint.is_empty() {
            scratch.run("verilator --lint-only -Wall out.sv");
        }
    }
}

/// An input has the first value that it is given from time 0, with no edge.
fn bench(steps: &[&str]) -> String {
    let (mut inputs, mut body) = (BTreeMap::new(), String::new());
    let pairs = |text| str::split_whitespace(text).map(|pair| pair.split_once('=').unwrap());
    for (number, step) in steps.iter().enumerate() {
        let (given, expected) = step.split_once("->").unwrap_or((step, ""));
        for (name, value) in pairs(given) {
            inputs.entry(name).or_insert(value);
            writeln!(body, "#1 {name} = {value};").unwrap();
        }
        for (name, value) in pairs(expected) {
            let report = format!("$display(\"wrong: step {number}: {name} is 'h%h\", top.{name})");
            writeln!(body, "#1 if (top.{name} !== {value}) {report};").unwrap();
        }
    }
    let declarations: String =
        inputs.iter().map(|(name, value)| format!("reg [63:0] {name} = {value};\n")).collect();
    let connections: Vec<String> = inputs.keys().map(|name| format!(".{name}({name})")).collect();
    let instance = format!("top top({});", connections.join(", "));
    format!(
        "module bench;\n{declarations}{instance}\ninitial begin\n{body}#1 $display(\"done\");\nend\nendmodule\n"
    )
}
