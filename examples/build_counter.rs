//! Builds a counter, simulates it and writes its Verilog: `cargo run --example build_counter`.

use gatewright::dialects::{comb::Logic, hw, seq};
use gatewright::ir::{Body, Builder, Design, Loc, Result, Type};
use gatewright::sim::{Options, Simulator};

fn main() -> Result<()> {
    let ports = [hw::Port::input("clock", seq::clock_type()), hw::Port::output("count", Type::int(8))];
    let mut body = Body::new();
    let clock = body.add_argument(body.entry(), seq::clock_type(), Loc::UNKNOWN);

    // The register needs its next value before that exists, so a back edge stands in for it.
    let mut b = Builder::at_end(&mut body);
    let next = b.back_edge(Type::int(8));
    let count = b.value(seq::FirReg::new("total", next, clock));
    let one = b.int(8, 1);
    let sum = b.add(&[count, one]);
    b.replace_uses(next, sum);
    b.build(hw::Output { values: [count][..].into() });

    let mut design = Design::new(gatewright::registry());
    hw::add_module(&mut design, "counter".into(), &ports, body, Loc::UNKNOWN);
    design.verify()?;

    let mut counter = Simulator::new(&design, &Options::default())?;
    (0..300).try_for_each(|_| counter.step())?;
    println!("// After 300 cycles, the count is {}.", counter.peek("count")?);
    print!("{}", gatewright::verilog::single(&design, &Default::default())?.concat());
    Ok(())
}
