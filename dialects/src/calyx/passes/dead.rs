//! Erases the groups that nothing enables, and the library cells that nothing reads, with the
//! assignments to them. Memories stay, since they can be seen from outside.

use super::invokes::supplied;
use super::normalize::structural_groups;
use crate::calyx::{Assign, Cell, Netlist, is_group, is_marked, named_group, names};
use gatewright_ir::pass::Pass;
use gatewright_ir::{Body, Op, OpRef};
use itertools::Itertools;

/// `calyx-remove-dead`
pub fn remove_dead() -> Pass {
    Pass::on_body(
        "calyx-remove-dead",
        "Erase groups that are never enabled, and cells that are never read",
        |body, cx| {
            let (netlist, mut used) = (Netlist::of(body, cx.scope())?, structural_groups(body));
            used.extend(body.walk().filter_map(named_group));
            let is_idle = |op: &OpRef| is_group(*op) && op.symbol().is_some_and(|name| !used.contains(&name));
            let idle = body.ops(netlist.wires()).filter(is_idle).map(OpRef::id).collect_vec();
            cx.count("erased groups", idle.len() as u64);
            body.erase_all(&idle)?;
            let (mut pending, supplied) = (netlist.cells().collect_vec(), supplied(body));
            while let Some(cell) = pending.pop() {
                let Some(mut ops) =
                    assignments_if_dead(body, cell).filter(|_| !supplied.contains(&cell.name))
                else {
                    continue;
                };
                pending.extend(ops.iter().filter_map(|&op| netlist.owner(body.op(op).view::<Assign>().src)));
                ops.push(cell.op);
                body.erase_all(&ops)?;
                cx.count("erased cells", 1);
            }
            Ok(())
        },
    )
    .only_on("calyx.component")
}

fn assignments_if_dead(body: &Body, cell: &Cell) -> Option<Vec<Op>> {
    let op = body.op(cell.op);
    let is_visible = op.is_erased() || is_marked(op, names::REFERENCE) || is_marked(op, "external");
    cell.primitive().filter(|primitive| !is_visible && !primitive.file().starts_with("memories"))?;
    let uses = cell.outputs().chain(cell.inputs()).flat_map(|value| body.uses(value));
    uses.map(|at| (at.index == 0 && body.op(at.op).is::<Assign>()).then_some(at.op)).collect()
}
