//! What passes know besides the IR: analyses, which follow from it, and facts, which do not.

use crate::{Body, Design, Result};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::sync::Arc;

/// Something computed from one body. It is cached until a pass changes that body without
/// [preserving](super::Context::preserve) it.
pub trait BodyAnalysis: Any + Send + Sync + Sized {
    /// Computes it.
    fn compute(body: &Body) -> Result<Self>;
}

/// Something computed from a design. It is cached until a pass changes anything in the design
/// without [preserving](super::Context::preserve) it.
pub trait DesignAnalysis: Any + Send + Sync + Sized {
    /// Computes it.
    fn compute(design: &Design) -> Result<Self>;
}

/// Results that a pass hands to later passes or to the caller, one of each type. Unlike analyses,
/// they stay when the IR changes.
#[derive(Default)]
pub struct Facts(FxHashMap<TypeId, Box<dyn Any + Send + Sync>>);

impl Facts {
    /// Records a fact, in place of any of its type.
    pub fn insert<T: Any + Send + Sync>(&mut self, fact: T) {
        self.0.insert(TypeId::of::<T>(), Box::new(fact));
    }

    /// The fact of type `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// Removes the fact of type `T`, and returns it.
    pub fn take<T: Any>(&mut self) -> Option<T> {
        self.0.remove(&TypeId::of::<T>())?.downcast().ok().map(|fact| *fact)
    }
}

/// Analyses, each with the revision of the IR for which it holds.
#[derive(Default)]
pub(super) struct Cache(FxHashMap<TypeId, (u64, Arc<dyn Any + Send + Sync>)>);

impl Cache {
    pub(super) fn get<A: Any + Send + Sync>(&self, revision: u64) -> Option<Arc<A>> {
        let (_, analysis) = self.0.get(&TypeId::of::<A>()).filter(|entry| entry.0 == revision)?;
        analysis.clone().downcast().ok()
    }

    pub(super) fn insert<A: Any + Send + Sync>(&mut self, revision: u64, analysis: Arc<A>) {
        self.0.insert(TypeId::of::<A>(), (revision, analysis));
    }

    /// Carries the analyses that were valid at some time from revision `from` on, and that
    /// `preserved` accepts, over to revision `to`. Frees the others.
    pub(super) fn carry(&mut self, from: u64, to: u64, preserved: impl Fn(TypeId) -> bool) {
        self.0.retain(|&kind, (revision, _)| {
            if *revision >= from && preserved(kind) {
                *revision = to;
            }
            *revision == to
        });
    }
}
