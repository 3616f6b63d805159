//! What the portfolio asks of an engine. An engine may be wrong, and then costs only time.

use crate::certify::Certificate;
use crate::trace::witness::Witness;

pub(crate) trait Engine: Send {
    fn name(&self) -> &'static str;

    /// All the [work](crate::budget) that it has done.
    fn work(&self) -> u64;

    /// Does a little more. It returns early only if its budget is spent.
    fn advance(&mut self) -> Progress;
}

pub(crate) enum Progress {
    Searching,
    /// It goes on, and has found that no claim fails in so many steps from the start.
    HoldsTo(usize),
    /// With any of the others, the engine has ended.
    Certificate(Certificate),
    Witness(Witness),
    GivenUp,
}
