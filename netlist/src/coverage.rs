//! The points of coverage: covers, and the arms of muxes, `if`s and `case`s.
//!
//! Each arm gets a cover of its own before anything is lowered. So it keeps its position in the source,
//! and raising finds when it runs, as for any other statement.

use crate::{Action, Check, Netlist, When};
use gatewright_dialects::comb::{self, Logic};
use gatewright_dialects::sv::{self, Timing};
use gatewright_dialects::word::Word;
use gatewright_ir::{Attr, Body, Builder, Loc, OpRef, Trait, Value, Values, ident};

/// Something that a run should reach.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Point {
    /// Where its cover, mux, `if` or `case` is.
    pub loc: Loc,
    /// Which arm it is, unless it is a cover. The first arm of a mux or an `if` is for a true condition.
    pub arm: Option<u32>,
    /// When it counts.
    pub when: When,
    /// The bit that is high if it is reached then.
    pub is_hit: Word,
}

/// Adds a cover for each arm, but for those of `initial` processes.
pub(crate) fn cover_arms(body: &mut Body) {
    let is_plain = |outer: OpRef| {
        !outer.is::<sv::Initial>() && (outer.def().dialect() == "sv" || outer.has(Trait::Sequential))
    };
    let branches = |op: &OpRef| op.is::<comb::Mux>() || op.is::<sv::If>() || op.is::<sv::Case>();
    for op in body.select(|op| branches(op) && op.ancestors().all(is_plain)) {
        let b = &mut Builder::before(body, op);
        let loc = b.op(op).loc();
        if b.op(op).is::<sv::Case>() {
            let always = b.int(1, 1);
            (0..b.op(op).regions().len())
                .for_each(|arm| add_cover(b.inside(op, arm).locate(loc), always, arm));
        } else {
            let cond = b.op(op).operands()[0];
            let otherwise = b.not(cond);
            add_cover(b, cond, 0);
            add_cover(b, otherwise, 1);
        }
    }
}

fn add_cover(b: &mut Builder, cond: Value, arm: usize) {
    let cover = if b.parent(b.block()).is_some_and(|parent| parent.has(Trait::Sequential)) {
        b.build(sv::Cover {
            cond,
            arguments: Values::new(),
            timing: Timing::Immediate,
            label: None,
            message: None,
        })
    } else {
        b.build(sv::CoverProperty { property: cond, clock: None, disable: None, edge: None, label: None })
    };
    b.set_attr(cover, ident!("netlist.arm"), Attr::int(32, arm as u64));
}

/// Which arm a cover stands for, if it has been added here.
pub(crate) fn arm_of(cover: OpRef) -> Option<u32> {
    Some(cover.attr(ident!("netlist.arm"))?.as_u64()? as u32)
}

/// Makes points of the covers among the tasks.
pub(crate) fn take_points(netlist: &mut Netlist) {
    let covers = netlist.tasks.extract_if(.., |task| task.action == Action::Fail(Check::Cover));
    let points =
        covers.map(|task| Point { loc: task.loc, arm: task.arm, when: task.when, is_hit: task.guard });
    netlist.points = points.collect();
}
