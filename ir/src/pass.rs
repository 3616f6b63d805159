//! Passes, pipelines of them, and the manager that runs a pipeline over a design.
//!
//! ```
//! use gatewright_ir::pass::{Pass, PassManager};
//! use gatewright_ir::{Design, Registry};
//!
//! struct OpCount(usize);
//!
//! let mut design = Design::parse(Registry::new(), "in.mlir", r#""toy.op"() : () -> ()"#)?;
//! let mut manager = PassManager::new();
//! manager.add(Pass::on_design("count", "Count the top-level ops", |design, cx| {
//!     cx.facts_mut().insert(OpCount(design.ops().count()));
//!     Ok(())
//! }))?;
//! manager.run(&mut design)?;
//! assert_eq!(manager.facts().get::<OpCount>().map(|count| count.0), Some(1));
//! # Ok::<(), gatewright_ir::Diagnostic>(())
//! ```

mod analysis;
mod context;
mod instrumentation;
mod ir_printing;
mod manager;
mod pipeline;
mod profile;
mod reproducer;
mod syntax;

pub use analysis::{BodyAnalysis, DesignAnalysis, Facts};
pub use context::{BodyContext, Context, DesignContext};
pub use instrumentation::{Instrumentation, PassEvent, Target};
pub use ir_printing::{IrPrinting, Selection};
pub use manager::PassManager;
pub use pipeline::{Anchor, Nesting, Pipeline, Step};
pub use profile::{Layout, Profile};
pub use reproducer::{Reproducer, ReproducerKind};

use crate::{Body, Design, Diagnostic, Result};
use std::sync::Arc;

type RunOnDesign = dyn Fn(&mut Design, &mut DesignContext) -> Result<()> + Send + Sync;
type RunOnBody = dyn Fn(&mut Body, &mut BodyContext) -> Result<()> + Send + Sync;

#[derive(Clone)]
enum Run {
    Design(Arc<RunOnDesign>),
    Body(Arc<RunOnBody>),
}

/// A named transformation or check, with the values of its options.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    anchor: Option<&'static str>,
    options: Vec<PassOption>,
    tolerated: &'static [&'static str],
    dialects: Vec<&'static str>,
    run: Run,
}

/// A setting of a pass, written `pass{name=value}` in a pipeline.
#[derive(Clone)]
#[non_exhaustive]
pub struct PassOption {
    /// What it is called.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its value unless set.
    pub default: String,
    /// Its value.
    pub value: String,
    check: fn(&str) -> Result<(), String>,
}

impl Pass {
    /// A pass over the whole design, which may change signatures, and add and erase units.
    pub fn on_design(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Design, &mut DesignContext) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, summary, Run::Design(Arc::new(run)))
    }

    /// A pass over one body. Bodies run in parallel: it may read every signature, but no other body.
    pub fn on_body(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Body, &mut BodyContext) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, summary, Run::Body(Arc::new(run)))
    }

    fn new(name: &'static str, summary: &'static str, run: Run) -> Self {
        Self { name, summary, anchor: None, options: Vec::new(), tolerated: &[], dialects: Vec::new(), run }
    }

    /// Restricts a pass over bodies to the units of one kind, such as `hw.module`.
    pub fn only_on(mut self, unit: &'static str) -> Self {
        self.anchor = Some(unit);
        self
    }

    /// Declares an option, which the pass reads with [`Context::option`].
    pub fn option<T>(mut self, name: &'static str, default: T, summary: &'static str) -> Self
    where
        T: std::str::FromStr<Err: std::fmt::Display> + ToString,
    {
        let check = |text: &str| text.parse::<T>().map(drop).map_err(|error| error.to_string());
        self.options.push(PassOption {
            name,
            summary,
            default: default.to_string(),
            value: default.to_string(),
            check,
        });
        self
    }

    /// Accepts options that CIRCT's pass of this name has, and that change nothing here. Each is
    /// `name`, for any value, or `name=value`, for the one value that asks for what this pass does.
    #[doc(hidden)]
    pub fn tolerates(mut self, options: &'static [&'static str]) -> Self {
        self.tolerated = options;
        self
    }

    /// Declares a dialect whose ops the pass builds. It refuses a design that lacks the dialect.
    pub fn depends_on(mut self, dialect: &'static str) -> Self {
        self.dialects.push(dialect);
        self
    }

    /// Sets an option. Fails for an unknown name or a value of the wrong kind.
    pub fn with(mut self, name: &str, value: impl ToString) -> Result<Self> {
        let (pass, value) = (self.name, value.to_string());
        if let Some(&tolerated) = self.tolerated.iter().find(|option| option.split('=').next() == Some(name))
        {
            let fits = tolerated.split_once('=').is_none_or(|(_, only)| only == value);
            let unsupported = || Diagnostic::new(format!("the pass `{pass}` supports only `{tolerated}`"));
            return fits.then_some(self).ok_or_else(unsupported);
        }
        let Some(option) = self.options.iter_mut().find(|option| option.name == name) else {
            let error = Diagnostic::new(format!("the pass `{pass}` has no option `{name}`"));
            return Err(error.suggest(name, self.options.iter().map(|option| option.name)));
        };
        let bad = |why| {
            Diagnostic::new(format!("`{value}` is no value for the option `{name}` of `{pass}`: {why}"))
        };
        (option.check)(&value).map_err(bad)?;
        option.value = value;
        Ok(self)
    }

    /// What pipelines call it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Its options.
    pub fn options(&self) -> &[PassOption] {
        &self.options
    }

    /// What it runs on.
    pub fn anchor(&self) -> Anchor {
        match (&self.run, self.anchor) {
            (Run::Design(_), _) => Anchor::Design,
            (Run::Body(_), Some(unit)) => Anchor::Unit(unit),
            (Run::Body(_), None) => Anchor::Any,
        }
    }
}
