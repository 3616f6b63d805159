//! One run of a `par`: what its threads have accessed, and vector clocks for what barriers have ordered.

use gatewright_ir::Ident;
use std::collections::{BTreeMap, HashMap};

/// A register, or a word of a memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) instance: usize,
    pub(super) cell: Ident,
    pub(super) address: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) instance: usize,
    /// `None` for a continuous assignment.
    pub(super) statement: Option<usize>,
    pub(super) is_write: bool,
}

#[derive(Clone, Copy)]
struct Event {
    thread: usize,
    /// How many barriers its thread had passed.
    time: u64,
    access: Access,
}

/// The last write of a place, and each thread's last read since.
#[derive(Default)]
struct History {
    write: Option<Event>,
    reads: BTreeMap<usize, Event>,
}

#[derive(Default)]
pub(super) struct Fork {
    /// For each thread, how many barriers it knows each thread to have passed.
    clocks: HashMap<usize, HashMap<usize, u64>>,
    histories: HashMap<Place, History>,
}

impl Fork {
    /// Orders all that these threads have done before all that they will do.
    pub(super) fn synchronise(&mut self, threads: &[usize]) {
        let mut joined = HashMap::<usize, u64>::new();
        for &thread in threads {
            let clock = self.clocks.entry(thread).or_default();
            *clock.entry(thread).or_default() += 1;
            for (&other, &time) in clock.iter() {
                let latest = joined.entry(other).or_default();
                *latest = time.max(*latest);
            }
        }
        self.clocks.extend(threads.iter().map(|&thread| (thread, joined.clone())));
    }

    /// Returns an earlier access with which this one races.
    pub(super) fn record(&mut self, thread: usize, place: &Place, access: Access) -> Option<Access> {
        let known =
            |other| self.clocks.get(&thread).and_then(|clock| clock.get(&other)).copied().unwrap_or(0);
        let history = self.histories.entry(place.clone()).or_default();
        let reads = if access.is_write { std::mem::take(&mut history.reads) } else { BTreeMap::new() };
        let mut rivals = history.write.into_iter().chain(reads.into_values());
        let rival = rivals.find(|event| event.thread != thread && event.time >= known(event.thread));
        let event = Event { thread, time: known(thread), access };
        if access.is_write {
            history.write = Some(event);
        } else {
            history.reads.insert(thread, event);
        }
        rival.map(|event| event.access)
    }
}
