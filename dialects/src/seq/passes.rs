//! Lowerings that leave few kinds of state: `seq.firreg`, `seq.firmem` that reads at once and
//! writes at the next edge, `seq.clock_gate` and `seq.clock_div`. Two more passes give memories
//! and clock gates modules of their own.

mod fifo;
mod gate_modules;
mod generated_memory;
mod hlmem;
mod latency;
mod memory_modules;
mod registers;
mod shared_port;

pub use fifo::lower_fifo;
pub use gate_modules::outline_clock_gates;
pub use generated_memory::lower_generated_memory;
pub use hlmem::lower_hlmem;
pub use latency::lower_firmem;
pub use memory_modules::outline_memories;
pub use registers::{lower_compreg, lower_shiftreg};

use super::FirReg;
use crate::comb::Logic;
use gatewright_ir::pass::Pass;
use gatewright_ir::{Body, Builder, Op, OpKind, Result, Value, Values};

pub(super) fn all() -> Vec<Pass> {
    vec![
        lower_fifo(),
        lower_hlmem(),
        lower_shiftreg(),
        lower_compreg(),
        lower_generated_memory(),
        lower_firmem(),
        outline_memories(),
        outline_clock_gates(),
    ]
}

/// A pass that replaces each `T` by the values that `lower` builds just before it.
fn lowering<T: OpKind + 'static>(
    name: &'static str,
    summary: &'static str,
    lower: fn(&mut Builder, Op, T) -> Result<Values>,
) -> Pass {
    let run = move |body: &mut Body| {
        body.all::<T>().into_iter().try_fold(0, |count, (op, _)| {
            // Lowering an earlier op may have replaced an operand of this one.
            let fields = body.op(op).view();
            let values = lower(&mut Builder::before(body, op), op, fields)?;
            body.replace(op, &values).map(|()| count + 1)
        })
    };
    Pass::on_body(name, summary, move |body, cx| run(body).map(|count| cx.count("lowered ops", count)))
        .only_on("hw.module")
        .depends_on("comb")
}

/// Builds a register that takes `fields.next` only while `enable` is high.
fn enabled_register(b: &mut Builder, fields: FirReg, enable: Option<Value>) -> Value {
    let next = fields.next;
    let register = b.value(fields);
    if let (Some(enable), Some(op)) = (enable, b.definer(register).map(|op| op.id())) {
        let next = b.mux(enable, next, register);
        b.set_operand(op, 0, next);
    }
    register
}

/// Builds `stages` registers in a row. The first takes `value` only while `enable` is high.
fn delay(
    b: &mut Builder,
    name: &str,
    value: Value,
    clock: Value,
    stages: u64,
    enable: Option<Value>,
) -> Value {
    (0..stages).fold(value, |value, stage| {
        enabled_register(
            b,
            FirReg::new(format!("{name}_d{stage}"), value, clock),
            enable.filter(|_| stage == 0),
        )
    })
}
