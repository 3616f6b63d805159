//! `lower-custom-ops`.

use crate::bench::{Bench, CYCLES, Delay, config};
use gatewright_dialects::custom::Lowering;
use gatewright_dialects::{hw, seq};
use gatewright_ir::pass::{PassManager, Pipeline};
use gatewright_ir::{Builder, Design, Dialect, Op, Result, Value, Values, ops};
use proptest::prelude::*;

ops! {
    fn toy_ops;

    /// Its input, `cycles` cycles later.
    Row = "toy.row" (input: Value as hw::INT, clock: Value as seq::CLOCK) [cycles: u32 = "cycles"]
        .format("$input, $clock by $cycles %attrs : %type(input)")
        .infer(|op| Ok(op.operand_types().take(1).collect()))
        .interfaces(&[&Lowering(lower_row)]);
}

/// One register and a shorter row, which must be lowered in its turn.
fn lower_row(b: &mut Builder, op: Op) -> Result<Values> {
    let Row { input, clock, cycles } = b.op(op).view();
    let Some(cycles) = cycles.checked_sub(1) else { return Ok(Values::from_slice(&[input])) };
    let input = b.value(seq::FirReg::new("stage", input, clock));
    Ok(Values::from_slice(&[b.value(Row { input, clock, cycles })]))
}

fn two_rows(first: usize, second: usize) -> Design {
    let text = format!(
        "hw.module @top(in %clk: !seq.clock, in %d: i8, out q: i8) {{
            %q = toy.row %middle, %clk by {second} : i8
            %middle = toy.row %d, %clk by {first} : i8
            hw.output %q : i8
        }}"
    );
    let mut registry = gatewright_dialects::registry();
    registry.add_dialect(Dialect::new("toy").ops(toy_ops()));
    Design::parse(registry, "case.mlir", text).unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn rows(first in 0..6usize, second in 0..6usize, seed: u64) {
        let mut bench = Bench::of(&two_rows(first, second), seed);
        let mut model = Delay::new(first + second);
        for _ in 0..CYCLES {
            let data = bench.word("d");
            bench.expect("q", model.output(data));
            bench.tick();
            model.shift(Some(data));
        }
    }
}

#[test]
fn lowerings_cannot_go_on_for_ever() {
    let mut design = two_rows(0, 1000);
    let pipeline = Pipeline::parse(design.registry(), "hw.module(lower-custom-ops)").unwrap();
    let error = PassManager::from(pipeline).run(&mut design).unwrap_err();
    assert!(error.message().contains("after 64 lowerings"), "{error}");
}
