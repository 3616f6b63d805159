//! What the portfolio asks of an engine. An engine may be wrong, and then costs only time.

use crate::budget::Exhausted;
use crate::certify::Certificate;
use crate::trace::Trace;

pub(crate) trait Engine: Send {
    /// Does a little more, and charges that to its [budget](crate::budget).
    fn advance(&mut self) -> Result<Progress, Exhausted>;

    /// Whether it can do nothing until another engine has handed it something.
    fn is_waiting(&self) -> bool {
        false
    }
}

pub(crate) enum Progress {
    Searching,
    /// It has long found nothing new. So it sits out for so many times the work that it has done.
    Stalled(u64),
    /// It goes on, and has found that no claim fails in so many steps from the start.
    HoldsTo(usize),
    /// It ends, unless this is an invariant that passes its check and leaves some claims open.
    Certificate(Certificate),
    /// It ends with a run that fails a claim.
    Trace(Trace),
    GivenUp,
}
