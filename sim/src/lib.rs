//! Gatewright's simulator: an interpreter and a JIT that run a flat [`netlist`] over one state.
//!
//! ```
//! use gatewright_ir::Design;
//! use gatewright_sim::{Options, Simulator};
//!
//! let text = "hw.module @sum(in %clk: !seq.clock, in %x: i8, out total: i8) {
//!     %next = comb.add %total, %x : i8
//!     %total = seq.firreg %next clock %clk : i8
//!     hw.output %total : i8
//! }";
//! let design = Design::parse(gatewright_dialects::registry(), "sum.mlir", text)?;
//! let mut simulator = Simulator::new(&design, &Options::default())?;
//! simulator.poke("x", 3)?;
//! simulator.run(4)?;
//! assert_eq!(simulator.peek("total")?, 12);
//! assert_eq!(simulator.peek("next")?, 15);
//! # Ok::<(), gatewright_ir::Diagnostic>(())
//! ```

mod code;
pub mod coverage;
mod engine;
mod format;
mod interpret;
#[cfg(feature = "jit")]
mod jit;
pub mod limits;
mod model;
mod profile;
mod program;
pub mod random;
mod simulator;
pub mod time;
#[cfg(feature = "jit")]
mod tuner;
pub mod vectors;
pub mod wave;

pub use engine::Engine;
pub use gatewright_netlist as netlist;
pub use netlist::{Elaboration, Externs};
pub use simulator::{Drive, Failure, Memory, Options, Signal, Simulator, Snapshot, Stop};
