//! Tells the language of a file, and how to turn one that is no input into one that is.

use gatewright_ir::{Diagnostic, Result};
use std::path::Path;

/// How many lines at the start of a file tell its language.
const LINES: usize = 200;

/// Refuses a file that is plainly no UTF-8 text.
pub(super) fn refuse_binary(name: &str, bytes: &[u8]) -> Result<()> {
    let (format, advice) = match bytes {
        [b'M', b'L', 0xef, b'R', ..] => {
            ("MLIR bytecode", "convert it to text: `circt-opt IN -o design.mlir`")
        }
        [0x1f, 0x8b, ..] => ("compressed", "unpack it: `gzip -dc IN | gatewright COMMAND -`"),
        [b'P', b'K', 3, 4, ..] => ("an archive or a workbook", "unpack it, or save its sheet as CSV"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16", "save it as UTF-8"),
        _ => return Ok(()),
    };
    Err(refusal(name, format, advice))
}

/// Refuses a design that is plainly FIRRTL, by its extension or by how it starts.
pub(super) fn refuse_firrtl(name: &str, text: &str) -> Result<()> {
    let first = first_lines(text).next().unwrap_or("");
    let starts_firrtl = first.starts_with("FIRRTL version") || first.starts_with("circuit ");
    let has_circuit = first_lines(text).any(|line| line.starts_with("firrtl.circuit"));
    if has_extension(name, &["fir"]) || starts_firrtl || has_circuit {
        let advice = "lower it to the core dialects: `firtool IN --ir-hw -o design.mlir`";
        return Err(refusal(name, "FIRRTL", advice));
    }
    Ok(())
}

/// Whether a design is Verilog, by its extension or by how it starts.
pub(super) fn is_verilog(name: &str, text: &str) -> bool {
    let first = first_lines(text).next().unwrap_or("");
    let is_name = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '\\');
    let starts_module =
        first.strip_prefix("module ").is_some_and(|rest| is_name(rest) && !rest.starts_with("attributes"));
    let starts_other = ["`", "(*", "/*", "typedef "].iter().any(|start| first.starts_with(start));
    has_extension(name, &["v", "sv", "vh", "svh"]) || starts_module || starts_other
}

/// What to do with Verilog that is beyond the reader.
pub(super) fn through_yosys(name: &str) -> String {
    let file = if name == "<stdin>" { "IN" } else { name };
    let script = "hierarchy -auto-top; proc; memory_collect; opt_clean; write_json design.json";
    let file = shlex::try_quote(file).unwrap_or("IN".into());
    format!(
        "for Verilog beyond what Gatewright and CIRCT write, read a netlist: `yosys -p '{script}' -f 'verilog -sv' {file}`"
    )
}

pub(super) fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The lines with which a text starts, less blank ones and comments.
fn first_lines(text: &str) -> impl Iterator<Item = &str> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let text =
        text.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(text, |(_, after)| after);
    let lines = text.lines().take(LINES).map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with("//") && !line.starts_with(';'))
}

fn refusal(name: &str, format: &str, advice: &str) -> Diagnostic {
    Diagnostic::new(format!("{name} is {format}, which is not an input")).help(advice)
}
