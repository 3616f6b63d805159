//! Which dialects and passes are known.

use crate::pass::Pass;
use crate::rewrite::{Pattern, Patterns};
use crate::{AttrDef, Design, Diagnostic, Ident, OpDef, Result, TypeDef, builtin, passes};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, OnceLock};

/// A named set of ops, types and attributes, with the patterns and passes that go with them.
#[derive(Clone)]
pub struct Dialect {
    name: &'static str,
    ops: Vec<&'static OpDef>,
    types: Vec<&'static TypeDef>,
    attrs: Vec<&'static AttrDef>,
    patterns: Vec<Pattern>,
    passes: Vec<Pass>,
    hints: Vec<Ident>,
    pub(crate) upgrade: Option<fn(&mut Design) -> Result<()>>,
    complete: bool,
}

impl Dialect {
    /// An empty dialect.
    pub fn new(name: &'static str) -> Self {
        let (ops, types, attrs, patterns, passes, hints) = Default::default();
        Self { name, ops, types, attrs, patterns, passes, hints, upgrade: None, complete: false }
    }

    /// Adds ops.
    pub fn ops(mut self, ops: impl IntoIterator<Item = &'static OpDef>) -> Self {
        self.ops.extend(ops);
        self
    }

    /// Adds types.
    pub fn types(mut self, types: impl IntoIterator<Item = &'static TypeDef>) -> Self {
        self.types.extend(types);
        self
    }

    /// Adds attributes.
    pub fn attrs(mut self, attrs: impl IntoIterator<Item = &'static AttrDef>) -> Self {
        self.attrs.extend(attrs);
        self
    }

    /// Adds patterns for `canonicalize`.
    pub fn patterns(mut self, patterns: impl IntoIterator<Item = Pattern>) -> Self {
        self.patterns.extend(patterns);
        self
    }

    /// Adds passes that textual pipelines can name.
    pub fn passes(mut self, passes: impl IntoIterator<Item = Pass>) -> Self {
        self.passes.extend(passes);
        self
    }

    /// Names an attribute that says nothing of meaning, such as a name hint. Ops that differ only
    /// in hints are twins, and a hint passes from an op to the new one that replaces it.
    pub fn hint(mut self, name: &str) -> Self {
        self.hints.push(name.into());
        self
    }

    /// Sets what turns older spellings into current ones. It runs on a design that has been
    /// parsed but not yet verified, so it must expect anything.
    pub fn upgrade(mut self, upgrade: fn(&mut Design) -> Result<()>) -> Self {
        self.upgrade = Some(upgrade);
        self
    }

    /// Says that nothing is missing, so that an unknown name in the dialect is an error. Otherwise
    /// it passes through in generic form, like the ops of an unknown dialect.
    pub fn complete(mut self) -> Self {
        self.complete = true;
        self
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The ops, in the order of their declaration.
    pub fn op_defs(&self) -> &[&'static OpDef] {
        &self.ops
    }
}

/// A pipeline that textual pipelines can name like a pass.
#[derive(Clone)]
#[non_exhaustive]
pub struct NamedPipeline {
    /// What it is called.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// The passes and nested pipelines for which it stands.
    pub text: String,
}

/// The dialects, passes and named pipelines that a tool knows.
#[derive(Clone)]
pub struct Registry {
    dialects: IndexMap<&'static str, Dialect, FxBuildHasher>,
    ops: FxHashMap<&'static str, &'static OpDef>,
    types: FxHashMap<(&'static str, &'static str), &'static TypeDef>,
    attrs: FxHashMap<(&'static str, &'static str), &'static AttrDef>,
    passes: IndexMap<&'static str, Pass, FxBuildHasher>,
    pipelines: IndexMap<&'static str, NamedPipeline, FxBuildHasher>,
    hints: Vec<Ident>,
    canonical: OnceLock<Arc<Patterns>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// The builtin dialect, and the passes that know no dialect.
    pub fn new() -> Self {
        let (dialects, ops, types, attrs, passes, pipelines, hints, canonical) = Default::default();
        let mut registry = Self { dialects, ops, types, attrs, passes, pipelines, hints, canonical };
        registry.add_dialect(builtin::dialect().passes(passes::all()));
        registry
    }

    /// Adds a dialect and its passes.
    pub fn add_dialect(&mut self, dialect: Dialect) -> &mut Self {
        let split = |name: &'static str| name.split_once('.').unwrap_or((name, ""));
        self.ops.extend(dialect.ops.iter().map(|&def| (def.name(), def)));
        self.types.extend(dialect.types.iter().map(|&def| (split(def.name), def)));
        self.attrs.extend(dialect.attrs.iter().map(|&def| (split(def.name), def)));
        self.passes.extend(dialect.passes.iter().map(|pass| (pass.name(), pass.clone())));
        self.hints.extend(&dialect.hints);
        self.canonical.take();
        self.dialects.insert(dialect.name, dialect);
        self
    }

    /// Adds a pass.
    pub fn add_pass(&mut self, pass: Pass) -> &mut Self {
        self.passes.insert(pass.name(), pass);
        self
    }

    /// Names a list of passes, written as in a textual pipeline.
    pub fn add_pipeline(
        &mut self,
        name: &'static str,
        summary: &'static str,
        text: impl Into<String>,
    ) -> &mut Self {
        self.pipelines.insert(name, NamedPipeline { name, summary, text: text.into() });
        self
    }

    /// The dialects, in the order in which they were added.
    pub fn dialects(&self) -> impl Iterator<Item = &Dialect> {
        self.dialects.values()
    }

    /// The passes, in the order in which they were added.
    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.passes.values()
    }

    /// The named pipelines, in the order in which they were added.
    pub fn pipelines(&self) -> impl Iterator<Item = &NamedPipeline> {
        self.pipelines.values()
    }

    /// The canonicalization patterns of all dialects.
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.dialects().flat_map(|dialect| &dialect.patterns)
    }

    /// The attributes that dialects have named as [hints](Dialect::hint).
    pub fn hints(&self) -> &[Ident] {
        &self.hints
    }

    pub(crate) fn canonical_patterns(&self) -> &Patterns {
        let index = || self.patterns().cloned().collect::<Patterns>().inherit(self.hints.iter().copied());
        self.canonical.get_or_init(|| Arc::new(index()))
    }

    /// The kind of op called `name`.
    pub fn op(&self, name: &str) -> Option<&'static OpDef> {
        self.ops.get(name).copied()
    }

    pub(crate) fn type_def(&self, dialect: &str, name: &str) -> Option<&'static TypeDef> {
        let types: &FxHashMap<(&str, &str), _> = &self.types;
        types.get(&(dialect, name)).copied()
    }

    pub(crate) fn attr_def(&self, dialect: &str, name: &str) -> Option<&'static AttrDef> {
        let attrs: &FxHashMap<(&str, &str), _> = &self.attrs;
        attrs.get(&(dialect, name)).copied()
    }

    pub(crate) fn is_complete(&self, dialect: &str) -> bool {
        self.dialects.get(dialect).is_some_and(|dialect| dialect.complete)
    }

    pub(crate) fn suggest_op(&self, error: Diagnostic, written: &str) -> Diagnostic {
        error.suggest(written, self.ops.keys())
    }
}
