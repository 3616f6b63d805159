//! A folder with a slip in it, and the check that catches it: `cargo run --example checked_fold`.

use gatewright::dialects::comb::{Add, Logic};
use gatewright::dialects::word;
use gatewright::equiv::{Check, Options};
use gatewright::ir::pass::{Anchor, Pass, PassManager, Pipeline};
use gatewright::ir::{Builder, Design, Result};

const DESIGN: &str = "
hw.module @offset(in %a: i8, out o: i8) {
  %two = hw.constant 2 : i8
  %three = hw.constant 3 : i8
  %five = comb.add %two, %three : i8
  %0 = comb.sub %a, %five : i8
  hw.output %0 : i8
}";

fn fold_additions() -> Pass {
    Pass::on_body("fold-additions", "Fold sums of two constants", |body, _| {
        for (op, Add { inputs, .. }) in body.all::<Add>() {
            let [lhs, rhs] = inputs[..] else { continue };
            let (Some(lhs), Some(_rhs)) = (word::constant(body, lhs), word::constant(body, rhs)) else {
                continue;
            };
            // The slip: this should be `lhs + rhs`.
            let sum = Builder::before(body, op).constant(&(&lhs + &lhs));
            body.replace(op, &[sum])?;
        }
        Ok(())
    })
}

/// Runs the folder after a pass that is right, with the check on.
fn compile() -> Result<()> {
    let mut design = Design::parse(gatewright::registry(), "offset.mlir", DESIGN)?;
    let mut pipeline = Pipeline::parse(design.registry(), "hw.module(cse)")?;
    pipeline.nest(Anchor::Unit("hw.module"))?.add(fold_additions())?;
    PassManager::from(pipeline).instrument(Check::new(Options::default(), None)).run(&mut design)
}

fn main() {
    println!("{}", compile().expect_err("the check catches the slip"));
}

#[test]
fn the_check_names_the_pass_and_the_module() {
    let error = compile().unwrap_err();
    let expected = "the pass `fold-additions` has changed the circuit in `@offset`: the output `o` of `@offset` differs in cycle 0";
    assert_eq!(error.message().lines().next(), Some(expected));
}
