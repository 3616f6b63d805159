//! `gatewright sim`

use super::calyx_run::CalyxRun;
use super::input::{Input, read_text};
use super::session::{Session, Status};
use gatewright_ir::{Bits, Diagnostic, Result, write_file_with};
use gatewright_sim::random::Stimulus;
use gatewright_sim::vectors::{Column, Vectors, parse_value};
use gatewright_sim::wave::{Format, Selection, Wave};
use gatewright_sim::{Engine, Externs, Options, Simulator, Stop};
use indicatif::{ProgressBar, ProgressStyle};
use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The nanoseconds in a cycle of a waveform.
pub(super) const PERIOD: u64 = 10;
/// How many wrong outputs are shown.
const SHOWN: usize = 10;
/// The cycles between looks at the time, for the progress line.
const PROGRESS_STEP: u64 = 1024;

/// Simulate a design
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gatewright sim fifo.mlir --vectors fifo.csv --wave fifo.vcd")]
pub(super) struct Sim {
    #[command(flatten)]
    input: Input,
    /// The top module [default: the only root]
    #[arg(long, value_name = "M")]
    top: Option<String>,
    /// Apply the inputs of a CSV file, a row a cycle, and compare the outputs
    #[arg(long, value_name = "F")]
    vectors: Option<PathBuf>,
    /// Drive the inputs with random values
    #[arg(long, value_name = "SEED", conflicts_with = "vectors", requires = "cycles")]
    random: Option<u64>,
    /// Hold an input at a value
    #[arg(long, value_name = "PORT=VALUE", conflicts_with = "vectors")]
    set: Vec<String>,
    /// Run this many cycles; without vectors, then print the outputs [default: until `$finish`]
    #[arg(long, value_name = "N")]
    cycles: Option<u64>,
    /// Write the inputs and the outputs seen, as vectors
    #[arg(long, value_name = "F")]
    record: Option<PathBuf>,
    /// Write a waveform: FST if the name ends in `.fst`, and otherwise VCD
    #[arg(long, value_name = "F")]
    wave: Option<PathBuf>,
    /// Keep the waveform to one instance and those within it
    #[arg(long, value_name = "PATH", requires = "wave")]
    wave_scope: Option<String>,
    /// Keep the waveform to the cycles from FROM up to, but without, TO
    #[arg(long, value_name = "FROM..TO", requires = "wave", value_parser = parse_range)]
    wave_cycles: Option<Range<u64>>,
    /// What runs the design
    #[arg(long, value_enum, default_value_t = EngineName::Auto)]
    engine: EngineName,
    /// What state without an initial value starts with
    #[arg(long, value_enum, default_value_t = Init::Zero)]
    init: Init,
    /// The seed for `--init random`
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    init_seed: u64,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=TEXT]")]
    defines: Vec<String>,
    /// Tie the outputs of modules without a body to zero
    #[arg(long)]
    stub_externs: bool,
    /// Leave out assertions, `$error` and `$fatal`
    #[arg(long)]
    no_assert: bool,
    #[command(flatten)]
    calyx: CalyxRun,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// The interpreter, until machine code is ready
    Auto,
    /// The interpreter
    Interp,
    /// Machine code
    Jit,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Init {
    Zero,
    Random,
}

fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let (from, to) = text.split_once("..").ok_or("expected FROM..TO, of which either may be left out")?;
    let end = |text: &str, default| {
        if text.is_empty() { Ok(default) } else { text.parse().map_err(|why| format!("`{text}`: {why}")) }
    };
    let range = end(from, 0)?..end(to, u64::MAX)?;
    if range.is_empty() { Err("the range is empty".into()) } else { Ok(range) }
}

/// Where the inputs come from.
enum Source {
    Vectors(Vectors),
    /// The inputs that change, and their values.
    Random(Vec<usize>, Stimulus),
    Still,
}

/// A waveform on its way to a file.
pub(super) type FileWave<'a> = Wave<BufWriter<&'a File>>;

/// Calls `fill` with a waveform that replaces the file at `path` only if that succeeds.
pub(super) fn write_wave<T>(
    path: &Path,
    selection: Selection,
    fill: impl FnOnce(&mut FileWave) -> io::Result<T>,
) -> Result<T> {
    let is_fst = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"));
    let written = write_file_with(path, |file| {
        let mut wave =
            Wave::new(BufWriter::new(file), if is_fst { Format::Fst } else { Format::Vcd }, selection)?;
        let result = fill(&mut wave)?;
        wave.finish().map(|()| result)
    });
    written.map_err(|why| Diagnostic::new(format!("cannot write {}: {why}", path.display())))
}

impl Sim {
    fn options(&self) -> Options {
        let mut options = Options::new(match self.engine {
            EngineName::Auto => Engine::Auto,
            EngineName::Interp => Engine::Interpreter,
            EngineName::Jit => Engine::Jit,
        });
        options.random_state = (self.init == Init::Random).then_some(self.init_seed);
        options.outputs_only = self.wave.is_none();
        let elaboration = &mut options.elaboration;
        (elaboration.top, elaboration.defines) = (self.top.clone(), self.defines.clone());
        elaboration.externs = if self.stub_externs { Externs::Stub } else { Externs::Refuse };
        elaboration.no_assert = self.no_assert;
        options
    }

    pub(super) fn run(&self, session: &Session) -> Result<Status> {
        if self.calyx.data.is_some() {
            let cycles = self.wave_cycles.clone().unwrap_or(0..u64::MAX);
            let wave = self.wave.as_deref().map(|path| (path, self.wave_scope.as_deref(), cycles));
            return self.calyx.run(session, &self.input, self.options(), self.cycles, wave);
        }
        let design = self.input.load(session)?;
        let mut simulator = Simulator::new(&design, &self.options())?;
        simulator.netlist().warnings.iter().for_each(|warning| session.report(warning));
        let source = self.source(&mut simulator, session)?;
        let columns = if let Source::Vectors(vectors) = &source {
            recorded_columns(vectors, &simulator)
        } else {
            Column::all(simulator.netlist())
        };
        let record = self.record.as_ref().map(|_| Vectors::new(columns));
        let mut run = Run { command: self, session, simulator, source, record, mismatches: 0 };
        let stop = match &self.wave {
            Some(path) => {
                let (mut selection, netlist) = (Selection::default(), run.simulator.netlist());
                selection.add(&netlist.instances[0].module, netlist, self.wave_scope.as_deref())?;
                write_wave(path, selection, |wave| run.cycles(Some(wave)))?
            }
            None => run.cycles(None).map_err(|why| Diagnostic::new(why.to_string()))?,
        };
        run.conclude(stop)
    }

    fn source(&self, simulator: &mut Simulator, session: &Session) -> Result<Source> {
        if let Some(path) = &self.vectors {
            let (name, text) = read_text(path)?;
            let vectors = Vectors::parse(&name, text, simulator.netlist())?;
            vectors.prepare(simulator);
            return Ok(Source::Vectors(vectors));
        }
        if self.cycles.is_none() && !simulator.netlist().can_finish() {
            return Err(Diagnostic::new("the design never finishes by itself")
                .help("give `--vectors F` or `--cycles N`"));
        }
        let (inputs, mut held) = (simulator.netlist().inputs.clone(), Vec::new());
        for setting in &self.set {
            let (name, value) = setting
                .rsplit_once('=')
                .ok_or_else(|| Diagnostic::new(format!("expected PORT=VALUE, but found `{setting}`")))?;
            let unknown = || {
                Diagnostic::new(format!("there is no input `{name}`"))
                    .suggest(name, inputs.iter().map(|port| port.name.as_str()))
            };
            let index = inputs.iter().position(|port| *port.name == *name).ok_or_else(unknown)?;
            simulator.set_input(index, &parse_value(value, inputs[index].width)?)?;
            held.push(inputs[index].word);
        }
        simulator.set_clocks(|port| port.is_clock && !held.contains(&port.word));
        let is_free = |&index: &usize| {
            !inputs[index].is_clock && inputs[index].width > 0 && !held.contains(&inputs[index].word)
        };
        let free: Vec<usize> = (0..inputs.len()).filter(is_free).collect();
        if let (None, Some(&first)) = (self.random, free.first()) {
            let warning = gatewright_ir::Loc::UNKNOWN
                .warning(format!("inputs that nothing drives, such as `{}`, stay zero", inputs[first].name));
            session.report(&warning.help("`--set`, `--random` and `--vectors` drive inputs"));
        }
        Ok(self.random.map_or(Source::Still, |seed| Source::Random(free, Stimulus::new(seed))))
    }
}

/// The columns of the vectors, and then the outputs that have none.
fn recorded_columns(vectors: &Vectors, simulator: &Simulator) -> Vec<Column> {
    let given: std::collections::HashSet<_> = vectors.columns().iter().collect();
    let others = Column::all(simulator.netlist()).into_iter().filter(|column| !given.contains(column));
    vectors.columns().iter().copied().chain(others).collect()
}

struct Run<'a> {
    command: &'a Sim,
    session: &'a Session,
    simulator: Simulator,
    source: Source,
    record: Option<Vectors>,
    mismatches: usize,
}

impl Run<'_> {
    fn length(&self) -> Option<u64> {
        let rows = if let Source::Vectors(vectors) = &self.source {
            Some(vectors.rows().len() as u64)
        } else {
            None
        };
        rows.into_iter().chain(self.command.cycles).min()
    }

    /// Runs to the end, or until the design stops. Only the waveform can fail.
    fn cycles(&mut self, mut wave: Option<&mut FileWave>) -> io::Result<Option<Stop>> {
        let window = self.command.wave_cycles.clone().unwrap_or(0..u64::MAX);
        let mut sample = |simulator: &mut Simulator, cycle: u64, phase: u64| match &mut wave {
            Some(wave) if window.contains(&cycle) => wave.sample(cycle * PERIOD + phase, &mut [simulator]),
            _ => Ok(()),
        };
        let style = ProgressStyle::with_template("cycle {human_pos} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let progress =
            ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
        let length = self.length();
        let mut stop = None;
        while stop.is_none() && Some(self.simulator.cycle()) != length {
            let cycle = self.simulator.cycle();
            for mismatch in self.apply(cycle) {
                progress.suspend(|| self.session.report(&mismatch));
            }
            sample(&mut self.simulator, cycle, 0)?;
            self.simulator.rise();
            sample(&mut self.simulator, cycle, PERIOD / 2)?;
            stop = self.simulator.fall().err();
            if cycle.is_multiple_of(PROGRESS_STEP)
                && !progress.is_hidden()
                && progress.elapsed().as_millis() > 500
            {
                let of =
                    length.map_or(String::new(), |length| format!("of {}, ", indicatif::HumanCount(length)));
                progress.set_position(cycle);
                progress.set_message(format!(
                    "{of}{} a second",
                    indicatif::HumanCount(progress.per_sec() as u64)
                ));
            }
        }
        let end = self.simulator.cycle();
        sample(&mut self.simulator, end, 0)?;
        Ok(stop.or_else(|| self.simulator.settle().err()))
    }

    /// Sets the inputs of a cycle, and checks and records its outputs. Returns the mismatches to show.
    fn apply(&mut self, cycle: u64) -> Vec<Diagnostic> {
        let (simulator, mut mismatches) = (&mut self.simulator, Vec::new());
        match &mut self.source {
            Source::Vectors(vectors) => {
                mismatches.extend(vectors.apply(cycle as usize, simulator).err());
                mismatches.extend(vectors.mismatches(cycle as usize, simulator));
            }
            Source::Random(inputs, stimulus) => {
                for &index in &*inputs {
                    let value: Bits = stimulus.value(simulator.netlist().inputs[index].width);
                    mismatches.extend(simulator.set_input(index, &value).err());
                }
            }
            Source::Still => {}
        }
        if let Some(record) = &mut self.record {
            record.record(simulator);
        }
        let room = SHOWN.saturating_sub(self.mismatches);
        self.mismatches += mismatches.len();
        mismatches.truncate(room);
        mismatches
    }

    fn conclude(mut self, stop: Option<Stop>) -> Result<Status> {
        let (session, cycles) = (self.session, self.simulator.cycle());
        let mut failures = Vec::new();
        match stop {
            Some(Stop::Unstable(error)) => return Err(error),
            Some(Stop::Finished)
                if matches!(self.source, Source::Vectors(_)) && Some(cycles) != self.length() =>
            {
                failures.push(Diagnostic::new(format!(
                    "the design has finished after {cycles} cycles, before the vectors end"
                )));
            }
            Some(Stop::Finished) | None => {}
            Some(failed) => failures.push(failed.into()),
        }
        if self.mismatches > SHOWN {
            failures.push(Diagnostic::new(format!("{} more outputs are wrong", self.mismatches - SHOWN)));
        }
        failures.iter().for_each(|failure| session.report(failure));
        if let Some(record) = &self.record {
            session.write(self.command.record.as_deref(), &[record.to_csv(self.simulator.netlist())])?;
        }
        if !failures.is_empty() || self.mismatches > 0 {
            return Ok(Status::CheckFailed);
        }
        if !matches!(self.source, Source::Vectors(_))
            && self.command.record.as_deref() != Some(Path::new("-"))
        {
            let outputs = self
                .simulator
                .netlist()
                .outputs
                .clone()
                .into_iter()
                .enumerate()
                .filter(|(_, port)| port.width > 0);
            let lines: Vec<_> = outputs
                .map(|(index, port)| format!("{}={:#x}\n", port.name, self.simulator.output(index)))
                .collect();
            session.write(None, &lines)?;
        }
        Ok(Status::Done)
    }
}
