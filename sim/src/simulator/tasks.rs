//! Running assertions, prints and stops.

use super::Simulator;
use crate::format::{Item, format};
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::text::string_bytes;
use gatewright_ir::{Bits, Diagnostic};
use gatewright_netlist::{Action, Argument, Netlist, Task, When};
use itertools::Itertools;
use std::fmt;

/// Why a simulation should not go on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Stop {
    /// The design ran `$finish` or `$stop`.
    Finished,
    /// An assertion failed, or the design ran `$error` or `$fatal`.
    Failed(Box<Failure>),
    /// Clocks or resets kept one another changing.
    Unstable(Diagnostic),
}

/// A failed assertion.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The cycle, counting from zero.
    pub cycle: u64,
    /// The path of the instance, starting with the name of the top module.
    pub instance: String,
    /// Its message with the arguments filled in, or else its label. It may be empty.
    pub message: String,
    /// All of that, at the position of the assertion.
    pub diagnostic: Diagnostic,
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Finished => Self::new("the design has finished"),
            Stop::Failed(failure) => failure.diagnostic,
            Stop::Unstable(diagnostic) => diagnostic,
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Diagnostic::from(self.clone()).fmt(f)
    }
}

impl std::error::Error for Stop {}

/// How many tasks share a word that says whether any of them is due.
const GROUP: usize = 16;

/// Tasks, arranged so that a cycle in which none is due costs one test.
pub(super) struct Tasks {
    /// For each domain.
    clocked: Vec<Option<Schedule>>,
    at_start: Vec<usize>,
    on_change: Option<Schedule>,
}

#[derive(Clone)]
struct Schedule {
    any: Word,
    groups: std::sync::Arc<[(Word, Vec<usize>)]>,
}

impl Tasks {
    pub(super) fn new(netlist: &mut Netlist) -> Self {
        let Netlist { graph, tasks, domains, .. } = netlist;
        let mut by_time = (0..tasks.len()).into_group_map_by(|&index| tasks[index].when);
        let at_start = by_time.remove(&When::Start).unwrap_or_default();
        let mut schedule = |when| {
            let group = |group: &[usize]| {
                (
                    graph.apply(Prim::Or, &group.iter().map(|&index| tasks[index].guard).collect_vec()),
                    group.to_vec(),
                )
            };
            let groups: std::sync::Arc<[_]> = by_time.get(&when)?.chunks(GROUP).map(group).collect();
            Some(Schedule {
                any: graph.apply(Prim::Or, &groups.iter().map(|group| group.0).collect_vec()),
                groups,
            })
        };
        let clocked = (0..domains.len() as u32).map(|domain| schedule(When::Edge(domain))).collect();
        Self { clocked, at_start, on_change: schedule(When::Change) }
    }

    /// The words that are read often. Those of an assertion are computed only if it fails.
    pub(super) fn watched(&self, netlist: &Netlist) -> impl Iterator<Item = Word> {
        let schedules = self.clocked.iter().chain([&self.on_change]).flatten();
        let gates =
            schedules.flat_map(|schedule| schedule.groups.iter().map(|group| group.0).chain([schedule.any]));
        let prints = netlist.tasks.iter().filter(|task| !matches!(task.action, Action::Fail(_)));
        gates.chain(prints.flat_map(|task| task.values().chain([task.guard])))
    }
}

impl Simulator {
    fn is_high(&self, watched: Word) -> bool {
        self.machine.state[self.machine.model.words[&watched][0] as usize] != 0
    }

    /// The tasks whose guards are high.
    fn due(&mut self, schedule: &Schedule) -> Vec<usize> {
        self.evaluator.clear();
        let groups = schedule.groups.iter().filter(|group| self.is_high(group.0));
        let mut tasks = groups.flat_map(|group| group.1.iter().copied()).collect_vec();
        tasks.retain(|&task| self.value(self.netlist.tasks[task].guard).is_ones());
        tasks
    }

    pub(super) fn run_clocked_tasks(&mut self) {
        for index in 0..self.firing.len() {
            let schedule = self.tasks.clocked[self.firing[index] as usize].as_ref();
            if let Some(schedule) = schedule.filter(|schedule| self.is_high(schedule.any)).cloned() {
                self.due(&schedule).into_iter().for_each(|task| self.run_task(task));
            }
        }
    }

    pub(super) fn run_unclocked_tasks(&mut self) {
        if !std::mem::replace(&mut self.progress.has_started, true) {
            self.update();
            for task in self.tasks.at_start.clone() {
                if self.value(self.netlist.tasks[task].guard).is_ones() {
                    self.run_task(task);
                }
            }
        }
        let Some(any) = self.tasks.on_change.as_ref().map(|schedule| schedule.any) else { return };
        self.update();
        let before = std::mem::take(&mut self.progress.seen);
        let Some(schedule) = self.is_high(any).then(|| self.tasks.on_change.clone()).flatten() else {
            return;
        };
        for task in self.due(&schedule) {
            let words = self.netlist.tasks[task].values().collect_vec();
            let values = words.into_iter().map(|word| self.value(word)).collect_vec();
            if before.get(&task) != Some(&values) {
                self.run_task(task);
            }
            self.progress.seen.insert(task, values);
        }
    }

    fn run_task(&mut self, index: usize) {
        let (task, cycle) = (self.netlist.tasks[index].clone(), self.cycle());
        let values = task.values().map(|word| self.value(word)).collect_vec();
        let instance = || self.netlist.instance_path(task.instance);
        let text = message(&task, values, cycle, &instance);
        let lossy = || String::from_utf8_lossy(&text).into_owned();
        // Whoever gave the writers sees their failures, and decides whether the run goes on.
        match task.action {
            Action::Print => _ = self.output.write_all(&text),
            Action::Log => _ = self.log.write_all(&text),
            Action::Report(kind) => {
                _ = writeln!(self.log, "{kind}: cycle {cycle}, {}: {}", instance(), lossy())
            }
            Action::Finish => _ = self.progress.stop.get_or_insert(Stop::Finished),
            Action::Fail(_) if matches!(self.progress.stop, Some(Stop::Failed(_))) => {}
            Action::Fail(check) => {
                let (reason, text) = (check.failure(), lossy());
                let message = if text.is_empty() { task.label.unwrap_or_default().to_string() } else { text };
                let (instance, colon) = (instance(), if message.is_empty() { "" } else { ": " });
                let summary =
                    format!("{reason} in cycle {cycle}, in `{instance}`{colon}{}", message.trim_end());
                let diagnostic = self.netlist.error(task.loc, summary);
                self.progress.stop =
                    Some(Stop::Failed(Box::new(Failure { cycle, instance, message, diagnostic })));
            }
        }
    }
}

/// The text of a task, given the values of its arguments.
fn message(task: &Task, mut values: Vec<Bits>, cycle: u64, instance: &dyn Fn() -> String) -> Vec<u8> {
    // From the last argument back, so that those of a `$sformatf` are ready when it comes.
    let mut items = Vec::new();
    for argument in task.arguments.iter().rev() {
        let item = match *argument {
            Argument::Value { is_signed, .. } => {
                let bits = values.pop().expect("each word has a value");
                if is_signed { Item::Signed(bits) } else { Item::Unsigned(bits) }
            }
            Argument::Text(text) => Item::Text(string_bytes(&text).collect()),
            Argument::Time => Item::Unsigned(Bits::from_u64(64, cycle)),
            Argument::Formatted { format: text, count } => {
                Item::Text(format(&text, items.drain(items.len() - count..).rev(), instance))
            }
        };
        items.push(item);
    }
    format(&task.format.unwrap_or_default(), items.into_iter().rev(), instance)
}
