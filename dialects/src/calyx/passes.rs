//! The passes that take Calyx to `hw`, `comb` and `seq`, in the order of [`Lowering::pipeline`].

mod arrival;
mod compact;
mod control;
mod dead;
mod editor;
mod flow;
mod forward;
mod invokes;
mod normalize;
mod promote;
mod references;
mod sampling;
mod signals;
mod unshare;
mod well_formed;
mod wiring;

pub use arrival::mark_arrival;
pub use compact::compact;
pub use control::lower_control;
pub use dead::remove_dead;
pub use forward::forward_copies;
pub use invokes::lower_invokes;
pub use normalize::normalize;
pub use promote::promote;
pub use references::{externalize, lower_references};
pub use unshare::unshare;
pub use well_formed::well_formed;
pub use wiring::{PROBE, to_hw};

pub(super) use editor::Editor;

use gatewright_ir::pass::Pass;

pub(super) fn all() -> Vec<Pass> {
    let passes =
        [well_formed, normalize, lower_invokes, forward_copies, remove_dead, unshare, promote, compact];
    passes
        .into_iter()
        .chain([lower_references, mark_arrival, lower_control, externalize, to_hw])
        .map(|pass| pass())
        .collect()
}

/// What becomes of the entry point's `@external` memories.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Target {
    /// They stay as they are.
    #[default]
    Hardware,
    /// They load and dump files, for a Verilog testbench.
    Testbench,
    /// They become ports.
    Synthesis,
    /// They stay as they are, and each group gets a probe, for Gatewright's simulator.
    Simulator,
}

/// How to lower a program.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Lowering {
    /// What the hardware is for.
    pub target: Target,
    /// Leaves out the passes that only improve it.
    pub plain: bool,
}

impl Lowering {
    /// The lowering for a target, with every pass that improves it.
    pub fn new(target: Target) -> Self {
        Self { target, plain: false }
    }

    /// Sets whether to leave those passes out.
    pub fn plain(self, plain: bool) -> Self {
        Self { plain, ..self }
    }

    /// The passes, as the text of a pipeline.
    pub fn pipeline(self) -> String {
        let (dead, compact) =
            if self.plain { ("", "") } else { ("calyx-forward-copies,calyx-remove-dead,", ",calyx-compact") };
        let (ports, options) = match self.target {
            Target::Hardware => ("", "files=false"),
            Target::Testbench => ("", "files=true"),
            Target::Synthesis => ("calyx-externalize,", "files=false"),
            Target::Simulator => ("", "probes=true"),
        };
        format!(
            "calyx-well-formed,\
             calyx.component(calyx-normalize,calyx-lower-invokes,{dead}calyx-unshare,calyx-promote{compact}),\
             calyx-lower-refs,calyx-mark-arrival,calyx.component(calyx-lower-control),{ports}calyx-to-hw{{{options}}}"
        )
    }
}
