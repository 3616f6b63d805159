//! Formats that are not inputs, and how to turn each into one that is.

use gatewright_ir::{Diagnostic, Result};
use std::path::Path;

/// Refuses a file that is plainly in such a format, by its extension or by how it starts.
pub(super) fn refuse(name: &str, bytes: &[u8]) -> Result<()> {
    let extension = Path::new(name).extension().map(|extension| extension.to_ascii_lowercase());
    let is = |extensions: &[&str]| {
        extension.as_ref().is_some_and(|found| extensions.iter().any(|known| found == known))
    };
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
    let mut lines = start.trim_start_matches('\u{feff}').lines().map(str::trim);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with("//") && !line.starts_with(';'))
        .unwrap_or("");
    let is_verilog_module = first
        .strip_prefix("module ")
        .is_some_and(|rest| rest.contains(['(', ';']) && !rest.contains(['@', '{']));
    let (format, advice) = match bytes {
        [b'M', b'L', 0xef, b'R', ..] => {
            ("MLIR bytecode", "convert it to text: `circt-opt IN -o design.mlir`")
        }
        [0x1f, 0x8b, ..] => ("compressed", "unpack it: `gzip -dc IN | gatewright COMMAND -`"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16", "save it as UTF-8"),
        _ if is(&["fir"])
            || ["FIRRTL version", "circuit ", "firrtl.circuit"]
                .iter()
                .any(|word| first.starts_with(word)) =>
        {
            ("FIRRTL", "lower it to the core dialects: `firtool IN --ir-hw -o design.mlir`")
        }
        _ if is(&["v", "sv"]) || first.starts_with('`') || is_verilog_module => (
            "Verilog",
            "make a netlist of it: `yosys -p 'read_verilog -sv IN; hierarchy -auto-top; proc; memory_collect; opt_clean; write_json design.json'`",
        ),
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{name} is {format}, which is not an input")).help(advice))
}
