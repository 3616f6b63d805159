//! The Makefiles of `examples/flows`, from source to their results.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

pub(crate) fn trials() -> Vec<Trial> {
    let ice40 = ["make", "yosys", "nextpnr-ice40", "icepack", "icebox_vlog", "iverilog"];
    vec![
        trial("flows: Verilator", &["make", "verilator"], |scratch| {
            assert!(make(scratch, "verilator", "run").contains("2695 pairs agree"));
        }),
        trial("flows: an iCE40 bitstream", &ice40, |scratch| {
            assert!(make(scratch, "ice40", "listen").contains("Hello!\r\n"));
        }),
        trial("flows: a Calyx kernel", &["make", "iverilog"], |scratch| {
            assert!(make(scratch, "calyx", "results").contains(r#""result": [70]"#));
            assert!(make(scratch, "calyx", "icarus").contains("00000046"));
        }),
        trial("flows: cocotb", &["make", "cocotb-config"], |scratch| {
            assert!(make(scratch, "cocotb", "").contains("TESTS=1 PASS=1"));
            let script = "PYTHONPATH=$(gatewright cocotb-files) $(cocotb-config --python-bin) runner.py";
            assert!(scratch.run(&format!("sh -c 'cd flows/cocotb && {script}'")).contains("TESTS=1 PASS=1"));
        }),
    ]
}

/// Runs a flow in a copy of the examples.
fn make(scratch: &Scratch, flow: &str, goal: &str) -> String {
    for folder in [".", "calyx", &format!("flows/{flow}")] {
        fs::create_dir_all(scratch.path(folder)).unwrap();
        let entries = fs::read_dir(source("examples").join(folder)).unwrap().map(Result::unwrap);
        for file in entries.filter(|entry| entry.path().is_file()) {
            fs::copy(file.path(), scratch.path(folder).join(file.file_name())).unwrap();
        }
    }
    scratch.run(&format!("make -s -C flows/{flow} {goal}"))
}
