//! From a netlist to a transition system: words, gates, memories and clocks. Every proof trusts this.

pub(crate) mod aig;
pub(crate) mod blast;
pub(crate) mod classes;
pub(crate) mod clocks;
pub(crate) mod lanes;
pub(crate) mod machine;
pub(crate) mod problem;
pub(crate) mod reduced;
pub(crate) mod settle;
pub(crate) mod system;
pub(crate) mod transition;
pub(crate) mod unroll;
