//! Text from the design, made safe to stand in a string, a comment or an attribute.

use gatewright_ir::text::string_bytes;
use std::fmt::Write;

/// A Verilog string literal.
pub(super) fn quoted(text: &str) -> String {
    let mut literal = String::with_capacity(text.len() + 8) + "\"";
    for run in text.split_inclusive(|c| !matches!(c, ' ' | '!' | '#'..='[' | ']'..='~')) {
        let (plain, last) = run.split_at(run.floor_char_boundary(run.len() - 1));
        literal.push_str(plain);
        string_bytes(last).for_each(|byte| match byte {
            b'\n' => literal.push_str("\\n"),
            b'\t' => literal.push_str("\\t"),
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            b' '..=b'~' => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        });
    }
    literal + "\""
}

/// Text that cannot end the comment that holds it.
pub(crate) fn commented(text: &str) -> String {
    text.replace(char::is_control, " ")
        .replace("*/", "* /")
        .replace("/*", "/ *")
        .trim_end_matches('\\')
        .to_owned()
}

/// A line of the design's comments, in a form that no tool takes for a command.
pub(crate) fn comment_line(line: &str) -> String {
    let line = commented(line);
    if starts_command(line.trim_start()) { format!(": {line}") } else { line }
}

/// Whether a tool reads a comment that starts with this word as a command.
pub(super) fn starts_command(word: &str) -> bool {
    let prefixes = ["verilator", "synopsys", "synthesis", "pragma", "cadence", "ambit"];
    prefixes
        .iter()
        .any(|prefix| word.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
}

/// Whether Verilog text would run past the `*)` after it, or end its attribute early.
pub(super) fn breaks_attribute(text: &str) -> bool {
    let unescaped = text.replace("\\\\", "").replace("\\\"", "");
    let mut code = unescaped.split('"').step_by(2);
    // Icarus ends an attribute even within a string.
    text.contains("*)")
        || text.contains(char::is_control)
        || unescaped.matches('"').count() % 2 == 1
        || code.any(|part| ["(*", "//", "/*", "\\", ";"].iter().any(|token| part.contains(token)))
}
