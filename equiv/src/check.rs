//! Proves that a pipeline has left a design the same circuit.

use crate::bench::Bench;
use crate::{Counterexample, Miter, Options, Verdict};
use gatewright_dialects::hw::{self, InstanceGraph};
use gatewright_ir::file::Staged;
use gatewright_ir::pass::{
    DesignAnalysis, Instrumentation, PassEvent, PassManager, Pipeline, Reproducer, Target,
};
use gatewright_ir::{Design, Diagnostic, Ident, Result};
use itertools::Itertools;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An instrumentation that fails a run unless each root module of the result is proved equal to
/// what it was. Clones share what they have found.
///
/// It compares only the two ends of the pipeline. If they differ, it runs the pipeline again, and
/// replays the counterexample after each pass to find the one at fault.
#[derive(Clone)]
pub struct Check {
    options: Options,
    reproducer: Option<PathBuf>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    input: Option<Design>,
    verdict: Option<Verdict>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Check {
    /// With a top in `options`, only that is checked. On a difference, `reproducer` gets the design from before the pass at fault, with that pass
    /// as its pipeline.
    pub fn new(options: Options, reproducer: Option<PathBuf>) -> Self {
        Self { options, reproducer, state: Arc::default() }
    }

    /// The verdict of the last run, if that has come as far as one.
    pub fn take_verdict(&self) -> Option<Verdict> {
        lock(&self.state).verdict.take()
    }

    fn compare(&self, input: &Design, result: &Design, pipeline: &Pipeline) -> Result<()> {
        // A pass may orphan a module, or drop those above the one that was asked for.
        let mut tops = Vec::from_iter(self.options.tops[0].as_deref().map(Ident::new));
        for (design, other) in [(input, result), (result, input)] {
            if tops.is_empty() {
                let hierarchy = InstanceGraph::compute(design)?;
                let roots =
                    design.units().filter(|unit| hw::is_module(unit.op) && hierarchy.is_root(unit.op.id()));
                tops.extend(
                    roots
                        .map(|unit| unit.name())
                        .filter(|&name| other.lookup(name).is_some_and(hw::is_module)),
                );
            }
        }
        if tops.is_empty() {
            return Err(Diagnostic::new(
                "there is nothing to check: the input and the result share no root module",
            ));
        }
        for top in tops {
            let options = Options { tops: [0, 1].map(|_| Some(top.to_string())), ..self.options.clone() };
            let verdict = Miter::new([input, result], &options)?.decide(&options, &|_| {})?;
            let error = match &verdict {
                Verdict::Proved => None,
                Verdict::Differs(counterexample) => {
                    Some(self.blame(input, pipeline, &options, counterexample))
                }
                Verdict::Undecided(reached) => Some(Diagnostic::new(format!(
                    "`@{top}` is not proved equal to its input: there is no difference in {} cycles, and {} outputs are left",
                    reached.depth,
                    reached.outputs.len()
                ))),
            };
            lock(&self.state).verdict = Some(verdict);
            error.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn blame(
        &self,
        input: &Design,
        pipeline: &Pipeline,
        options: &Options,
        counterexample: &Counterexample,
    ) -> Diagnostic {
        let culprit = Arc::new(Mutex::new(None));
        let (options, before) = (options.clone(), Mutex::new(input.clone()));
        let top = options.tops[0].clone().unwrap_or_default();
        let mut manager = PassManager::from(pipeline.clone());
        manager.instrument(Blame {
            input: input.clone(),
            before,
            options,
            cycles: counterexample.cycles.clone(),
            culprit: culprit.clone(),
        });
        // The run is meant to fail, at the culprit.
        _ = manager.run(&mut input.clone());
        let effect = format!(
            "the output `{}` of `@{top}` differs in cycle {}",
            counterexample.output(),
            counterexample.cycle()
        );
        let Some(Culprit { summary, reproducer }) = lock(&culprit).take() else {
            return Diagnostic::new(format!(
                "the pipeline has changed the circuit: {effect}\n{}",
                counterexample.table().trim_end()
            ));
        };
        let error = Diagnostic::new(format!("{summary}: {effect}\n{}", counterexample.table().trim_end()));
        let Some(path) = &self.reproducer else { return error };
        error.help(match Staged::new(path, &[reproducer]).and_then(Staged::commit) {
            Ok(()) => format!("`opt {} --run-reproducer --check` runs that pass alone", path.display()),
            Err(why) => format!("cannot write the reproducer {}: {why}", path.display()),
        })
    }
}

impl Instrumentation for Check {
    fn before_pipeline(&self, _: &Pipeline, target: Target) {
        if target.unit.is_none() {
            *lock(&self.state) = State { input: target.design.cloned(), verdict: None };
        }
    }

    fn after_pipeline(&self, pipeline: &Pipeline, target: Target) -> Result<()> {
        let Some(result) = target.design.filter(|_| target.unit.is_none()) else { return Ok(()) };
        let input = lock(&self.state).input.take();
        input.map_or(Ok(()), |input| self.compare(&input, result, pipeline))
    }
}

struct Culprit {
    summary: String,
    reproducer: String,
}

/// Fails the first pass after which a counterexample shows a difference.
struct Blame {
    input: Design,
    before: Mutex<Design>,
    options: Options,
    cycles: Vec<crate::miter::Cycle>,
    culprit: Arc<Mutex<Option<Culprit>>>,
}

impl Instrumentation for Blame {
    fn needs_design(&self) -> bool {
        true
    }

    fn after_pass(&self, event: &mut PassEvent) -> Result<()> {
        let Some(design) = event.target.design.filter(|_| event.changed && lock(&self.culprit).is_none())
        else {
            return Ok(());
        };
        let before = std::mem::replace(&mut *lock(&self.before), design.clone());
        // Between two passes, a design may be in a form that cannot be simulated.
        let Ok(miter) = Miter::new([&self.input, design], &self.options) else { return Ok(()) };
        if Bench::new(&miter)?.first_difference(&self.cycles).is_none() {
            return Ok(());
        }
        let (pipeline, modules) = match event.target.unit {
            Some(unit) => (format!("builtin.module({}({}))", unit.op.name(), event.pass), vec![unit.name()]),
            None => {
                let was =
                    |name| before.unit(before.lookup(name)?.id()).map(|unit| unit.print(Default::default()));
                let changed =
                    design.units().filter(|unit| was(unit.name()) != Some(unit.print(Default::default())));
                (format!("builtin.module({})", event.pass), changed.map(|unit| unit.name()).take(4).collect())
            }
        };
        let summary = format!(
            "the pass `{}` has changed the circuit in {}",
            event.pass.name(),
            modules.iter().map(|name| format!("`@{name}`")).join(", ")
        );
        *lock(&self.culprit) =
            Some(Culprit { summary: summary.clone(), reproducer: Reproducer::text(&before, &pipeline) });
        Err(Diagnostic::new(summary))
    }
}
