//! Turns components whose control has been lowered into `hw.module`s.
//!
//! ```text
//! group a { r.in = x; }   group b { r.in = c ? y; }   =>   r_in = (a_go ? x : 0) | (b_go & c ? y : 0)
//! ```
//!
//! Each library cell becomes logic in place, and any other cell an instance. A port that has
//! several drivers gets an assertion that at most one is active.

mod checks;

use super::flow::is_set;
use super::normalize::is_one;
use super::sampling::{SAMPLED, is_free};
use crate::calyx::library::Circuit;
use crate::calyx::{
    Assign, Cell, Control, Cycle, GroupDone, GroupGo, Hole, HoleKind, Netlist, Port, Prototype, Role, Undef,
};
use crate::calyx::{entry_point, is_component, is_group, is_logic, is_marked, names, ports, section};
use crate::comb::Logic;
use crate::hw::{self, InnerSym};
use crate::seq::ToClock;
use gatewright_ir::pass::Pass;
use gatewright_ir::passes::remove_dead_ops;
use gatewright_ir::{
    Attr, AttrField, Bits, Body, Builder, Design, Ident, Loc, Op, OpRef, Point, Result, Scope, Type, Value,
    ensure, ident,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// With the option `probes`, a wire whose name is that of a group followed by this is high while
/// the group is active.
#[doc(hidden)]
pub const PROBE: &str = "[go]";

/// `calyx-to-hw`
pub fn to_hw() -> Pass {
    Pass::on_design("calyx-to-hw", "Turn Calyx components without control into modules", |design, cx| {
        let (files, probes, entry) =
            (cx.option("files"), cx.option("probes"), entry_point(design).map(OpRef::id));
        design.map_bodies(|body, scope| match is_component(scope.owner()) {
            true => Wiring::run(body, scope, probes, files && Some(scope.owner().id()) == entry),
            false => Ok(()),
        })?;
        let components = design.ops().filter(|&op| is_component(op)).map(OpRef::id).collect_vec();
        components
            .into_iter()
            .try_for_each(|op| into_module(design, op, entry.is_some_and(|entry| entry != op)))?;
        let root = design.root().id();
        [names::ENTRY_POINT, names::TRAILER]
            .iter()
            .for_each(|name| _ = design.top_mut().remove_attr(root, name.into()));
        Ok(())
    })
    .option("files", false, "Have the entry point's `@external` memories load and dump files in `+DATA=dir`")
    .option("probes", false, "Name each group's activity, and the groups that clash, for the simulator")
}

fn hw_ports(ports: impl IntoIterator<Item = Port>) -> Vec<hw::Port> {
    let convert = |port: Port| {
        if port.is_output {
            hw::Port::output(port.name, port.ty)
        } else {
            hw::Port::input(port.name, port.ty)
        }
    };
    ports.into_iter().map(convert).collect()
}

fn into_module(design: &mut Design, component: Op, is_private: bool) -> Result<()> {
    let op = design.top().op(component);
    let (name, ports, loc) = (op.symbol().unwrap_or_default(), hw_ports(ports(op)), op.loc());
    let body = std::mem::take(design.body_mut(component).0);
    design.erase(component)?;
    let module = hw::add_module(design, name, &ports, body, loc);
    if is_private {
        design.top_mut().set_attr(module, ident!("sym_visibility"), Attr::string("private"));
    }
    Ok(())
}

/// What an assignment drives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sink {
    Port(Value),
    Hole(Ident, HoleKind),
}

#[derive(Clone, Copy)]
struct Driver {
    src: Value,
    /// `None` for always.
    active: Option<Value>,
    group: Option<Ident>,

    loc: Loc,
}

struct Wiring<'a> {
    b: Builder<'a>,
    netlist: &'a Netlist,
    drivers: FxHashMap<Sink, Vec<Driver>>,
    /// What takes the place of each port and hole. All are replaced at the end, at once.
    replacements: Vec<(Value, Value)>,
    /// The first value that this pass made. An earlier one may itself be replaced.
    first_new: Value,
    clocks: FxHashMap<Value, Value>,
    checks: Vec<checks::Clash>,
}

impl Wiring<'_> {
    fn run(body: &mut Body, scope: Scope, probes: bool, has_files: bool) -> Result<()> {
        if let Some(op) = section::<Control>(body).and_then(|block| body.first_op(block)) {
            return Err(op.error("must be lowered first, by `calyx-lower-control`"));
        }
        let (netlist, first_new) = (&Netlist::of(body, scope)?, body.back_edge(Type::BIT));
        let (old, drivers, replacements, clocks, checks) = (
            body.walk().map(OpRef::id).collect_vec(),
            Default::default(),
            Vec::new(),
            Default::default(),
            Vec::new(),
        );
        let mut w =
            Wiring { b: Builder::at_end(body), netlist, drivers, replacements, first_new, clocks, checks };
        let activity = w.collect(&old)?;
        w.holes(&old, &activity, probes);
        let mut external = Vec::new();
        for cell in netlist.cells() {
            let memory = w.cell(cell, probes)?;
            external.extend(
                memory
                    .filter(|_| has_files && is_marked(w.b.op(cell.op), "external"))
                    .map(|memory| (cell.name, memory)),
            );
        }
        w.b.locate(scope.owner().loc());
        let outputs = netlist
            .own_ports()
            .iter()
            .filter(|(port, _)| port.is_output)
            .map(|&(port, value)| w.connect(value, is_set(port, SAMPLED)))
            .collect();
        checks::clashes(&mut w.b, netlist, &w.checks, probes);
        checks::files(&mut w.b, &external);
        w.b.build(hw::Output { values: outputs });
        w.finish(&old)
    }

    /// Notes every assignment. Returns a back edge for whether each group is active.
    fn collect(&mut self, old: &[Op]) -> Result<IndexMap<Ident, Value>> {
        let mut activity = IndexMap::new();
        for &id in old {
            let op = self.b.op(id);
            let (loc, group) = (op.loc(), op.parent().filter(|&op| is_group(op)).and_then(OpRef::symbol));
            let hole = |kind| Sink::Hole(group.unwrap_or_default(), kind);
            let (sink, src, guard, gate) = match (op.get(), op.get(), op.get()) {
                (Some(Assign { dest, src, guard }), ..) => (
                    self.b
                        .get::<Hole>(dest)
                        .map_or(Sink::Port(dest), |hole| Sink::Hole(hole.group.0, hole.kind)),
                    src,
                    guard,
                    group,
                ),
                (_, Some(GroupDone { src, guard }), _) => (hole(HoleKind::Done), src, guard, None),
                (.., Some(GroupGo { src, guard })) => (hole(HoleKind::Go), src, guard, None),
                _ if is_group(op) => {
                    activity.insert(op.symbol().unwrap_or_default(), self.b.back_edge(Type::BIT));
                    continue;
                }
                _ => continue,
            };
            let terms = gate.map(|group| activity[&group]).into_iter().chain(guard).collect_vec();
            let active = (!terms.is_empty()).then(|| self.b.locate(loc).and(&terms));
            self.drivers.entry(sink).or_default().push(Driver { src, active, group: gate, loc });
        }
        // Control has replaced the cycles of every static group that it enables.
        for op in old.iter().map(|&op| self.b.op(op)).filter(|op| op.is::<Cycle>()) {
            let group = op.parent().and_then(OpRef::symbol).unwrap_or_default();
            ensure!(
                !self.drivers.contains_key(&Sink::Hole(group, HoleKind::Go)),
                op.loc(),
                "only control can enable `{group}`, since it counts cycles"
            );
        }
        Ok(activity)
    }

    fn holes(&mut self, old: &[Op], activity: &IndexMap<Ident, Value>, probes: bool) {
        for (&group, &edge) in activity {
            let loc = self.b.lookup(self.netlist.wires(), group).map_or(Loc::UNKNOWN, OpRef::loc);
            self.b.locate(loc);
            let input = self.select(Sink::Hole(group, HoleKind::Go), 1, false);
            let is_probed = probes && !group.starts_with("calyx.");
            let name = Ident::from(format!("{group}{}", if is_probed { PROBE } else { "_go" }));
            let wire = self.b.value(hw::Wire {
                input,
                name: Some(name),
                inner_sym: is_probed.then(|| InnerSym::new(name)),
            });
            self.replacements.push((edge, wire));
        }
        for &id in old {
            let op = self.b.op(id);
            let Some(result) = op.results().next() else { continue };
            let value = match op.get::<Hole>() {
                Some(Hole { group, kind: HoleKind::Done }) => {
                    self.select(Sink::Hole(group.0, HoleKind::Done), 1, false)
                }
                Some(Hole { group, .. }) => activity[&group.0],
                None if op.is::<GroupGo>() => {
                    activity[&op.parent().and_then(OpRef::symbol).unwrap_or_default()]
                }
                None if op.is::<Undef>() || op.is::<Cycle>() => {
                    let width = self.b.width(result);
                    self.b.int(width, 0)
                }
                None => continue,
            };
            let wire = self.b.value(hw::Wire { input: value, name: None, inner_sym: None });
            self.replacements.push((result, wire));
        }
    }

    fn replace(&mut self, old: Value, mut new: Value) {
        if new < self.first_new {
            new = self.b.value(hw::Wire { input: new, name: None, inner_sym: None });
        }
        self.replacements.push((old, new));
    }

    /// The value of a port, which also takes the port's place wherever that is read.
    fn connect(&mut self, port: Value, is_free: bool) -> Value {
        let width = self.b.width(port);
        let value = self.select(Sink::Port(port), width, is_free);
        self.replace(port, value);
        value
    }

    /// The value of the active driver; with none, zero, or anything if `is_free`.
    fn select(&mut self, sink: Sink, width: u32, is_free: bool) -> Value {
        // Drivers that agree do not clash.
        let mut by_source = IndexMap::<Result<&Bits, Value>, Vec<Driver>>::new();
        for &driver in self.drivers.get(&sink).into_iter().flatten() {
            by_source
                .entry(
                    self.b.get::<hw::Constant>(driver.src).map(|constant| constant.value).ok_or(driver.src),
                )
                .or_default()
                .push(driver);
        }
        let mut choices = Vec::new();
        for drivers in by_source.values() {
            let active: Option<Vec<Value>> = drivers.iter().map(|driver| driver.active).collect();
            choices.push((active.map(|active| self.b.or(&active)), drivers[0].src));
        }
        if let (Sink::Port(port), 2..) = (sink, choices.len()) {
            self.checks.push(checks::Clash {
                port,
                sources: by_source.into_values().zip(choices.iter().map(|choice| choice.0)).collect(),
            });
        }
        let zero = self.b.int(width, 0);
        match choices[..] {
            [] => zero,
            [(_, src)] if is_free => src,
            [(Some(active), first), (_, second)] if is_free => self.b.mux(active, first, second),
            _ => {
                let terms = choices.into_iter().map(|(active, src)| match active {
                    Some(active) if width == 1 && is_one(&self.b, src) => active,
                    Some(active) if width == 1 => self.b.and(&[active, src]),
                    Some(active) => self.b.mux(active, src, zero),
                    None => src,
                });
                let terms = terms.collect_vec();
                self.b.or(&terms)
            }
        }
    }

    /// The value of an input. A clock or reset that nothing drives is the component's, and the
    /// component's reset reaches a cell even if a group drives that too.
    fn input(&mut self, cell: &Cell, port: Port, value: Value) -> Result<Value> {
        let driven = self.drivers.get(&Sink::Port(value)).map_or(&[][..], Vec::as_slice);
        let (is_open, is_taken_over) =
            (driven.is_empty(), driven.iter().any(|driver| driver.group.is_none()));
        let selected = self.connect(value, is_free(&self.b, cell, port, value));
        match (port.role, self.netlist.own(port.role)) {
            (Role::Clock | Role::Reset, Some(own)) if is_open => Ok(own),
            (Role::Reset, Some(own)) if !is_taken_over => Ok(self.b.or(&[own, selected])),
            (Role::Clock, None) if is_open => Err(self
                .b
                .op(cell.op)
                .loc()
                .error(format!("`{}` needs a clock, but its component has none", cell.name))),
            _ => Ok(selected),
        }
    }

    /// Builds a cell, and returns its `seq.firmem` if it has one.
    fn cell(&mut self, cell: &Cell, probes: bool) -> Result<Option<Value>> {
        let (op, mut ports) = (self.b.op(cell.op), Vec::new());
        let loc = op.loc();
        ensure!(!is_marked(op, names::REFERENCE), op, "must be lowered first, by `calyx-lower-refs`");
        self.b.locate(loc);
        for &(port, value) in &cell.ports {
            ports.push((port.name, if port.is_output { value } else { self.input(cell, port, value)? }));
        }
        let (module, parameters) = match &cell.prototype {
            Prototype::Library(primitive, arguments) => {
                let unsupported = || {
                    loc.error(format!(
                        "`{}` is floating-point arithmetic, which cannot be lowered",
                        primitive.name()
                    ))
                };
                let (generate, clock) =
                    (primitive.generate.as_ref().ok_or_else(unsupported)?, self.complete(cell, &mut ports));
                let mut circuit =
                    Circuit { builder: &mut self.b, name: cell.name, arguments, ports, clock, memory: None };
                generate(&mut circuit);
                let Circuit { ports, memory, .. } = circuit;
                self.outputs(cell, &ports);
                if let Some(op) =
                    memory.filter(|_| probes).and_then(|memory| self.b.definer(memory)).map(OpRef::id)
                {
                    InnerSym::new(cell.name)
                        .into_attr()
                        .into_iter()
                        .for_each(|symbol| self.b.set_attr(op, ident!("inner_sym"), symbol));
                }
                return Ok(memory);
            }
            Prototype::Component(module) => (*module, Vec::new()),
            Prototype::Extern(module, parameters) => (*module, parameters.clone()),
        };
        let inputs = cell
            .ports
            .iter()
            .zip(ports)
            .filter(|((port, _), _)| !port.is_output)
            .map(|(_, (_, value))| value)
            .collect_vec();
        let instance = hw::instantiate(
            &mut self.b,
            cell.name,
            module,
            &hw_ports(cell.ports.iter().map(|&(port, _)| port)),
            &inputs,
        );
        parameters
            .into_attr()
            .into_iter()
            .for_each(|list| self.b.set_attr(instance, ident!("parameters"), list));
        self.replacements.extend(cell.outputs().zip(self.b.op(instance).results()));
        Ok(None)
    }

    /// Adds the ports that CIRCT's op may lack, and returns the clock.
    fn complete(&mut self, cell: &Cell, ports: &mut Vec<(Ident, Value)>) -> Value {
        let Some(&(_, input)) = ports.iter().find(|port| port.0 == ident!("clk")) else {
            return self.first_new;
        };
        let reset = self.netlist.own(Role::Reset).unwrap_or_else(|| self.b.int(1, 0));
        let lacking = cell
            .primitive()
            .into_iter()
            .flat_map(|primitive| &primitive.ports)
            .filter(|rule| cell.port(&rule.name).is_none());
        ports.extend(lacking.map(|rule| (rule.name, reset)));
        *self.clocks.entry(input).or_insert_with(|| self.b.value(ToClock { input }))
    }

    fn outputs(&mut self, cell: &Cell, built: &[(Ident, Value)]) {
        for (&(port, old), &(_, new)) in cell.ports.iter().zip(built).filter(|((port, _), _)| port.is_output)
        {
            if new > self.first_new && self.b.name(new).is_none() && self.b.definer(new).is_some_and(is_logic)
            {
                self.b.set_name(new, Some(format!("{}_{}", cell.name, port.name).into()));
            }
            self.replace(old, new);
        }
    }

    fn finish(mut self, old: &[Op]) -> Result<()> {
        // Last first: a back edge for a group's activity may be what another value is replaced with.
        self.replacements.iter().rev().for_each(|&(old, new)| self.b.replace_uses(old, new));
        let (logic, calyx): (Vec<Op>, Vec<Op>) =
            old.iter().partition(|&&op| self.b.op(op).def().dialect() != "calyx");
        let entry = self.b.entry();
        for &op in logic.iter().rev() {
            self.b.move_op(op, Point::Start(entry));
            self.b.op(op).results().for_each(|value| self.b.set_name(value, None));
        }
        let outermost = calyx.into_iter().filter(|&op| self.b.op(op).parent().is_none()).collect_vec();
        self.b.erase_all(&outermost)?;
        self.b.retain_arguments(entry, |index| !self.netlist.own_ports()[index].0.is_output)?;
        remove_dead_ops(&mut self.b);
        Ok(())
    }
}
