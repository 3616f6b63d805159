//! CIRCT's dialects on Gatewright's IR: their ops, syntax, rules and passes.
//!
//! [`hw`], [`comb`] and [`seq`] are whole. [`sv`], [`sim`], [`verif`], [`emit`] and [`om`] have
//! the ops that front ends add to those; any other passes through in generic form. What a
//! combinational op computes is written once, in terms of [`word`].

pub mod calyx;
pub mod comb;
pub mod emit;
mod family;
pub mod hw;
pub mod om;
mod rule;
pub mod seq;
pub mod sim;
pub mod sv;
pub mod verif;
pub mod word;

use gatewright_ir::Registry;

/// A registry with every dialect of this crate, and their passes.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    for dialect in [
        hw::dialect,
        comb::dialect,
        seq::dialect,
        sv::dialect,
        sim::dialect,
        verif::dialect,
        emit::dialect,
        om::dialect,
        calyx::dialect,
    ] {
        registry.add_dialect(dialect());
    }
    registry.add_pipeline(
        "lower-to-core",
        "Leave only `seq.firreg`, plain memories, clock gates and dividers, and `sv`",
        LOWER_TO_CORE,
    );
    registry
}

const LOWER_TO_CORE: &str = "sv-inline-functions,lower-sim-calls,hw-memory-sim,hw.module(lower-seq-fifo,lower-seq-hlmem,lower-seq-shiftreg,lower-seq-compreg,\
    lower-seq-firmem,lower-hw-to-sv,lower-sim-to-sv,lower-verif-to-sv,lower-wildcards),sv-keep-named";
