//! Simulation of many runs at once: a gate is a few vector instructions, and each bit of them a run.

pub(crate) mod block;
pub(crate) mod program;

/// The words in a wide block, of 64 lanes each. They spread the cost of decoding a gate.
pub(crate) const WIDE: usize = 16;
/// The gates between looks at the time.
pub(crate) const GATES_BETWEEN_LOOKS: usize = 1 << 20;
