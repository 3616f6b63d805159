//! Runs the examples that `docs/writing-a-pass.md` explains.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// Runs a pipeline of an example that is an `opt` tool.
fn run(example: &str, pipeline: &str, input: &str) -> (i32, String) {
    run_with(example, &["-", "--pass-pipeline", pipeline], input)
}

/// Runs an example, which `cargo test` has built, on `input`. Returns its exit code and all it printed.
fn run_with(example: &str, arguments: &[&str], input: &str) -> (i32, String) {
    let path = Path::new(env!("CARGO_BIN_EXE_gatewright")).with_file_name("examples").join(example);
    let mut command = Command::new(&path);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|why| panic!("{}: {why}; run `cargo build --examples`", path.display()));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_new_dialect_folds() {
    let (code, text) = run("rotate_dialect", "canonicalize", include_str!("../examples/rotate.mlir"));
    assert!(
        code == 0
            && text.contains("%constant = hw.constant 3 : i4")
            && text.contains("%twice = toy.rotate %x by 3 : i4"),
        "{text}"
    );
}

#[test]
fn a_fact_reaches_a_later_pass() {
    let input = include_str!("../examples/markers.mlir");
    let (code, text) = run("markers", "collect-markers,stamp-modules", input);
    assert!(
        code == 0
            && text.contains(r#"@timer() attributes {power.domain = "always_on"}"#)
            && !text.contains("\"power.domain\"("),
        "{text}"
    );
    let (code, text) = run("markers", "collect-markers", &input.replacen("sleepy", "awake", 1));
    assert!(
        code == 2
            && text.contains("puts its module in `sleepy`")
            && text.contains("but this put it in `awake`"),
        "{text}"
    );
}

#[test]
fn a_cone_becomes_a_module() {
    let (code, text) = run("shadow_register", "shadow{register=y}", include_str!("../examples/gcd.mlir"));
    let ports = "@y_shadow(in %clock : !seq.clock, in %reset : i1, in %load : i1, in %a : i16, in %b : i16, out shadow : i16)";
    assert!(code == 0 && text.contains(ports) && text.matches("seq.compreg").count() == 4, "{text}");
}

#[test]
fn an_op_with_a_lowering_works_in_every_command() {
    let run = |line: &str, input: &str| run_with("counter_dialect", &Vec::from_iter(line.split(' ')), input);
    let decade = include_str!("../examples/counter_dialect.mlir");
    let too_far = decade.replace("to 9", "to 10");

    let (code, verilog) = run("verilog - --check", decade);
    assert!(code == 0 && verilog.contains("always @(posedge clock)"), "{verilog}");
    assert_eq!(run("sim - --set reset=0 --set tick=1 --cycles 13", decade), (0, "digit=0x3\n".into()));

    let (code, text) = run("prove - --reset reset", decade);
    assert!(code == 0 && text.contains("`decimal` in decade: proved"), "{text}");
    let (code, text) = run("prove - --reset reset", &too_far);
    assert!(code == 1 && text.contains("`decimal` in decade: fails"), "{text}");

    let compare = "equiv examples/counter_dialect.mlir -";
    assert_eq!(run(compare, &run("verilog -", decade).1).0, 0);
    assert_eq!(run(compare, &too_far).0, 1);
}

#[test]
fn a_module_is_built_simulated_and_written() {
    let (code, text) = run_with("build_counter", &[], "");
    assert!(code == 0 && text.contains("the count is 44.") && text.contains("total <= total + 8'"), "{text}");
}
