//! The moments at which processes change variables, which bound how far an expression may move.

use super::graph::Moment;
use super::net::{Net, NetId, NetKind};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// What a statement writes or an expression reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    Net(NetId),
    /// Anything in another module: two paths may lead to one variable.
    Remote,
    /// Any variable at all, since the user's text may name it.
    Unknown,
}

impl Storage {
    /// `None` for a net that no process can assign.
    pub(super) fn of(id: NetId, net: &Net) -> Option<Self> {
        match net.kind {
            NetKind::Variable => Some(Self::Net(id)),
            NetKind::Remote => Some(Self::Remote),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Writes {
    to: FxHashMap<Storage, BTreeSet<Moment>>,
    all: BTreeSet<Moment>,
}

impl Writes {
    /// Notes a write, and says whether it is new.
    pub(super) fn insert(&mut self, storage: Storage, moment: Moment) -> bool {
        self.all.insert(moment);
        self.to.entry(storage).or_default().insert(moment)
    }

    /// The last moment at which a read still gives what it gave at `moment`. A statement evaluates
    /// its expressions before it writes.
    pub(super) fn unchanged_until(&self, storage: Storage, moment: Moment) -> Moment {
        let next = |writes: Option<&BTreeSet<Moment>>| {
            writes.and_then(|writes| writes.range(moment..).next().copied()).unwrap_or(Moment::MAX)
        };
        match storage {
            Storage::Unknown => next(Some(&self.all)),
            _ => next(self.to.get(&storage)).min(next(self.to.get(&Storage::Unknown))),
        }
    }
}
