//! Which bits of each net are read. A read counts only if the preprocessor keeps it whenever it
//! keeps the net, so that no choice of macros leaves a bit unread.

use crate::verilog::prepare::{Layout, Module, Net, NetId, NetKind, Width};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

/// The conditions of the preprocessor around some text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Guard {
    /// The innermost conditional other than `ifndef SYNTHESIS`, by number.
    branch: u32,
    is_simulation: bool,
}

impl Guard {
    const NONE: Self = Self { branch: 0, is_simulation: false };
}

struct Reads {
    declared_under: Guard,
    is_whole: bool,
    /// Each from a lowest bit up to an end.
    ranges: SmallVec<[(u32, u32); 2]>,
}

/// Bits of a net that nothing reads.
pub(super) enum Unread {
    All,
    Memory,
    Bits { low: u32, width: u32 },
}

pub(super) struct Usage {
    guard: Guard,
    branches: u32,
    nets: PrimaryMap<NetId, Reads>,
}

impl Usage {
    pub(super) fn new(module: &Module) -> Self {
        let unread = |_| Reads { declared_under: Guard::NONE, is_whole: false, ranges: SmallVec::new() };
        Self { guard: Guard::NONE, branches: 0, nets: module.nets.values().map(unread).collect() }
    }

    pub(super) fn is_unguarded(&self) -> bool {
        self.guard == Guard::NONE
    }

    pub(super) fn is_simulation(&self) -> bool {
        self.guard.is_simulation
    }

    /// Enters a conditional, and returns the guard to go back to.
    pub(super) fn enter(&mut self, is_simulation: bool) -> Guard {
        self.branches += 1;
        let inner = if is_simulation {
            Guard { is_simulation, ..self.guard }
        } else {
            Guard { branch: self.branches, ..self.guard }
        };
        std::mem::replace(&mut self.guard, inner)
    }

    pub(super) fn leave(&mut self, outer: Guard) {
        self.guard = outer;
    }

    pub(super) fn declare(&mut self, net: NetId) {
        self.nets[net].declared_under = self.guard;
    }

    /// Notes a read of the bits from `low` up to `end`, or else of all.
    pub(super) fn read(&mut self, net: NetId, range: Option<(u32, u32)>) {
        let reads = &mut self.nets[net];
        if reads.declared_under == self.guard && !reads.is_whole {
            reads.is_whole = range.is_none();
            reads.ranges.extend(range);
        }
    }

    /// Adds each run of unread bits to `runs`.
    pub(super) fn unread(&mut self, id: NetId, net: &Net, runs: &mut Vec<Unread>) {
        let reads = &mut self.nets[id];
        match net.data.width {
            _ if reads.is_whole || net.name.contains("unused") => {}
            _ if net.kind == NetKind::Interface || net.data.is_unpacked() => {}
            _ if net.data.layout == Layout::Memory => runs.push(Unread::Memory),
            Width::Fixed(width) if !reads.ranges.is_empty() => {
                reads.ranges.sort_unstable();
                let mut covered = 0;
                for &(low, end) in reads.ranges.iter().chain(&[(width, width)]) {
                    if low > covered {
                        runs.push(Unread::Bits { low: covered, width: low - covered });
                    }
                    covered = covered.max(end);
                }
            }
            _ => runs.push(Unread::All),
        }
    }
}
