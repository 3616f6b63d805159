//! Gatewright's equivalence checker: proves two sequential designs equal, or finds vectors on
//! which they differ.
//!
//! ```
//! use gatewright_equiv::{Miter, Options, Verdict};
//! use gatewright_ir::Design;
//!
//! let design = |op: &str| {
//!     let text = format!("hw.module @m(in %a: i8, out o: i8) {{
//!         %two = hw.constant 2 : i8
//!         %0 = {op} : i8
//!         hw.output %0 : i8
//!     }}");
//!     Design::parse(gatewright_dialects::registry(), "m.mlir", text)
//! };
//! let (options, sum) = (Options::default(), design("comb.add %a, %a")?);
//! let verdict = |other| Miter::new([&sum, &design(other)?], &options)?.decide(&options, &|_| {});
//! assert!(matches!(verdict("comb.mul %a, %two")?, Verdict::Proved));
//! assert!(matches!(verdict("comb.mul %a, %a")?, Verdict::Differs(_)));
//! # Ok::<(), gatewright_ir::Diagnostic>(())
//! ```

mod aig;
mod aiger;
mod bench;
mod blame;
mod blast;
mod check;
mod classes;
mod compile;
mod conjecture;
mod correspond;
mod cosimulate;
mod counterexample;
mod decide;
mod effort;
mod explore;
mod hunt;
mod lanes;
mod miter;
mod modules;
mod namesakes;
#[cfg(test)]
mod oracle;
mod overlay;
mod pdr;
mod prove;
mod settle;
mod signals;
mod solver;
mod speculate;
mod sweep;
mod system;
mod transition;
mod undefined;
mod unroll;
mod wait;
mod window;

pub use blame::blame;
pub use check::Check;
pub use compile::{Compile, Gap, Judgement, replace_opaque};
pub use counterexample::Counterexample;
pub use decide::{Stage, Undecided, Verdict};
pub use miter::{Miter, Options, Reset};
