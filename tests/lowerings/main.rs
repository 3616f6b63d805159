//! Each pass of `lower-to-core` against a plain model.
//!
//! Both sides of a proof go through these passes, so no proof can find a fault in one. Here a test
//! draws an op's parameters, simulates it on random inputs, and compares each cycle with a model that
//! shares no code with the pass. `PROPTEST_CASES=10000 cargo test --test lowerings` tries more.

mod arithmetic;
mod bench;
mod calls;
mod calyx_cells;
mod custom;
mod machines;
mod memories;
mod pipelines;
mod properties;
mod registers;
mod tasks;
mod text;

/// A pass that is added to the pipeline needs a test here.
#[test]
fn every_pass_is_covered() {
    let covered = [
        "strip-metadata",
        "lower-fsm-to-hw",
        "verif-lower-tests",
        "lower-custom-ops",
        "strip-contracts",
        "lower-hwarith-to-hw",
        "convert-synth-to-comb",
        "convert-datapath-to-comb",
        "lower-pipeline-to-hw",
        "verif-lower-symbolic-values",
        "sv-inline-functions",
        "lower-sim-calls",
        "hw-memory-sim",
        "lower-seq-fifo",
        "lower-seq-hlmem",
        "lower-seq-shiftreg",
        "lower-seq-compreg",
        "lower-seq-firmem",
        "lower-hw-to-sv",
        "lower-sim-to-sv",
        "lower-verif-to-sv",
        "lower-ltl-to-sv",
        "lower-wildcards",
        "sv-keep-named",
    ];
    let pipeline =
        gatewright_ir::pass::Pipeline::parse(&gatewright_dialects::registry(), "lower-to-core").unwrap();
    assert_eq!(Vec::from_iter(pipeline.passes().iter().map(|pass| pass.name())), covered);
}
