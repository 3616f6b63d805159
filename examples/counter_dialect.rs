//! An op that holds state, in a dialect of its own. It gives its lowering, and so works in every command.
//!
//!     cargo run --example counter_dialect -- verilog examples/counter_dialect.mlir --check
//!     cargo run --example counter_dialect -- sim examples/counter_dialect.mlir --random 1 --cycles 13
//!     cargo run --example counter_dialect -- prove examples/counter_dialect.mlir --reset reset

use gatewright::dialects::comb::{Logic, Predicate};
use gatewright::dialects::custom::Lowering;
use gatewright::dialects::{hw, seq};
use gatewright::ir::{Builder, Dialect, Op, OpRef, Result, Scope, Trait, Value, Values, ensure, ops};
use std::process::ExitCode;

ops! {
    fn toy_ops;

    /// Counts the cycles in which `tick` is high, from 0 to `last`, and then starts again.
    Counter = "toy.counter" (clock: Value as seq::CLOCK, reset: Value as hw::BIT, tick: Value as hw::BIT)
        [last: u64 = "last"]
        .format("$clock, $reset, $tick to $last %attrs : %type(results)")
        .result()
        .verify(verify_counter)
        .traits(&[Trait::Removable])
        .interfaces(&[&Lowering(lower_counter)]);
}

fn verify_counter(op: OpRef, _: Scope) -> Result<()> {
    let Counter { last, .. } = op.view();
    let needed = u64::BITS - last.leading_zeros();
    ensure!(op.ty().as_int().is_some_and(|width| width >= needed), op, "needs an integer of {needed} bits");
    Ok(())
}

fn lower_counter(b: &mut Builder, op: Op) -> Result<Values> {
    let Counter { clock, reset, tick, last } = b.op(op).view();
    let (ty, result) = (b.op(op).ty(), b.op(op).result(0));
    let width = b.width(result);
    let (zero, one) = (b.int(width, 0), b.int(width, 1));

    let next = b.back_edge(ty);
    let plain = seq::FirReg::new("count", next, clock);
    let count = b.value(seq::FirReg { reset: Some(reset), reset_value: Some(zero), ..plain });
    let is_last = b.compare_with(Predicate::Eq, count, last);
    let sum = b.add(&[count, one]);
    let wrapped = b.mux(is_last, zero, sum);
    let held = b.mux(tick, wrapped, count);
    b.replace_uses(next, held);
    Ok(Values::from_slice(&[count]))
}

fn main() -> ExitCode {
    let mut registry = gatewright::registry();
    registry.add_dialect(Dialect::new("toy").ops(toy_ops()).complete());
    gatewright::cli::main(registry)
}
