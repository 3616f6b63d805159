//! Orders of the ops of a graph, found without recursion.

use crate::{Body, Op, OpRef, Trait};
use cranelift_entity::EntitySet;

/// Every op of a body, each [pure](Trait::Pure) one before its users, except around a cycle of
/// pure ops. Otherwise the order is that of the text.
pub fn definitions_first(body: &Body) -> Vec<Op> {
    definitions_first_with_cycles(body).0
}

/// The same order, and ops that between them lie on every cycle of pure ops.
pub(crate) fn definitions_first_with_cycles(body: &Body) -> (Vec<Op>, Vec<Op>) {
    let (mut closing, mut done) = (Vec::new(), EntitySet::with_capacity(body.op_count()));
    let mut order = Vec::with_capacity(body.op_count());
    let mut seen = EntitySet::with_capacity(body.op_count());
    let mut path: Vec<(OpRef, usize)> = Vec::new();
    for start in body.walk() {
        if seen.insert(start.id()) {
            path.push((start, 0));
        }
        while let Some((op, next)) = path.last_mut() {
            let Some(&operand) = op.operands().get(*next) else {
                done.insert(*order.push_mut(op.id()));
                path.pop();
                continue;
            };

            *next += 1;
            match body.definer(operand).filter(|op| op.has(Trait::Pure) && !done.contains(op.id())) {
                Some(definer) if seen.insert(definer.id()) => path.push((definer, 0)),
                Some(definer) => closing.push(definer.id()),
                None => {}
            }
        }
    }
    (order, closing)
}
