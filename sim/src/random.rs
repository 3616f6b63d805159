//! Seeded values for inputs, and seeded circuits to test a pass or a tool on.

mod circuit;

pub use circuit::Circuits;

use fastrand::Rng;
use gatewright_ir::Bits;

/// A seeded source of values for inputs.
pub struct Stimulus(Rng);

impl Stimulus {
    /// The same seed gives the same values.
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// A value that is mostly uniform, and otherwise small or at an edge of the range.
    pub fn value(&mut self, width: u32) -> Bits {
        let random = &mut self.0;
        let mut one_hot = || Bits::from_u64(width, 1).shl(random.u32(0..width.max(1)));
        let spot = one_hot();
        match random.u8(..24) {
            0 => Bits::zero(width),
            1 => Bits::ones(width),
            2 => spot,
            3 => !&spot,
            4 => Bits::ones(width).shru(1),
            5 => !&Bits::ones(width).shru(1),
            6 => Bits::from_i64(width, random.i64(-4..5)),
            7 => Bits::from_u64(width, random.u64(0..=width.into())),
            8 => bits(random, width).shru(random.u32(0..=width)),
            _ => bits(random, width),
        }
    }
}

/// A uniform value.
pub(crate) fn bits(random: &mut Rng, width: u32) -> Bits {
    Bits::from_words(width, (0..width.div_ceil(64)).map(|_| random.u64(..)))
}
