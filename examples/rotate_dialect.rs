//! A dialect of one op, with a constant folder and an `opt` tool of its own.
//!
//!     cargo run --example rotate_dialect -- examples/rotate.mlir --pass-pipeline=canonicalize

use gatewright::dialects::comb::Logic;
use gatewright::dialects::{hw, word};
use gatewright::ir::rewrite::{Pattern, Rewriter};
use gatewright::ir::{Dialect, Trait, Value, ops};
use std::process::ExitCode;

ops! {
    fn toy_ops;

    /// Rotates an integer left by a constant amount.
    Rotate = "toy.rotate" (input: Value as hw::INT) [amount: u32 = "amount"]
        .format("$input by $amount %attrs : %type(input)")
        .infer(|op| Ok(op.operand_types().collect()))
        .traits(&[Trait::Pure]);
}

/// `toy.rotate 0b1001 by 1` → `0b0011`
fn fold_constant(r: &mut Rewriter, Rotate { input, amount }: Rotate) -> Option<Value> {
    let bits = word::constant(r, input)?;
    let amount = amount.checked_rem(bits.width())?;
    Some(r.constant(&(&bits.shl(amount) | &bits.shru(bits.width() - amount))))
}

/// `toy.rotate (toy.rotate x by a) by b` → `toy.rotate x by a + b`
fn merge(r: &mut Rewriter, outer: Rotate) -> Option<Value> {
    let inner: Rotate = r.get(outer.input)?;
    Some(r.update(Rotate { input: inner.input, amount: inner.amount.checked_add(outer.amount)? }))
}

fn main() -> ExitCode {
    let patterns = [Pattern::fold("rotate a constant", fold_constant), Pattern::fold("rotate twice", merge)];
    let mut registry = gatewright::registry();
    registry.add_dialect(Dialect::new("toy").ops(toy_ops()).patterns(patterns).complete());
    gatewright::cli::opt_main(registry)
}
