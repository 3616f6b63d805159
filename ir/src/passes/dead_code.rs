//! Erases the ops on which nothing with an effect depends, cycles among them included.
//!
//! ```text
//! %next = comb.add %count, %one : i8
//! %count = seq.compreg %next, %clock : i8        =>        (nothing)
//! ```

use crate::pass::Pass;
use crate::rewrite::is_removable;
use crate::{Body, Op, OpRef};
use cranelift_entity::EntitySet;

/// `dce`
pub fn dce() -> Pass {
    Pass::on_body("dce", "Erase ops on which no output or effect depends", |body, cx| {
        cx.count("erased ops", remove_dead_ops(body));
        Ok(())
    })
}

/// Erases dead ops, and returns how many. What a removable op holds lives and dies with it.
pub fn remove_dead_ops(body: &mut Body) -> u64 {
    let mut live = EntitySet::<Op>::with_capacity(body.op_count());
    let mut pending: Vec<OpRef> = Vec::new();
    let mut blocks = body.blocks(body.root()).to_vec();
    while let Some(block) = blocks.pop() {
        pending.extend(body.ops(block).filter(|&op| !is_removable(op) && live.insert(op.id())));
        while let Some(op) = pending.pop() {
            blocks.extend(op.regions().iter().flat_map(|&region| body.blocks(region)));
            let definers = op.operands().iter().filter_map(|&value| body.definer(value));
            pending.extend(definers.filter(|op| live.insert(op.id())));
        }
    }
    let dead: Vec<Op> = body.walk().map(OpRef::id).filter(|&op| !live.contains(op)).collect();
    dead.iter().for_each(|&op| body.erase_unchecked(op));
    dead.len() as u64
}
