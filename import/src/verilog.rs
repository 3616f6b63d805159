//! SystemVerilog, in the subset that Gatewright and CIRCT write. The rest is refused at its position.
//!
//! The meaning is IEEE 1800's, in two values. The reader shares no code with the writer, so that a
//! proof of the written text does not rest on the writer.
//!
//! | Step | Gives |
//! |---|---|
//! | `lex`, `preprocess` | Tokens, with conditions, macros and includes resolved |
//! | `parse` | A syntax tree |
//! | `elaborate` | An `hw.module` for each module and set of parameter values, of `sv` and `comb` ops |
//!
//! ```
//! let text = "module add(input [3:0] a, b, output [4:0] sum); assign sum = a + b; endmodule";
//! let files = [("add.sv".to_owned(), text.to_owned())];
//! let design = gatewright_import::verilog::read(gatewright_dialects::registry(), files, &Default::default())?;
//! assert!(design.to_string().contains("hw.module @add(in %a : i4, in %b : i4, out sum : i5)"));
//! # Ok::<(), gatewright_ir::Diagnostic>(())
//! ```

mod elaborate;
mod lex;
mod literal;
mod parse;
mod preprocess;
mod property;
mod syntax;

use crate::request::{self, Request};
use gatewright_dialects::hw;
use gatewright_ir::{Design, Ident, Registry, Result, ident};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// How to read.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The macros that are defined, each `NAME` or `NAME=TEXT`.
    pub defines: Vec<String>,
    /// Where to look for an included file that is not beside the one that includes it.
    pub include_folders: Vec<PathBuf>,
    /// Reads only this module, and those that it uses.
    pub top: Option<String>,
    /// Gives each module its [`sv::Written`](gatewright_dialects::sv::Written), for a test bench.
    pub keeps_written: bool,
    /// The ports of black boxes, by the names of module and port.
    known_ports: FxHashMap<(Ident, Ident), hw::Port>,
}

impl Options {
    /// Takes the directions of the ports of black boxes from the modules of `design`.
    ///
    /// Verilog does not declare them. Without this, a port is an output if nothing else drives its net.
    pub fn know_black_boxes(&mut self, design: &Design) {
        for module in design.ops().filter(|&op| hw::is_module(op)) {
            let renamed = module.attr(ident!("verilogName")).and_then(|name| name.as_string());
            let name = renamed.or(module.symbol()).unwrap_or_default();
            self.known_ports.extend(hw::ports(module).map(|port| ((name, port.name), port)));
        }
    }
}

/// Reads files, each a name and a text, as one compilation unit.
pub fn read(
    registry: impl Into<Arc<Registry>>,
    files: impl IntoIterator<Item = (String, String)>,
    options: &Options,
) -> Result<Design> {
    read_all(Design::new(registry), files, options).map(|(design, _)| design)
}

/// Reads only what some requests need. Also returns the module for each.
pub fn read_requested(
    registry: impl Into<Arc<Registry>>,
    files: impl IntoIterator<Item = (String, String)>,
    options: &Options,
    requests: &[Request],
) -> Result<(Design, Vec<Ident>)> {
    let files = files.into_iter().chain([("<parameters>".to_owned(), request::to_verilog(requests)?)]);
    read_all(Design::new(registry), files, &Options { top: Some(request::MODULE.into()), ..options.clone() })
}

fn read_all(
    mut design: Design,
    files: impl IntoIterator<Item = (String, String)>,
    options: &Options,
) -> Result<(Design, Vec<Ident>)> {
    let files = files.into_iter().map(|(name, text)| design.sources_mut().add(name, text));
    let files = files.collect::<Result<Vec<_>>>()?;
    let requested = preprocess::preprocess(&files, design.sources_mut(), options)
        .and_then(|tokens| parse::parse(&tokens))
        .and_then(|unit| elaborate::add_modules(&mut design, &unit, options))
        .and_then(|requested| design.verify().map(|()| requested))
        .map_err(|error| error.locate(design.sources()))?;
    Ok((design, requested))
}

/// Runs a step of a recursion, on a new piece of stack if this one is nearly full.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}
