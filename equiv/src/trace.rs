//! Runs that fail a claim. One counts only once the simulator has shown it.

mod inputs;
pub(crate) mod replay;
pub(crate) mod shrink;

pub(crate) use inputs::Trace;
