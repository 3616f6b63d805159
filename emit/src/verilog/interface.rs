//! The names that one module must know of another: its own, its ports', and its inner symbols'.

use super::names::{Namespace, escaped};
use super::options::Style;
use super::resets;
use gatewright_dialects::hw::params::Parameter;
use gatewright_dialects::hw::{self, InnerRef, InnerSym, InstanceGraph};
use gatewright_dialects::sv;
use gatewright_ir::pass::DesignAnalysis;
use gatewright_ir::{Attr, Design, Ident, Op, OpRef, Result, Unit, ident};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub(super) struct Interface {
    pub(super) name: Ident,
    /// The name of each port, in order, those without bits included.
    pub(super) ports: Vec<Ident>,
    pub(super) parameters: FxHashMap<Ident, Ident>,
    /// The names of instances, and of other ops that have a symbol.
    pub(super) ops: FxHashMap<Op, Ident>,
    symbols: FxHashMap<Ident, Ident>,
    /// Every name above, and those that must not be hidden.
    pub(super) namespace: Namespace,
    /// Whether a tool may take it as its top.
    pub(super) is_visible: bool,
}

pub(super) struct Interfaces<'a> {
    pub(super) design: &'a Design,
    modules: FxHashMap<Op, Interface>,
    /// The module and op of each register or process whose asynchronous reset is data elsewhere.
    pub(super) mixed_resets: FxHashSet<(Op, Op)>,
    pub(super) has_many_roots: bool,
}

impl<'a> Interfaces<'a> {
    pub(super) fn new(design: &'a Design, style: &Style) -> Result<Self> {
        let graph = InstanceGraph::compute(design)?;
        let (defined, external): (Vec<OpRef>, Vec<OpRef>) =
            design.top().walk().filter(|&op| hw::is_module(op)).partition(|op| op.is::<hw::Module>());
        let mut names = Namespace::new(style);
        let mut modules: FxHashMap<_, _> =
            external.into_iter().map(|op| (op.id(), Interface::external(op, style))).collect();
        modules.values().for_each(|module| names.reserve(module.name));
        let defined_names = names.all(defined.iter().map(|op| op.symbol().unwrap_or_default()));
        let defined_names: FxHashMap<Op, Ident> =
            defined.iter().map(|op| op.id()).zip(defined_names).collect();
        let outsides = design.map_units(|unit| {
            Some((
                unit.op.id(),
                Interface::defined(unit.op, *defined_names.get(&unit.op.id())?, &graph, style),
            ))
        });
        modules.extend(outsides.into_iter().flatten());

        let has_many_roots = defined.iter().filter(|op| graph.is_root(op.id())).count() > 1;
        let mut interfaces =
            Self { design, modules, mixed_resets: resets::mixed(design, &graph), has_many_roots };
        for step in [Self::with_instances, Self::with_symbols] {
            let named = |unit: Unit| (unit.op.id(), step(&interfaces, unit, &graph));
            let extended = design.map_units(|unit| unit.op.is::<hw::Module>().then(|| named(unit)));
            interfaces.modules.extend(extended.into_iter().flatten());
        }
        Ok(interfaces)
    }

    /// Verilator warns of a name within a module that is also that of an instance of it. So an
    /// instance gives way to its module's ports, and whatever else is within gives way to it.
    fn with_instances(&self, unit: Unit, graph: &InstanceGraph) -> Interface {
        let mut interface = self.of(unit.op.id()).clone();
        for site in graph.children(unit.op.id()) {
            let (child, hint) =
                (self.of(site.child), unit.body.op(site.instance).attr(ident!("instanceName")));
            let is_inner = |name| child.ports.contains(&name) || child.parameters.contains_key(&name);
            let name = interface
                .namespace
                .fresh_unless(hint.and_then(Attr::as_string).unwrap_or_default(), is_inner);
            interface.ops.insert(site.instance, name);
        }
        interface
    }

    fn with_symbols(&self, unit: Unit, graph: &InstanceGraph) -> Interface {
        let mut interface = self.of(unit.op.id()).clone();
        let Interface { namespace, ops, symbols, .. } = &mut interface;
        graph
            .instances(unit.op.id())
            .for_each(|site| namespace.reserve(self.of(site.parent).ops[&site.instance]));
        let marked = unit
            .body
            .select(|op| op.attr(ident!("inner_sym")).is_some())
            .into_iter()
            .map(|op| unit.body.op(op));
        for (op, symbol) in marked.filter_map(|op| Some((op, InnerSym::of(op)?.name()?))) {
            let name =
                ops.entry(op.id()).or_insert_with(|| namespace.fresh(declared_name(op).unwrap_or(symbol)));
            symbols.insert(symbol, *name);
        }
        interface
    }

    pub(super) fn of(&self, module: Op) -> &Interface {
        &self.modules[&module]
    }

    pub(super) fn named(&self, module: Ident) -> Option<&Interface> {
        self.modules.get(&self.design.lookup(module)?.id())
    }

    pub(super) fn inner(&self, reference: InnerRef) -> Option<Ident> {
        self.named(reference.module)?.symbols.get(&reference.name).copied()
    }
}

/// The name that an op asks for.
pub(super) fn declared_name(op: OpRef) -> Option<Ident> {
    let text = |name| op.attr(name).and_then(Attr::as_string).filter(|text| !text.is_empty());
    text(ident!("hw.verilogName")).or_else(|| text(ident!("name"))).or_else(|| sv::name_hint(op))
}

impl Interface {
    fn external(op: OpRef, style: &Style) -> Self {
        let name =
            op.attr(ident!("verilogName")).and_then(Attr::as_string).or(op.symbol()).unwrap_or_default();
        let parameters = Parameter::of(op)
            .into_iter()
            .map(|parameter| (parameter.name, escaped(parameter.name)))
            .collect();
        let ports = hw::ports(op).map(|port| escaped(port_name(port))).collect();
        Self::new(op, escaped(name), ports, parameters, Namespace::new(style), false)
    }

    fn defined(op: OpRef, name: Ident, graph: &InstanceGraph, style: &Style) -> Self {
        let (mut namespace, is_visible) = (Namespace::new(style), !op.is_private() || graph.is_root(op.id()));
        // Verilator refuses a top-level port that is named like its module.
        if is_visible {
            namespace.reserve(name);
        }
        let ports = namespace.all(hw::ports(op).map(port_name));
        let parameters = Parameter::of(op)
            .into_iter()
            .map(|parameter| (parameter.name, namespace.fresh(parameter.name)))
            .collect();
        namespace.reserve(name);
        Self::new(op, name, ports, parameters, namespace, is_visible)
    }

    fn new(
        op: OpRef,
        name: Ident,
        ports: Vec<Ident>,
        parameters: FxHashMap<Ident, Ident>,
        namespace: Namespace,
        is_visible: bool,
    ) -> Self {
        let symbols = hw::ports(op)
            .zip(&ports)
            .filter_map(|(port, &name)| Some((port.inner_sym()?.name()?, name)))
            .collect();
        Self { name, ports, parameters, ops: FxHashMap::default(), symbols, namespace, is_visible }
    }
}

fn port_name(port: hw::Port) -> Ident {
    port.attrs.and_then(|attrs| attrs.get(ident!("hw.verilogName"))?.as_string()).unwrap_or(port.name)
}
