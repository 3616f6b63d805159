//! Merges pure ops that have the same kind, operands, attributes and types.
//!
//! ```text
//! %0 = comb.add %a, %b : i8
//! %1 = comb.add %b, %a : i8        =>        (uses of %1 now use %0)
//! ```
//!
//! Twins merge within a block, and an op in a region merges into a twin in the entry block.

use super::remove_dead_ops;
use crate::order::definitions_first;
use crate::pass::Pass;
use crate::rewrite::is_removable;
use crate::{Block, Body, Ident, NamedAttr, Op, OpRef, Result, Trait, Values};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// `cse`
pub fn cse() -> Pass {
    Pass::on_body("cse", "Merge pure ops that compute the same value", |body, cx| {
        let merged = merge_twins(body, cx.registry().hints())?;
        cx.count("merged ops", merged);
        cx.count("erased ops", remove_dead_ops(body));
        Ok(())
    })
}

/// Merges twins, which may differ in the attributes `hints`. Returns how many ops it erased.
fn merge_twins(body: &mut Body, hints: &[Ident]) -> Result<u64> {
    let mut known = HashTable::<(u64, Op)>::with_capacity(body.op_count());
    let mut merged = 0;
    for id in definitions_first(body) {
        let op = body.op(id);
        if !op.has(Trait::Pure) || !is_removable(op) || !op.regions().is_empty() || op.results().len() == 0 {
            continue;
        }
        let operands = canonical_operands(op);
        let attrs =
            meaningful(op, hints).fold(0u64, |sum, entry| sum.wrapping_add(FxBuildHasher.hash_one(entry)));
        let content = FxBuildHasher.hash_one((op.def(), &operands[..], op.ty(), attrs));
        let hash_in = |block: Block| FxBuildHasher.hash_one((content, block));
        let twin_in = |block: Block| {
            let same = |&(hash, other): &(u64, Op)| {
                let other = body.op(other);
                hash == hash_in(block) && other.block() == block && are_twins(op, &operands, other, hints)
            };
            known.find(hash_in(block), same).map(|&(_, other)| other)
        };
        let sees_entry =
            || op.block() != body.entry() && !op.ancestors().any(|outer| outer.has(Trait::Isolated));
        let outer = || sees_entry().then(|| twin_in(body.entry())).flatten();
        let Some(twin) = twin_in(op.block()).or_else(outer) else {
            known.insert_unique(hash_in(op.block()), (hash_in(op.block()), id), |&(hash, _)| hash);
            continue;
        };
        for &hint in hints {
            if let (Some(value), None) = (body.op(id).attr(hint), body.op(twin).attr(hint)) {
                body.set_attr(twin, hint, value);
            }
        }
        let results: Values = body.op(twin).results().collect();
        body.replace(id, &results)?;
        merged += 1;
    }
    Ok(merged)
}

fn canonical_operands(op: OpRef) -> Values {
    let mut operands = Values::from_slice(op.operands());
    if op.has(Trait::Commutative) {
        operands.sort_unstable();
    }
    operands
}

fn meaningful<'a>(op: OpRef<'a>, hints: &'a [Ident]) -> impl Iterator<Item = &'a NamedAttr> {
    op.attrs().iter().filter(|entry| !hints.contains(&entry.0))
}

fn are_twins(op: OpRef, operands: &Values, other: OpRef, hints: &[Ident]) -> bool {
    op.def() == other.def()
        && *operands == canonical_operands(other)
        && op.result_types().eq(other.result_types())
        && meaningful(op, hints).count() == meaningful(other, hints).count()
        && meaningful(op, hints).all(|entry| other.attrs().contains(entry))
}
