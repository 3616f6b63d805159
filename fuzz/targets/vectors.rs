//! Vector files, read, run and written again.

#![no_main]

use gatewright::ir::Design;
use gatewright::sim::vectors::Vectors;
use gatewright::sim::{Simulator, Snapshot};
use gatewright_fuzz::{registry, simulator, text_target};
use std::cell::RefCell;

const DESIGN: &str = r#"
hw.module @m(in %clk: i1, in %push: i1, in %pop: i1, in %data: i8, out head: i8, out empty: i1, out full: i1,
             in %none: i0, out wide: i72, out "a, b": i8) {
  %clock = seq.to_clock %clk
  %head = seq.firreg %data clock %clock : i8
  %wide = comb.replicate %head : (i8) -> i72
  hw.output %head, %pop, %push, %wide, %data : i8, i1, i1, i72, i8
}"#;

thread_local! {
    static START: RefCell<(Simulator, Snapshot)> = {
        let simulator = simulator(&Design::parse(registry(), "in.mlir", DESIGN).unwrap()).unwrap();
        let snapshot = simulator.snapshot();
        RefCell::new((simulator, snapshot))
    };
}

text_target!(|text| START.with_borrow_mut(|(simulator, snapshot)| {
    let vectors = Vectors::parse("in.csv", text, simulator.netlist())?;
    let written = String::from_utf8(vectors.to_csv(simulator.netlist())).unwrap();
    let again = Vectors::parse("out.csv", written, simulator.netlist()).expect("written vectors read back");
    assert!(again.columns() == vectors.columns() && again.rows().eq(vectors.rows()));
    simulator.restore(snapshot)?;
    // A row may stand for billions of cycles.
    if vectors.length() > 1 << 12 { Ok(()) } else { vectors.check(simulator) }
}));
