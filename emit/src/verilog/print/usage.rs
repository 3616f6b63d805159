//! Which bits of each net are read. A read counts only if the preprocessor keeps it whenever it
//! keeps the net, so that no choice of macros leaves a bit unread.

use crate::verilog::model::{Module, NetId, Width};
use smallvec::SmallVec;

/// The conditions of the preprocessor around some text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Guard {
    /// The innermost conditional other than `ifndef SYNTHESIS`, by number.
    branch: u32,
    pub(super) is_simulation: bool,
}

impl Guard {
    pub(super) const NONE: Self = Self { branch: 0, is_simulation: false };
}

#[derive(Clone)]
struct Reads {
    declared_under: Guard,
    whole: bool,
    ranges: SmallVec<[(u32, u32); 2]>,
}

pub(super) struct Usage {
    pub(super) guard: Guard,
    branches: u32,
    nets: Vec<Reads>,
}

impl Usage {
    pub(super) fn new(module: &Module) -> Self {
        let unread = Reads { declared_under: Guard::NONE, whole: false, ranges: SmallVec::new() };
        Self { guard: Guard::NONE, branches: 0, nets: vec![unread; module.nets.len()] }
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

    pub(super) fn declare(&mut self, net: NetId) {
        self.nets[net].declared_under = self.guard;
    }

    /// Notes a read of the bits from `low` up to `end`, or else of all.
    pub(super) fn read(&mut self, net: NetId, range: Option<(u32, u32)>) {
        let reads = &mut self.nets[net];
        if reads.declared_under == self.guard && !reads.whole {
            reads.whole = range.is_none();
            reads.ranges.extend(range);
        }
    }

    /// An expression for each run of unread bits.
    pub(super) fn unused(&mut self, module: &Module, nets: impl IntoIterator<Item = NetId>) -> Vec<String> {
        let mut unused = Vec::new();
        for id in nets {
            let (net, reads) = (&module.nets[id], &mut self.nets[id]);
            match net.width {
                _ if reads.whole || net.width == Width::Fixed(0) || net.name.contains("unused") => {}
                _ if net.depth.is_some() => unused.push(format!("{}[0]", net.name)),
                Width::Fixed(width) if !reads.ranges.is_empty() => {
                    reads.ranges.sort_unstable();
                    let mut covered = 0;
                    for &(low, end) in reads.ranges.iter().chain(&[(width, width)]) {
                        match low.saturating_sub(covered) {
                            0 => {}
                            1 => unused.push(format!("{}[{covered}]", net.name)),
                            _ => unused.push(format!("{}[{}:{covered}]", net.name, low - 1)),
                        }
                        covered = covered.max(end);
                    }
                }
                _ => unused.push(net.name.to_string()),
            }
        }
        unused
    }
}
