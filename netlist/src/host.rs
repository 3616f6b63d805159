//! What a design can reach outside of itself in a simulation: plusargs, files and C functions.

mod calls;
mod files;
mod plusargs;

pub use calls::{Function, FunctionArgument};
pub(crate) use calls::{Invoke, Returned};
pub use files::File;

use gatewright_ir::{Design, Result};

/// The surroundings of a simulation.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Host {
    /// The plusargs, each without its `+`.
    pub plusargs: Vec<String>,
    /// Whether the simulator will be given the [functions](crate::Netlist::functions) that the design imports.
    pub has_functions: bool,
}

/// What a design asks of its host.
#[derive(Default)]
pub(crate) struct Requests {
    pub(crate) files: Vec<File>,
    pub(crate) functions: Vec<Function>,
}

impl Host {
    /// Puts constants in the place of plusargs and of `$fopen`, and tasks in the place of calls.
    pub(crate) fn connect(&self, design: &mut Design, externs: crate::Externs) -> Result<Requests> {
        design.map_bodies(|body, scope| plusargs::replace(body, scope, &self.plusargs, externs))?;
        let files = files::number(design)?;
        let functions = if self.has_functions { calls::replace(design)? } else { Vec::new() };
        Ok(Requests { files, functions })
    }
}
