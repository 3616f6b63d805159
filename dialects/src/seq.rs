//! The `seq` dialect: registers, memories and clocks.

mod clock;
mod memory;
pub mod passes;
mod register;
mod rules;
mod upgrade;

pub use clock::{
    CLOCK, ClockDiv, ClockGate, ClockInv, ClockMux, ConstClock, FromClock, Level, ToClock, clock_type,
};
pub use memory::{
    Fifo, FirMem, HlMem, MemoryInit, Read, ReadPort, ReadUnderWrite, ReadWritePort, Shape, Write, WritePort,
    WriteUnderWrite,
};
pub use register::{CompReg, CompRegCe, FirReg, FromImmutable, Initial, ShiftReg, Yield};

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
