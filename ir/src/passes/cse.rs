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
        // A twin reads what its twin reads, so merging leaves nothing dead that was not.
        let was_swept = body.swept == Some(body.revision());
        let merged = merge_twins(body, cx.registry().hints())?;
        body.swept = was_swept.then(|| body.revision());
        cx.count("merged ops", merged);
        cx.count("erased ops", remove_dead_ops(body));
        Ok(())
    })
}

/// Merges twins, which may differ in the attributes `hints`. Returns how many ops it erased.
fn merge_twins(body: &mut Body, hints: &[Ident]) -> Result<u64> {
    let mut known = HashTable::<(u32, Op)>::with_capacity(body.op_count());
    let mut merged = 0;
    for id in definitions_first(body) {
        let op = body.op(id);
        if !op.has(Trait::Pure) || !is_removable(op) || !op.regions().is_empty() || op.results().len() == 0 {
            continue;
        }
        let content = fingerprint(op, hints);
        let hash_in = |block: Block| FxBuildHasher.hash_one((content, block)) as u32;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let twin_in = |block: Block| {
            let same = |&(hash, other): &(u32, Op)| {
                let other = body.op(other);
                hash == hash_in(block) && other.block() == block && are_twins(op, other, hints)
            };
            known.find(spread(hash_in(block)), same).map(|&(_, other)| other)
        };
        let sees_entry =
            || op.block() != body.entry() && !op.ancestors().any(|outer| outer.has(Trait::Isolated));
        let outer = || sees_entry().then(|| twin_in(body.entry())).flatten();
        let Some(twin) = twin_in(op.block()).or_else(outer) else {
            let hash = hash_in(op.block());
            known.insert_unique(spread(hash), (hash, id), |&(hash, _)| spread(hash));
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

/// A hash that twins share. Sums make it blind to order where order does not matter.
fn fingerprint(op: OpRef, hints: &[Ident]) -> u64 {
    let mix = |hash: u64| (hash ^ hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let turn = if op.has(Trait::Commutative) { 0 } else { 7 };
    let hashes = op.operands().iter().map(|value| mix(FxBuildHasher.hash_one(value)));
    let operands = hashes.fold(0u64, |sum, hash| sum.rotate_left(turn).wrapping_add(hash));
    let attrs =
        meaningful(op, hints).fold(0u64, |sum, entry| sum.wrapping_add(FxBuildHasher.hash_one(entry)));
    FxBuildHasher.hash_one((op.def(), operands, op.ty(), attrs))
}

fn canonical_operands(op: OpRef) -> Values {
    let mut operands = Values::from_slice(op.operands());
    if op.has(Trait::Commutative) {
        operands.sort_unstable();
    }
    operands
}

fn meaningful<'a>(op: OpRef<'a>, hints: &'a [Ident]) -> impl Iterator<Item = &'a NamedAttr> {
    op.attrs().iter().filter(|entry| hints.iter().all(|&hint| hint != entry.0))
}

fn are_twins(op: OpRef, other: OpRef, hints: &[Ident]) -> bool {
    op.def() == other.def()
        && canonical_operands(op) == canonical_operands(other)
        && op.result_types().eq(other.result_types())
        && meaningful(op, hints).count() == meaningful(other, hints).count()
        && meaningful(op, hints).all(|entry| other.attrs().contains(entry))
}
