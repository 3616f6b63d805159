//! Parameters, and widths that depend on them, as Verilog text.

use super::names::quoted;
use gatewright_dialects::hw::params::{Expression, Operator, substitute};
use gatewright_dialects::hw::{self, Array, Record};
use gatewright_dialects::word::Prim;
use gatewright_ir::{Attr, AttrKind, Ident, Type, TypeKind};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// Writes expressions of one module's parameters.
pub(super) struct Parameters<'a> {
    names: &'a FxHashMap<Ident, Ident>,
    pub(super) used: FxHashSet<Ident>,
}

impl<'a> Parameters<'a> {
    pub(super) fn new(names: &'a FxHashMap<Ident, Ident>) -> Self {
        Self { names, used: FxHashSet::default() }
    }

    /// A value. `plain` drops the size of a 32-bit number, as a parameter without a type expects.
    pub(super) fn value(&mut self, attr: Attr, plain: bool) -> Option<String> {
        let attr = substitute(attr, &[]);
        Some(match (Expression::of(attr), attr.kind()) {
            (Some(Expression::Reference(name)), _) => {
                self.used.insert(name);
                self.names.get(&name)?.to_string()
            }
            (Some(Expression::Verbatim(text)), _) => text.to_string(),
            (Some(Expression::Apply(operator, operands)), _) => self.apply(operator, operands)?,
            (_, AttrKind::Int(bits, ty)) => {
                let negative = bits.is_negative() && matches!(ty.kind(), TypeKind::Signed(_));
                match bits.width() {
                    32 if plain && negative => format!("-{}", bits.abs()),
                    32 if plain && !bits.is_negative() => bits.to_string(),
                    width if negative => format!("-{width}'sd{}", bits.abs()),
                    width @ 0..=64 => format!("{}'d{bits}", width.max(1)),
                    width => format!("{width}'h{bits:x}"),
                }
            }
            (_, AttrKind::Float(digits, _)) => {
                format!("{:?}", digits.parse::<f64>().ok().filter(|value| value.is_finite())?)
            }
            (_, AttrKind::String(text, _)) => quoted(&text),
            _ => return None,
        })
    }

    /// A value that can be an operand.
    pub(super) fn operand(&mut self, attr: Attr) -> Option<String> {
        let text = self.value(attr, false)?;
        Some(if text.chars().all(|c| c.is_ascii_alphanumeric() || "_'".contains(c)) {
            text
        } else {
            format!("({text})")
        })
    }

    fn apply(&mut self, operator: Operator, operands: &[Attr]) -> Option<String> {
        let joins = matches!(operator, Operator::Prim(_));
        let texts =
            operands.iter().map(|&attr| if joins { self.operand(attr) } else { self.value(attr, false) });
        let texts: Vec<String> = texts.collect::<Option<_>>()?;
        Some(match operator {
            Operator::Prim(prim @ (Prim::DivS | Prim::ModS | Prim::ShrS)) => {
                format!(
                    "$unsigned($signed({}) {} $signed({}))",
                    texts[0],
                    super::print::operator(prim)?,
                    texts[1]
                )
            }
            Operator::Prim(prim) => texts.join(&format!(" {} ", super::print::operator(prim)?)),
            Operator::Clog2 => format!("$clog2({})", texts[0]),
            _ => format!("{{{}}}", texts.iter().format(", ")),
        })
    }

    /// The number of bits of a type, as an operand.
    pub(super) fn width(&mut self, ty: Type) -> Option<String> {
        if let Some(bits) = ty.bits() {
            return Some(bits.to_string());
        }
        if let Some(array) = Array::of(ty) {
            let length =
                array.length().map(|length| length.to_string()).or_else(|| self.operand(array.size))?;
            return Some(format!("({length} * {})", self.width(array.element)?));
        }
        match Record::of_struct(ty) {
            Some(record) => Some(format!(
                "({})",
                record.fields().map(|field| self.width(field.ty)).collect::<Option<Vec<_>>>()?.join(" + ")
            )),
            None => self.operand(hw::parametric_width(ty)?),
        }
    }
}
