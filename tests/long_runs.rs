//! Simulations that are long, or that something outside ends.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const COUNTER: &str = r#"hw.module @top(in %clk: !seq.clock, in %loud: i2, out count: i16) {
    %one = hw.constant 1 : i16
    %next = comb.add %count, %one : i16
    %count = seq.firreg %next clock %clk : i16
    %text = sim.fmt.literal "tick\n"
    %stderr = sim.stderr_stream
    %prints = comb.extract %loud from 0 : (i2) -> i1
    %logs = comb.extract %loud from 1 : (i2) -> i1
    sim.print %text on %clk if %prints
    sim.print %text on %clk if %logs to %stderr
    hw.output %count : i16
}"#;

const FOR_EVER: &str = "--cycles 1000000000000000";

fn sim(folder: &Path, arguments: &str) -> Command {
    fs::write(folder.join("in.mlir"), COUNTER).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gatewright"));
    command.args(["sim", "in.mlir"]).args(arguments.split(' ')).current_dir(folder);
    command
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn rows_keep_their_numbers_from_batch_to_batch() {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        sim(folder.path(), "--set loud=0 --cycles 1000 --record v.csv").output().unwrap().status.success()
    );
    let recorded = fs::read_to_string(folder.path().join("v.csv")).unwrap();
    assert_eq!(recorded.lines().nth(1000), Some("0x0,0x3e7"));
    fs::write(folder.path().join("v.csv"), recorded.replace("0x0,0x300\n", "# a \" remark\n0x0,0x5\n"))
        .unwrap();
    let said = String::from_utf8(sim(folder.path(), "--vectors v.csv").output().unwrap().stderr).unwrap();
    assert!(
        said.starts_with("error: row 768, port `count`: expected 0x5, seen 0x300\n   --> v.csv:771:1"),
        "{said}"
    );
    assert_eq!(said.matches("error").count(), 1);
}

#[test]
fn a_closed_pipe_ends_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let status = |command: &mut Command| command.status().unwrap().code();
    assert_eq!(
        status(sim(folder.path(), &format!("--set loud=1 {FOR_EVER}")).stdout(closed_pipe())),
        Some(0)
    );
    assert_eq!(
        status(sim(folder.path(), &format!("--set loud=2 {FOR_EVER}")).stderr(closed_pipe())),
        Some(0)
    );

    // Vectors that have not been checked have not passed.
    fs::write(folder.path().join("v.csv"), "loud,*\n1,4000000000\n").unwrap();
    let mut unfinished = sim(folder.path(), "--vectors v.csv");
    assert_eq!(status(unfinished.stdout(closed_pipe()).stderr(Stdio::null())), Some(2));
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_file() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let arguments = format!("--set loud=0 {FOR_EVER} --wave out.vcd --record out.csv");
    let mut run = sim(folder.path(), &arguments).spawn().unwrap();
    while files() < 3 && run.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", run.id())]).status().unwrap().success());
    assert_eq!((run.wait().unwrap().signal(), files()), (Some(15), 1));
}
