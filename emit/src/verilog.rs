//! SystemVerilog that slang, Verilator, Icarus and Yosys all accept.
//!
//! The design must have been through the pipeline `lower-to-core`. Each module goes through three
//! steps, in parallel with the others: `lower` turns it into nets, statements and a graph of
//! expressions; `spill` decides which expressions get wires; and `print` writes it.

mod files;
mod graph;
mod interface;
mod lower;
mod model;
mod names;
mod options;
mod params;
mod print;
mod resets;
mod spill;
mod verbatim;

pub use files::File;
pub use options::{Locations, Options};

use gatewright_dialects::hw;
use gatewright_ir::{Design, Result};
use interface::Interfaces;

/// The whole design as one text, in pieces.
pub fn single(design: &Design, options: &Options) -> Result<Vec<String>> {
    write(design, options, files::single)
}

/// The design as a file for each module, or as its `output_file` attributes say, with `filelist.f`.
///
/// ```
/// let text = "hw.module @a() {} hw.module @b() {}";
/// let design = gatewright_ir::Design::parse(gatewright_dialects::registry(), "in.mlir", text)?;
/// let files = gatewright_emit::verilog::split(&design, &Default::default())?;
/// assert!(files.iter().map(|file| &file.path).eq(["a.sv", "b.sv", "filelist.f"]));
/// # Ok::<(), gatewright_ir::Diagnostic>(())
/// ```
pub fn split(design: &Design, options: &Options) -> Result<Vec<File>> {
    write(design, options, files::split)
}

fn write<T>(design: &Design, options: &Options, assemble: fn(files::Parts) -> Result<T>) -> Result<T> {
    let run = || {
        let options = &options.over(design)?;
        let interfaces = &Interfaces::new(design, options)?;
        let texts = design.map_units(|unit| {
            let text = unit.op.is::<hw::Module>().then(|| {
                let mut module = lower::module(unit, interfaces, options)?;
                spill::name_expressions(&mut module, options);
                Ok((unit.op.id(), print::module(module, design.sources(), options)))
            });
            text.transpose()
        });
        let modules = texts.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        assemble(files::Parts { design, interfaces, options, modules })
    };
    run().map_err(|error| error.locate(design.sources()))
}
