//! Orders of the ops of a graph, found without recursion.

use crate::{Body, Op, OpRef, Trait};
use cranelift_entity::EntitySet;

/// Every op of a body, each [pure](Trait::Pure) one before its users, except around a cycle of
/// pure ops. Otherwise the order is that of the text.
pub fn definitions_first(body: &Body) -> Vec<Op> {
    let mut order = Vec::with_capacity(body.op_count());
    let mut seen = EntitySet::with_capacity(body.op_count());
    let mut path: Vec<(OpRef, usize)> = Vec::new();
    for start in body.walk() {
        if seen.insert(start.id()) {
            path.push((start, 0));
        }
        while let Some((op, next)) = path.last_mut() {
            let Some(&operand) = op.operands().get(*next) else {
                order.push(op.id());
                path.pop();
                continue;
            };
            *next += 1;
            let definer = body.definer(operand).filter(|op| op.has(Trait::Pure) && seen.insert(op.id()));
            path.extend(definer.map(|op| (op, 0)));
        }
    }
    order
}
