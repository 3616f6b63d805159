//! Lowerings of other dialects' processes, prints and assertions to `sv`, and what only Verilog needs.

mod from_sim;
mod from_verif;
mod keep_named;
mod wildcards;

pub use from_sim::{lower_hw, lower_sim};
pub use from_verif::lower_verif;
pub use keep_named::keep_named;
pub use wildcards::lower_wildcards;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    vec![lower_hw(), lower_sim(), lower_verif(), lower_wildcards(), keep_named(), super::raise_pass()]
}
