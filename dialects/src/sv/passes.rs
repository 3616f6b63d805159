//! Lowerings of other dialects' processes, prints and assertions to `sv`, and what only Verilog needs.

mod calls;
mod from_sim;
mod from_verif;
mod functions;
mod generate;
mod interfaces;
mod keep_named;
mod sink_reads;
mod wildcards;

pub use calls::{lower_calls, opened_file};
pub use from_sim::{lower_hw, lower_sim};
pub use from_verif::lower_verif;
pub use functions::inline_functions;
pub use generate::unroll_generate;
pub use interfaces::flatten_interfaces;
pub use keep_named::keep_named;
pub use sink_reads::sink_reads;
pub use wildcards::lower_wildcards;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    vec![
        lower_hw(),
        lower_calls(),
        inline_functions(),
        unroll_generate(),
        flatten_interfaces(),
        lower_sim(),
        lower_verif(),
        lower_wildcards(),
        keep_named(),
        sink_reads(),
        super::raise_pass(),
    ]
}
