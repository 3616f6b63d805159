//! Lists of passes, nested by what they run on.

use super::Pass;
use crate::{Diagnostic, OpRef, Result};
use itertools::Itertools;
use std::fmt;

/// What a pass or pipeline runs on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Anchor {
    /// `builtin.module`: the whole design.
    Design,
    /// Each unit of this kind, such as `hw.module`.
    Unit(&'static str),
    /// `any`: each unit on which all of the pipeline's passes can run.
    Any,
}

/// What adding a pass to a pipeline with another anchor does.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Nesting {
    /// It is an error.
    #[default]
    Explicit,
    /// The pass goes into a nested pipeline with its own anchor.
    Implicit,
}

/// An entry of a [`Pipeline`].
#[derive(Clone)]
pub enum Step {
    /// A pass.
    Pass(Pass),
    /// A pipeline over units, which runs on them in parallel.
    Nested(Pipeline),
}

/// Passes in order. It displays as the text that [`Pipeline::parse`] reads.
#[derive(Clone)]
pub struct Pipeline {
    anchor: Anchor,
    nesting: Nesting,
    steps: Vec<Step>,
}

impl Pipeline {
    /// An empty pipeline with explicit nesting.
    pub fn new(anchor: Anchor) -> Self {
        Self { anchor, nesting: Nesting::Explicit, steps: Vec::new() }
    }

    /// What it runs on.
    pub fn anchor(&self) -> Anchor {
        self.anchor
    }

    /// Sets what [`Pipeline::add`] does with a pass for another anchor.
    pub fn set_nesting(&mut self, nesting: Nesting) -> &mut Self {
        self.nesting = nesting;
        self
    }

    /// Appends a pass. One that runs on any body may be added to the design's pipeline as it is.
    pub fn add(&mut self, pass: Pass) -> Result<&mut Self> {
        match (self.anchor, pass.anchor()) {
            (here, wanted) if here == wanted => self.steps.push(Step::Pass(pass)),
            (_, Anchor::Any) | (Anchor::Any, Anchor::Unit(_)) => self.steps.push(Step::Pass(pass)),
            (Anchor::Design, wanted) if self.nesting == Nesting::Implicit => {
                match self.steps.last_mut() {
                    Some(Step::Nested(last)) if last.anchor == wanted => last.add(pass)?,
                    _ => self.nest(wanted)?.add(pass)?,
                };
            }
            (here, wanted) => {
                let error =
                    Diagnostic::new(format!("the pass `{}` runs on `{wanted}`, not on `{here}`", pass.name));
                return Err(match wanted {
                    Anchor::Design => error.help(format!("move it out of `{here}(…)`")),
                    _ => error.help(format!("nest it: `{wanted}({})`", pass.name)),
                });
            }
        }
        Ok(self)
    }

    /// Appends an empty pipeline over units, and returns it. Only the design holds units.
    pub fn nest(&mut self, anchor: Anchor) -> Result<&mut Self> {
        if self.anchor != Anchor::Design || anchor == Anchor::Design {
            return Err(Diagnostic::new(format!(
                "a pipeline on `{anchor}` cannot be nested in one on `{}`",
                self.anchor
            )));
        }
        self.steps.push(Step::Nested(Self { nesting: self.nesting, ..Self::new(anchor) }));
        match self.steps.last_mut() {
            Some(Step::Nested(nested)) => Ok(nested),
            _ => unreachable!("it was just added"),
        }
    }

    /// Removes every step.
    pub fn clear(&mut self) {
        self.steps.clear();
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The number of steps; a nested pipeline is one.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Whether there is no step.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Every pass, those of nested pipelines included.
    pub fn passes(&self) -> Vec<&Pass> {
        let passes = self.steps.iter().flat_map(|step| match step {
            Step::Pass(pass) => vec![pass],
            Step::Nested(nested) => nested.passes(),
        });
        passes.collect()
    }

    /// The dialects that its passes [depend on](Pass::depends_on).
    pub fn dependent_dialects(&self) -> Vec<&'static str> {
        self.passes().into_iter().flat_map(|pass| pass.dialects.iter().copied()).unique().collect()
    }

    /// Whether a pipeline over units runs on this one.
    pub(super) fn accepts(&self, unit: OpRef) -> bool {
        let fits = |anchor| !matches!(anchor, Anchor::Unit(kind) if kind != unit.name());
        fits(self.anchor)
            && self.steps.iter().all(|step| matches!(step, Step::Pass(pass) if fits(pass.anchor())))
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Design => "builtin.module",
            Self::Unit(kind) => kind,
            Self::Any => "any",
        })
    }
}
