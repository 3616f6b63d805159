//! Engines that propose traces. What they find counts only once the simulator has shown it.

pub(crate) mod bmc;
pub(crate) mod guided;
pub(crate) mod random;
pub(crate) mod stimulus;
