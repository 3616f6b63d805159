//! Searches for traces. What they find counts only once the simulator has shown it.

pub(crate) mod bmc;
pub(crate) mod cosimulate;
pub(crate) mod explore;
pub(crate) mod hunt;
pub(crate) mod lanes;
pub(crate) mod random;
pub(crate) mod wait;
