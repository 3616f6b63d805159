//! Gatewright as a library: the IR, the dialects, and the pipelines that the commands run.

pub mod calyx;
pub mod cli;
pub mod pipelines;

pub use gatewright_dialects as dialects;
pub use gatewright_emit as emit;
pub use gatewright_emit::verilog;
pub use gatewright_equiv as equiv;
pub use gatewright_import as import;
pub use gatewright_ir as ir;
pub use gatewright_sim as sim;

use ir::Registry;

/// A registry with every dialect, pass and named pipeline.
pub fn registry() -> Registry {
    let mut registry = dialects::registry();
    pipelines::register(&mut registry);
    registry
}
