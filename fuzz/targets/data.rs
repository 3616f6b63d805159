//! Calyx's data files, loaded, run and reported.

#![no_main]

use gatewright::calyx::{self, Data, Run};
use gatewright::dialects::calyx::passes::{Lowering, Target};
use gatewright::ir::Design;
use gatewright_fuzz::{registry, text_target};
use std::sync::LazyLock;

const PROGRAM: &str = "
component main() -> () {
  cells {
    @external m = comb_mem_d2(32, 2, 2, 1, 1);
    @external bit = comb_mem_d1(1, 1, 1);
    @external double = seq_mem_d1(64, 2, 1);
    @external wide = comb_mem_d1(100, 3, 2);
    r = std_reg(8);
  }
  wires {}
  control { invoke r(in = 8'd1)(); }
}";

/// The program as it is written, and lowered.
static DESIGNS: LazyLock<(Design, Design)> = LazyLock::new(|| {
    let written = gatewright::import::calyx::read(registry(), "in.futil", PROGRAM, &[]).unwrap();
    let (mut lowered, lowering) = (written.clone(), Lowering::new(Target::Simulator));
    calyx::lowering(&written, lowering).unwrap().run(&mut lowered).unwrap();
    (written, lowered)
});

text_target!(|text| {
    let data = Data::parse("in.json", text, &DESIGNS.0)?;
    let mut run = Run::new(&DESIGNS.1, data, Default::default()).expect("data that is read can be loaded");
    run.finish(10, |_, _| {})?;
    run.report().map(drop)
});
