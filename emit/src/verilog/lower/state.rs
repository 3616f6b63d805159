//! Registers, memories, clock gates and dividers.
//!
//! Registers share a process for each clock and asynchronous reset, and within it an `if` for each
//! synchronous reset. Muxes that may keep a register's value become `if`s too, which is the form
//! in which tools find enables.

use super::{Lowering, unsupported};
use crate::verilog::model::{Line, NetId, NetKind, Part, Place, Statement, Width, parts};
use crate::verilog::names::quoted;
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_dialects::{comb, seq, sv};
use gatewright_ir::{Block, Loc, Op, OpRef, Result, Value, ensure, ident};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// How deep the `if`s of one register may nest.
const DEPTH: u32 = 24;

type Map<K, V> = IndexMap<K, V, FxBuildHasher>;

/// The state of one block, gathered op by op.
#[derive(Default)]
pub(super) struct Clocked {
    processes: Map<Key, Process>,
    initial: Vec<Statement>,
    others: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    clock: Option<Word>,
    async_reset: Option<Word>,
    /// Each memory has processes of its own.
    memory: Option<NetId>,
}

struct Process {
    first: Op,
    has_mixed_reset: bool,
    /// For each reset or none: what happens under it, and what otherwise.
    branches: Map<Option<Word>, [Vec<Statement>; 2]>,
}

pub(super) fn assignment(
    place: Place,
    operator: &'static str,
    value: impl Into<Part>,
    loc: Loc,
) -> Statement {
    Statement::Line(parts![place, operator, Part::Break, value.into()], loc)
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_memory(&mut self, op: OpRef) -> Result<()> {
        let (memory, shape) =
            (op.view::<seq::FirMem>(), seq::Shape::of(op.ty()).ok_or_else(|| unsupported(op))?);
        ensure!(
            (memory.read_latency, memory.write_latency) == (0, 1),
            op,
            "needs the pass `lower-seq-firmem` first"
        );
        ensure!(shape.depth <= i32::MAX as u64, op, "is past Verilog's limit of {} words", i32::MAX);
        let net = self.declare_net(op, NetKind::Variable, Width::Fixed(shape.width), ident!("Memory"));
        self.module.nets[net].depth = Some(shape.depth);
        Ok(())
    }

    pub(super) fn state(&mut self, op: OpRef<'a>, state: &mut Clocked) -> Result<()> {
        ensure!(!sv::is_procedural(op), op, "cannot be within a process");
        match op.name() {
            "seq.firreg" | "seq.firmem" if !self.has_bits(Place::whole(self.nets[&op.result(0)])) => Ok(()),
            "seq.firreg" => self.register(op, state),
            "seq.firmem" => {
                let net = self.nets[&op.result(0)];
                state.initial.extend(self.zero(net));
                if let Some(init) = op.view::<seq::FirMem>().init {
                    state.initial.push(self.read_memory_file(
                        Place::whole(net),
                        &init.file,
                        init.is_binary,
                        op.loc(),
                    ));
                }
                Ok(())
            }
            "seq.firmem.write_port" => self.write_port(op, state),
            "seq.clock_gate" => self.clock_gate(op, state),
            "seq.clock_div" => self.clock_divider(op, state),
            _ => Err(unsupported(op)),
        }
    }

    /// A signal whose edges are events; `None` for a constant, which has none.
    pub(super) fn event(&mut self, signal: Value) -> Result<Option<Word>> {
        let word = self.value(signal)?;
        Ok(self.module.graph.bits(word).is_none().then(|| self.module.graph.pin(word)))
    }

    fn process<'s>(&self, state: &'s mut Clocked, key: Key, op: OpRef) -> &'s mut Process {
        let process = state.processes.entry(key).or_insert_with(|| Process {
            first: op.id(),
            has_mixed_reset: false,
            branches: Map::default(),
        });
        process.has_mixed_reset |=
            key.async_reset.is_some() && self.interfaces.mixed_resets.contains(&(self.unit.op.id(), op.id()));
        process
    }

    fn register(&mut self, op: OpRef<'a>, state: &mut Clocked) -> Result<()> {
        let (register, net) = (op.view::<seq::FirReg>(), self.nets[&op.result(0)]);
        let (place, clock) = (Place::whole(net), self.event(register.clock)?);
        let reset = register.reset.map(|reset| self.value(reset)).transpose()?;
        let reset = reset.filter(|&reset| !self.module.graph.bits(reset).is_some_and(|bits| bits.is_zero()));
        let async_reset =
            reset.filter(|_| register.is_async && reset != clock).map(|reset| self.module.graph.pin(reset));
        match register.preset {
            Some(preset) => {
                self.drivers.note(place, None);
                state.initial.push(assignment(
                    place,
                    " =",
                    self.module.graph.constant(preset.clone()),
                    op.loc(),
                ));
            }
            None => state.initial.extend(self.zero(net)),
        }
        if clock.or(async_reset).is_none() {
            return Ok(());
        }
        let on_reset =
            register.reset_value.filter(|_| reset.is_some()).map(|value| self.value(value)).transpose()?;
        let otherwise = if clock.is_some() { self.updates(op, register.next, DEPTH)? } else { Vec::new() };
        if on_reset.is_some() || !otherwise.is_empty() {
            self.drivers.note(place, None);
            let branches = self
                .process(state, Key { clock, async_reset, memory: None }, op)
                .branches
                .entry(reset)
                .or_default();
            branches[0].extend(on_reset.map(|value| assignment(place, " <=", value, op.loc())));
            branches[1].extend(otherwise);
        }
        Ok(())
    }

    /// The mux that defines `value`, if nothing else needs it.
    fn own_mux(&self, value: Value) -> Option<comb::Mux> {
        self.body
            .definer(value)
            .filter(|op| self.body.has_one_use(value) && op.attr(ident!("sv.attributes")).is_none())?
            .get()
    }

    fn may_hold(&self, register: Value, next: Value, depth: u32) -> bool {
        let holds = |value| self.may_hold(register, value, depth - 1);
        next == register
            || depth > 0 && self.own_mux(next).is_some_and(|mux| holds(mux.on_true) || holds(mux.on_false))
    }

    fn updates(&mut self, op: OpRef, next: Value, depth: u32) -> Result<Vec<Statement>> {
        let register = op.result(0);
        let statement = match self.own_mux(next) {
            _ if next == register => return Ok(Vec::new()),
            Some(mux) if self.may_hold(register, next, depth) => {
                let (cond, then, otherwise) = (
                    self.value(mux.cond)?,
                    self.updates(op, mux.on_true, depth - 1)?,
                    self.updates(op, mux.on_false, depth - 1)?,
                );
                return Ok(self.branch(cond, then, otherwise));
            }
            _ => assignment(Place::whole(self.nets[&register]), " <=", self.value(next)?, op.loc()),
        };
        Ok(vec![statement])
    }

    /// `if`, in its shortest form.
    pub(super) fn branch(
        &mut self,
        cond: Word,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    ) -> Vec<Statement> {
        match (self.module.graph.bits(cond), then.is_empty(), otherwise.is_empty()) {
            (_, true, true) => then,
            (Some(known), ..) => {
                if known.is_zero() {
                    otherwise
                } else {
                    then
                }
            }
            (None, true, false) => vec![Statement::If(self.module.graph.not(cond), otherwise, then)],
            (None, false, _) => vec![Statement::If(cond, then, otherwise)],
        }
    }

    fn write_port(&mut self, op: OpRef<'a>, state: &mut Clocked) -> Result<()> {
        let port = op.view::<seq::WritePort>();
        let word = Place { address: Some(self.value(port.address)?), ..self.place(port.memory)? };
        let (Some(clock), true) = (self.event(port.clock)?, self.has_bits(word)) else { return Ok(()) };
        let (data, mask) = (self.value(port.data)?, port.mask.map(|mask| self.value(mask)).transpose()?);
        let mut writes = Vec::new();
        let lanes = mask.map_or(1, |mask| self.module.graph.width(mask));
        let width = self.module.graph.width(data) / lanes;
        for lane in 0..lanes {
            let graph = &mut self.module.graph;
            let place =
                Place { bits: (lanes > 1).then(|| (graph.int(32, (lane * width).into()), width)), ..word };
            let write = vec![assignment(place, " <=", graph.extract(data, lane * width, width), op.loc())];
            let selected = mask.map(|mask| graph.extract(mask, lane, 1)).unwrap_or_else(|| graph.int(1, 1));
            writes.extend(self.branch(selected, write, Vec::new()));
        }
        if let Some(enable) = port.enable {
            let enable = self.value(enable)?;
            writes = self.branch(enable, writes, Vec::new());
        }
        if !writes.is_empty() {
            let process = self.process(
                state,
                Key { clock: Some(clock), async_reset: None, memory: Some(word.net) },
                op,
            );
            process.branches.entry(None).or_default()[1].extend(writes);
            self.drivers.note(word, Some(process.first));
        }
        Ok(())
    }

    fn clock_gate(&mut self, op: OpRef<'a>, state: &mut Clocked) -> Result<()> {
        let (gate, net) = (op.view::<seq::ClockGate>(), self.nets[&op.result(0)]);
        let latch = self.temporary(
            format!("{}_enable", self.module.nets[net].name),
            NetKind::Variable,
            Width::Fixed(1),
            op,
        );
        let enables = [gate.enable]
            .into_iter()
            .chain(gate.test_enable)
            .map(|value| self.value(value))
            .collect::<Result<Vec<_>>>()?;
        let (clock, open) = (self.value(gate.input)?, self.read_net(latch));
        let graph = &mut self.module.graph;
        let (enable, is_low, gated) =
            (graph.apply(Prim::Or, &enables), graph.not(clock), graph.apply(Prim::And, &[clock, open]));
        let statement = match graph.bits(clock) {
            Some(_) => self.continuous(Place::whole(latch), enable, op.loc()),
            None => {
                self.drivers.note(Place::whole(latch), None);
                let update = Statement::If(
                    is_low,
                    vec![assignment(Place::whole(latch), " =", enable, op.loc())],
                    Vec::new(),
                );
                Statement::Block(parts!["always_latch"], vec![update], op.loc())
            }
        };
        state.others.extend([statement, self.continuous(Place::whole(net), gated, op.loc())]);
        Ok(())
    }

    /// The stages toggle by blocking assignment, so that the divided clock rises before any
    /// register on the undivided one has changed.
    fn clock_divider(&mut self, op: OpRef<'a>, state: &mut Clocked) -> Result<()> {
        let (divider, net) = (op.view::<seq::ClockDiv>(), self.nets[&op.result(0)]);
        let mut clock = self.value(divider.input)?;
        for stage in 0..divider.stages {
            let toggle = self.temporary(
                format!("{}_{stage}", self.module.nets[net].name),
                NetKind::Variable,
                Width::Fixed(1),
                op,
            );
            let (place, divided) = (Place::whole(toggle), self.read_net(toggle));
            self.drivers.note(place, None);
            let graph = &mut self.module.graph;
            state.initial.push(assignment(place, " =", graph.int(1, 0), op.loc()));
            if graph.bits(clock).is_none() {
                let update = vec![assignment(place, " =", graph.not(divided), op.loc())];
                let process =
                    Statement::Block(parts!["always @(posedge ", graph.pin(clock), ")"], update, op.loc());
                state.others.push(Statement::Waived(vec!["BLKSEQ"], vec![process]));
            }
            clock = divided;
        }
        state.others.push(self.continuous(Place::whole(net), clock, op.loc()));
        Ok(())
    }

    pub(super) fn read_memory_file(
        &mut self,
        place: Place,
        file: &str,
        is_binary: bool,
        loc: Loc,
    ) -> Statement {
        self.drivers.note(place, None);
        Statement::Line(
            parts![if is_binary { "$readmemb(" } else { "$readmemh(" }, quoted(file), ", ", place, ")"],
            loc,
        )
    }

    /// What starts a variable at zero, if the options ask for that.
    fn zero(&mut self, net: NetId) -> Option<Statement> {
        let (place, loc) = (Place::whole(net), self.module.nets[net].loc);
        if !self.style.init_zero || !self.has_bits(place) {
            return None;
        }
        self.drivers.note(place, None);
        let Some(depth) = self.module.nets[net].depth else {
            return Some(assignment(place, " =", "'0", loc));
        };
        let index = self.module.namespace.fresh(ident!("i"));
        let clear = Statement::Line(parts![place, "[", index, "] = '0"], Loc::UNKNOWN);
        Some(Statement::Block(
            parts![format!("for (int {index} = 0; {index} < {depth}; {index}++)")],
            vec![clear],
            loc,
        ))
    }

    /// What a `sv.reg` or `sv.logic` starts with, unless a process of the design sees to that.
    fn start_variable(&mut self, op: OpRef<'a>) -> Result<Option<Statement>> {
        let (value, net) = (op.result(0), self.nets[&op.result(0)]);
        if let Some(&init) = op.operands().first().filter(|_| self.has_bits(Place::whole(net))) {
            self.drivers.note(Place::whole(net), None);
            return Ok(Some(assignment(Place::whole(net), " =", self.value(init)?, op.loc())));
        }
        let is_write = |user: &OpRef| user.is::<sv::BlockingAssign>() || user.is::<sv::NonblockingAssign>();
        let is_set = |user: OpRef| {
            is_write(&user)
                && user.parent().is_some_and(|outer| outer.is::<sv::Initial>() && outer.block() == op.block())
        };
        let is_computed =
            |user: &OpRef| is_write(user) && user.ancestors().any(super::process::is_combinational);
        let is_state =
            self.module.nets[net].kind == NetKind::Variable && !self.accesses(value).iter().any(is_computed);
        Ok(if is_state && !self.body.users(value).any(is_set) { self.zero(net) } else { None })
    }

    pub(super) fn finish_state(&mut self, block: Block, mut state: Clocked) -> Result<Vec<Statement>> {
        for op in self.body.ops(block).filter(|op| op.is::<sv::Reg>() || op.is::<sv::Logic>()) {
            state.initial.extend(self.start_variable(op)?);
        }
        let mut statements = Vec::new();
        if !state.initial.is_empty() {
            statements.push(Statement::Block(parts!["initial"], state.initial, Loc::UNKNOWN));
        }
        for (key, process) in state.processes {
            let mut head: Line = parts!["always @("];
            for (index, signal) in key.clock.into_iter().chain(key.async_reset).enumerate() {
                head.extend([if index > 0 { " or posedge " } else { "posedge " }.into(), signal.into()]);
            }
            head.push(")".into());
            let body = process.branches.into_iter().flat_map(|(reset, [on_reset, otherwise])| match reset {
                Some(reset) => vec![Statement::If(reset, on_reset, otherwise)],
                None => otherwise,
            });
            let waivers = if process.has_mixed_reset { vec!["SYNCASYNCNET"] } else { Vec::new() };
            statements
                .push(Statement::Waived(waivers, vec![Statement::Block(head, body.collect(), Loc::UNKNOWN)]));
        }
        statements.append(&mut state.others);
        Ok(statements)
    }
}
