//! Runs a process once, on symbols, to find what it leaves in each variable.

mod outcome;

use super::place::Place;
use super::{Raiser, is_declaration};
use crate::comb::{Logic, Predicate};
use crate::hw;
use crate::sv::{self, Case, CasePattern, CaseStyle, Edge, ResetStyle};
use crate::word::Meaning;
use gatewright_ir::{Bits, Block, Op, OpRef, OpState, Result, Value};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most statements that the loops of one process may come to.
const UNROLLED: u64 = 1 << 20;

#[derive(Clone, PartialEq)]
enum Timing {
    Initial,
    Combinational,
    Edges(Vec<(Edge, Value)>),
}

/// A variable, after some statements.
#[derive(Clone)]
struct Assigned {
    value: Value,
    /// The bits that are written on every path, and on some.
    always: Bits,
    sometimes: Bits,
}

type Assignments = IndexMap<Value, Assigned>;

struct Process {
    timing: Timing,
    /// What each open branch has assigned, outermost first.
    scopes: Vec<Assignments>,
    /// Whether each variable is assigned with `=`, as opposed to `<=`.
    is_blocking: FxHashMap<Value, bool>,
    /// The values that stand for those of the process.
    values: FxHashMap<Value, Value>,
    /// Values from outside that read what the process assigns with `=`, so must be computed in place.
    stale: FxHashSet<Value>,
    refreshed: FxHashMap<Value, Value>,
    tasks: Vec<(Option<Value>, OpState, gatewright_ir::Loc)>,
    unrolled: u64,
}

impl Process {
    fn assigned(&self, variable: Value) -> Option<&Assigned> {
        self.scopes.iter().rev().find_map(|scope| scope.get(&variable))
    }

    fn set(&mut self, variable: Value, assigned: Assigned) {
        self.refreshed.clear();
        self.scopes.last_mut().expect("a process has a scope").insert(variable, assigned);
    }
}

impl Raiser<'_> {
    /// Builds what stands for `id`, if it is a process.
    pub(super) fn raise_process(&mut self, id: Op) -> Result<bool> {
        let op = self.b.op(id);
        let (blocks, mut reset) = ([op.inner(0), op.inner(1)], None);
        let timing = if let Some(sv::Always { signals, edges }) = op.get() {
            if edges.is_empty() {
                Timing::Combinational
            } else {
                Timing::Edges(edges.into_iter().zip(signals).collect())
            }
        } else if let Some(process) = op.get::<sv::AlwaysFF>() {
            reset = process.reset_edge.zip(process.reset);
            let asynchronous = reset.filter(|_| process.reset_style == Some(ResetStyle::Async));
            Timing::Edges([(process.edge, process.clock)].into_iter().chain(asynchronous).collect())
        } else if op.is::<sv::AlwaysComb>() {
            Timing::Combinational
        } else if op.is::<sv::Initial>() {
            Timing::Initial
        } else {
            return Ok(false);
        };
        let (is_blocking, values, refreshed, tasks) = Default::default();
        let (scopes, stale) = (vec![Assignments::new()], self.stale_values(id));
        let mut p = Process { timing, scopes, is_blocking, values, stale, refreshed, tasks, unrolled: 0 };
        match reset {
            Some(event) => {
                let active = self.rising(event);
                self.branch(&mut p, &[(active, blocks[1])], blocks[0], None)?;
            }
            None => self.run(&mut p, blocks[0], None)?,
        }
        let loc = self.b.op(id).loc();
        self.b.locate(loc);
        for (variable, assigned) in p.scopes.swap_remove(0) {
            self.commit(id, &p.timing, variable, assigned)?;
        }
        self.keep_tasks(p);
        Ok(true)
    }

    fn stale_values(&mut self, process: Op) -> FxHashSet<Value> {
        let targets = self
            .b
            .op(process)
            .walk()
            .filter_map(OpRef::get::<sv::BlockingAssign>)
            .map(|assign| assign.target)
            .collect_vec();
        let mut pending = targets
            .into_iter()
            .filter_map(|target| Some(self.place(target)?.variable))
            .unique()
            .collect_vec();
        let mut stale = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let follows = |op: &OpRef| {
                let is_part =
                    op.def().dialect() == "sv" && op.results().len() == 1 && hw::referent(op.ty()).is_some();
                op.parent().is_none()
                    && !op.is::<hw::Wire>()
                    && (is_part || op.is::<sv::ReadInOut>() || Meaning::of(*op).is_some())
            };
            pending.extend(
                self.b
                    .users(value)
                    .filter(follows)
                    .flat_map(OpRef::results)
                    .filter(|&result| stale.insert(result)),
            );
        }
        stale
    }

    /// The value that an operand has at this point of the process.
    fn operand(&mut self, p: &mut Process, value: Value) -> Value {
        if let Some(&known) = p.values.get(&value).or_else(|| p.refreshed.get(&value)) {
            return known;
        }
        let Some(op) = self.b.definer(value).filter(|_| p.stale.contains(&value)) else { return value };
        let (id, index) = (op.id(), op.result_index(value).expect("it is the definer"));
        p.refreshed.insert(value, value);
        let fresh = stacker::maybe_grow(64 << 10, 1 << 20, || self.compute(p, id))[index];
        p.refreshed.insert(value, fresh);
        fresh
    }

    fn place_within(&mut self, p: &mut Process, reference: Value) -> Option<Place> {
        self.place_with(reference, &mut |this, index| this.operand(p, index))
    }

    fn resolved(&mut self, p: &mut Process, op: Op) -> OpState {
        let mut state = OpState::of(self.b.op(op));
        state.operands.iter_mut().for_each(|value| *value = self.operand(p, *value));
        state
    }

    /// The results of an expression, built outside the process.
    fn compute(&mut self, p: &mut Process, id: Op) -> Vec<Value> {
        if let Some(sv::Sampled { input }) = self.b.op(id).get() {
            return vec![self.operand(p, input)];
        }
        if let Some(sv::ReadInOut { input }) = self.b.op(id).get()
            && let Some(place) = self.place_within(p, input)
        {
            let current = match p.assigned(place.variable).filter(|_| p.is_blocking[&place.variable]) {
                Some(assigned) => Some(assigned.value),
                None => (p.timing == Timing::Initial && place.address.is_none())
                    .then(|| self.unassigned(p, place.variable).value),
            };
            let (value, ty) = (self.read(&place, current), self.b.op(id).ty());
            return vec![self.b.cast(value, ty)];
        }
        let state = self.resolved(p, id);
        let copy = self.b.insert(&state);
        self.b.op(copy).results().collect()
    }

    fn unassigned(&mut self, p: &Process, variable: Value) -> Assigned {
        let variable = &self.variables[&variable];
        let value = match p.timing {
            Timing::Initial => variable.initial.unwrap_or_else(|| self.b.int(variable.width, 0)),
            _ => variable.value,
        };
        Assigned { value, always: Bits::zero(variable.width), sometimes: Bits::zero(variable.width) }
    }

    fn current(&mut self, p: &Process, variable: Value) -> Assigned {
        p.assigned(variable).cloned().unwrap_or_else(|| self.unassigned(p, variable))
    }

    fn run(&mut self, p: &mut Process, block: Option<Block>, guard: Option<Value>) -> Result<()> {
        let ops = block.into_iter().flat_map(|block| self.b.ops(block)).map(OpRef::id).collect_vec();
        stacker::maybe_grow(64 << 10, 1 << 20, || {
            ops.into_iter().try_for_each(|op| self.statement(p, op, guard))
        })
    }

    fn statement(&mut self, p: &mut Process, id: Op, guard: Option<Value>) -> Result<()> {
        let loc = self.b.op(id).loc();
        self.b.locate(loc);
        let op = self.b.op(id);
        let blocks = [op.inner(0), op.inner(1)];
        if let Some(sv::If { cond }) = op.get() {
            let cond = self.operand(p, cond);
            self.branch(p, &[(cond, blocks[0])], blocks[1], guard)
        } else if let Some(case) = op.get() {
            self.case(p, id, case, guard)
        } else if let Some(sv::For { start, end, step, .. }) = op.get() {
            self.unroll(p, id, [start, end, step], guard)
        } else if let Some(sv::BlockingAssign { target, value }) = op.get() {
            self.store(p, id, target, value, guard)
        } else if let Some(sv::NonblockingAssign { target, value }) = op.get() {
            self.store(p, id, target, value, guard)
        } else if let Some(load) = op.get().filter(|_| p.timing == Timing::Initial && guard.is_none()) {
            self.load_memory(id, load)
        } else if is_declaration(op) {
            gatewright_ir::ensure!(
                op.operands().is_empty(),
                op,
                "cannot be raised with an initial value within a process"
            );
            Ok(())
        } else if op.results().len() == 1 && hw::referent(op.ty()).is_some() {
            let reference = op.result(0);
            if self.place(reference).is_none() {
                let copy = self.compute(p, id)[0];
                p.values.insert(reference, copy);
            }
            Ok(())
        } else {
            gatewright_ir::ensure!(op.regions().is_empty(), op, "cannot be raised");
            let results = op.results();
            if !op.is::<sv::ReadInOut>() {
                self.check_untouched(id)?;
            }
            if results.len() == 0 {
                let state = self.resolved(p, id);
                p.tasks.push((guard, state, loc));
            } else {
                let values = self.compute(p, id);
                p.values.extend(results.zip(values));
            }
            Ok(())
        }
    }

    fn store(
        &mut self,
        p: &mut Process,
        id: Op,
        target: Value,
        value: Value,
        guard: Option<Value>,
    ) -> Result<()> {
        let place = self.place_within(p, target).ok_or_else(|| self.foreign_target(id))?;
        let value = self.operand(p, value);
        let value = self.b.packed(value);
        if let (Some(index), Timing::Edges(events)) = (place.address, &p.timing) {
            self.write_memory(&place, index, value, events[0], guard);
            return Ok(());
        }
        let is_blocking = self.b.op(id).is::<sv::BlockingAssign>();
        if *p.is_blocking.entry(place.variable).or_insert(is_blocking) != is_blocking {
            return Err(self
                .b
                .op(id)
                .error("cannot be raised: this process assigns the variable with both `=` and `<=`"));
        }
        let before = self.current(p, place.variable);
        let span = place.span(before.always.width());
        let always = if place.offset().is_some() { &before.always | &span } else { before.always };
        let value = self.write(before.value, &place.steps, value);
        p.set(place.variable, Assigned { value, always, sometimes: &before.sometimes | &span });
        Ok(())
    }

    /// Runs the first arm whose condition holds, or else `otherwise`.
    fn branch(
        &mut self,
        p: &mut Process,
        arms: &[(Value, Option<Block>)],
        mut otherwise: Option<Block>,
        mut guard: Option<Value>,
    ) -> Result<()> {
        let mut outcomes = Vec::new();
        for &(cond, block) in arms {
            match self.constant(cond).map(|bits| bits.is_ones()) {
                Some(false) => continue,
                Some(true) => {
                    otherwise = block;
                    break;
                }
                None => {}
            }
            let inverse = self.b.not(cond);
            let [taken, passed] =
                [cond, inverse].map(|cond| guard.map_or(cond, |guard| self.b.and(&[guard, cond])));
            outcomes.push((cond, self.scoped(p, block, Some(taken))?));
            guard = Some(passed);
        }
        let last = self.scoped(p, otherwise, guard)?;
        for variable in
            outcomes.iter().flat_map(|(_, scope)| scope.keys()).chain(last.keys()).copied().unique()
        {
            let before = self.current(p, variable);
            let mut merged = last.get(&variable).unwrap_or(&before).clone();
            for (cond, scope) in outcomes.iter().rev() {
                let arm = scope.get(&variable).unwrap_or(&before);
                let value = if arm.value == merged.value {
                    arm.value
                } else {
                    self.b.mux(*cond, arm.value, merged.value)
                };
                merged = Assigned {
                    value,
                    always: &arm.always & &merged.always,
                    sometimes: &arm.sometimes | &merged.sometimes,
                };
            }
            p.set(variable, merged);
        }
        Ok(())
    }

    fn scoped(&mut self, p: &mut Process, block: Option<Block>, guard: Option<Value>) -> Result<Assignments> {
        p.scopes.push(Assignments::new());
        self.run(p, block, guard)?;
        p.refreshed.clear();
        Ok(p.scopes.pop().expect("it has just been pushed"))
    }

    fn case(&mut self, p: &mut Process, id: Op, case: Case, guard: Option<Value>) -> Result<()> {
        let selector = self.operand(p, case.selector);
        let names = hw::enum_names(self.b.ty(selector)).map(<[_]>::len);
        let selector = self.b.packed(selector);
        let width = self.b.width(selector);
        let wildcards = match case.style {
            Some(CaseStyle::IgnoreX) => "xz",
            Some(CaseStyle::IgnoreZ) => "z",
            _ => "",
        };
        let (mut arms, mut cubes, mut otherwise) = (Vec::new(), Vec::new(), None);
        for (index, pattern) in case.patterns.iter().enumerate() {
            let block = self.b.op(id).inner(index);
            let (care, bits) = match pattern {
                CasePattern::Default => {
                    otherwise = otherwise.or(Some(block));
                    continue;
                }
                CasePattern::Enum(value) => {
                    (Bits::ones(width), Bits::from_u64(width, value.number().unwrap_or(0)))
                }
                CasePattern::Digits(digits)
                    if digits.chars().all(|c| "01".contains(c) || wildcards.contains(c)) =>
                {
                    let number = |digits: String| {
                        Bits::parse(&digits, 2).map_or(Bits::zero(width), |bits| bits.resize(width))
                    };
                    (
                        number(digits.replace('0', "1").replace(['x', 'z'], "0")),
                        number(digits.replace(['x', 'z'], "0")),
                    )
                }
                CasePattern::Digits(_) => continue,
            };
            let [mask, expected] = [&care, &bits].map(|bits| self.b.constant(bits));
            let masked = if care.is_ones() { selector } else { self.b.and(&[selector, mask]) };
            arms.push((self.b.compare(Predicate::Eq, masked, expected), block));
            cubes.push((care, bits));
        }
        // If some pattern always matches, the last needs no test, and no variable holds its value.
        let values = names.map_or(1 << width.min(32), |names| names as u64);
        let matches = |value| cubes.iter().any(|(care, bits)| &Bits::from_u64(width, value) & care == *bits);
        if otherwise.is_none()
            && values.saturating_mul(cubes.len() as u64) <= 1 << 24
            && (0..values).all(matches)
        {
            otherwise = arms.pop().map(|(_, block)| block);
        }
        self.branch(p, &arms, otherwise.flatten(), guard)
    }

    fn unroll(&mut self, p: &mut Process, id: Op, bounds: [Value; 3], guard: Option<Value>) -> Result<()> {
        let bounds = bounds.map(|bound| self.operand(p, bound));
        let [Some(mut index), Some(end), Some(step)] = bounds.map(|bound| self.constant(bound)) else {
            return Err(self.b.op(id).error("cannot be raised unless its bounds are constant"));
        };
        let (block, size) =
            (self.b.op(id).inner(0).expect("a loop has a body"), self.b.op(id).walk().count());
        while index.cmp_unsigned(&end).is_lt() {
            p.unrolled += size as u64;
            gatewright_ir::ensure!(
                p.unrolled <= UNROLLED,
                self.b.op(id),
                "is past the limit of {UNROLLED} unrolled statements"
            );
            p.values.insert(self.b.arguments(block)[0], self.b.constant(&index));
            self.run(p, Some(block), guard)?;
            index = &index + &step;
        }
        Ok(())
    }
}
