//! Assertions, prints and stops, as `sv-raise` leaves them: each in a process, under `sv.if`s.

use super::Domain;
use super::flatten::{Flattener, Frame};
use gatewright_dialects::sv::{self, Edge};
use gatewright_dialects::word::{self, Prim, Word, Words};
use gatewright_ir::{Ident, Loc, OpRef, Value, ident};

/// Something that the design does besides computing.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) when: When,
    /// Whether it runs then.
    pub(crate) guard: Word,
    pub(crate) action: Action,
    /// The format of its message, as for `$display`.
    pub(crate) format: Option<Ident>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) label: Option<Ident>,
    pub(crate) instance: u32,
    pub(crate) loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum When {
    /// Once, when the first inputs have settled.
    Start,
    /// When the design has settled, if the guard or an argument has changed.
    Change,
    /// When the domain at this position fires.
    Edge(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Action {
    /// Writes to standard output.
    Print,
    /// Writes to standard error.
    Log,
    /// Writes a line to standard error, after this word.
    Report(&'static str),
    /// Fails, for this reason.
    Fail(&'static str),
    Finish,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Value(Word),
    Text(Ident),
    Time,
}

/// The file descriptors that Verilog opens for standard output and standard error.
const STDOUT: [u64; 2] = [1, 0x8000_0001];
const STDERR: u64 = 0x8000_0002;

impl Task {
    pub(crate) fn values(&self) -> impl Iterator<Item = Word> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Value(word) = argument { Some(*word) } else { None })
    }

    /// All that it depends on.
    pub(crate) fn words(&self, domains: &[Domain]) -> impl Iterator<Item = Word> {
        let domain =
            if let When::Edge(domain) = self.when { domains[domain as usize] } else { Domain::default() };
        self.values().chain([self.guard]).chain(domain.clock).chain(domain.reset)
    }
}

impl Flattener<'_> {
    /// Adds the tasks of `op`, and says whether it is a kind of op that has any.
    pub(super) fn add_tasks(&mut self, op: OpRef, frame: Frame) -> bool {
        let always = self.int(1, 1);
        let whens = if let Some(sv::Always { signals, edges }) = op.get() {
            self.events(edges.into_iter().zip(signals), frame)
        } else if op.is::<sv::AlwaysComb>() {
            vec![When::Change]
        } else if op.is::<sv::Initial>() {
            vec![When::Start]
        } else {
            return self.add_continuous_task(op, frame);
        };
        for when in whens {
            let mut pending: Vec<_> = op.inner_ops(0).map(|op| (op, always)).collect();
            pending.reverse();
            while let Some((op, guard)) = pending.pop() {
                let Some(sv::If { cond }) = op.get() else {
                    self.add_task(op, when, guard, frame);
                    continue;
                };
                let guard = self.apply(Prim::And, &[guard, frame.word(cond)]);
                let start = pending.len();
                pending.extend(op.inner_ops(0).map(|op| (op, guard)));
                pending[start..].reverse();
            }
        }
        true
    }

    fn events(&mut self, events: impl IntoIterator<Item = (Edge, Value)>, frame: Frame) -> Vec<When> {
        let mut clocks = Vec::new();
        for (edge, signal) in events {
            clocks.extend((edge != Edge::Falling).then(|| frame.word(signal)));
            clocks.extend((edge != Edge::Rising).then(|| self.not(frame.word(signal))));
        }
        // Of several events, any might be a reset.
        self.pins.extend(clocks.iter().filter(|_| clocks.len() == 1));
        if clocks.is_empty() {
            return vec![When::Change];
        }
        clocks.iter().map(|&clock| When::Edge(self.domain(clock, None))).collect()
    }

    fn add_continuous_task(&mut self, op: OpRef, frame: Frame) -> bool {
        let (event, disable) = if let Some(sv::ConcurrentAssert { edge, clock, .. }) = op.get() {
            (Some((edge, clock)), None)
        } else if let Some(sv::ConcurrentAssume { edge, clock, .. }) = op.get() {
            (Some((edge, clock)), None)
        } else if let Some(sv::AssertProperty { edge, clock, disable, .. }) = op.get() {
            (edge.zip(clock), disable)
        } else if let Some(sv::AssumeProperty { edge, clock, disable, .. }) = op.get() {
            (edge.zip(clock), disable)
        } else if matches!(op.name(), "sv.fatal" | "sv.error" | "sv.warning" | "sv.info") {
            let always = self.int(1, 1);
            self.add_task(op, When::Start, always, frame);
            return true;
        } else {
            return op.is::<sv::ConcurrentCover>() || op.is::<sv::CoverProperty>();
        };
        let guard = match disable {
            Some(disable) => self.not(frame.word(disable)),
            None => self.int(1, 1),
        };
        for when in self.events(event, frame) {
            self.add_task(op, when, guard, frame);
        }
        true
    }

    fn add_task(&mut self, op: OpRef, when: When, mut guard: Word, frame: Frame) {
        let (body, operands) = (op.body(), op.operands());
        const ASSERTION: Action = Action::Fail("assertion failed");
        const ASSUMPTION: Action = Action::Fail("assumption failed");
        let (action, cond, arguments) = match op.name() {
            "sv.write" => (Action::Print, None, operands),
            "sv.fwrite" => match word::constant(body, operands[0]).and_then(|bits| bits.to_u64()) {
                Some(STDERR) => (Action::Log, None, &operands[1..]),
                Some(file) if STDOUT.contains(&file) => (Action::Print, None, &operands[1..]),
                _ => return self.skipped.push(op.loc()),
            },
            "sv.finish" | "sv.stop" | "sv.exit" => (Action::Finish, None, operands),
            "sv.fatal" | "sv.fatal.procedural" => (Action::Fail("$fatal"), None, operands),
            "sv.error" | "sv.error.procedural" => (Action::Fail("$error"), None, operands),
            "sv.warning" | "sv.warning.procedural" => (Action::Report("warning"), None, operands),
            "sv.info" | "sv.info.procedural" => (Action::Report("info"), None, operands),
            "sv.assert" => (ASSERTION, Some(operands[0]), &operands[1..]),
            "sv.assume" => (ASSUMPTION, Some(operands[0]), &operands[1..]),
            "sv.assert.concurrent" => (ASSERTION, Some(operands[1]), &operands[2..]),
            "sv.assume.concurrent" => (ASSUMPTION, Some(operands[1]), &operands[2..]),
            "sv.assert_property" => (ASSERTION, Some(operands[0]), &[][..]),
            "sv.assume_property" => (ASSUMPTION, Some(operands[0]), &[][..]),
            "sv.cover" | "sv.fflush" | "sv.fclose" => return,
            _ => return self.skipped.push(op.loc()),
        };
        if self.elaboration.no_assert && matches!(action, Action::Fail(_)) {
            return;
        }
        if let Some(cond) = cond {
            if body.ty(cond).width() != Some(1) {
                return self.skipped.push(op.loc());
            }
            let fails = self.not(frame.word(cond));
            guard = self.apply(Prim::And, &[guard, fails]);
        }
        let argument = |&value: &Value| match body.definer(value) {
            Some(op) if op.is::<sv::Time>() || op.is::<sv::ShortTime>() => Argument::Time,
            Some(op) if op.is::<sv::ConstantStr>() => Argument::Text(op.view::<sv::ConstantStr>().text),
            _ => Argument::Value(frame.word(value)),
        };
        let text = |name| op.attr(name)?.as_string();
        self.netlist.tasks.push(Task {
            when,
            guard,
            action,
            format: text(ident!("format_string")).or_else(|| text(ident!("message"))),
            arguments: arguments.iter().map(argument).collect(),
            label: text(ident!("label")),
            instance: frame.instance,
            loc: op.loc(),
        });
    }
}
