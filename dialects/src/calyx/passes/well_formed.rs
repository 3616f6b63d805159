//! Checks what no single component shows: that no component holds itself, however indirectly, and
//! that each invoke supplies the `ref` cells of its callee. It also refuses what can be written but
//! not built: an `@external` cell below the entry point, and a group that is always done.
//!
//! It leaves every component [relaxed](names::RELAXED), as the later passes need.

use super::normalize::is_one;
use crate::calyx::{
    Call, Cell, GroupDone, Instance, Netlist, Prototype, Role, entry_point, is_component, is_marked, names,
};
use gatewright_ir::pass::Pass;
use gatewright_ir::{Attr, Body, Design, Ident, Op, OpRef, Result, ensure};
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

/// `calyx-well-formed`
pub fn well_formed() -> Pass {
    Pass::on_design(
        "calyx-well-formed",
        "Check the hierarchy and the `ref` cells of a Calyx program",
        |design, _| {
            let (components, mut references) = (bottom_up(design)?, FxHashMap::<Ident, Vec<Cell>>::default());
            let entry = entry_point(design).map(OpRef::id);
            if let Some(name) = design.root().attr(names::ENTRY_POINT.into()).filter(|_| entry.is_none()) {
                return Err(design.root().loc().error(format!("the entry point {name} is no component")));
            }
            for unit in components.iter().filter_map(|&component| design.unit(component)) {
                let netlist = Netlist::of(unit.body, unit.scope())?;
                unit.body.walk().try_for_each(|op| {
                    Call::of(op).map_or(Ok(()), |call| check(op, &call, &netlist, &references))
                })?;
                check_marks_and_groups(unit.body, &netlist, entry.is_none_or(|entry| entry == unit.op.id()))?;
                let own = netlist
                    .cells()
                    .filter(|cell| is_marked(unit.body.op(cell.op), names::REFERENCE))
                    .cloned()
                    .collect_vec();
                if let Some(cell) = own.first().filter(|_| Some(unit.op.id()) == entry) {
                    return Err(unit
                        .body
                        .op(cell.op)
                        .loc()
                        .error("nothing can supply a `ref` cell of the entry point"));
                }
                references.insert(unit.name(), own);
            }
            components
                .into_iter()
                .for_each(|op| design.top_mut().set_attr(op, names::RELAXED.into(), Attr::unit()));
            Ok(())
        },
    )
}

/// The components, each after those that it has instances of. Fails if there is no such order.
pub(super) fn bottom_up(design: &Design) -> Result<Vec<Op>> {
    let mut graph = DiGraph::<Op, ()>::new();
    let units = design.units().filter(|unit| is_component(unit.op)).collect_vec();
    let nodes: FxHashMap<Ident, _> =
        units.iter().map(|unit| (unit.name(), graph.add_node(unit.op.id()))).collect();
    for unit in &units {
        let children =
            unit.body.ops(unit.body.entry()).filter_map(|op| nodes.get(&op.get::<Instance>()?.component.0));
        children.for_each(|&child| _ = graph.add_edge(nodes[&unit.name()], child, ()));
    }
    let single = |ring: Vec<_>| {
        let ring = ring.iter().map(|&node| design.top().op(graph[node])).collect_vec();
        let names = ring.iter().filter_map(|op| op.symbol()).sorted().format("`, `");
        ensure!(ring.len() == 1, ring[0].loc(), "these components hold instances of one another: `{names}`");
        Ok(ring[0].id())
    };
    kosaraju_scc(&graph).into_iter().map(single).collect()
}

fn check_marks_and_groups(body: &Body, netlist: &Netlist, may_be_entry: bool) -> Result<()> {
    if let Some(cell) = netlist.cells().find(|cell| !may_be_entry && is_marked(body.op(cell.op), "external"))
    {
        let error = body.op(cell.op).loc().error("only a cell of the entry point can be `@external`");
        return Err(error.help("make it a `ref` cell, and supply it in each invoke"));
    }
    let is_always_done =
        |op: &OpRef| op.is::<GroupDone>() && op.operands().iter().all(|&it| is_one(body, it));
    body.walk().find(is_always_done).map_or(Ok(()), |op| {
        let error = op.loc().error("this group is always done, so it would never be active");
        Err(error.help("a `comb group` needs no `done`, and a `static<1> group` runs for one cycle"))
    })
}

fn check(op: OpRef, call: &Call, netlist: &Netlist, references: &FxHashMap<Ident, Vec<Cell>>) -> Result<()> {
    let (loc, callee) = (op.loc(), call.callee);
    let formals = match &netlist.require_cell(callee, loc)?.prototype {
        Prototype::Component(component) => references.get(component).map_or(&[][..], Vec::as_slice),
        _ => &[],
    };
    let mut unbound: FxHashMap<Ident, &Cell> = formals.iter().map(|cell| (cell.name, cell)).collect();
    for &(name, actual) in &call.references {
        let unknown = || {
            loc.error(format!("`{callee}` has no `ref` cell `{name}`"))
                .suggest(&name, formals.iter().map(|cell| cell.name.as_str()))
        };
        let (formal, cell) = (unbound.remove(&name).ok_or_else(unknown)?, netlist.require_cell(actual, loc)?);
        ensure!(actual != callee, loc, "`{callee}` cannot be passed to itself");
        for (port, _) in &formal.ports {
            let fits = cell
                .port(&port.name)
                .is_some_and(|(found, _)| (found.ty, found.is_output) == (port.ty, port.is_output));
            let is_implicit = matches!(port.role, Role::Clock | Role::Reset);
            ensure!(
                fits || is_implicit,
                loc,
                "`{actual}` cannot stand for `{name}`: it lacks the port `{}` of type `{}`",
                port.name,
                port.ty
            );
        }
        // Promotion relies on exactly when the `done` of a library cell rises.
        let keeps_time =
            cell.latency == formal.latency && cell.primitive().is_some() >= formal.primitive().is_some();
        ensure!(
            keeps_time || formal.latency.is_none(),
            loc,
            "`{actual}` cannot stand for `{name}`: its timing differs"
        );
    }
    if let Some(cell) = formals.iter().find(|cell| unbound.contains_key(&cell.name)) {
        return Err(
            loc.error(format!("this invoke must supply the `ref` cell `{}` of `{callee}`", cell.name))
        );
    }
    let repeated = call.references.iter().map(|(_, actual)| actual).duplicates().next();
    repeated.map_or(Ok(()), |actual| {
        Err(loc.error(format!("`{actual}` cannot stand for two `ref` cells at once")))
    })
}
