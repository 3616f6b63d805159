//! The files that a design opens by a constant name get their descriptors before a run starts.

use gatewright_dialects::comb::Logic;
use gatewright_dialects::sv;
use gatewright_ir::{Body, Builder, Design, Ident, OpRef, Result};
use indexmap::IndexSet;
use itertools::Itertools;

/// A file that the design opens with `$fopen`, to write to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct File {
    /// Its name, with Verilog's escapes.
    pub path: Ident,
    /// Whether it keeps what it has.
    pub appends: bool,
}

impl File {
    /// The descriptor of the first of [`Netlist::files`](crate::Netlist::files). Those before it are the standard streams.
    pub const FIRST_DESCRIPTOR: u64 = 0x8000_0003;
}

/// Replaces each `$fopen` for writing by its descriptor.
pub(super) fn number(design: &mut Design) -> Result<Vec<File>> {
    // The simulator itself does the work of CIRCT's package, which opens files by name.
    let is_package = |op: &OpRef| {
        op.get().is_some_and(|sv::Verbatim { text, .. }| text.contains("package __circt_lib_logging;"))
    };
    design.top().select(is_package).into_iter().try_for_each(|op| design.erase(op))?;

    let mut files = IndexSet::new();
    for module in design.units().map(|unit| unit.op.id()).collect_vec() {
        let (body, _) = design.body_mut(module);
        for (op, call) in body.all::<sv::System>() {
            let (Some(file), Some(32)) = (opened(body, &call), body.op(op).ty().as_int()) else { continue };
            let descriptor = File::FIRST_DESCRIPTOR + files.insert_full(file).0 as u64;
            let descriptor = Builder::before(body, op).int(32, descriptor);
            body.replace(op, &[descriptor])?;
        }
    }
    Ok(files.into_iter().collect())
}

fn opened(body: &Body, call: &sv::System) -> Option<File> {
    let text = |position: usize| Some(body.get::<sv::ConstantStr>(*call.arguments.get(position)?)?.text);
    let mode = if call.arguments.len() == 1 { "w" } else { text(1)?.as_str() };
    let writes = *call.function == *"fopen" && mode.starts_with(['w', 'a']);
    Some(File { path: text(0).filter(|_| writes)?, appends: mode.starts_with('a') })
}
