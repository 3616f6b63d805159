//! What makes two black boxes the same: the name of their module, and the values of its parameters.

use gatewright_dialects::hw::params::{Parameter, substitute};
use gatewright_ir::{Attr, AttrKind, Ident, OpRef, TypeKind, ident};
use itertools::Itertools;

/// Such as `ram #(DEPTH = 16)`. A value has no type here, since Verilog does not give it one.
pub(crate) fn kind(instance: OpRef, module: OpRef) -> Ident {
    let renamed = module.attr(ident!("verilogName")).and_then(Attr::as_string);
    let name = renamed.or(module.symbol()).unwrap_or_default();
    let bound = |parameter: Parameter| Some(format!("{} = {}", parameter.name, value(parameter.value?)));
    match Parameter::of(instance).into_iter().filter_map(bound).sorted().join(", ").as_str() {
        "" => name,
        parameters => format!("{name} #({parameters})").into(),
    }
}

fn value(attr: Attr) -> String {
    let attr = substitute(attr, &[]);
    match attr.kind() {
        AttrKind::Int(bits, ty) if matches!(ty.kind(), TypeKind::Signed(_)) && bits.is_negative() => {
            format!("-{}", bits.abs())
        }
        AttrKind::Int(bits, _) => bits.to_string(),
        AttrKind::Float(digits, _) if let Some(number) = real(&digits) => format!("{number:?}"),
        AttrKind::String(text, _) => format!("{:?}", text.as_str()),
        _ => attr.to_string(),
    }
}

/// MLIR writes a real number in decimal, or its bits in hexadecimal.
fn real(digits: &str) -> Option<f64> {
    match digits.strip_prefix("0x") {
        None => digits.parse().ok(),
        Some(bits) if bits.len() == 8 => {
            u32::from_str_radix(bits, 16).ok().map(|bits| f32::from_bits(bits).into())
        }
        Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
    }
}
