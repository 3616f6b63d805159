//! Assertions, prints and stops, as `sv-raise` leaves them: each in a process, under `sv.if`s.

use crate::flatten::{Flattener, Frame};
use crate::host::Invoke;
use crate::{Domain, coverage};
use gatewright_dialects::sv::{self, Edge};
use gatewright_dialects::word::{self, Prim, Word, Words};
use gatewright_ir::{Body, Ident, Loc, OpRef, Value, ident};

/// Something that the design does besides computing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// When it may run.
    pub when: When,
    /// Whether it runs then.
    pub guard: Word,
    /// What it does.
    pub action: Action,
    /// The format of its message, as for `$display`.
    pub format: Option<Ident>,
    /// What fills in the format.
    pub arguments: Vec<Argument>,
    /// The registers that a [call](Action::Call) sets.
    pub results: Vec<Word>,
    /// Its label.
    pub label: Option<Ident>,
    /// The position of its instance.
    pub instance: u32,
    /// Where it is.
    pub loc: Loc,
    /// The arm of a branch that it covers.
    pub(crate) arm: Option<u32>,
}

/// Something that the design requires to hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Assertion {
    /// What kind of statement it is.
    pub check: Check,
    /// The position of its instance.
    pub instance: u32,
    /// Its label.
    pub label: Option<Ident>,
    /// The format of its message.
    pub format: Option<Ident>,
    /// Where it is.
    pub loc: Loc,
    /// When it runs.
    pub when: When,
    /// The bit that is high if it fails then.
    pub fails: Word,
}

/// The statements that can fail.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Check {
    /// `assert`
    Assert,
    /// `assume`
    Assume,
    /// `$error`
    Error,
    /// `$fatal`
    Fatal,
    /// `cover`, which counts as failing when it is hit.
    Cover,
}

impl Check {
    /// What has happened when it fails.
    pub fn failure(self) -> &'static str {
        match self {
            Self::Assert => "assertion failed",
            Self::Assume => "assumption failed",
            Self::Error => "$error",
            Self::Fatal => "$fatal",
            Self::Cover => "cover hit",
        }
    }
}

/// When a task runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum When {
    /// Once, when the first inputs have settled.
    Start,
    /// When the design has settled, if the guard or an argument has changed.
    Change,
    /// When the domain at this position fires.
    Edge(u32),
}

impl When {
    /// The clock and the reset of its domain, if it has one.
    pub fn triggers(self, domains: &[Domain]) -> impl Iterator<Item = Word> + use<> {
        let domain = if let Self::Edge(domain) = self { domains[domain as usize] } else { Domain::default() };
        domain.clock.into_iter().chain(domain.reset)
    }
}

/// What a [`Task`] does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Action {
    /// Writes to standard output.
    Print,
    /// Writes to standard error.
    Log,
    /// Writes to the file of its first argument, which is a descriptor or a path.
    PrintToFile,
    /// Calls the [function](crate::Netlist::functions) at this position, with its arguments.
    Call(u32),
    /// Writes a line to standard error, after this word.
    Report(&'static str),
    /// Fails.
    Fail(Check),
    /// Ends the simulation.
    Finish,
}

/// What fills in the format of a [`Task`].
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// A number.
    Value {
        /// Its bits.
        word: Word,
        /// Whether it is printed with a sign.
        is_signed: bool,
    },
    /// A string.
    Text(Ident),
    /// `$time`
    Time,
    /// `$sformatf`, whose own arguments come next.
    Formatted {
        /// Its format.
        format: Ident,
        /// How many arguments it has.
        count: usize,
    },
}

/// How deep `$sformatf`s may nest, and how many arguments they may come to.
const NESTING: u32 = 16;
const ARGUMENTS: usize = 1 << 16;

/// The file descriptors that Verilog opens for standard output and standard error.
const STDOUT: [u64; 2] = [1, 0x8000_0001];
const STDERR: u64 = 0x8000_0002;

impl Task {
    /// The words among its arguments.
    pub fn values(&self) -> impl Iterator<Item = Word> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Value { word, .. } => Some(*word),
            _ => None,
        })
    }

    /// What decides whether it runs.
    pub fn triggers(&self, domains: &[Domain]) -> impl Iterator<Item = Word> + use<> {
        [self.guard].into_iter().chain(self.when.triggers(domains))
    }

    /// All that it depends on.
    pub fn words(&self, domains: &[Domain]) -> impl Iterator<Item = Word> {
        self.values().chain(self.results.iter().copied()).chain(self.triggers(domains))
    }

    pub(crate) fn assertion(&self) -> Option<Assertion> {
        let Self { action: Action::Fail(check), instance, label, format, loc, when, guard, .. } = *self
        else {
            return None;
        };
        Some(Assertion { check, instance, label, format, loc, when, fails: guard })
    }
}

/// Whether an op of any dialect, known or not, is named as one that can fail.
pub(crate) fn is_check(op: OpRef) -> bool {
    let is_word = |word| matches!(word, "assert" | "assume" | "error" | "fatal" | "require" | "ensure");
    op.name().split(['.', '_']).any(is_word)
}

fn is_cover(op: OpRef) -> bool {
    op.is::<sv::Cover>() || op.is::<sv::ConcurrentCover>() || op.is::<sv::CoverProperty>()
}

/// Appends a value to the arguments of a task.
fn add_argument(arguments: &mut Vec<Argument>, body: &Body, value: Value, frame: Frame, nesting: u32) {
    let sampled = |&value: &Value| body.get(value).map(|sv::Sampled { input }| input);
    let inner = std::iter::successors(Some(value), sampled).take(NESTING as usize).last().unwrap_or(value);
    let op = body.definer(inner);
    let function = body.get::<sv::System>(inner).map(|call| call.function.as_str());
    if let Some(sv::Sformatf { format, arguments: inner }) = body.get(inner)
        && nesting < NESTING
        && arguments.len() < ARGUMENTS
    {
        arguments.push(Argument::Formatted { format, count: inner.len() });
        inner.into_iter().for_each(|value| add_argument(arguments, body, value, frame, nesting + 1));
    } else if let Some(sv::ConstantStr { text }) = body.get(inner) {
        arguments.push(Argument::Text(text));
    } else if op.is_some_and(|op| op.is::<sv::Time>() || op.is::<sv::ShortTime>())
        || matches!(function, Some("time" | "stime" | "realtime"))
    {
        arguments.push(Argument::Time);
    } else if body.ty(value).width().is_none() {
        arguments.push(Argument::Text("x".into()));
    } else {
        let is_signed = matches!(function, Some("signed" | "countones" | "bits"));
        arguments.push(Argument::Value { word: frame.word(value), is_signed });
    }
}

impl Flattener<'_> {
    /// Adds the tasks of `op`, and says whether it is a kind of op that has any.
    pub(crate) fn add_tasks(&mut self, op: OpRef, frame: Frame) -> bool {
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
        } else if let Some(sv::ConcurrentCover { edge, clock, .. }) = op.get() {
            (Some((edge, clock)), None)
        } else if let Some(sv::CoverProperty { edge, clock, disable, .. }) = op.get() {
            (edge.zip(clock), disable)
        } else if matches!(op.name(), "sv.fatal" | "sv.error" | "sv.warning" | "sv.info") {
            let always = self.int(1, 1);
            self.add_task(op, When::Start, always, frame);
            return true;
        } else if op.is::<Invoke>() {
            (None, None)
        } else {
            return false;
        };
        if is_cover(op) && !self.elaboration.keeps_covers() {
            return true;
        }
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
        const ASSERTION: Action = Action::Fail(Check::Assert);
        const ASSUMPTION: Action = Action::Fail(Check::Assume);
        const COVER: Action = Action::Fail(Check::Cover);
        let (mut arguments, mut results) = (Vec::new(), Vec::new());
        let (action, cond, values) = match op.name() {
            _ if let Some(Invoke { function, inputs, .. }) = op.get() => {
                let (inputs, outputs) = operands.split_at(inputs as usize);
                results.extend(outputs.iter().map(|&output| frame.word(output)));
                arguments.extend(
                    inputs.iter().map(|&input| Argument::Value { word: frame.word(input), is_signed: false }),
                );
                (Action::Call(function), None, &[][..])
            }
            "sv.write" => (Action::Print, None, operands),
            "sv.fwrite" => match word::constant(body, operands[0]).and_then(|bits| bits.to_u64()) {
                Some(STDERR) => (Action::Log, None, &operands[1..]),
                Some(file) if STDOUT.contains(&file) => (Action::Print, None, &operands[1..]),
                _ if self.elaboration.host.is_none() => return self.skip(op),
                _ => {
                    let path = body.definer(operands[0]).and_then(sv::passes::opened_file);
                    add_argument(&mut arguments, body, path.unwrap_or(operands[0]), frame, 0);
                    (Action::PrintToFile, None, &operands[1..])
                }
            },
            "sv.finish" | "sv.stop" | "sv.exit" => (Action::Finish, None, operands),
            "sv.fatal" | "sv.fatal.procedural" => (Action::Fail(Check::Fatal), None, operands),
            "sv.error" | "sv.error.procedural" => (Action::Fail(Check::Error), None, operands),
            "sv.warning" | "sv.warning.procedural" => (Action::Report("warning"), None, operands),
            "sv.info" | "sv.info.procedural" => (Action::Report("info"), None, operands),
            "sv.assert" => (ASSERTION, Some(operands[0]), &operands[1..]),
            "sv.assume" => (ASSUMPTION, Some(operands[0]), &operands[1..]),
            "sv.assert.concurrent" => (ASSERTION, Some(operands[1]), &operands[2..]),
            "sv.assume.concurrent" => (ASSUMPTION, Some(operands[1]), &operands[2..]),
            "sv.assert_property" => (ASSERTION, Some(operands[0]), &[][..]),
            "sv.assume_property" => (ASSUMPTION, Some(operands[0]), &[][..]),
            _ if is_cover(op) && !self.elaboration.keeps_covers() => return,
            "sv.cover" | "sv.cover_property" => (COVER, Some(operands[0]), &[][..]),
            "sv.cover.concurrent" => (COVER, Some(operands[1]), &[][..]),
            "sv.fflush" | "sv.fclose" => return,
            _ => return self.skip(op),
        };
        if self.elaboration.no_assert && matches!(action, Action::Fail(_)) && action != COVER {
            return;
        }
        if let Some(cond) = cond {
            if body.ty(cond).width() != Some(1) {
                return self.skip(op);
            }
            let fails = if action == COVER { frame.word(cond) } else { self.not(frame.word(cond)) };
            guard = self.apply(Prim::And, &[guard, fails]);
        }
        values.iter().for_each(|&value| add_argument(&mut arguments, body, value, frame, 0));
        let text = |name| op.attr(name)?.as_string();
        self.netlist.tasks.push(Task {
            when,
            guard,
            action,
            format: text(ident!("format_string")).or_else(|| text(ident!("message"))),
            arguments,
            results,
            arm: coverage::arm_of(op),
            label: text(ident!("label")),
            instance: frame.instance,
            loc: op.loc(),
        });
    }
}
