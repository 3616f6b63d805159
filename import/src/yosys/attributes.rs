//! The attributes that the designer wrote, as `sv.attributes`.

use super::json::{self, Constant, Constants, Net, Port};
use crate::request::Literal;
use gatewright_dialects::sv::Attribute;
use gatewright_ir::{Attr, Body, Ident, Op, ident};
use itertools::Itertools;

/// What Yosys notes for itself, or has acted on already.
const INTERNAL: &[&str] = &[
    "always_comb",
    "always_ff",
    "always_latch",
    "cells_not_processed",
    "defaultvalue",
    "dynports",
    "force_downto",
    "force_upto",
    "full_case",
    "hdlname",
    "init",
    "module_not_derived",
    "nosync",
    "orig_range",
    "parallel_case",
    "reg",
    "scopename",
    "single_bit_vector",
    "src",
    "top",
    "unused_bits",
    "wiretype",
];
const INTERNAL_PREFIXES: &[&str] = &["abc9_", "enum_"];

fn is_written(name: &str) -> bool {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    is_identifier
        && !INTERNAL.contains(&name)
        && !INTERNAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the designer wrote any of them.
pub(super) fn any(attributes: &Constants) -> bool {
    attributes.keys().any(|name| is_written(name))
}

/// Gives an op the attributes of all `sources`. Of two of one name, the first counts.
pub(super) fn attach(body: &mut Body, op: Op, sources: &[&Constants]) {
    if let Some(list) = list(sources) {
        body.set_attr(op, ident!("sv.attributes"), list);
    }
}

fn list(sources: &[&Constants]) -> Option<Attr> {
    let written = sources.iter().copied().flatten().filter(|(name, _)| is_written(name));
    let entries = written.unique_by(|&(name, _)| name).map(|(name, value)| (name.into(), expression(value)));
    let entries = entries.collect_vec();
    (!entries.is_empty()).then(|| Attribute::list(entries))
}

/// `None` for the number 1, which is what an attribute without a value has.
fn expression(value: &Constant) -> Option<Ident> {
    let text = match (value.text(), value.bits()) {
        (Some(text), _) => Literal::quoted(text),
        (_, Some(bits)) if bits.width() == 32 && value.is_defined() => match bits.clamped(u32::MAX) as i32 {
            1 => return None,
            number => number.to_string(),
        },
        _ => format!("{}'b{}", value.digits().len(), value.digits()),
    };
    Some(text.into())
}

/// The bounds, the sign and the attributes of a port, unless it is a plain `[width-1:0]`.
pub(super) fn of_port(port: &Port, net: Option<&Net>) -> Option<Attr> {
    let mut entries = Vec::new();
    if let Some(bounds) = json::bounds(port.bits.len(), port.offset, port.upto) {
        entries.push((ident!("sv.bounds"), Attr::array(bounds.map(|bound| Attr::int(64, bound as u64)))));
    }
    entries.extend((port.signed != 0).then(|| (ident!("sv.signed"), Attr::unit())));
    entries.extend(net.and_then(|net| list(&[&net.attributes])).map(|list| (ident!("sv.attributes"), list)));
    (!entries.is_empty()).then(|| Attr::dict(entries))
}
