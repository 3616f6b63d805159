//! Formats that are not inputs, and how to turn each into one that is.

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

/// Refuses a design that is plainly in another language, by its extension or by how it starts.
pub(super) fn refuse_language(name: &str, text: &str) -> Result<()> {
    let extension = Path::new(name).extension().unwrap_or_default();
    let is = |extensions: &[&str]| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let text =
        text.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(text, |(_, after)| after);
    let lines = text.lines().take(LINES).map(str::trim);
    let mut lines =
        lines.filter(|line| !line.is_empty() && !line.starts_with("//") && !line.starts_with(';'));
    let first = lines.clone().next().unwrap_or("");
    let is_word = |text: &str| text.starts_with(char::is_alphabetic);

    let starts_firrtl = first.starts_with("FIRRTL version") || first.starts_with("circuit ");
    if is(&["fir"]) || starts_firrtl || lines.any(|line| line.starts_with("firrtl.circuit")) {
        return Err(refusal(
            name,
            "FIRRTL",
            "lower it to the core dialects: `firtool IN --ir-hw -o design.mlir`",
        ));
    }
    let starts_module =
        first.strip_prefix("module ").is_some_and(|rest| is_word(rest) && !rest.starts_with("attributes"));
    if is(&["v", "sv", "vh", "svh"]) || starts_module || first.strip_prefix('`').is_some_and(is_word) {
        let script = "read_verilog -sv IN; hierarchy -auto-top; proc; memory_collect; opt_clean; write_json design.json";
        return Err(refusal(name, "Verilog", &format!("make a netlist of it: `yosys -p '{script}'`")));
    }
    Ok(())
}

fn refusal(name: &str, format: &str, advice: &str) -> Diagnostic {
    Diagnostic::new(format!("{name} is {format}, which is not an input")).help(advice)
}
