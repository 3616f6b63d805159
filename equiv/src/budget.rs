//! When a search must stop.
//!
//! A search counts its own work, in units of about one propagation of a SAT solver. So what it has
//! done when its budget is spent does not depend on the machine. Only the deadline does.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The longest timeout, which keeps a deadline within the clock's range.
const FOREVER: Duration = Duration::from_secs(1 << 32);

pub(crate) fn deadline_after(timeout: Duration) -> Instant {
    Instant::now() + timeout.min(FOREVER)
}

/// Clones share their limit.
#[derive(Clone)]
pub(crate) struct Budget {
    most_work: Arc<AtomicU64>,
    pub(crate) deadline: Instant,
}

impl Budget {
    pub(crate) fn new(most_work: u64, deadline: Instant) -> Self {
        Self { most_work: Arc::new(most_work.into()), deadline }
    }

    /// For any amount of work.
    pub(crate) fn until(deadline: Instant) -> Self {
        Self::new(u64::MAX, deadline)
    }

    /// Whether a search that has done so much work must stop.
    pub(crate) fn is_spent(&self, work: u64) -> bool {
        work >= self.most_work.load(Relaxed) || Instant::now() >= self.deadline
    }

    pub(crate) fn cut_to(&self, most_work: u64) {
        self.most_work.fetch_min(most_work, Relaxed);
    }
}
