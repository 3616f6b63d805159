//! The `{{0}}` of verbatim text, and the Verilog names of symbols.

use super::interface::Interfaces;
use gatewright_dialects::hw::{self, InnerRef};
use gatewright_dialects::sv;
use gatewright_ir::{Attr, AttrField, Ident, OpRef, Result, ensure, ident};
use itertools::Itertools;

pub(super) enum Piece {
    Text(String),
    Operand(usize),
}

/// The text of a verbatim op, with its symbols put in.
pub(super) fn pieces(op: OpRef, mut text: &str, interfaces: &Interfaces) -> Result<Vec<Piece>> {
    let symbols = op.attr(ident!("symbols")).and_then(Attr::as_array).unwrap_or_default();
    let (mut pieces, mut plain) = (Vec::new(), String::new());
    while let Some(start) = text.find("{{") {
        let Some((index, separator, rest)) = placeholder(&text[start + 2..]) else {
            plain += &text[..=start];
            text = &text[start + 1..];
            continue;
        };
        plain += &text[..start];
        text = rest;
        match index.checked_sub(op.operands().len()) {
            None => pieces.extend([Piece::Text(std::mem::take(&mut plain)), Piece::Operand(index)]),
            Some(symbol) => {
                let symbol = symbols
                    .get(symbol)
                    .ok_or_else(|| op.error(format!("has nothing to put in for `{{{{{index}}}}}`")))?;
                plain += &symbol_name(*symbol, separator, interfaces)
                    .ok_or_else(|| op.error(format!("names {symbol}, which is not in the output")))?;
            }
        }
    }
    pieces.push(Piece::Text(plain + text));
    Ok(pieces)
}

/// `3}}` or `3:/}}`: the number, the separator for a path, and the text after it.
fn placeholder(text: &str) -> Option<(usize, &str, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (separator, rest) = match rest.strip_prefix(':') {
        Some(rest) if !digits.is_empty() => rest.split_once("}}")?,
        _ => (".", rest.strip_prefix("}}")?),
    };
    Some((digits.parse().ok()?, separator, rest))
}

fn symbol_name(symbol: Attr, separator: &str, interfaces: &Interfaces) -> Option<String> {
    if let Some(reference) = InnerRef::from_attr(Some(symbol)) {
        return interfaces.inner(reference).map(|name| name.to_string());
    }
    let op = interfaces.design.lookup(symbol.as_symbol()?)?;
    match op.get::<hw::HierPath>() {
        Some(path) => Some(path_names(&path, interfaces)?.iter().join(separator)),
        None if op.is::<sv::MacroDecl>() => Some(macro_name(op.symbol()?, interfaces)),
        None => interfaces.named(op.symbol()?).map(|module| module.name.to_string()),
    }
}

/// The module at which a path starts, and then each instance and what it ends in.
pub(super) fn path_names(path: &hw::HierPath, interfaces: &Interfaces) -> Option<Vec<Ident>> {
    let steps = path.path.iter().filter_map(|&step| InnerRef::from_attr(Some(step)));
    let root = steps.clone().next().map(|step| step.module).or(path.path[0].as_symbol())?;
    std::iter::once(interfaces.named(root).map(|module| module.name))
        .chain(steps.map(|step| interfaces.inner(step)))
        .collect()
}

pub(super) fn macro_name(symbol: Ident, interfaces: &Interfaces) -> String {
    let declaration = interfaces.design.lookup(symbol).and_then(OpRef::get::<sv::MacroDecl>);
    let name = declaration.and_then(|declaration| declaration.verilog_name).unwrap_or(symbol);
    formal(name)
}

/// A name for the preprocessor, which has no keywords.
fn formal(name: Ident) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '$', "_")
}

/// The text of a directive that may stand within a module or outside, if `op` is one.
pub(super) fn directive(op: OpRef, interfaces: &Interfaces) -> Result<Option<String>> {
    if let Some(sv::MacroDef { name, text, .. }) = op.get() {
        let declaration = interfaces.design.lookup(name.0).and_then(OpRef::get::<sv::MacroDecl>);
        let parameters = declaration
            .and_then(|found| found.parameters)
            .map(|names| format!("({})", names.iter().map(|&name| formal(name)).format(", ")));
        let definition = format!(
            "`define {}{} {}",
            macro_name(name.0, interfaces),
            parameters.unwrap_or_default(),
            plain(op, &text, interfaces)?
        );
        return Ok(Some(definition.trim_end().to_owned()));
    }
    if let Some(sv::Include { is_system, file }) = op.get() {
        // A preprocessor knows no escapes.
        ensure!(
            !file.contains(|c: char| c.is_control() || "\"`<>".contains(c)),
            op,
            "names the file {file:?}, which Verilog cannot include"
        );
        return Ok(Some(if is_system.0 {
            format!("`include <{file}>")
        } else {
            format!("`include \"{file}\"")
        }));
    }
    let error = op
        .get::<sv::MacroError>()
        .map(|error| error.message.map(|message| format!("_{message}")).unwrap_or_default());
    Ok(error.map(|message| format!("`{}", super::names::legal(format!("_ERROR{message}").into()))))
}

/// The text of a verbatim op that has no operands.
pub(super) fn plain(op: OpRef, text: &str, interfaces: &Interfaces) -> Result<String> {
    let texts = pieces(op, text, interfaces)?.into_iter().map(|piece| match piece {
        Piece::Text(text) => Ok(text),
        Piece::Operand(_) => Err(op.error("cannot use a value outside of a module")),
    });
    texts.collect()
}
