//! The cycles of `gatewright sim`, and its verdict.

use super::Sim;
use super::record::Record;
use super::script::Script;
use crate::cli::session::{Session, Status, cannot_write};
use crate::cli::waveform::{FileWave, PERIOD};
use gatewright_ir::{Diagnostic, Result};
use gatewright_sim::random::Stimulus;
use gatewright_sim::vectors::Column;
use gatewright_sim::{Simulator, Stop};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use std::path::Path;

/// How many wrong outputs are shown.
const SHOWN: usize = 10;
/// The cycles between looks at the time, for the progress line, and at the readers of the output.
const PROGRESS_STEP: u64 = 1024;

/// Where the inputs come from.
pub(super) enum Source {
    Vectors(Box<Script>),
    /// The inputs that change, and their values.
    Random(Vec<usize>, Stimulus),
    Still,
}

impl Source {
    /// The columns of the vectors, and then the ports that have none.
    pub(super) fn recorded_columns(&self, simulator: &Simulator) -> Vec<Column> {
        let given = if let Self::Vectors(script) = self { script.columns() } else { &[] };
        let taken: std::collections::HashSet<_> = given.iter().collect();
        let others = Column::all(simulator.netlist()).into_iter().filter(|column| !taken.contains(column));
        given.iter().copied().chain(others).collect()
    }
}

pub(super) struct Run<'a> {
    command: &'a Sim,
    session: &'a Session,
    source: Source,
    mismatches: usize,
}

impl<'a> Run<'a> {
    pub(super) fn new(command: &'a Sim, session: &'a Session, source: Source) -> Self {
        Self { command, session, source, mismatches: 0 }
    }

    fn length(&self) -> Option<u64> {
        let given = if let Source::Vectors(script) = &self.source { Some(script.cycles) } else { None };
        given.into_iter().chain(self.command.cycles).min()
    }

    /// Runs to the end, until the design stops, or until nobody reads what it prints.
    pub(super) fn cycles(
        &mut self,
        simulator: &mut Simulator,
        mut wave: Option<(&Path, &mut FileWave)>,
        mut record: Option<&mut Record>,
    ) -> Result<Option<Stop>> {
        let window = self.command.wave_cycles.clone().unwrap_or(0..u64::MAX);
        let is_watched = wave.is_some() || record.is_some();
        let mut sample = |simulator: &mut Simulator, cycle: u64, phase: u64| match &mut wave {
            Some((path, wave)) if window.contains(&cycle) => {
                wave.sample(cycle * PERIOD + phase, &mut [simulator]).map_err(cannot_write(path))
            }
            _ => Ok(()),
        };
        let (progress, length) = (progress_line(), self.length());
        let mut stop = None;
        while stop.is_none() && Some(simulator.cycle()) != length && !self.session.has_lost_output() {
            let cycle = simulator.cycle();
            for mismatch in self.apply(simulator)? {
                progress.suspend(|| self.session.report(&mismatch));
            }
            if is_watched {
                record.iter_mut().try_for_each(|record| record.add(simulator))?;
                sample(simulator, cycle, 0)?;
                simulator.rise();
                sample(simulator, cycle, PERIOD / 2)?;
                stop = simulator.fall().err();
            } else {
                let next_look = (cycle + 1).next_multiple_of(PROGRESS_STEP);
                let end = self.still_until(cycle).min(length.unwrap_or(u64::MAX)).min(next_look);
                stop = simulator.run(end - cycle).err();
            }
            if cycle.is_multiple_of(PROGRESS_STEP) {
                show_progress(&progress, cycle, length);
            }
        }
        sample(simulator, simulator.cycle(), 0)?;
        Ok(stop.or_else(|| simulator.settle().err()))
    }

    /// The next cycle in which inputs are set or outputs are checked.
    fn still_until(&self, cycle: u64) -> u64 {
        match &self.source {
            Source::Vectors(script) => script.idle_until().unwrap_or(cycle + 1),
            Source::Random(..) => cycle + 1,
            Source::Still => u64::MAX,
        }
    }

    /// Sets the inputs of a cycle, and checks its outputs. Returns the mismatches to show.
    fn apply(&mut self, simulator: &mut Simulator) -> Result<Vec<Diagnostic>> {
        let mut mismatches = Vec::new();
        match &mut self.source {
            Source::Vectors(script) => mismatches = script.apply(simulator)?,
            Source::Random(inputs, stimulus) => {
                for &index in &*inputs {
                    simulator.set_input(index, &stimulus.value(simulator.netlist().inputs[index].width))?;
                }
            }
            Source::Still => {}
        }
        let room = SHOWN.saturating_sub(self.mismatches);
        self.mismatches += mismatches.len();
        mismatches.truncate(room);
        Ok(mismatches)
    }

    pub(super) fn conclude(self, simulator: &mut Simulator, stop: Option<Stop>) -> Result<Status> {
        let (session, cycles) = (self.session, simulator.cycle());
        let has_vectors = matches!(self.source, Source::Vectors(_));
        let has_rows_left = has_vectors && Some(cycles) != self.length();
        let mut failures = Vec::new();
        match stop {
            Some(Stop::Finished) if has_rows_left => {
                let why = format!("the design has finished after {cycles} cycles, before the vectors end");
                failures.push(Diagnostic::new(why));
            }
            Some(Stop::Finished) | None => {}
            Some(failed) => failures.push(failed.into()),
        }
        if self.mismatches > SHOWN {
            failures.push(Diagnostic::new(format!("{} more outputs are wrong", self.mismatches - SHOWN)));
        }
        failures.iter().for_each(|failure| session.report(failure));
        if !failures.is_empty() || self.mismatches > 0 {
            return Ok(Status::CheckFailed);
        }
        if has_rows_left {
            let why = format!("the output has been closed after {cycles} cycles, before the vectors end");
            return Err(Diagnostic::new(why));
        }
        if !has_vectors
            && !session.has_lost_output()
            && self.command.record.as_deref() != Some(Path::new("-"))
        {
            let outputs = simulator.netlist().outputs.clone().into_iter().enumerate();
            let lines: Vec<_> = outputs
                .filter(|(_, port)| port.width > 0)
                .map(|(index, port)| format!("{}={:#x}\n", port.name, simulator.output(index)))
                .collect();
            session.write(None, &lines)?;
        }
        Ok(Status::Done)
    }
}

fn progress_line() -> ProgressBar {
    let style = ProgressStyle::with_template("cycle {human_pos} {msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

fn show_progress(progress: &ProgressBar, cycle: u64, length: Option<u64>) {
    if !progress.is_hidden() && progress.elapsed().as_millis() > 500 {
        let of = length.map_or(String::new(), |length| format!("of {}, ", HumanCount(length)));
        progress.set_position(cycle);
        progress.set_message(format!("{of}{} a second", HumanCount(progress.per_sec() as u64)));
    }
}
