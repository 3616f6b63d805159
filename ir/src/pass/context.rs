//! What a running pass can reach besides the IR.

use super::analysis::Cache;
use super::profile::Sample;
use super::{BodyAnalysis, DesignAnalysis, Facts, Instrumentation, Pass};
use crate::{Body, Design, Diagnostic, OpRef, Registry, Result, Scope};
use std::any::{Any, TypeId};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

/// What every pass can reach: its options, and where its warnings and statistics go.
pub struct Context<'a> {
    pub(super) pass: &'a Pass,
    pub(super) registry: &'a Registry,
    pub(super) instrumentations: &'a [Box<dyn Instrumentation>],
    pub(super) cache: &'a mut Cache,
    pub(super) outcome: Outcome,
}

/// What a pass left in its context.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) sample: Sample,
    preserved: Vec<TypeId>,
    preserved_all: bool,
}

impl Outcome {
    pub(super) fn preserve_all(&mut self) {
        self.preserved_all = true;
    }

    pub(super) fn preserves(&self, analysis: TypeId) -> bool {
        self.preserved_all || self.preserved.contains(&analysis)
    }
}

/// The context of a pass over the design. It derefs to a [`Context`].
pub struct DesignContext<'a> {
    pub(super) common: Context<'a>,
    pub(super) facts: &'a mut Facts,
}

/// The context of a pass over one body. It derefs to a [`Context`].
pub struct BodyContext<'a> {
    pub(super) common: Context<'a>,
    pub(super) facts: &'a Facts,
    /// What this nested pipeline has published for the unit. It joins `facts` when the pipeline ends.
    pub(super) published: &'a mut Facts,
    pub(super) scope: Scope<'a>,
    /// The design's analyses, and its revision when this pipeline started.
    pub(super) parent: (&'a Cache, u64),
}

impl<'a> Context<'a> {
    /// The value of an option. Panics unless the pass [declares](Pass::option) it as a `T`.
    pub fn option<T: std::str::FromStr>(&self, name: &str) -> T {
        let value = self
            .pass
            .options
            .iter()
            .find(|option| option.name == name)
            .and_then(|option| option.value.parse().ok());
        value.unwrap_or_else(|| panic!("`{}` declares no option `{name}` of this type", self.pass.name))
    }

    /// The dialects and passes that the design knows.
    pub fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// Reports a warning. Warnings come out in the same order at any number of threads.
    pub fn warn(&mut self, warning: Diagnostic) {
        self.outcome.warnings.push(warning);
    }

    /// Adds to a statistic of the pass.
    pub fn count(&mut self, statistic: &'static str, amount: u64) {
        *self.outcome.sample.statistics.entry(statistic).or_default() += amount;
    }

    /// Promises that an analysis, of this body or of the design, still holds after the pass.
    pub fn preserve<A: Any>(&mut self) {
        self.outcome.preserved.push(TypeId::of::<A>());
    }

    /// Promises that every analysis still holds after the pass.
    pub fn preserve_all(&mut self) {
        self.outcome.preserve_all();
    }

    fn cached<A: Any + Send + Sync>(
        &mut self,
        revision: u64,
        compute: impl FnOnce() -> Result<A>,
    ) -> Result<Arc<A>> {
        if let Some(analysis) = self.cache.get(revision) {
            return Ok(analysis);
        }
        let name = std::any::type_name::<A>().rsplit("::").next().unwrap_or_default();
        self.instrumentations.iter().for_each(|hooks| hooks.before_analysis(name));
        let start = Instant::now();
        let analysis = Arc::new(compute()?);
        *self.outcome.sample.analyses.entry(name).or_default() += start.elapsed();
        self.instrumentations.iter().rev().for_each(|hooks| hooks.after_analysis(name));
        self.cache.insert(revision, analysis.clone());
        Ok(analysis)
    }
}

impl DesignContext<'_> {
    /// An analysis of the design as it is now, from the cache if it has not changed.
    pub fn analysis<A: DesignAnalysis>(&mut self, design: &Design) -> Result<Arc<A>> {
        self.cached(design.revision(), || A::compute(design))
    }

    /// What earlier passes and the caller have recorded.
    pub fn facts(&self) -> &Facts {
        self.facts
    }

    /// The facts, to add to or take from.
    pub fn facts_mut(&mut self) -> &mut Facts {
        self.facts
    }
}

impl<'a> BodyContext<'a> {
    /// An analysis of the pass's body as it is now, from the cache if it has not changed.
    pub fn analysis<A: BodyAnalysis>(&mut self, body: &Body) -> Result<Arc<A>> {
        self.cached(body.revision(), || A::compute(body))
    }

    /// An analysis of the design as it was when this nested pipeline started, if an earlier pass
    /// asked for it. It cannot be computed here, since other bodies are changing.
    pub fn parent_analysis<A: DesignAnalysis>(&self) -> Option<Arc<A>> {
        self.parent.0.get(self.parent.1)
    }

    /// What had been recorded, for the design and for any unit, when this nested pipeline started.
    pub fn facts(&self) -> &'a Facts {
        self.facts
    }

    /// Records a fact of this unit, in place of any of its type.
    ///
    /// The next pass on this unit reads it with [`published`](Self::published). Other units run at
    /// the same time, so they see it only once the nested pipeline has ended. From then on, any
    /// pass and the caller read it with [`Facts::of_unit`].
    ///
    /// ```
    /// use gatewright_ir::pass::{Pass, PassManager};
    /// # use gatewright_ir::{Design, Dialect, Registry, SymbolName, Trait, ops};
    /// # ops! {
    /// #     fn toy_ops;
    /// #     /// A module.
    /// #     Module = "toy.module" () [name: SymbolName = "sym_name"]
    /// #         .format("$name %region %attrs").region().traits(&[Trait::Unit]);
    /// # }
    /// # let mut registry = Registry::new();
    /// # registry.add_dialect(Dialect::new("toy").ops(toy_ops()));
    ///
    /// struct OpCount(usize);
    ///
    /// let text = r#"toy.module @empty {}  toy.module @full { "toy.op"() : () -> () }"#;
    /// let mut design = Design::parse(registry, "in.mlir", text)?;
    /// let mut manager = PassManager::new();
    /// manager.add(Pass::on_body("count", "Count the ops of each module", |body, cx| {
    ///     cx.publish(OpCount(body.walk().count()));
    ///     Ok(())
    /// }))?;
    /// manager.run(&mut design)?;
    /// let counts = design.units().filter_map(|unit| manager.facts().of_unit::<OpCount>(unit.op.id()));
    /// assert!(counts.map(|count| count.0).eq([0, 1]));
    /// # Ok::<(), gatewright_ir::Diagnostic>(())
    /// ```
    pub fn publish<T: Any + Send + Sync>(&mut self, fact: T) {
        self.published.insert_for_unit(self.scope.owner().id(), fact);
    }

    /// The fact of type `T` that was last published for this unit, in this pipeline or before it.
    pub fn published<T: Any>(&self) -> Option<&T> {
        let unit = self.unit().id();
        self.published.of_unit(unit).or_else(|| self.facts.of_unit(unit))
    }

    /// The signatures that the body can see.
    pub fn scope(&self) -> Scope<'a> {
        self.scope
    }

    /// The unit whose body the pass has.
    pub fn unit(&self) -> OpRef<'a> {
        self.scope.owner()
    }
}

macro_rules! extends_context {
    ($($context:ident),*) => {$(
        impl<'a> Deref for $context<'a> {
            type Target = Context<'a>;
            fn deref(&self) -> &Context<'a> {
                &self.common
            }
        }

        impl DerefMut for $context<'_> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.common
            }
        }
    )*};
}
extends_context!(DesignContext, BodyContext);
