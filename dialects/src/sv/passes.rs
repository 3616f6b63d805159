//! Lowerings of other dialects' processes, prints and assertions to `sv`.

mod from_sim;
mod from_verif;

pub use from_sim::{lower_hw, lower_sim};
pub use from_verif::lower_verif;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    vec![lower_hw(), lower_sim(), lower_verif(), super::raise_pass()]
}
