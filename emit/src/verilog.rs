//! SystemVerilog that slang, Verilator, Icarus and Yosys all accept.
//!
//! The design must have been through the pipeline `lower-to-core`. Each module goes through three
//! steps, in parallel with the others:
//!
//! | Step | Makes | Decides |
//! |---|---|---|
//! | `prepare` | Nets, statements and a graph of expressions | Legal forms, names, and what gets a wire or a temporary |
//! | `build` | A syntax tree | Casts, guards for synthesis, lint waivers |
//! | `print` | Text | Parentheses, `begin` and `end`, line breaks |
//!
//! `files` then puts the modules and the other top-level ops into files.

/// Runs the first arm whose pattern is the typed view of `op`.
macro_rules! match_op {
    (match $op:ident { _ => $otherwise:expr $(,)? }) => { $otherwise };
    (match $op:ident { $view:pat $(if $guard:expr)? => { $($arm:tt)* } $($rest:tt)+ }) => {
        match $op.get() {
            Some($view) $(if $guard)? => { $($arm)* }
            _ => match_op!(match $op { $($rest)+ }),
        }
    };
    (match $op:ident { $view:pat $(if $guard:expr)? => $arm:expr, $($rest:tt)+ }) => {
        match $op.get() {
            Some($view) $(if $guard)? => $arm,
            _ => match_op!(match $op { $($rest)+ }),
        }
    };
}

mod build;
mod files;
mod options;
mod prepare;
mod print;
mod warnings;

pub use files::File;
pub use options::{Locations, Options};
pub use warnings::warnings;

use gatewright_dialects::hw;
use gatewright_ir::{Design, Result};
use prepare::Interfaces;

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
                let (module, names) = prepare::module(unit, interfaces, options)?;
                let tree = build::module(&module, names, options)?;
                Ok((unit.op.id(), print::module(&tree, design.sources(), options)))
            });
            text.transpose()
        });
        let modules = texts.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        assemble(files::Parts { design, interfaces, options, modules })
    };
    run().map_err(|error| error.locate(design.sources()))
}
