//! The callbacks that wait for a time, a phase or a change of value.

use crate::ffi::Routine;
use crate::objects::Vector;
use gatewright_ir::Bits;
use gatewright_sim::time::{Agenda, Entry};
use rustc_hash::FxHashMap;

/// It is never used again, so removing a callback that has gone does no harm.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CallbackId(pub(crate) usize);

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Start,
    NextTime,
    ReadWrite,
    ReadOnly,
    End,
}

/// What a callback waits for. Only one for a change of value is called more than once.
pub(crate) enum Event {
    Phase(Phase),
    Time(u64),
    /// With the value that it has now.
    Change(Vector, Bits),
}

#[derive(Default)]
pub(crate) struct Callbacks {
    routines: FxHashMap<CallbackId, (Routine, Waiting)>,
    count: usize,
    phases: [Vec<CallbackId>; Phase::End as usize + 1],
    timers: Agenda<CallbackId>,
    /// In the order in which they have been added.
    pub(crate) watchers: Vec<Watcher>,
}

#[derive(Clone, Copy)]
enum Waiting {
    Phase,
    Timer(Entry),
    Watcher,
}

pub(crate) struct Watcher {
    pub(crate) id: CallbackId,
    pub(crate) vector: Vector,
    /// None if any value counts as a change.
    pub(crate) last: Option<Bits>,
}

impl Callbacks {
    pub(crate) fn add(&mut self, event: Event, routine: Routine) -> CallbackId {
        let id = CallbackId(self.count);
        self.count += 1;
        let waiting = match event {
            Event::Phase(phase) => {
                self.phases[phase as usize].push(id);
                Waiting::Phase
            }
            Event::Time(time) => Waiting::Timer(self.timers.add(time, id)),
            Event::Change(vector, value) => {
                self.watchers.push(Watcher { id, vector, last: Some(value) });
                Waiting::Watcher
            }
        };
        self.routines.insert(id, (routine, waiting));
        id
    }

    pub(crate) fn remove(&mut self, id: CallbackId) {
        match self.routines.remove(&id) {
            Some((_, Waiting::Timer(entry))) => self.timers.cancel(entry),
            Some((_, Waiting::Watcher)) => self.watchers.retain(|watcher| watcher.id != id),
            Some((_, Waiting::Phase)) | None => {}
        }
    }

    /// What to call for a callback that is due, if it is still there.
    pub(crate) fn routine(&mut self, id: CallbackId) -> Option<Routine> {
        let &(routine, waiting) = self.routines.get(&id)?;
        if !matches!(waiting, Waiting::Watcher) {
            self.routines.remove(&id);
        }
        Some(routine)
    }

    pub(crate) fn take_phase(&mut self, phase: Phase) -> Vec<CallbackId> {
        std::mem::take(&mut self.phases[phase as usize])
    }

    pub(crate) fn take_timer(&mut self, now: u64) -> Option<CallbackId> {
        self.timers.take_due(now)
    }

    pub(crate) fn next_time(&self) -> Option<u64> {
        self.timers.next_time()
    }
}
