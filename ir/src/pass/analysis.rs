//! What passes know besides the IR: analyses, which follow from it, and facts, which do not.

use crate::{Body, Design, Op, Result};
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

/// Results that a pass hands to later passes or to the caller. Unlike analyses, they stay when the
/// IR changes.
///
/// The design has at most one fact of each type. So has each unit, whose facts a nested pass
/// [publishes](super::BodyContext::publish).
#[derive(Default)]
pub struct Facts(FxHashMap<(Owner, TypeId), Box<dyn Any + Send + Sync>>);

/// What a fact is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Design,
    Unit(Op),
}

impl Facts {
    /// Records a fact of the design, in place of any of its type.
    pub fn insert<T: Any + Send + Sync>(&mut self, fact: T) {
        self.0.insert((Owner::Design, TypeId::of::<T>()), Box::new(fact));
    }

    /// The design's fact of type `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&(Owner::Design, TypeId::of::<T>()))?.downcast_ref()
    }

    /// Removes the design's fact of type `T`, and returns it.
    pub fn take<T: Any>(&mut self) -> Option<T> {
        self.0.remove(&(Owner::Design, TypeId::of::<T>()))?.downcast().ok().map(|fact| *fact)
    }

    /// The fact of type `T` that a nested pass has published for a unit.
    pub fn of_unit<T: Any>(&self, unit: Op) -> Option<&T> {
        self.0.get(&(Owner::Unit(unit), TypeId::of::<T>()))?.downcast_ref()
    }

    pub(super) fn insert_for_unit<T: Any + Send + Sync>(&mut self, unit: Op, fact: T) {
        self.0.insert((Owner::Unit(unit), TypeId::of::<T>()), Box::new(fact));
    }

    pub(super) fn extend(&mut self, newer: Self) {
        self.0.extend(newer.0);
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
