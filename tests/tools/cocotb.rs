//! `gatewright cocotb` under the real cocotb. The checks are in `cocotb/`.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

pub(crate) fn trials() -> Vec<Trial> {
    let cocotb = ["cocotb-config"];
    vec![
        trial("cocotb: time, handles, memories and forces", &cocotb, |scratch| {
            let printed =
                scratch.run(&command(scratch, "test_counter +step=3 --coverage c.info --wave w.fst"));
            assert!(printed.contains("TESTS=6 PASS=6") && !printed.contains("ERROR"), "{printed}");
            assert!(fs::read_to_string(scratch.path("c.info")).unwrap().contains("counter.mlir"));
        }),
        trial("cocotb: a failing test, and a module that is missing", &cocotb, |scratch| {
            assert!(scratch.fail(&command(scratch, "test_counter +step=4"), 1).contains("FAIL=1"));
            assert!(scratch.fail(&command(scratch, "test_nothing"), 2).contains("no results"));
        }),
        trial("cocotb: not installed", &[], |scratch| {
            let program = shlex::try_quote(env!("CARGO_BIN_EXE_gatewright")).unwrap();
            let line =
                command(scratch, "test_counter").replace("gatewright", &format!("env PATH= {program}"));
            assert!(scratch.fail(&line, 2).contains("pip install"));
        }),
    ]
}

fn command(scratch: &Scratch, rest: &str) -> String {
    for file in ["counter.mlir", "test_counter.py"] {
        fs::copy(source("tests/tools/cocotb").join(file), scratch.path(file)).unwrap();
    }
    format!("gatewright cocotb counter.mlir --top top --module {rest}")
}
