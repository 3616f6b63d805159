//! Runs that fail a property: as an engine proposes one, and as the simulator has confirmed it.

pub(crate) mod replay;
pub(crate) mod shrink;
pub(crate) mod witness;
