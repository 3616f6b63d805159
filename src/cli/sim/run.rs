//! The cycles of `gatewright sim`, and its verdict.

use super::Sim;
use crate::cli::session::{Session, Status};
use crate::cli::waveform::{FileWave, PERIOD};
use gatewright_ir::{Bits, Diagnostic, Result};
use gatewright_sim::random::Stimulus;
use gatewright_sim::vectors::{Column, Vectors};
use gatewright_sim::{Simulator, Stop};
use indicatif::{ProgressBar, ProgressStyle};
use std::io;
use std::path::Path;

/// How many wrong outputs are shown.
const SHOWN: usize = 10;
/// The cycles between looks at the time, for the progress line.
const PROGRESS_STEP: u64 = 1024;

/// Where the inputs come from.
pub(super) enum Source {
    Vectors(Vectors),
    /// The inputs that change, and their values.
    Random(Vec<usize>, Stimulus),
    Still,
}

pub(super) struct Run<'a> {
    command: &'a Sim,
    session: &'a Session,
    pub(super) simulator: Simulator,
    source: Source,
    /// The row of the vectors that is being applied.
    row: usize,
    record: Option<Vectors>,
    mismatches: usize,
}

impl<'a> Run<'a> {
    pub(super) fn new(command: &'a Sim, session: &'a Session, simulator: Simulator, source: Source) -> Self {
        let columns = match &source {
            Source::Vectors(vectors) => recorded_columns(vectors, &simulator),
            _ => Column::all(simulator.netlist()),
        };
        let record = command.record.as_ref().map(|_| Vectors::new(columns));
        Self { command, session, simulator, source, row: 0, record, mismatches: 0 }
    }

    fn length(&self) -> Option<u64> {
        let given = if let Source::Vectors(vectors) = &self.source { Some(vectors.length()) } else { None };
        given.into_iter().chain(self.command.cycles).min()
    }

    /// Runs to the end, or until the design stops. Only the waveform can fail.
    pub(super) fn cycles(&mut self, mut wave: Option<&mut FileWave>) -> io::Result<Option<Stop>> {
        let window = self.command.wave_cycles.clone().unwrap_or(0..u64::MAX);
        let is_watched = wave.is_some() || self.record.is_some();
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
            let end = self
                .still_until(cycle)
                .min(length.unwrap_or(u64::MAX))
                .min((cycle + 1).next_multiple_of(PROGRESS_STEP));
            if is_watched {
                sample(&mut self.simulator, cycle, 0)?;
                self.simulator.rise();
                sample(&mut self.simulator, cycle, PERIOD / 2)?;
                stop = self.simulator.fall().err();
            } else {
                stop = self.simulator.run(end - cycle).err();
            }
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

    /// The next cycle in which inputs are set or outputs are checked.
    fn still_until(&self, cycle: u64) -> u64 {
        match &self.source {
            Source::Vectors(vectors) if !vectors.expects(self.row) => vectors.cycles(self.row).end,
            Source::Vectors(_) | Source::Random(..) => cycle + 1,
            Source::Still => u64::MAX,
        }
    }

    /// Sets the inputs of a cycle, and checks and records its outputs. Returns the mismatches to show.
    fn apply(&mut self, cycle: u64) -> Vec<Diagnostic> {
        let (simulator, mut mismatches) = (&mut self.simulator, Vec::new());
        match &mut self.source {
            Source::Vectors(vectors) => {
                self.row += usize::from(cycle == vectors.cycles(self.row).end);
                mismatches.extend(vectors.apply(self.row, simulator).err());
                mismatches.extend(vectors.mismatches(self.row, simulator));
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

    pub(super) fn conclude(mut self, stop: Option<Stop>) -> Result<Status> {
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

/// The columns of the vectors, and then the outputs that have none.
fn recorded_columns(vectors: &Vectors, simulator: &Simulator) -> Vec<Column> {
    let given: std::collections::HashSet<_> = vectors.columns().iter().collect();
    let others = Column::all(simulator.netlist()).into_iter().filter(|column| !given.contains(column));
    vectors.columns().iter().copied().chain(others).collect()
}
