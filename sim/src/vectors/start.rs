//! The lines that give state a value to start with. To other readers of CSV they are comments.
//!
//! ```text
//! #!start core.pc=0x80
//! #!start core.ram[3]=0x1f
//! ```

use super::parse_value;
use gatewright_ir::{Bits, Diagnostic, Result, SourceFile};
use gatewright_netlist::{Name, Netlist, Place};
use rustc_hash::FxHashMap;

const KEYWORD: &str = "#!start ";

/// The paths of the registers, and of the memories. One that is not the first of its name has a number, as in `r#2`.
fn paths(netlist: &Netlist) -> [Vec<String>; 2] {
    let mut counts = FxHashMap::<String, u32>::default();
    let mut path = |name: Name| {
        let path = netlist.path(name).escape_debug().to_string();
        let count = *counts.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count == 1 { path } else { format!("{path}#{count}") }
    };
    let registers = netlist.registers.iter().map(|register| path(register.name)).collect();
    [registers, netlist.memories.iter().map(|memory| path(memory.name)).collect()]
}

pub(super) fn write(start: &[(Place, Bits)], netlist: &Netlist) -> String {
    if start.is_empty() {
        return String::new();
    }
    let [registers, memories] = paths(netlist);
    let line = |(place, value): &(Place, Bits)| match *place {
        Place::Register(index) => format!("{KEYWORD}{}={value:#x}\n", registers[index]),
        Place::Word(index, address) => format!("{KEYWORD}{}[{address}]={value:#x}\n", memories[index]),
    };
    start.iter().map(line).collect()
}

/// Reads the lines that stand before `header`.
pub(super) fn read(file: &SourceFile, header: usize, netlist: &Netlist) -> Result<Vec<(Place, Bits)>> {
    let preamble = &file.text()[..header];
    let mut lines = preamble.match_indices(KEYWORD).peekable();
    if lines.peek().is_none() {
        return Ok(Vec::new());
    }
    let [registers, memories] =
        paths(netlist).map(|paths| paths.into_iter().zip(0..).collect::<FxHashMap<_, usize>>());
    let find = |path: &str| {
        if let Some(&index) = registers.get(path) {
            return Some((Place::Register(index), netlist.graph[netlist.registers[index].word].width));
        }
        let (path, address) = path.strip_suffix(']')?.rsplit_once('[')?;
        let index = *memories.get(path)?;
        let address = address.parse().ok().filter(|&address| address < netlist.memories[index].depth)?;
        Some((Place::Word(index, address), netlist.memories[index].width))
    };
    let entry = |line: &str| {
        // A spreadsheet fills the line up with empty cells.
        let line = line.trim_end_matches([',', ';', '\t', ' ']);
        let (path, value) =
            line.rsplit_once('=').ok_or_else(|| Diagnostic::new("expected `#!start PATH=VALUE`"))?;
        let (place, width) = find(path.trim()).ok_or_else(|| {
            Diagnostic::new(format!("there is no register or word of memory `{}`", path.trim()))
                .suggest(path, registers.keys())
        })?;
        Ok((place, parse_value(value.trim(), width)?))
    };
    let at = |(offset, _): (usize, &str)| {
        let line = preamble[offset + KEYWORD.len()..].lines().next().unwrap_or_default();
        entry(line).map_err(|error: Diagnostic| error.or_at(file.loc(offset)))
    };
    lines.map(at).collect()
}
