//! Parameters: their declarations, expressions of them, and widths that depend on them.

use super::Builder;
use super::expression::{Bare, Context, takes_signed};
use super::syntax::{self, Binary, Expr, Expression, Size, Unary};
use crate::verilog::prepare::{Function, Width};
use gatewright_dialects::hw::params::{self, Operator, Parameter, substitute};
use gatewright_dialects::hw::{self, Array, Record};
use gatewright_dialects::word::Word;
use gatewright_ir::{Attr, AttrKind, Bits, Ident, Loc, Result, Type, TypeKind, ident};

impl<'m> Builder<'m> {
    pub(super) fn declare_parameter(&mut self, parameter: Parameter) -> Result<syntax::Parameter> {
        let Parameter { name, ty, value } = parameter;
        let size = self
            .size(Width::of(ty))?
            .map(|size| if let Size::Fixed(0) = size { Size::Fixed(1) } else { size });
        let default = match value {
            Some(value) => self.parameter(value, Context::Bits),
            // Icarus and Yosys need a default. One is the value least likely to make a width illegal.
            None => Some(self.add(Expression::Number(1))),
        };
        let unwritable = || self.module.loc.error(format!("Verilog cannot write the default of `{name}`"));
        let default = default.ok_or_else(unwritable)?;
        Ok(syntax::Parameter {
            name: self.module.parameter_names[&name],
            is_signed: is_signed(ty),
            size,
            default,
        })
    }

    /// What an instance gives the parameter `name`.
    ///
    /// A parameter of an external module may have no type, and then takes the size and sign of its
    /// value. Such modules are written for CIRCT's output, where a number of up to 32 bits has no size.
    pub(super) fn binding(&mut self, name: Ident, value: Attr, is_external: bool, loc: Loc) -> Result<Expr> {
        let expr = match substitute(value, &[]).kind() {
            AttrKind::Int(bits, ty) if is_external && bits.width() <= 32 => {
                Some(self.decimal(bits, ty, false).expr)
            }
            _ => self.parameter(value, Context::Bits),
        };
        expr.ok_or_else(|| loc.error(format!("Verilog cannot write the value of `{name}`")))
    }

    /// An expression of parameters as the value `word`, which has `width` bits.
    pub(super) fn parameter_value(&mut self, value: Attr, width: Width, word: Word) -> Result<Bare> {
        let unwritable = || self.module.graph.loc(word).error("Verilog cannot write this value");
        let bare = self.bare_parameter(substitute(value, &[])).ok_or_else(unwritable)?;
        if Width::of(value.ty()) == width { Ok(bare) } else { self.resized(bare.expr, width) }
    }

    fn parameter(&mut self, value: Attr, context: Context) -> Option<Expr> {
        let bare = self.bare_parameter(substitute(value, &[]))?;
        Some(self.fit(bare, context))
    }

    /// An expression in the width of its type. `None` if Verilog has no form for it.
    fn bare_parameter(&mut self, value: Attr) -> Option<Bare> {
        let ty = value.ty();
        Some(match (params::Expression::of(value), value.kind()) {
            (Some(params::Expression::Reference(name)), _) => {
                self.used_parameters.insert(name);
                let expr = self.add(Expression::Name(*self.module.parameter_names.get(&name)?));
                Bare { expr, is_signed: is_signed(ty) }
            }
            (Some(params::Expression::Verbatim(text)), _) => {
                let text = self.add(Expression::PlainText(text));
                self.resized(text, Width::of(ty)).ok()?
            }
            (Some(params::Expression::Apply(operator, operands)), _) => {
                self.operation(operator, operands, ty)?
            }
            (_, AttrKind::Int(bits, ty)) => self.decimal(bits, ty, true),
            (_, AttrKind::Float(digits, ty)) => {
                Bare::unsigned(self.add(Expression::Real(real(&digits, ty)?)))
            }
            (_, AttrKind::String(text, _)) => Bare::unsigned(self.add(Expression::String(text))),
            _ => return None,
        })
    }

    fn operation(&mut self, operator: Operator, operands: &[Attr], ty: Type) -> Option<Bare> {
        let mut built = Vec::new();
        for (position, &operand) in operands.iter().enumerate() {
            let bare = self.bare_parameter(operand)?;
            built.push(match operator {
                Operator::Prim(prim) if takes_signed(prim, position) => {
                    self.add(Expression::Signed(bare.expr))
                }
                _ => self.fit(bare, Context::Number),
            });
        }
        let mut bare = match operator {
            Operator::Prim(prim) => self.apply(prim, &built),
            Operator::Clog2 => {
                let argument = self.expressions.list(&built);
                let integer = self.add(Expression::Call(Function::System(ident!("clog2")), argument));
                match ty.width() {
                    Some(32) => Bare { expr: integer, is_signed: true },
                    _ => self.resized(integer, Width::of(ty)).ok()?,
                }
            }
            Operator::StringConcat => Bare::unsigned(self.expressions.concat(&built)),
            _ => return None,
        };
        // A parameter without a type takes its sign from its value.
        if is_signed(ty) && !bare.is_signed {
            bare = Bare { expr: self.add(Expression::Signed(bare.expr)), is_signed: true };
        }
        Some(bare)
    }

    fn decimal(&mut self, bits: &'m Bits, ty: Type, is_sized: bool) -> Bare {
        let is_signed = is_signed(ty);
        if is_signed && bits.is_negative() {
            let magnitude = Attr::bits(&bits.abs()).as_bits().expect("it has just been made of bits");
            let magnitude = self.add(Expression::Decimal { bits: magnitude, is_sized, is_signed });
            return Bare { expr: self.add(Expression::Unary(Unary::Negate, magnitude)), is_signed };
        }
        match bits.width() {
            65.. if !is_signed => Bare::unsigned(self.constant(bits, 256)),
            _ => Bare { expr: self.add(Expression::Decimal { bits, is_sized, is_signed }), is_signed },
        }
    }

    /// `None` for what has no bits to count.
    pub(super) fn size(&mut self, width: Width) -> Result<Option<Size>> {
        Ok(match width {
            Width::Fixed(width) => Some(Size::Fixed(width)),
            Width::Parametric(ty) => {
                let unwritable =
                    || self.module.loc.error(format!("Verilog cannot write the width of `{ty}`"));
                Some(Size::Parametric(self.bits_of(ty).ok_or_else(unwritable)?))
            }
            Width::None => None,
        })
    }

    pub(super) fn size_expression(&mut self, size: Size) -> Expr {
        match size {
            Size::Fixed(width) => self.add(Expression::Number(width.into())),
            Size::Parametric(expr) => expr,
        }
    }

    fn bits_of(&mut self, ty: Type) -> Option<Expr> {
        if let Some(bits) = ty.bits() {
            return Some(self.add(Expression::Number(bits.try_into().ok()?)));
        }
        if let Some(array) = Array::of(ty) {
            let length = match array.length() {
                Some(length) => self.add(Expression::Number(length.try_into().ok()?)),
                None => self.parameter(array.size, Context::Number)?,
            };
            let element = self.bits_of(array.element)?;
            return Some(self.expressions.binary(Binary::Multiply, &[length, element]));
        }
        if let Some(record) = Record::of_struct(ty) {
            let fields = record.fields().map(|field| self.bits_of(field.ty)).collect::<Option<Vec<_>>>()?;
            return Some(self.expressions.binary(Binary::Add, &fields));
        }
        self.parameter(hw::parametric_width(ty)?, Context::Number)
    }
}

fn is_signed(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Signed(_))
}

/// The value of a float, which MLIR writes in decimal or as its bits in hexadecimal.
/// `None` for an infinity or a NaN.
fn real(digits: &str, ty: Type) -> Option<f64> {
    let Some(hex) = digits.strip_prefix("0x") else {
        return digits.parse().ok().filter(|x: &f64| x.is_finite());
    };
    let bits = u64::from_str_radix(hex, 16).ok()?;
    let TypeKind::Opaque(format) = ty.kind() else { return None };
    let value = match format.as_str() {
        "f64" => f64::from_bits(bits),
        "f32" => f32::from_bits(bits as u32).into(),
        "bf16" => f32::from_bits((bits as u32) << 16).into(),
        "f16" if bits & 0x7c00 != 0x7c00 => {
            // The same sign, exponent and fraction in an `f64` differ only by the bias.
            f64::from_bits((bits & 0x8000) << 48 | (bits & 0x7fff) << 42) * 2f64.powi(1023 - 15)
        }
        _ => return None,
    };
    value.is_finite().then_some(value)
}
