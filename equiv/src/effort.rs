//! How the methods share the time.

use std::time::{Duration, Instant};

/// The length of a turn at the lowest level.
const TURN_MILLISECONDS: i32 = 250;

/// How hard to try.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// Each takes a few times as long as the last.
    pub(crate) level: u32,
    pub(crate) deadline: Instant,
}

impl Effort {
    pub(crate) fn is_over(self) -> bool {
        Instant::now() >= self.deadline
    }

    /// A method's time at this level, so that one which is stuck does not starve the others.
    pub(crate) fn length(self) -> Duration {
        Duration::from_millis(self.scaled(TURN_MILLISECONDS) as u64)
    }

    /// With the deadline of a turn that starts now.
    pub(crate) fn turn(self) -> Self {
        Self { deadline: self.share(3).deadline.min(Instant::now() + self.length()), ..self }
    }

    /// With the deadline of a turn that is so many times as long, for a method that ends early when it gets
    /// nowhere.
    pub(crate) fn turns(self, count: u32) -> Self {
        let now = Instant::now();
        let most = self.deadline.saturating_duration_since(now) / 10 * 9;
        Self { deadline: now + most.min(self.length() * count), ..self }
    }

    /// One of so many parts of the time that is left.
    pub(crate) fn share(self, parts: u32) -> Self {
        let now = Instant::now();
        Self { deadline: now + self.deadline.saturating_duration_since(now) / parts, ..self }
    }

    pub(crate) fn scaled(self, base: i32) -> i32 {
        base.saturating_mul(4i32.saturating_pow(self.level))
    }
}
