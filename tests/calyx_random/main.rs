//! Random Calyx programs, under each way of lowering them. `CALYX_COUNT` says how many of each kind,
//! and `CALYX_SEED` where the loops start.

mod control;
mod loops;

use gatewright::calyx::{Data, Run, lowering};
use gatewright::dialects::calyx::passes::{Goal, LoopReport, Lowering, Target};
use gatewright::sim::{Engine, Options};

/// `-O0`, and then each goal.
const LOWERINGS: [Option<Goal>; 4] = [None, Some(Goal::Balanced), Some(Goal::Speed), Some(Goal::Area)];

struct Outcome {
    report: String,
    cycles: u64,
    pipelined_loops: usize,
}

fn setting(name: &str) -> Option<u32> {
    std::env::var(name).ok().map(|number| number.parse().expect("it is a number"))
}

fn count(default: u32) -> u32 {
    setting("CALYX_COUNT").unwrap_or(default)
}

fn run(text: &str, data: &str, goal: Option<Goal>) -> gatewright::ir::Result<Outcome> {
    let mut design = gatewright::import::calyx::read(gatewright::registry(), "random.futil", text, &[])?;
    let data = Data::parse("random.json", data, &design)?;
    let how = Lowering::new(Target::Simulator).plain(goal.is_none()).goal(goal.unwrap_or_default());
    let mut manager = lowering(&design, how)?;
    // The verifier takes most of the time of a long run.
    manager.set_verify(setting("CALYX_COUNT").is_none()).run(&mut design)?;
    let verdicts = manager.facts().get::<LoopReport>().into_iter().flat_map(|report| &report.0);
    let pipelined_loops = verdicts.filter(|(_, verdict)| verdict.starts_with("pipelined")).count();
    let mut run = Run::new(&design, data, Options::new(Engine::Interpreter))?;
    run.finish(100_000, |_, _| {})?;
    Ok(Outcome { report: run.report()?, cycles: run.cycles(), pipelined_loops })
}
