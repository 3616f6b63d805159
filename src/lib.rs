//! Gatewright as a library: the IR, the dialects, and the pipelines that the commands run.
//!
//! ```
//! use gatewright::dialects::comb;
//! use gatewright::ir::Design;
//! use gatewright::ir::pass::{Pass, PassManager};
//!
//! let text = "hw.module @m(in %a: i8, out o: i8) { %0 = comb.and %a, %a : i8  hw.output %0 : i8 }";
//! let mut design = Design::parse(gatewright::registry(), "m.mlir", text)?;
//! let mut manager = PassManager::new();
//! manager.add(Pass::on_body("idempotence", "Turn `x & x` into `x`", |body, _| {
//!     for (op, _) in body.all::<comb::And>() {
//!         if let [a, b] = *body.op(op).operands() && a == b {
//!             body.replace(op, &[a])?;
//!         }
//!     }
//!     Ok(())
//! }))?;
//! manager.run(&mut design)?;
//! assert!(gatewright::verilog::single(&design, &Default::default())?.concat().contains("assign o = a;"));
//! # Ok::<(), gatewright::ir::Diagnostic>(())
//! ```
//!
//! What is documented here follows semantic versioning. Items marked `#[doc(hidden)]` are public
//! only for Gatewright's own crates, and may change in any release.

pub mod calyx;
pub mod cli;
pub mod pipelines;

pub use gatewright_dialects as dialects;
pub use gatewright_emit as emit;
pub use gatewright_emit::verilog;
pub use gatewright_equiv as equiv;
pub use gatewright_import as import;
pub use gatewright_ir as ir;
pub use gatewright_netlist as netlist;
pub use gatewright_sim as sim;
pub use gatewright_vpi as vpi;

use ir::Registry;

/// A registry with every dialect, pass and named pipeline.
pub fn registry() -> Registry {
    let mut registry = dialects::registry();
    pipelines::register(&mut registry);
    registry
}
