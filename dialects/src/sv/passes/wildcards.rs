//! Makes the wildcards of `comb.icmp weq` and `wne` a mask, since Yosys does not read `==?`.
//!
//! ```text
//! %x = sv.constantX : i2                         %care = comb.concat %ones, %zeros : i2, i2
//! %pattern = comb.concat %two, %x : i2, i2   =>  %0 = comb.and %op, %care : i4
//! %hit = comb.icmp weq %op, %pattern : i4        %1 = comb.and %pattern, %care : i4
//!                                                %hit = comb.icmp weq %0, %1 : i4
//! ```
//!
//! A wildcard is a bit of a `sv.constantX` or `sv.constantZ` that reaches the right operand through
//! ops that only move bits.

use crate::comb::{Icmp, Logic, Predicate};
use crate::hw::constant_of;
use crate::sv::{ConstantX, ConstantZ};
use crate::word::moved_operands;
use gatewright_ir::order::definitions_first;
use gatewright_ir::pass::Pass;
use gatewright_ir::passes::remove_dead_ops;
use gatewright_ir::{Bits, Body, Builder, Op, OpRef, OpState, Value, ident};
use rustc_hash::FxHashMap;

/// `lower-wildcards`
pub fn lower_wildcards() -> Pass {
    Pass::on_body("lower-wildcards", "Mask the X and Z bits of the patterns of `weq` and `wne`", |body, _| {
        let is_wild = |compare: Icmp| matches!(compare.predicate, Predicate::WildEq | Predicate::WildNe);
        let compares = body.select(|op| op.get().is_some_and(is_wild));
        if compares.is_empty() {
            return Ok(());
        }
        let masks = care_masks(body);
        for op in compares {
            let Icmp { lhs, rhs, .. } = body.op(op).view();
            let Some(&care) = masks.get(&rhs) else { continue };
            let b = &mut Builder::before(body, op);
            let masked = [lhs, rhs].map(|side| b.and(&[side, care]));
            b.set_operands(op, &masked);
        }
        if !masks.is_empty() {
            remove_dead_ops(body);
        }
        Ok(())
    })
    .only_on("hw.module")
    .depends_on("comb")
}

/// For each value that may have wildcards, a value of its type whose other bits are set.
fn care_masks(body: &mut Body) -> FxHashMap<Value, Value> {
    let mut masks = FxHashMap::default();
    for op in definitions_first(body) {
        if let Some(mask) = care_mask(body, op, &masks) {
            masks.insert(body.op(op).result(0), mask);
        }
    }
    masks
}

fn care_mask(body: &mut Body, id: Op, masks: &FxHashMap<Value, Value>) -> Option<Value> {
    let op: OpRef = body.op(id);
    if op.is::<ConstantX>() || op.is::<ConstantZ>() {
        let ty = op.ty();
        return Some(constant_of(&mut Builder::before(body, id), &Bits::zero(ty.width()?), ty));
    }
    let moved = moved_operands(op);
    if !op.operands()[moved.clone()].iter().any(|operand| masks.contains_key(operand)) {
        return None;
    }
    // The same op moves the masks of its operands.
    let mut state = OpState::of(op);
    let dropped = [ident!("name"), ident!("inner_sym"), ident!("sv.namehint"), ident!("sv.attributes")];
    state.attrs.retain(|(name, _)| !dropped.contains(name));
    let b = &mut Builder::before(body, id);
    for operand in &mut state.operands[moved] {
        let ty = b.ty(*operand);
        *operand = match masks.get(operand) {
            Some(&mask) => mask,
            None => constant_of(b, &Bits::ones(ty.width()?), ty),
        };
    }
    let copy = b.insert(&state);
    Some(b.op(copy).result(0))
}
