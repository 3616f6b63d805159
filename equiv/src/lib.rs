//! Gatewright's prover. A [`Miter`] proves two sequential designs equal, or finds vectors on which
//! they differ. [`properties`] does the same for the assertions of one design.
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

mod budget;
mod certify;
mod check;
mod engine;
mod falsify;
mod miter;
mod model;
#[cfg(test)]
mod oracle;
mod portfolio;
pub mod properties;
mod prove;
mod sat;
mod trace;

pub use check::Check;
pub use check::blame::blame;
pub use check::compile::{Compile, Gap, Judgement, replace_opaque};
pub use miter::counterexample::Counterexample;
pub use miter::decide::{Report, Stage, Undecided, Verdict};
pub use miter::{Miter, Options};
pub use model::clocks::Reset;
pub use portfolio::EngineStats;
