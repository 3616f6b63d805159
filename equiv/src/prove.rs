//! Searches for invariants.

pub(crate) mod conjecture;
pub(crate) mod correspond;
pub(crate) mod induction;
pub(crate) mod modules;
pub(crate) mod pdr;
pub(crate) mod signals;
pub(crate) mod speculate;
