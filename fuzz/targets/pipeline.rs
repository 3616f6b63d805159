//! Textual pipelines, and so the passes in any order.

#![no_main]

use gatewright::import::calyx;
use gatewright::ir::Design;
use gatewright::ir::pass::{PassManager, Pipeline};
use gatewright_fuzz::{accepted, registry, text_target};
use std::sync::LazyLock;

static DESIGNS: LazyLock<[Design; 4]> = LazyLock::new(|| {
    let designs = [
        Design::parse(registry(), "fifo.mlir", include_str!("../../examples/fifo.mlir")),
        Design::parse(registry(), "hierarchy.mlir", include_str!("../../tests/files/passes/hierarchy.mlir")),
        calyx::read(registry(), "gcd.futil", include_str!("../../examples/calyx/gcd.futil"), &[]),
        calyx::read(registry(), "library.futil", include_str!("../../examples/calyx/library.futil"), &[]),
    ];
    designs.map(Result::unwrap)
});

text_target!(|text| {
    let pipeline = Pipeline::parse(&registry(), text)?;
    let printed = pipeline.to_string();
    assert_eq!(Pipeline::parse(&registry(), &printed).expect("a pipeline reads back").to_string(), printed);
    let mut manager = PassManager::from(pipeline);
    DESIGNS.iter().for_each(|design| _ = accepted(manager.run(&mut design.clone())));
    Ok(())
});
