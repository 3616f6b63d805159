//! What things cost in machine code, in units of one simple operation with its load.
//!
//! The figures are rough. On processors, halving or doubling any one moves the speed by a few percent.

/// Testing a block's flag.
const TEST: f32 = 0.7;
/// Entering and leaving a block, whose code is seldom in the first cache.
pub(super) const ENTRY: f32 = 10.0;
/// A branch that goes the unexpected way.
const MISS: f32 = 20.0;
/// The chance, for each operation of a block, that it is woken in a way that no sample shows. It
/// keeps logic that has been still from becoming one huge block.
const UNSEEN: f32 = 5e-5;

/// Code that runs with less than this chance goes out of line.
pub(super) const RARE: f32 = 0.2;

/// The time lost, on average, to a branch that is taken with this chance.
pub(super) fn doubt(chance: f32) -> f32 {
    MISS * chance.min(1.0 - chance)
}

/// The time in a cycle of a block that is woken with this chance.
pub(super) fn flagged(chance: f32, work: f32) -> f32 {
    let chance = (chance + UNSEEN * work).min(1.0);
    TEST + chance * (ENTRY + work) + doubt(chance)
}

/// The time of a block that runs in every cycle. Two such are a little quicker as one.
pub(super) fn unflagged(work: f32) -> f32 {
    0.2 + work
}
