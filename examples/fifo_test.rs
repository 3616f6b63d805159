//! A testbench in Rust for `fifo.mlir`: `cargo run --example fifo_test`.

use gatewright::ir::{Design, Result};
use gatewright::sim::vectors::Vectors;
use gatewright::sim::{Options, Simulator, Stop};

fn main() -> Result<()> {
    let design = Design::parse(gatewright::registry(), "fifo.mlir", include_str!("fifo.mlir"))?;
    let mut fifo = Simulator::new(&design, &Options::default())?;
    let start = fifo.snapshot();

    fifo.poke("push", 1)?;
    for byte in [10, 20, 30, 40] {
        fifo.poke("data", byte)?;
        fifo.step()?;
    }
    assert_eq!((fifo.peek("head")?, fifo.peek("full")?, fifo.peek("level")?), (10, 1, 4));
    assert_eq!(fifo.read(fifo.memory("words")?, 2)?.to_u64(), Some(30));

    // One more trips the design's own assertion.
    let Err(Stop::Failed(failure)) = fifo.step() else { panic!("the queue should have overflowed") };
    assert_eq!((failure.cycle, failure.message.as_str()), (4, "pushed 0x28 into a full queue"));

    fifo.restore(&start)?;
    Vectors::parse("fifo.csv", include_str!("fifo.csv"), fifo.netlist())?.check(&mut fifo)?;
    println!("the queue works");
    Ok(())
}

#[test]
fn the_queue_works() -> Result<()> {
    main()
}
