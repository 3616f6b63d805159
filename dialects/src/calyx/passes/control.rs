//! Turns control, static and dynamic, into a one-hot state machine that drives the groups' `go`
//! holes and the component's `done`.
//!
//! A pulse starts a statement, and the statement gives a pulse in the cycle after its last, which
//! starts the next. So control itself takes no cycles: a loop tests its condition in the first cycle
//! of its body, and a group starts in the cycle in which the one before it signals `done`. A cycle
//! is spent only where a signal is [late](Arrival::Late), or a `done` is left over.

use super::Editor;
use super::flow::{Arrival, Flow, drivers, is_done};
use super::promote::PROMOTED;
use super::signals::Signals;
use crate::calyx::cell::declared_latency;
use crate::calyx::control::barrier;
use crate::calyx::{
    Control, Cycle, Empty, Enable, GroupDone, GroupGo, Hole, HoleKind, If, Latencies, Netlist, Par, Role,
    StaticGroup, StaticIf, StaticPar, While,
};
use crate::calyx::{is_marked, named_group, names, ports, section};
use crate::comb::{Or, Predicate};
use gatewright_ir::pass::Pass;
use gatewright_ir::{
    Attr, Block, Body, Ident, Op, OpRef, Result, Scope, SymbolRef, Type, Value, ensure, ident,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The most statements in a row that a pulse may skip within one cycle. It bounds the critical path.
const SKIPS: u32 = 4;

/// `calyx-lower-control`
pub fn lower_control() -> Pass {
    Pass::on_body("calyx-lower-control", "Turn control into a state machine", |body, cx| {
        lower(body, cx.scope())
    })
    .only_on("calyx.component")
}

/// How a statement ends. Neither signal depends on its start within a cycle, so loops and joins
/// make no combinational cycle, and may start again in the cycle in which they end.
#[derive(Clone, Copy)]
struct Exit {
    /// Pulses in the cycle after the statement's last.
    later: Value,
    /// Whether the statement would take no time if it started now; then `later` does not pulse.
    skip: Value,
}

/// The threads that wait at one barrier of a `par`.
struct Barrier {
    release: Value,
    waiting: IndexMap<Op, Vec<Value>>,
}

struct Machine<'a> {
    s: Signals<'a>,
    netlist: &'a Netlist,
    latencies: Latencies,
    flow: Flow,
    holes: FxHashMap<Ident, Value>,
    /// When each `calyx.cycle` is high, for each statement that enables its group.
    windows: IndexMap<Op, Vec<Value>>,
    /// For each `par` around the statement at hand: the thread that holds it, and the barriers.
    threads: Vec<(Op, IndexMap<u64, Barrier>)>,
    /// Whether the statement at hand must take exactly its latency.
    is_exact: bool,
}

fn lower(body: &mut Body, scope: Scope) -> Result<()> {
    let (component, netlist) = (scope.owner(), Netlist::of(body, scope)?);
    let Some(control) = section::<Control>(body) else { return Ok(()) };
    let statements = body.ops(control).map(OpRef::id).collect_vec();
    let Some((go, done)) = netlist.own(Role::Go).zip(netlist.own(Role::Done)) else {
        ensure!(statements.is_empty(), component, "has control, so it needs a `go` and a `done` port");
        return Ok(());
    };
    let drives_done = drivers(body, done).any(|op| op.block() == netlist.wires());
    let (latencies, promised) =
        (Latencies::of(body, &netlist)?, declared_latency(component, &ports(component)));
    let found = latencies.of_block(body, Some(control));
    // Callers rely on a component that is written as static throughout being so, declared or not.
    let is_promoted = |op| netlist.group(body, op).is_some_and(|group| is_marked(group, PROMOTED));
    let is_written_static = !body.ops(control).flat_map(OpRef::walk).any(is_promoted);
    let promised = promised.or(found.filter(|&cycles| cycles > 0 && is_written_static));
    if let Some(promised) = promised {
        ensure!(
            found.is_some_and(|found| found <= promised),
            component,
            "promises to take {promised} cycles, but its control may take more"
        );
    }
    let (flow, holes, windows, threads) = Default::default();
    let s = Signals::new(Editor::new(body, scope));
    let mut machine = Machine {
        s,
        netlist: &netlist,
        latencies,
        flow,
        holes,
        windows,
        threads,
        is_exact: promised.is_some(),
    };
    machine.time_driven_groups()?;
    let ending = machine.component(control, go, promised.zip(found), is_entry(component))?;
    if !drives_done {
        machine.s.drive(done, ending);
    }
    for (cycle, windows) in std::mem::take(&mut machine.windows) {
        let value = machine.s.or(&windows);
        machine.s.editor.replace(cycle, &[value])?;
    }
    body.erase_all(&statements)
}

fn is_entry(component: OpRef) -> bool {
    component.parent().and_then(|root| root.attr(names::ENTRY_POINT.into())).and_then(Attr::as_string)
        == component.symbol()
}

impl Machine<'_> {
    /// Returns `done`, which follows from state alone: the caller withdraws the inputs when it
    /// rises. `fixed` is the promised latency, with that of the control.
    fn component(
        &mut self,
        control: Block,
        go: Value,
        fixed: Option<(u64, u64)>,
        is_entry: bool,
    ) -> Result<Value> {
        let (start, (busy, set_busy)) = (self.s.editor.back_edge(Type::BIT), self.s.flip_flop("busy")?);
        let exit = self.sequence(Some(control), start)?;
        let done = match fixed {
            Some((promised, found)) if promised != found => self.s.wait(start, promised)?,
            _ => {
                let skipped = self.s.and(&[start, exit.skip]);
                let (now, later) = if self.s.foreign.contains(&exit.later) {
                    (self.s.zero, self.s.or(&[skipped, exit.later]))
                } else {
                    (exit.later, skipped)
                };
                let later = self.s.delay(later)?;
                self.s.or(&[now, later])
            }
        };
        // A static callee runs back to back. Any other caller may still hold `go` when `done` rises.
        let working = self.s.unless(busy, done);
        let blocked = match fixed.filter(|_| !is_entry) {
            Some((1, _)) => self.s.zero,
            Some(_) => working,
            None => busy,
        };
        let begins = self.s.unless(go, blocked);
        let next = self.s.or(&[begins, working]);
        self.s.drive(set_busy, next);
        self.s.editor.replace_uses(start, begins);

        Ok(done)
    }

    /// Gives a counter to each static group whose `go` an assignment drives. The group starts again
    /// each time that it ends while `go` is high.
    fn time_driven_groups(&mut self) -> Result<()> {
        let body: &Body = &self.s.editor;
        let is_driven = |op: Op| drivers(body, body.op(op).result(0)).next().is_some();
        let driven = body.all::<Hole>().into_iter().filter(|&(op, _)| is_driven(op));
        let groups = driven.filter_map(|(op, _)| self.netlist.group(body, body.op(op)));
        let groups = groups.filter_map(|group| Some((group.id(), group.get::<StaticGroup>()?)));
        for (group, StaticGroup { name, latency }) in groups.unique_by(|it| it.0).collect_vec() {
            let cycles =
                self.s.editor.op(group).inner_ops(0).filter_map(|op| Some((op.id(), op.get::<Cycle>()?)));
            let cycles = cycles.collect_vec();
            if cycles.is_empty() {
                continue;
            }
            let go = self.s.editor.value(Hole { group: SymbolRef(name.0), kind: HoleKind::Go });
            let count = if latency == 1 { self.s.zero } else { self.s.counter(latency, |_, _| go)? };
            for (op, cycle) in cycles {
                let from = self.s.compare(Predicate::Uge, count, cycle.range().start);
                let to = self.s.compare(Predicate::Ule, count, cycle.range().end - 1);
                let window = self.s.and(&[from, to]);
                self.s.editor.replace(op, &[window])?;
            }
        }
        Ok(())
    }

    /// Shows a statement at work, if it is watched.
    fn show(&mut self, statement: Op, signal: Value) {
        let wire = self.s.editor.op(statement).attr(names::WATCH.into()).and_then(Attr::as_string);
        if let Some((_, input)) = wire.and_then(|name| self.netlist.cell(name)?.port("in")) {
            self.s.drive(input, signal);
        }
    }

    fn timed(&self, later: Value) -> Exit {
        Exit { later, skip: self.s.zero }
    }

    fn nothing(&self) -> Exit {
        Exit { later: self.s.zero, skip: self.s.one }
    }

    /// The pulse that starts whatever follows.
    fn next(&mut self, start: Value, exit: Exit) -> Value {
        let skipped = self.s.and(&[start, exit.skip]);
        self.s.or(&[skipped, exit.later])
    }

    /// [`Machine::next`] for the body of a loop, which takes a cycle even if it has nothing to do.
    fn again(&mut self, start: Value, exit: Exit) -> Result<Value> {
        let skipped = self.s.and(&[start, exit.skip]);
        let skipped = self.s.delay(skipped)?;
        Ok(self.s.or(&[skipped, exit.later]))
    }

    fn sequence(&mut self, block: Option<Block>, mut start: Value) -> Result<Exit> {
        let (mut whole, mut skips) = (self.nothing(), 0);
        for op in block.into_iter().flat_map(|block| self.s.editor.ops(block)).map(OpRef::id).collect_vec() {
            if skips == SKIPS {
                start = self.s.delay(start)?;
                (whole, skips) = (self.timed(start), 0);
            }
            let exit = stacker::maybe_grow(128 << 10, 2 << 20, || self.statement(op, start))?;
            whole = Exit { later: self.next(whole.later, exit), skip: self.s.and(&[whole.skip, exit.skip]) };
            start = if whole.skip == self.s.zero { whole.later } else { self.next(start, exit) };
            skips = if exit.skip == self.s.zero { 0 } else { skips + u32::from(exit.skip != self.s.one) };
        }
        Ok(whole)
    }

    fn statement(&mut self, id: Op, mut start: Value) -> Result<Exit> {
        let (latency, loc) = (self.latencies.get(id), self.s.editor.op(id).loc());
        self.s.editor.locate(loc);
        if latency == Some(0) {
            return Ok(self.nothing());
        }
        if latency.is_some() && !self.is_exact {
            if self.reads_done(id) {
                start = self.s.delay(start)?;
            }
            self.is_exact = true;
            let exit = self.statement(id, start);
            self.is_exact = false;
            return exit;
        }
        let op = self.s.editor.op(id);
        let (blocks, count) = ([op.inner(0), op.inner(1)], op.attr(ident!("count")).and_then(Attr::as_u64));
        match () {
            () if op.is::<Enable>() => self.enable(id, start),
            () if op.is::<Empty>() => self.wait_at_barrier(id, start),
            () if op.is::<Par>() || op.is::<StaticPar>() => self.par(id, start),
            () if op.is::<If>() => self.branch(id, blocks, start),
            () if op.is::<StaticIf>() => self.static_branch(id, blocks, start),
            () if op.is::<While>() => self.while_loop(id, blocks[0], start),
            () if op.regions().is_empty() => Err(op.error("must be lowered before control is")),
            () if op.name().ends_with("repeat") => self.repeat(count.unwrap_or_default(), blocks[0], start),
            () => self.sequence(blocks[0], start),
        }
    }

    /// Whether a static statement could take the `done` of the one before it for its own.
    fn reads_done(&mut self, statement: Op) -> bool {
        let body: &Body = &self.s.editor;
        let groups = body
            .op(statement)
            .walk()
            .filter_map(|op| self.netlist.group(body, op))
            .filter(|&group| !is_marked(group, PROMOTED));
        let mut read = groups.flat_map(|group| group.inner_ops(0)).flat_map(OpRef::operands);
        read.any(|&value| self.flow.facts(body, self.netlist, value).sees_done)
    }

    /// Activates the group that a statement names, if any, whenever `active` is high.
    fn activate(&mut self, statement: Op, active: Value) {
        self.show(statement, active);
        let Some(name) = named_group(self.s.editor.op(statement)) else { return };
        let hole = *self
            .holes
            .entry(name)
            .or_insert_with(|| self.s.editor.value(Hole { group: SymbolRef(name), kind: HoleKind::Go }));
        self.s.drive(hole, active);
    }

    fn enable(&mut self, id: Op, start: Value) -> Result<Exit> {
        let group = self
            .netlist
            .group(&self.s.editor, self.s.editor.op(id))
            .expect("the verifier has found the group");
        let Some(StaticGroup { latency, .. }) = group.get() else {
            return self.dynamic_group(id, group.id(), start);
        };
        for (cycle, range) in
            group.inner_ops(0).filter_map(|op| Some((op.id(), op.get::<Cycle>()?.range()))).collect_vec()
        {
            let window = self.s.during(start, latency, range)?;
            // An op of its own follows `window` if that is a back edge.
            let window = self.s.editor.value(Or { inputs: [window].into_iter().collect(), two_state: true });
            self.windows.entry(cycle).or_default().push(window);
        }
        let active = self.s.during(start, latency, 0..latency)?;
        self.activate(id, active);
        self.s.wait(start, latency).map(|later| self.timed(later))
    }

    /// The group holds back for a cycle if a `done` that it reads is still high.
    fn dynamic_group(&mut self, id: Op, group: Op, start: Value) -> Result<Exit> {
        let (done, mut stale) = (self.done(group), Vec::new());
        let (body, netlist): (&Body, _) = (&self.s.editor, self.netlist);
        for op in body.op(group).inner_ops(0) {
            for &value in op
                .operands()
                .iter()
                .filter(|&&value| body.home(value) != Some(op.block()) && !netlist.is_sink(value))
            {
                let facts = self.flow.facts(body, netlist, value);
                let is_testable = is_done(netlist, value) && facts.arrival != Arrival::Late;
                stale.extend(facts.sees_done.then_some(if is_testable { value } else { self.s.one }));
            }
        }
        let arrival = self.arrival(done);
        let op = self.s.editor.op(id);
        if arrival == Arrival::Late
            && op.parent().is_some_and(|op| op.is::<Control>())
            && op.previous().or(op.next()).is_none()
        {
            return self.sole_group(id, done, start);
        }
        stale.push(done);
        let stem = format!("{}_running", named_group(self.s.editor.op(id)).unwrap_or_default());
        let (stale, (running, set_running)) = (self.s.or(&stale), self.s.flip_flop(&stem)?);
        let (begins, goes_on) = (self.s.unless(start, stale), self.s.unless(running, done));
        let (active, next, ends) =
            (self.s.or(&[begins, goes_on]), self.s.or(&[start, goes_on]), self.s.and(&[running, done]));
        self.activate(id, active);
        self.s.drive(set_running, next);
        let later = if arrival == Arrival::Late { self.s.delay(ends)? } else { ends };
        Ok(self.timed(later))
    }

    /// A group that is the whole control stays active in the cycle of its `done`, which may
    /// therefore depend on that.
    fn sole_group(&mut self, id: Op, done: Value, start: Value) -> Result<Exit> {
        let (running, set_running) = self.s.flip_flop("running")?;
        let active = self.s.or(&[start, running]);
        let (goes_on, ends) = (self.s.unless(active, done), self.s.and(&[active, done]));
        self.activate(id, active);
        self.s.drive(set_running, goes_on);
        self.s.delay(ends).map(|later| self.timed(later))
    }

    /// When a group is done. The logic for that moves out of the group, so that it can be used here.
    fn done(&mut self, group: Op) -> Value {
        let operands = self
            .s
            .editor
            .op(group)
            .inner_ops(0)
            .find(|op| op.is::<GroupDone>())
            .expect("a group has a `done`")
            .operands()
            .to_vec();
        let mut pending = operands.clone();
        while let Some(value) = pending.pop() {
            let editor = &mut self.s.editor;
            let Some(op) =
                editor.definer(value).filter(|op| op.parent().is_some_and(|parent| parent.id() == group))
            else {
                continue;
            };
            if op.is::<GroupGo>() {
                let hole = Hole {
                    group: SymbolRef(editor.op(group).symbol().unwrap_or_default()),
                    kind: HoleKind::Go,
                };
                let hole = editor.value(hole);
                editor.replace_uses(value, hole);
                return self.done(group);
            }
            pending.extend(op.operands());
            let (op, point) = (op.id(), editor.point());
            editor.move_op(op, point);
        }
        self.s.and(&operands)
    }

    fn arrival(&mut self, value: Value) -> Arrival {
        let arrival = self.flow.facts(&self.s.editor, self.netlist, value).arrival;
        if arrival != Arrival::Stored {
            self.s.foreign.insert(value);
        }
        arrival
    }

    /// The condition of a statement, and whether it can be acted on in the cycle of the test.
    fn condition(&mut self, id: Op) -> (Value, bool) {
        let (cond, with) = (self.s.editor.op(id).operands()[0], named_group(self.s.editor.op(id)));
        (cond, self.arrival(cond) != Arrival::Late && with.is_none())
    }

    /// The pulses for a condition that holds, and for one that does not.
    fn decide(&mut self, id: Op, test: Value, cond: Value, is_early: bool) -> Result<[Value; 2]> {
        self.activate(id, test);
        let [yes, no] = [self.s.and(&[test, cond]), self.s.unless(test, cond)];
        Ok(if is_early { [yes, no] } else { [self.s.delay(yes)?, self.s.delay(no)?] })
    }

    fn branch(&mut self, id: Op, blocks: [Option<Block>; 2], start: Value) -> Result<Exit> {
        let (cond, is_early) = self.condition(id);
        let [yes, no] = self.decide(id, start, cond, is_early)?;
        let (then, otherwise) = (self.sequence(blocks[0], yes)?, self.sequence(blocks[1], no)?);
        if !is_early {
            let ends = [self.next(yes, then), self.next(no, otherwise)];
            let later = self.s.or(&ends);
            return Ok(self.timed(later));
        }
        let skips = [self.s.and(&[then.skip, cond]), self.s.unless(otherwise.skip, cond)];
        Ok(Exit { later: self.s.or(&[then.later, otherwise.later]), skip: self.s.or(&skips) })
    }

    fn static_branch(&mut self, id: Op, blocks: [Option<Block>; 2], start: Value) -> Result<Exit> {
        let [yes, no] = self.decide(id, start, self.s.editor.op(id).operands()[0], true)?;
        self.sequence(blocks[0], yes)?;
        self.sequence(blocks[1], no)?;
        self.s.wait(start, self.latencies.get(id).expect("it is static")).map(|later| self.timed(later))
    }

    fn while_loop(&mut self, id: Op, body: Option<Block>, start: Value) -> Result<Exit> {
        let ((cond, is_early), edge) = (self.condition(id), self.s.editor.back_edge(Type::BIT));
        let test = self.s.or(&[start, edge]);
        let [yes, no] = self.decide(id, test, cond, is_early)?;
        let exit = self.sequence(body, yes)?;
        let again = if is_early { self.again(yes, exit)? } else { self.next(yes, exit) };
        self.s.editor.replace_uses(edge, again);
        Ok(if is_early {
            Exit { later: self.s.unless(again, cond), skip: self.s.not(cond) }
        } else {
            self.timed(no)
        })
    }

    fn repeat(&mut self, count: u64, body: Option<Block>, start: Value) -> Result<Exit> {
        if count < 2 {
            return self.sequence(body.filter(|_| count == 1), start);
        }
        let edge = self.s.editor.back_edge(Type::BIT);
        let begins = self.s.or(&[start, edge]);
        let exit = self.sequence(body, begins)?;
        let again = self.again(begins, exit)?;
        let finished = self.s.counter(count, |_, _| again)?;
        let is_last = self.s.compare(Predicate::Eq, finished, count - 1);
        let (more, later) = (self.s.unless(again, is_last), self.s.and(&[again, is_last]));
        self.s.editor.replace_uses(edge, more);
        Ok(self.timed(later))
    }

    fn par(&mut self, id: Op, start: Value) -> Result<Exit> {
        self.show(id, start);
        let threads = self.s.editor.op(id).inner_ops(0).map(OpRef::id).collect_vec();
        // Of the static threads, only the longest need be waited for, unless another is held back.
        let is_plain = threads
            .iter()
            .map(|&op| self.latencies.get(op).is_some() && (self.is_exact || !self.reads_done(op)))
            .collect_vec();
        let longest = threads
            .iter()
            .zip(&is_plain)
            .filter(|(_, is_plain)| **is_plain)
            .map(|(&op, _)| op)
            .max_by_key(|&op| self.latencies.get(op));
        let mut exits = Vec::new();
        self.threads.push((id, IndexMap::new()));
        for (thread, is_plain) in threads.into_iter().zip(is_plain) {
            self.threads.last_mut().expect("it was just pushed").0 = thread;
            let exit = stacker::maybe_grow(128 << 10, 2 << 20, || self.statement(thread, start))?;
            exits.extend((!is_plain || Some(thread) == longest).then_some(exit));
        }
        for Barrier { release, waiting } in self.threads.pop().expect("it was pushed above").1.into_values() {
            let arrived = waiting.values().map(|places| self.s.or(places)).collect_vec();
            let all = self.s.and(&arrived);
            self.s.editor.replace_uses(release, all);
        }
        exits.retain(|exit| exit.skip != self.s.one);
        match exits[..] {
            [] => Ok(self.nothing()),
            [only] => Ok(only),
            _ => self.join(start, &exits),
        }
    }

    /// Ends when the last thread does. A flip-flop remembers each one that has.
    fn join(&mut self, start: Value, exits: &[Exit]) -> Result<Exit> {
        let flags: Vec<_> = exits.iter().map(|_| self.s.flip_flop("joined")).try_collect()?;
        let ended =
            exits.iter().zip(&flags).map(|(exit, &(flag, _))| self.s.or(&[flag, exit.later])).collect_vec();
        let (later, skip) =
            (self.s.and(&ended), self.s.and(&exits.iter().map(|exit| exit.skip).collect_vec()));
        let begins = self.s.unless(start, skip);
        for ((exit, (_, set_flag)), ended) in exits.iter().zip(flags).zip(ended) {
            let causes = [self.s.unless(ended, later), self.s.and(&[begins, exit.skip])];
            let next = self.s.or(&causes);
            self.s.drive(set_flag, next);
        }
        Ok(Exit { later, skip })
    }

    fn wait_at_barrier(&mut self, id: Op, start: Value) -> Result<Exit> {
        let (number, loc) = (barrier(self.s.editor.op(id)).unwrap_or_default(), self.s.editor.op(id).loc());
        let (waiting, set_waiting) = self.s.flip_flop("waiting")?;
        let (thread, barriers) =
            self.threads.last_mut().ok_or_else(|| loc.error("`@sync` must be within a `par`"))?;
        let barrier = barriers.entry(number).or_insert_with(|| Barrier {
            release: self.s.editor.back_edge(Type::BIT),
            waiting: IndexMap::new(),
        });
        barrier.waiting.entry(*thread).or_default().push(waiting);
        let release = barrier.release;
        let (stays, later) = (self.s.unless(waiting, release), self.s.and(&[waiting, release]));
        let next = self.s.or(&[start, stays]);
        self.s.drive(set_waiting, next);
        self.show(id, later);
        Ok(self.timed(later))
    }
}
