//! Tests that hand our output to other people's tools. A test whose tool is missing shows as
//! ignored; where the variable `CI` is set, it fails.

mod calyx;
mod cases;
mod cocotb;
mod equiv;
mod flows;
mod harness;
mod manual;
mod own_verilog;
mod processes;
mod random;
mod reader;
mod simulation;
mod verilog;
mod yosys;

fn main() {
    let mut trials = Vec::new();
    trials.extend(verilog::trials());
    trials.extend(cases::trials());
    trials.extend(own_verilog::trials());
    trials.extend(processes::trials());
    trials.extend(calyx::trials());
    trials.extend(random::trials());
    trials.extend(simulation::trials());
    trials.extend(cocotb::trials());
    trials.extend(equiv::trials());
    trials.extend(reader::trials());
    trials.extend(yosys::trials());
    trials.extend(flows::trials());
    trials.extend(manual::trials());
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}
