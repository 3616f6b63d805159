//! A design at work: its inputs, its clocks, and what can be seen of it.

mod access;
mod tasks;

pub use access::{Memory, Signal, Snapshot};
pub use tasks::{Failure, Stop};

use crate::code::Slot;
use crate::engine::{Engine, Machine};
use crate::limits::EXTRA_ROUNDS;
use crate::model::Model;
use crate::program::Section;
use gatewright_dialects::word::Word;
use gatewright_ir::{Bits, Design, Diagnostic, Result};
use gatewright_netlist::{Domain, Elaboration, Evaluator, Kind, Netlist, Port};
use itertools::Itertools;
use std::cell::OnceCell;
use std::io::{self, Write};
use tasks::Tasks;

/// How to simulate.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Which module, and what of it.
    pub elaboration: Elaboration,
    /// The engine.
    pub engine: Engine,
    /// With a seed, state that has no initial value starts random, not zero.
    pub random_state: Option<u64>,
    /// Leaves out the state that no output, assertion or print depends on. Such state cannot then be seen.
    pub outputs_only: bool,
}

impl Options {
    /// The defaults, with this engine.
    pub fn new(engine: Engine) -> Self {
        Self { engine, ..Self::default() }
    }
}

/// A running design. See the [crate] for an example.
///
/// Changes of inputs take effect together, when the design next settles: on [`settle`](Self::settle),
/// [`step`](Self::step), or a look at any value.
pub struct Simulator {
    netlist: Netlist,
    machine: Machine,
    live: Vec<bool>,
    evaluator: Evaluator,
    names: OnceCell<access::Names>,
    /// The inputs that `step` drives.
    clocks: Vec<Clock>,
    triggers: Vec<Trigger>,
    /// The number of registers in the free domain. A value takes a round to pass through each.
    latches: usize,
    tasks: Tasks,
    progress: Progress,
    /// The domains that fire in this round.
    firing: Vec<u32>,
    /// Whether a register or memory has been changed from outside.
    is_disturbed: bool,
    is_settled: bool,
    /// Whether watched words have been computed since the design last settled.
    is_current: bool,
    output: Box<dyn Write + Send>,
    log: Box<dyn Write + Send>,
}

/// The state of a simulation that is not in slots.
#[derive(Clone, Default)]
struct Progress {
    cycle: u64,
    has_started: bool,
    /// For each trigger, its value in the last round.
    levels: Vec<u64>,
    /// The arguments of the tasks that run on a change, and were due when the design last settled.
    seen: rustc_hash::FxHashMap<usize, Vec<Bits>>,
    /// What has happened and has not been told yet.
    stop: Option<Stop>,
}

struct Clock {
    input: usize,
    slot: Slot,
}

struct Trigger {
    slot: Slot,
    domain: u32,
}

impl Simulator {
    /// Loads a design, with every input zero. It fails if an assertion cannot be run, unless
    /// [`Elaboration::no_assert`] is set.
    pub fn new(design: &Design, options: &Options) -> Result<Self> {
        let netlist = Netlist::new(design, &options.elaboration)?;
        netlist.require_all_checked()?;
        Self::from_netlist(netlist, options)
    }

    /// Loads a design that has been elaborated.
    pub fn from_netlist(mut netlist: Netlist, options: &Options) -> Result<Self> {
        let tasks = Tasks::new(&mut netlist);
        let watched: Vec<Word> =
            netlist.outputs.iter().map(|port| port.word).chain(tasks.watched(&netlist)).collect();
        let mut roots = watched.clone();
        roots.extend(netlist.tasks.iter().flat_map(|task| task.words(&netlist.domains)));
        if !options.outputs_only {
            roots.extend(access::all_state(&mut netlist));
        }
        let live = netlist.influence(roots);
        let mut simulator = Self {
            machine: Machine::new(Model::new(&netlist, &live, &watched)?, options.engine)?,
            latches: netlist.registers.iter().filter(|register| register.domain == Domain::FREE).count(),
            netlist,
            live,
            evaluator: Evaluator::default(),
            names: OnceCell::new(),
            clocks: Vec::new(),
            triggers: Vec::new(),
            tasks,
            progress: Progress::default(),
            firing: Vec::new(),
            is_disturbed: true,
            is_settled: false,
            is_current: false,
            output: Box::new(io::stdout()),
            log: Box::new(io::stderr()),
        };
        simulator.set_clocks(|port| port.is_clock);
        simulator.initialise(options.random_state);
        simulator.find_triggers();
        Ok(simulator)
    }

    fn find_triggers(&mut self) {
        self.triggers.clear();
        self.progress.levels.clear();
        self.machine.restart();
        self.machine.run(Section::Triggers);
        for (&Domain { clock, reset, .. }, domain) in self.netlist.domains.iter().zip(0..) {
            for (word, is_clock) in [(clock, true), (reset, false)] {
                let Some(slots) = word.and_then(|word| self.machine.model.words.get(&word)) else {
                    continue;
                };
                self.triggers.push(Trigger { slot: slots[0], domain });
                self.progress.levels.push(if is_clock { self.machine.state[slots[0] as usize] } else { 0 });
            }
        }
    }

    /// The design, with its ports, its names, and any warnings about it.
    pub fn netlist(&self) -> &Netlist {
        &self.netlist
    }

    /// The engine that is at work now: never [`Engine::Auto`].
    pub fn engine(&self) -> Engine {
        self.machine.engine()
    }

    /// Moves to a schedule that is made up from a seed. Results stay the same, which is what tests
    /// use it to check.
    #[doc(hidden)]
    pub fn reschedule(&mut self, seed: u64) -> Result<()> {
        self.is_settled = false;
        self.machine.reschedule(seed)
    }

    /// The number of cycles that have ended.
    pub fn cycle(&self) -> u64 {
        self.progress.cycle
    }

    /// Sends what the design prints elsewhere than to standard output.
    pub fn set_output(&mut self, output: impl Write + Send + 'static) {
        self.output = Box::new(output);
    }

    /// Sends what the design prints elsewhere than to standard error.
    pub fn set_log(&mut self, log: impl Write + Send + 'static) {
        self.log = Box::new(log);
    }

    /// Chooses, among the one-bit inputs, those that [`step`](Self::step) drives. At first they are
    /// the [clocks](Port::is_clock).
    pub fn set_clocks(&mut self, mut is_clock: impl FnMut(&Port) -> bool) {
        let chosen =
            self.netlist.inputs.iter().enumerate().filter(|(_, port)| is_clock(port) && port.width == 1);
        self.clocks = chosen
            .map(|(input, port)| Clock { input, slot: self.machine.model.words[&port.word][0] })
            .collect();
    }

    /// Lets changes of the inputs take effect, with any edges and resets that follow from them.
    pub fn settle(&mut self) -> Result<(), Stop> {
        self.propagate();
        self.progress.stop.take().map_or(Ok(()), Err)
    }

    /// Runs a cycle: settles, raises the clocks, and lowers them. The cycle is completed even if
    /// the design stops in it, so the run can go on.
    pub fn step(&mut self) -> Result<(), Stop> {
        self.rise();
        self.fall()
    }

    /// Runs `cycles` cycles, or until the design stops.
    pub fn run(&mut self, cycles: u64) -> Result<(), Stop> {
        if cycles < 2 || !self.has_plain_cycles() {
            return (0..cycles).try_for_each(|_| self.step());
        }
        // After a first cycle, the same domains fire in each. Nothing sees the clocks fall in between.
        self.rise();
        let is_clock = |trigger: &&Trigger| self.clocks.iter().any(|clock| clock.slot == trigger.slot);
        let domains =
            self.triggers.iter().filter(is_clock).map(|trigger| trigger.domain).dedup().collect_vec();
        for _ in 1..cycles {
            self.machine.tick();
            self.machine.run(Section::Triggers);
            self.machine.run(Section::Logic);
            self.machine.fire(&domains);
        }
        self.progress.cycle += cycles - 1;
        self.fall()
    }

    /// Whether a cycle is only an edge: there are no tasks or latches, and all triggers are inputs.
    fn has_plain_cycles(&self) -> bool {
        let Netlist { graph, domains, tasks, .. } = &self.netlist;
        let mut triggers = domains.iter().flat_map(|domain| domain.clock.into_iter().chain(domain.reset));
        tasks.is_empty()
            && triggers.all(|word| matches!(graph[word].kind, Kind::Input(_)))
            && self.machine.program.chunks_of(Section::Commit(Domain::FREE)).is_empty()
    }

    /// The first half of a [step](Self::step).
    pub fn rise(&mut self) {
        self.propagate();
        self.machine.tick();
        self.drive_clocks(1);
    }

    /// The second half of a [step](Self::step).
    pub fn fall(&mut self) -> Result<(), Stop> {
        self.drive_clocks(0);
        self.progress.cycle += 1;
        self.settle()
    }

    fn drive_clocks(&mut self, level: u64) {
        let Machine { program, state, .. } = &mut self.machine;
        for clock in &self.clocks {
            state[clock.slot as usize] = level;
            program.wake(program.input_wakes[clock.input], state);
        }
        self.is_settled = false;
        self.propagate();
    }

    /// Runs rounds until nothing changes. Logic that no trigger needs is left for when it is read.
    fn propagate(&mut self) {
        if std::mem::replace(&mut self.is_settled, true) {
            return;
        }
        if std::mem::take(&mut self.is_disturbed) {
            self.machine.restart();
        }
        let limit = self.netlist.domains.len() + self.latches + EXTRA_ROUNDS;
        if (0..limit).all(|_| self.round()) {
            let message = format!(
                "cycle {}: clocks, resets or latches still change after {limit} rounds",
                self.cycle()
            );
            self.progress.stop = Some(Stop::Unstable(Diagnostic::new(message)));
        }
        self.is_current = false;
        self.evaluator.clear();
        self.run_unclocked_tasks();
    }

    /// Says whether anything may have changed.
    fn round(&mut self) -> bool {
        self.machine.run(Section::Triggers);
        self.firing.clear();
        for (trigger, level) in self.triggers.iter().zip(&mut self.progress.levels) {
            let now = self.machine.state[trigger.slot as usize];
            if now > std::mem::replace(level, now) && self.firing.last() != Some(&trigger.domain) {
                self.firing.push(trigger.domain);
            }
        }
        if !self.firing.is_empty() {
            self.machine.run(Section::Logic);
            self.run_clocked_tasks();
            self.machine.fire(&self.firing);
        }
        let has_latched = self.machine.is_awake(Section::Commit(Domain::FREE));
        if has_latched {
            self.machine.run(Section::Commit(Domain::FREE));
        }
        has_latched || !self.firing.is_empty()
    }
}
