//! The `seq` dialect: registers, memories and clocks.

mod clock;
mod memory;
pub mod passes;
mod register;
mod rules;
mod upgrade;

pub use clock::*;
pub use memory::*;
pub use register::*;

use gatewright_ir::Dialect;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("seq")
        .ops([register::ops(), memory::ops(), clock::ops()].concat())
        .types([&clock::CLOCK_TYPE, &register::IMMUTABLE, &memory::FIRMEM, &memory::HLMEM])
        .attrs([&clock::LEVEL, &memory::INIT])
        .passes(passes::all())
        .patterns(rules::all())
        .upgrade(upgrade::upgrade)
        .complete()
}
