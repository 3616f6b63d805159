//! Hooks around pipelines, passes and analyses.

use super::{Pass, Pipeline};
use crate::{Design, Diagnostic, Result, Unit};

/// What a pass or pipeline is running on.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Target<'a> {
    /// The unit; `None` for the whole design.
    pub unit: Option<Unit<'a>>,
    /// The design. Around a nested pass it is there only for an instrumentation that
    /// [needs it](Instrumentation::needs_design).
    pub design: Option<&'a Design>,
}

/// One run of a pass.
#[non_exhaustive]
pub struct PassEvent<'a> {
    /// The pass.
    pub pass: &'a Pass,
    /// What it runs on.
    pub target: Target<'a>,
    /// Whether it changed the IR; false before it has run.
    pub changed: bool,
    /// Text for the manager's [log](super::PassManager::set_log), which comes out in the same order
    /// at any number of threads.
    pub log: &'a mut String,
}

/// Watches a [`PassManager`](super::PassManager) at work. Hooks for different units run in
/// parallel. `before` hooks run in the order in which instrumentations were added, the others in
/// reverse.
#[allow(unused_variables)]
pub trait Instrumentation: Send + Sync {
    /// Whether the hooks read the whole design around nested passes. Units then run one at a time.
    fn needs_design(&self) -> bool {
        false
    }

    /// Before the outermost pipeline, and before a nested one on each unit.
    fn before_pipeline(&self, pipeline: &Pipeline, target: Target) {}

    /// After a pipeline that has succeeded. An error fails the run.
    fn after_pipeline(&self, pipeline: &Pipeline, target: Target) -> Result<()> {
        Ok(())
    }

    /// Before a pass.
    fn before_pass(&self, event: &mut PassEvent) {}

    /// After a pass and the verifier have succeeded. An error fails the pass.
    fn after_pass(&self, event: &mut PassEvent) -> Result<()> {
        Ok(())
    }

    /// After a pass has failed, panicked or left invalid IR. Returns the error, with any notes.
    fn after_failure(&self, event: &mut PassEvent, error: Diagnostic) -> Diagnostic {
        error
    }

    /// Before an analysis is computed.
    fn before_analysis(&self, name: &'static str) {}

    /// After an analysis has been computed.
    fn after_analysis(&self, name: &'static str) {}

    /// Last of all, if the run has failed. Returns the error, with any notes.
    fn after_run_failed(&self, error: Diagnostic) -> Diagnostic {
        error
    }
}
