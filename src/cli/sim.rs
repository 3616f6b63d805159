//! `gatewright sim`

mod record;
mod run;
mod script;

use super::calyx_run::CalyxRun;
use super::input::{Input, read_text};
use super::session::{Session, Status};
use super::waveform::try_write_wave;
use gatewright_dialects::{hw, verif};
use gatewright_ir::{Design, Diagnostic, Loc, OpRef, Result, Unit};
use gatewright_sim::random::Stimulus;
use gatewright_sim::vectors::parse_value;
use gatewright_sim::wave::Selection;
use gatewright_sim::{Engine, Externs, Options, Simulator, Stop};
use record::{Record, write_record};
use run::{Run, Source};
use script::Script;
use std::ops::Range;
use std::path::PathBuf;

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
        (elaboration.top, elaboration.defines) = (self.top.clone(), self.input.defines.clone());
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
        let design = self.input.under(&self.top).load(session)?;
        let (mut simulator, vectors) = self.load(&design)?;
        simulator.netlist().warnings.iter().for_each(|warning| session.report(warning));
        let source = self.source(&mut simulator, vectors, session)?;
        simulator.set_output(session.stdout.clone());
        simulator.set_log(session.stderr.clone());
        let columns = source.recorded_columns(&simulator);
        let mut run = Run::new(self, session, source);
        let stop = match &self.record {
            Some(path) => write_record(session, path, columns, &mut simulator, |simulator, record| {
                self.run_cycles(&mut run, simulator, Some(record))
            }),
            None => self.run_cycles(&mut run, &mut simulator, None),
        }?;
        run.conclude(&mut simulator, stop)
    }

    /// A design that does not settle leaves a waveform, to show why, and no record.
    fn run_cycles(
        &self,
        run: &mut Run,
        simulator: &mut Simulator,
        record: Option<&mut Record>,
    ) -> Result<Option<Stop>> {
        let stop = match &self.wave {
            Some(path) => {
                let (mut selection, netlist) = (Selection::default(), simulator.netlist());
                selection.add(&netlist.instances[0].module, netlist, self.wave_scope.as_deref())?;
                try_write_wave(path, selection, |wave| run.cycles(simulator, Some((path, wave)), record))?
            }
            None => run.cycles(simulator, None, record)?,
        };
        if let Some(Stop::Unstable(error)) = stop { Err(error) } else { Ok(stop) }
    }

    /// Vectors with columns for the ports of modules without a body, as `equiv` writes them, stand in for those.
    fn load(&self, design: &Design) -> Result<(Simulator, Option<Script>)> {
        let mut options = self.options();
        let Some((name, text)) = self.vectors.as_deref().map(read_text).transpose()? else {
            return Ok((Simulator::new(design, &options)?, None));
        };
        let load = |options: &Options, text: String| -> Result<_> {
            let simulator = Simulator::new(design, options)?;
            let script = Script::new(&name, text, simulator.netlist())?;
            Ok((simulator, Some(script)))
        };
        let is_symbolic = |unit: Unit| unit.body.walk().any(OpRef::is::<verif::SymbolicValue>);
        if design.ops().all(|op| !hw::is_module(op) || op.is::<hw::Module>())
            && !design.units().any(is_symbolic)
        {
            return load(&options, text);
        }
        let has_boxes = |(simulator, script): &(Simulator, Option<Script>)| {
            let mut columns = script.iter().flat_map(Script::columns);
            columns.any(|column| column.port(simulator.netlist()).black_box.is_some())
        };
        load(&options, text.clone()).or_else(|error| {
            options.elaboration.externs = Externs::BlackBox;
            load(&options, text).ok().filter(has_boxes).ok_or(error)
        })
    }

    fn source(
        &self,
        simulator: &mut Simulator,
        vectors: Option<Script>,
        session: &Session,
    ) -> Result<Source> {
        if let Some((vectors, path)) = vectors.zip(self.vectors.as_ref()) {
            if vectors.cycles == 0 {
                session.report(
                    &Loc::UNKNOWN.warning(format!("{} has no rows, so nothing is checked", path.display())),
                );
            }
            vectors.prepare(simulator);
            return Ok(Source::Vectors(Box::new(vectors)));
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
            let warning = Loc::UNKNOWN
                .warning(format!("inputs that nothing drives, such as `{}`, stay zero", inputs[first].name));
            session.report(&warning.help("`--set`, `--random` and `--vectors` drive inputs"));
        }
        Ok(self.random.map_or(Source::Still, |seed| Source::Random(free, Stimulus::new(seed))))
    }
}
