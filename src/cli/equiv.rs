//! `gatewright equiv`, and the `--check` of other commands.

use super::input::{Input, lower};
use super::programs::{self, Comparison};
use super::session::{Session, Status};
use super::waveform::{PERIOD, write_wave};
use gatewright_dialects::calyx::is_component;
use gatewright_equiv::{Check, Counterexample, Miter, Options, Reset, Undecided, Verdict};
use gatewright_ir::pass::PassManager;
use gatewright_ir::{Design, Diagnostic, Loc, Result};
use gatewright_sim::wave::Selection;
use indicatif::{ProgressBar, ProgressFinish};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How many of the outputs that are left get named.
const NAMED: usize = 10;

/// Prove two designs equal, or find vectors on which they differ
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gatewright equiv before.mlir after.mlir --counterexample differ.csv")]
pub(super) struct Equiv {
    /// The design whose outputs count as right
    #[arg(value_name = "A")]
    a: PathBuf,
    /// The design to compare with it
    #[arg(value_name = "B")]
    b: PathBuf,
    /// The top module [default: the only root]
    #[arg(long, value_name = "M")]
    top: Option<String>,
    /// The top module of B, if it has another name
    #[arg(long, value_name = "M")]
    top_b: Option<String>,
    /// Compare only after a cycle of reset; with `=0` the port is active low
    #[arg(long, value_name = "PORT[=0]")]
    reset: Option<String>,
    /// Write vectors that A passes and B fails
    #[arg(long, value_name = "F")]
    counterexample: Option<PathBuf>,
    /// Write a waveform of both designs on those vectors: FST if the name ends in `.fst`, and otherwise VCD
    #[arg(long, value_name = "F")]
    wave: Option<PathBuf>,
    /// Give up after this many seconds [default: 60, or 5 with --sim-only]
    #[arg(long, value_name = "S", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Only simulate, which may find a difference but proves nothing
    #[arg(long)]
    sim_only: bool,
    /// The seed of the random stimulus
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    seed: u64,
    /// Also write the miter as AIGER, with one output that is true on a difference
    #[arg(long, value_name = "F")]
    export_aiger: Option<PathBuf>,
    /// Run two Calyx programs on this data file, not on seeded contents
    #[arg(long, value_name = "F")]
    data: Option<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=TEXT]")]
    defines: Vec<String>,
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds".into())
}

fn status(verdict: &Verdict) -> Status {
    match verdict {
        Verdict::Proved => Status::Done,
        Verdict::Differs(_) => Status::CheckFailed,
        Verdict::Undecided(_) => Status::Undecided,
    }
}

impl Equiv {
    fn options(&self) -> Options {
        let reset = self.reset.as_deref().map(|text| match text.strip_suffix("=0") {
            Some(port) => Reset { port: port.into(), is_active_high: false },
            None => Reset { port: text.strip_suffix("=1").unwrap_or(text).into(), is_active_high: true },
        });
        let usual = if self.sim_only { Duration::from_secs(5) } else { Options::default().timeout };
        Options {
            tops: [self.top.clone(), self.top_b.clone().or_else(|| self.top.clone())],
            defines: self.defines.clone(),
            reset,
            timeout: self.timeout.unwrap_or(usual),
            sim_only: self.sim_only,
            seed: self.seed,
        }
    }

    pub(super) fn run(self, session: &Session) -> Result<Status> {
        let (start, mut options) = (Instant::now(), self.options());
        let (mut a, mut b) = (Input::new(&self.a).read(session)?, Input::new(&self.b).read(session)?);
        if self.data.is_some() || [&a, &b].iter().all(|design| design.ops().any(is_component)) {
            return self.compare_programs(session, &a, &b);
        }
        [&mut a, &mut b].into_iter().try_for_each(|design| lower(session, design, Default::default()))?;
        let miter = Miter::new([&a, &b], &options)?;
        miter
            .netlists()
            .iter()
            .flat_map(|netlist| &netlist.warnings)
            .for_each(|warning| session.report(warning));
        if let Some(path) = &self.export_aiger {
            session.write(Some(path), &[miter.to_aiger()?])?;
        }
        options.timeout = options.timeout.saturating_sub(start.elapsed());
        let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        progress.enable_steady_tick(Duration::from_millis(250));
        let verdict = miter.decide(&options, &|stage| progress.set_message(stage.to_string()))?;
        progress.finish_and_clear();
        let text = match &verdict {
            Verdict::Proved => "proved: the outputs are equal in every cycle\n".to_owned(),
            Verdict::Undecided(reached) => describe(reached),
            Verdict::Differs(counterexample) => {
                self.save(session, &miter, counterexample)?;
                let (output, cycle) = (counterexample.output(), counterexample.cycle());
                format!("differs: the output `{output}` in cycle {cycle}\n{}", counterexample.table())
            }
        };
        session.write(None, &[text])?;
        Ok(status(&verdict))
    }

    fn compare_programs(&self, session: &Session, a: &Design, b: &Design) -> Result<Status> {
        if self.wave.is_some() || self.export_aiger.is_some() || self.reset.is_some() {
            return Err(Diagnostic::new(
                "`--wave`, `--export-aiger` and `--reset` are for circuits, not for Calyx programs",
            ));
        }
        let (text, status) =
            match programs::compare(session, [(a, false), (b, false)], self.data.as_deref(), self.seed)? {
                Comparison::Agree(runs) => (
                    format!(
                        "undecided: tested, not proved; runs in which the final memories agree: {runs}\n"
                    ),
                    Status::Undecided,
                ),
                Comparison::Differ(how, data) => {
                    self.counterexample
                        .as_deref()
                        .map_or(Ok(()), |path| session.write(Some(path), &[data]))?;
                    (format!("differs: {how}\n"), Status::CheckFailed)
                }
            };
        session.write(None, &[text]).map(|()| status)
    }

    fn save(&self, session: &Session, miter: &Miter, counterexample: &Counterexample) -> Result<()> {
        if let Some(path) = &self.counterexample {
            session.write(Some(path), &[counterexample.vectors().to_csv(&miter.netlists()[0])])?;
        }
        self.wave.as_deref().map_or(Ok(()), |path| save_wave(path, miter, counterexample))
    }
}

fn save_wave(path: &Path, miter: &Miter, counterexample: &Counterexample) -> Result<()> {
    let mut selection = Selection::default();
    ["A", "B"]
        .iter()
        .zip(miter.netlists())
        .try_for_each(|(root, netlist)| selection.add(root, netlist, None))?;
    write_wave(path, selection, |wave| {
        let replayed = counterexample.replay(miter, |[a, b]| {
            let time = a.cycle() * PERIOD;
            wave.sample(time, &mut [a, b])?;
            a.rise();
            b.rise();
            wave.sample(time + PERIOD / 2, &mut [a, b])
        });
        replayed.map_err(std::io::Error::other)?
    })
}

fn describe(reached: &Undecided) -> String {
    let mut names: Vec<String> = reached.outputs.iter().take(NAMED).map(|name| format!("`{name}`")).collect();
    names.extend(
        (reached.outputs.len() > NAMED).then(|| format!("and {} more", reached.outputs.len() - NAMED)),
    );
    format!(
        "undecided: no difference in the first {} cycles of any run, nor in {} random cycles\noutputs left: {}\n",
        reached.depth,
        reached.simulated,
        if names.is_empty() { "none".into() } else { names.join(", ") }
    )
}

/// The flags with which a command proves its own result.
#[derive(clap::Args)]
pub(super) struct CheckFlags {
    /// Prove that the passes have not changed the circuit
    #[arg(long)]
    check: bool,
    /// Give the proof this many seconds for each root module
    #[arg(long, value_name = "S", value_parser = parse_seconds, default_value = "300", requires = "check")]
    check_timeout: Duration,
    /// If a pass has changed the circuit, write its input here
    #[arg(long, value_name = "FILE", default_value = "check-reproducer.mlir", requires = "check")]
    check_reproducer: PathBuf,
    /// Test the lowering of a Calyx program on this data file, not on seeded contents
    #[arg(long = "data", value_name = "FILE", requires = "check")]
    check_data: Option<PathBuf>,
    #[arg(skip)]
    defines: Vec<String>,
}

impl CheckFlags {
    /// Tests the optimised lowering of a Calyx program against the plain one. Gives the exit status if they differ.
    pub(super) fn test_lowering(&mut self, session: &Session, program: &Design) -> Result<Option<Status>> {
        if !self.check || !program.ops().any(is_component) {
            return Ok(None);
        }
        // The testbench's reading and writing of files is no part of the circuit.
        self.defines.push("SYNTHESIS".into());
        let (diagnostic, status) = match programs::compare(session, [(program, true), (program, false)], self.check_data.as_deref(), 0)? {
            Comparison::Agree(runs) => (Loc::UNKNOWN.warning(format!("the lowering of Calyx is tested, not proved; runs in which the final memories agree: {runs}")), None),
            Comparison::Differ(how, _) => (Diagnostic::new(format!("the plain and the optimised lowering differ: {how}")), Some(Status::CheckFailed)),
        };
        session.report(&diagnostic);
        Ok(status)
    }

    /// Runs passes. Gives the exit status if the result is not proved, and must not be written.
    pub(super) fn run_passes(
        &self,
        session: &Session,
        manager: &mut PassManager,
        design: &mut Design,
        top: Option<String>,
    ) -> Result<Option<Status>> {
        let check = Check::new(
            Options {
                tops: [top, None],
                defines: self.defines.clone(),
                timeout: self.check_timeout,
                ..Options::default()
            },
            Some(self.check_reproducer.clone()),
        );
        if self.check {
            manager.instrument(check.clone());
        }
        match (session.run_passes(manager, design), check.take_verdict().as_ref().map(status)) {
            (Err(error), Some(status)) if status != Status::Done => {
                session.report(&error);
                Ok(Some(status))
            }
            (result, _) => result.map(|()| None),
        }
    }
}
