//! Turns what a process has left into drivers of its variables, and a process for its tasks.

use super::{Assigned, Process, Timing};
use crate::comb::{Logic, Mux};
use crate::sv::raise::{Driver, Raiser};
use crate::sv::{self, Edge};
use gatewright_ir::{Op, Result, Value};
use itertools::Itertools;

impl Raiser<'_> {
    /// Makes the process a driver of each run of bits that it assigns.
    pub(super) fn commit(
        &mut self,
        process: Op,
        timing: &Timing,
        variable: Value,
        assigned: Assigned,
    ) -> Result<()> {
        let (op, name) = (self.b.op(process), self.variables[&variable].name);
        let loc = op.loc();
        if self.b.definer(variable).is_some_and(|op| op.is::<sv::Logic>() && op.parent().is_some()) {
            return Ok(());
        }
        let (mut value, mut reset_value, mut events) = (assigned.value, None, Vec::new());
        match timing {
            Timing::Initial => {
                self.variables[&variable].initial = Some(value);
                return Ok(());
            }
            Timing::Combinational if assigned.always != assigned.sometimes => {
                return Err(
                    op.error(format!("does not assign `{name}` on every path, and a latch cannot be raised"))
                );
            }
            Timing::Combinational => {}
            Timing::Edges(edges) if edges.len() > 2 || edges.iter().any(|(edge, _)| *edge == Edge::Both) => {
                return Err(op.error(format!(
                    "assigns `{name}` on more edges than one of a clock and one of a reset"
                )));
            }
            Timing::Edges(edges) => {
                events.clone_from(edges);
                if events.len() == 2 {
                    (value, reset_value) =
                        self.split_reset(&mut events, value, self.variables[&variable].value);
                }
            }
        }
        let mut low = 0;
        for (is_driven, run) in &(0..assigned.sometimes.width()).chunk_by(|&bit| assigned.sometimes.bit(bit))
        {
            let width = run.count() as u32;
            if is_driven {
                let (value, reset_value) = (
                    self.b.extract(value, low, width),
                    reset_value.map(|value| self.b.extract(value, low, width)),
                );
                self.variables[&variable].drivers.push(Driver {
                    low,
                    value,
                    reset_value,
                    events: events.clone(),
                    loc,
                });
            }
            low += width;
        }
        Ok(())
    }

    /// Puts the event that `next` tests last, and gives the values without and with it. A variable
    /// that keeps its value `held` under reset needs only the clock.
    fn split_reset(
        &mut self,
        events: &mut Vec<(Edge, Value)>,
        next: Value,
        held: Value,
    ) -> (Value, Option<Value>) {
        let Some(Mux { cond, mut on_true, mut on_false, .. }) = self.b.get(next) else {
            return (next, Some(next));
        };
        let mut tested = cond;
        if let Some(crate::comb::Xor { inputs, .. }) = self.b.get(cond)
            && let [inner, mask] = inputs[..]
            && !events.iter().any(|event| event.1 == cond)
            && self.constant(mask).is_some_and(|bits| bits.is_ones())
        {
            (tested, on_true, on_false) = (inner, on_false, on_true);
        }
        let Some(position) = events.iter().rposition(|event| event.1 == tested) else {
            return (next, Some(next));
        };
        events.swap(position, 1);
        let (active, idle) =
            if events[1].0 == Edge::Rising { (on_true, on_false) } else { (on_false, on_true) };
        if active == held {
            events.pop();
            return (next, None);
        }
        (idle, Some(active))
    }

    pub(super) fn keep_tasks(&mut self, p: Process) {
        if p.tasks.is_empty() {
            return;
        }
        let process = match p.timing {
            Timing::Initial => self.b.build(sv::Initial {}),
            Timing::Combinational => self.b.build(sv::AlwaysComb {}),
            Timing::Edges(events) => {
                let (edges, signals) = events.into_iter().unzip();
                self.b.build(sv::Always { signals, edges })
            }
        };
        let mut b = self.b.inside(process, 0);
        for (guard, task, loc) in p.tasks {
            match guard.map(|cond| b.locate(loc).build(sv::If { cond })) {
                Some(branch) => b.inside(branch, 0).locate(loc).insert(&task),
                None => b.locate(loc).insert(&task),
            };
        }
    }
}
