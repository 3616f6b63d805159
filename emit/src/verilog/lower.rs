//! Turns the body of a module into nets, statements and expressions.

mod instance;
mod place;
mod process;
mod state;
mod task;
mod value;

use super::graph::Graph;
use super::interface::{Interface, Interfaces, declared_name};
use super::model::{Module, Net, NetId, NetKind, Place, Scope, ScopeId, Statement, Width, append, parts};
use super::options::Style;
use super::params::Parameters;
use crate::verilog::model::Part;
use cranelift_entity::SecondaryMap;
use gatewright_dialects::hw::params::Parameter;
use gatewright_dialects::word::Word;
use gatewright_dialects::{hw, seq, sv};
use gatewright_ir::{
    Attr, Block, Body, Ident, Loc, OpRef, Result, Trait, Type, TypeKind, Unit, Value, ident,
};
use rustc_hash::FxHashMap;

struct Lowering<'a> {
    unit: Unit<'a>,
    body: &'a Body,
    interfaces: &'a Interfaces<'a>,
    interface: &'a Interface,
    style: &'a Style,
    module: Module,
    parameters: Parameters<'a>,
    words: SecondaryMap<Value, value::Progress>,
    /// The net of each declaration, memory and register, and of each output of an instance.
    nets: FxHashMap<Value, NetId>,
    /// The wires of values that are used within their own definitions.
    back_edges: FxHashMap<Value, NetId>,
    /// Assignments to those wires, by scope.
    deferred: FxHashMap<ScopeId, Vec<Statement>>,
    scopes: FxHashMap<Block, ScopeId>,
    drivers: place::Drivers,
}

pub(super) fn module<'a>(unit: Unit<'a>, interfaces: &'a Interfaces<'a>, style: &'a Style) -> Result<Module> {
    let interface = interfaces.of(unit.op.id());
    let mut graph = Graph::default();
    (graph.packed_arrays, graph.moment) = (style.packed_arrays, 1);
    graph.nodes.reserve(unit.body.value_count());
    let module = Module {
        name: interface.name,
        loc: unit.op.loc(),
        comment: unit.op.attr(ident!("comment")).and_then(Attr::as_string).filter(|text| !text.is_empty()),
        attributes: sv::Attribute::of(unit.op),
        parameters: Vec::new(),
        unused_parameters: Vec::new(),
        is_visible: interface.is_visible,
        nets: Vec::new(),
        graph,
        expression_attributes: FxHashMap::default(),
        scopes: vec![Scope::default()],
        deep: Vec::new(),
        statements: Vec::new(),
        namespace: interface.namespace.clone(),
    };
    let (words, nets, back_edges, deferred, scopes, drivers) = Default::default();
    let (body, parameters) = (unit.body, Parameters::new(&interface.parameters));
    let mut lowering = Lowering {
        unit,
        body,
        interfaces,
        interface,
        style,
        module,
        parameters,
        words,
        nets,
        back_edges,
        deferred,
        scopes,
        drivers,
    };
    lowering.run().map(|()| lowering.module)
}

impl<'a> Lowering<'a> {
    fn run(&mut self) -> Result<()> {
        let outputs = self.ports()?;
        self.declare_all(&outputs)?;
        self.module.statements = self.block(self.body.entry())?;
        for (&value, net) in hw::output_values(self.body).iter().zip(outputs) {
            if let Some(net) = net.filter(|net| self.nets.get(&value) != Some(net)) {
                let word = self.value(value)?;
                let node = &mut self.module.graph[word];
                node.is_named &= node.hint != Some(self.module.nets[net].name);
                let statement = self.continuous(Place::whole(net), word, self.body.loc(value));
                self.module.statements.push(statement);
            }
        }
        self.module.statements.extend(self.deferred.remove(&0).unwrap_or_default());
        self.waive_drivers();
        self.declare_parameters()
    }

    /// Declares the ports, and returns the net of each output that has bits.
    fn ports(&mut self) -> Result<Vec<Option<NetId>>> {
        let (mut arguments, mut outputs) = (self.body.arguments(self.body.entry()).iter(), Vec::new());
        for (port, &name) in hw::ports(self.unit.op).zip(&self.interface.ports) {
            let (argument, referent) =
                (if port.is_output { None } else { arguments.next() }, hw::referent(port.ty));
            let loc = argument
                .map_or(self.unit.op.loc().with_written(port.location), |&value| self.body.loc(value));
            let kind = if port.is_output {
                NetKind::Output
            } else {
                referent.map_or(NetKind::Input, |_| NetKind::InOut)
            };
            let width = self.vector(referent.filter(|_| !port.is_output).unwrap_or(port.ty), loc)?;
            let net = self.add_net(Net::new(name, kind, width, loc));
            match argument {
                Some(&value) => _ = self.nets.insert(value, net),
                None => outputs.push((width != Width::Fixed(0)).then_some(net)),
            }
        }
        Ok(outputs)
    }

    /// Numbers the scopes, and declares what may be used before its op is reached.
    fn declare_all(&mut self, outputs: &[Option<NetId>]) -> Result<()> {
        for op in self.body.walk() {
            if op.previous().is_none() {
                self.add_scope(op.block());
            }
            if op.results().len() > 0 && (!op.has(Trait::Pure) || op.is::<hw::Wire>()) {
                self.declare(op, outputs)?;
            }
        }
        Ok(())
    }

    fn add_scope(&mut self, block: Block) {
        let Some(parent) = self.body.parent(block) else { return };
        let id = self.module.scopes.len() as ScopeId;
        let home = if parent.is::<sv::IfDef>() {
            id
        } else {
            self.module.scopes[self.scope(parent.block()) as usize].home
        };
        // `sv.ordered` is no scope in Verilog.
        if parent.is::<sv::Ordered>() {
            self.scopes.insert(block, home);
        } else {
            self.module.scopes.push(Scope { home, ..Scope::default() });
            self.scopes.insert(block, id);
        }
    }

    fn declare(&mut self, op: OpRef<'a>, outputs: &[Option<NetId>]) -> Result<()> {
        match op.name() {
            "hw.instance" => self.declare_outputs(op, outputs),
            "seq.firmem" => self.declare_memory(op),
            "sv.wire" | "sv.reg" | "sv.logic" => self.declare_variable(op),
            "hw.wire" if hw::referent(op.ty()).is_none() => {
                self.declare_result(op, NetKind::Wire, ident!("_GEN"))
            }
            "seq.firreg" => self.declare_result(op, NetKind::Variable, ident!("_REG")),
            "seq.clock_gate" => self.declare_result(op, NetKind::Wire, ident!("gated_clock")),
            "seq.clock_div" => self.declare_result(op, NetKind::Wire, ident!("divided_clock")),
            _ => Ok(()),
        }
    }

    fn declare_result(&mut self, op: OpRef, kind: NetKind, fallback: Ident) -> Result<()> {
        let width = self.vector(op.ty(), op.loc())?;
        self.declare_net(op, kind, width, fallback);
        Ok(())
    }

    /// Declares the net for the result of `op`, under the name that the op asks for.
    fn declare_net(&mut self, op: OpRef, kind: NetKind, width: Width, fallback: Ident) -> NetId {
        let hint = declared_name(op).or(self.body.name(op.result(0))).unwrap_or(fallback);
        let name =
            self.interface.ops.get(&op.id()).copied().unwrap_or_else(|| self.module.namespace.fresh(hint));
        let net = self.add_local(
            Net { attributes: sv::Attribute::of(op), ..Net::new(name, kind, width, op.loc()) },
            op.block(),
        );
        self.nets.insert(op.result(0), net);
        net
    }

    /// Declares a net that has no op of its own.
    fn temporary(&mut self, hint: impl Into<Ident>, kind: NetKind, width: Width, beside: OpRef) -> NetId {
        let name = self.module.namespace.fresh(hint.into());
        self.add_local(Net::new(name, kind, width, beside.loc()), beside.block())
    }

    fn add_local(&mut self, net: Net, block: Block) -> NetId {
        let (home, net) = (self.home(block), self.add_net(net));
        self.module.scopes[home as usize].nets.push(net);
        self.drivers.homes[net] = home;
        net
    }

    fn add_net(&mut self, net: Net) -> NetId {
        self.module.nets.push(net);
        self.drivers.homes.push(0);
        self.module.nets.len() - 1
    }

    fn scope(&self, block: Block) -> ScopeId {
        if block == self.body.entry() { 0 } else { self.scopes.get(&block).copied().unwrap_or(0) }
    }

    fn home(&self, block: Block) -> ScopeId {
        self.module.scopes[self.scope(block) as usize].home
    }

    fn width(&mut self, ty: Type) -> Width {
        match ty.width() {
            Some(width) => Width::Fixed(width),
            None if ty.bits().is_some() => Width::None,
            None => self.parameters.width(ty).map_or(Width::None, |text| Width::Symbolic(text.into())),
        }
    }

    /// The width of a type that a net can have.
    fn vector(&mut self, ty: Type, loc: Loc) -> Result<Width> {
        let limit = gatewright_ir::limits::WIDTH;
        match self.width(ty) {
            Width::None if ty.bits().is_some() => {
                Err(loc.error(format!("`{ty}` is past the limit of {limit} bits")))
            }
            Width::None => Err(loc.error(format!("Verilog has no form for a signal of type `{ty}`"))),
            width => Ok(width),
        }
    }

    /// The statements of a block. Those for registers and memories come where the first of their
    /// clock stands.
    fn block(&mut self, block: Block) -> Result<Vec<Statement>> {
        stacker::maybe_grow(128 << 10, 2 << 20, || {
            let (mut statements, mut state) = (Vec::new(), state::Clocked::default());
            let is_procedural = self.home(block) != self.scope(block);
            for op in self.body.ops(block) {
                if self.is_expression(op) {
                    // Within a process, an expression is evaluated in its place.
                    if is_procedural {
                        self.define(op, &mut statements)?;
                    } else if value::has_effect(op) && !op.is_used() {
                        let (word, width) = (self.value(op.result(0))?, self.vector(op.ty(), op.loc())?);
                        let sink = self.temporary("_unused", NetKind::Wire, width, op);
                        statements.push(self.continuous(Place::whole(sink), word, op.loc()));
                    }
                } else if op.name().starts_with("seq.") {
                    self.state(op, &mut state)?;
                } else {
                    self.statement(op)?.into_iter().for_each(|statement| append(&mut statements, statement));
                }
            }
            if !is_procedural {
                statements.splice(0..0, self.finish_state(block, state)?);
            }
            Ok(statements)
        })
    }

    fn is_expression(&self, op: OpRef) -> bool {
        op.has(Trait::Pure) && !op.is::<hw::Wire>()
            || op.is::<seq::ReadPort>()
            || op.name().starts_with("sv.")
                && op.def().is_known()
                && op.results().len() == 1
                && !self.nets.contains_key(&op.result(0))
    }

    fn continuous(&mut self, place: Place, value: Word, loc: Loc) -> Statement {
        self.drivers.note(place, None);
        Statement::Line(parts!["assign ", place, " =", Part::Break, value], loc)
    }

    fn declare_parameters(&mut self) -> Result<()> {
        let (op, declared) = (self.unit.op, Parameter::of(self.unit.op));
        for Parameter { name, ty, value } in declared.iter().copied() {
            let range = match (ty.kind(), self.width(ty)) {
                (TypeKind::Signed(width), _) => format!("signed [{}:0] ", width.max(1) - 1),
                (_, Width::Fixed(width)) => format!("[{}:0] ", width.max(1) - 1),
                (_, Width::Symbolic(width)) => format!("[{width}-1:0] "),
                (_, Width::None) => String::new(),
            };
            // Icarus and Yosys need a default. One is the value least likely to make a width illegal.
            let value = value.map_or(Some("1".into()), |value| self.parameters.value(value, false));
            let value = value
                .ok_or_else(|| op.error(format!("has a default for `{name}` that Verilog cannot write")))?;
            self.module
                .parameters
                .push(format!("parameter {range}{} = {value}", self.interface.parameters[&name]));
        }
        let unused = declared.iter().filter(|parameter| !self.parameters.used.contains(&parameter.name));
        self.module.unused_parameters =
            unused.map(|parameter| self.interface.parameters[&parameter.name]).collect();
        Ok(())
    }
}

fn unsupported(op: OpRef) -> gatewright_ir::Diagnostic {
    op.error("cannot be written as Verilog")
}
