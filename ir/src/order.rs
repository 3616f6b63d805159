//! Orders of the ops of a graph, found without recursion.

use crate::{Body, Op, Trait, Value};
use cranelift_entity::EntityRef;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Done,
}

/// Every op of a body, each [pure](Trait::Pure) one before its users, except around a cycle of
/// pure ops. Otherwise the order is that of the text.
pub fn definitions_first(body: &Body) -> Vec<Op> {
    definitions_first_with_cycles(body).0
}

/// The same order, and ops that between them lie on every cycle of pure ops.
pub(crate) fn definitions_first_with_cycles(body: &Body) -> (Vec<Op>, Vec<Op>) {
    let (mut order, mut closing) = (Vec::with_capacity(body.op_count()), Vec::new());
    let mut visits = vec![Visit::Unseen; body.op_count()];
    // The ops that wait for the one at hand, each with its operands that are still to come.
    let mut path: Vec<(Op, &[Value])> = Vec::new();
    for start in body.walk() {
        if visits[start.id().index()] != Visit::Unseen {
            continue;
        }
        visits[start.id().index()] = Visit::Open;
        let mut current = Some((start.id(), start.operands()));
        while let Some((op, operands)) = &mut current {
            let Some(&operand) = operands.split_off_first() else {
                visits[order.push_mut(*op).index()] = Visit::Done;
                current = path.pop();
                continue;
            };
            let Some(definer) = body.definer(operand) else { continue };
            match &mut visits[definer.id().index()] {
                Visit::Done => {}
                _ if !definer.has(Trait::Pure) => {}
                Visit::Open => closing.push(definer.id()),
                visit => {
                    *visit = Visit::Open;
                    path.extend(current.replace((definer.id(), definer.operands())));
                }
            }
        }
    }
    (order, closing)
}
