//! The files that a design prints to.

use gatewright_ir::text::string_bytes;
use gatewright_ir::{Bits, Diagnostic, Result};
use gatewright_netlist::{File, Netlist};
use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::io::{LineWriter, Write};

/// What a print to a descriptor or a path goes to.
pub(super) enum Stream {
    Output,
    Log,
    /// A path, and whether the file keeps what it has.
    File(Vec<u8>, bool),
    /// No file has this descriptor. As in Verilog, the text is lost.
    Closed,
}

impl Stream {
    pub(super) fn of_descriptor(descriptor: &Bits, netlist: &Netlist) -> Self {
        let file =
            |descriptor: u64| netlist.files.get(descriptor.checked_sub(File::FIRST_DESCRIPTOR)? as usize);
        match descriptor.to_u64().unwrap_or(0) {
            1 | 0x8000_0001 => Self::Output,
            0x8000_0002 => Self::Log,
            other => file(other)
                .map_or(Self::Closed, |file| Self::File(string_bytes(&file.path).collect(), file.appends)),
        }
    }
}

/// Each file is opened when it is first written, and stays open.
#[derive(Default)]
pub(super) struct Files {
    open: HashMap<Vec<u8>, LineWriter<fs::File>>,
    pub(super) are_discarded: bool,
}

impl Files {
    pub(super) fn write(&mut self, path: Vec<u8>, appends: bool, text: &[u8]) -> Result<()> {
        if self.are_discarded {
            return Ok(());
        }
        let name = String::from_utf8_lossy(&path).into_owned();
        let failed = |why| Diagnostic::new(format!("cannot write {name}: {why}"));
        let file = match self.open.entry(path) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let file = fs::File::options()
                    .create(true)
                    .write(true)
                    .append(appends)
                    .truncate(!appends)
                    .open(&name);
                entry.insert(LineWriter::new(file.map_err(failed)?))
            }
        };
        file.write_all(text).map_err(failed)
    }
}
