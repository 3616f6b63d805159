//! Engines that propose certificates.

pub(crate) mod conjecture;
pub(crate) mod correspondence;
pub(crate) mod dependency;
pub(crate) mod induction;
pub(crate) mod pdr;
