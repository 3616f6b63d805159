//! Short ways to build logic.

use super::{Add, And, Concat, Extract, Icmp, Mux, Or, Predicate, Replicate, Sub, Xor};
use crate::hw;
use gatewright_ir::{Bits, Builder, Type, Value};

/// Builds integer logic, leaving out ops that would change nothing. Operands have fixed widths.
///
/// ```
/// use gatewright_dialects::comb::Logic;
/// use gatewright_ir::{Body, Builder, Loc, Type};
///
/// let mut body = Body::new();
/// let byte = body.add_argument(body.entry(), Type::int(8), Loc::UNKNOWN);
/// let mut b = Builder::at_end(&mut body);
/// let nibble = b.extract(byte, 4, 4);
/// let inverted = b.not(nibble);
/// assert_eq!(b.width(inverted), 4);
/// ```
pub trait Logic<'a> {
    /// The builder.
    fn builder(&mut self) -> &mut Builder<'a>;

    /// The number of bits of a value. Panics if that depends on a parameter.
    fn width(&mut self, value: Value) -> u32 {
        let ty = self.builder().ty(value);
        ty.width().unwrap_or_else(|| panic!("`{ty}` has no fixed width"))
    }

    /// `hw.constant`
    fn constant(&mut self, bits: &Bits) -> Value {
        hw::integer(self.builder(), bits)
    }

    /// `hw.constant`, from a number.
    fn int(&mut self, width: u32, value: u64) -> Value {
        self.constant(&Bits::from_u64(width, value))
    }

    /// The complement.
    fn not(&mut self, value: Value) -> Value {
        let ones = Bits::ones(self.width(value));
        let ones = self.constant(&ones);
        self.xor(&[value, ones])
    }

    /// `comb.and` of one or more values.
    fn and(&mut self, inputs: &[Value]) -> Value {
        if let [only] = *inputs {
            only
        } else {
            self.builder().value(And { inputs: inputs.into(), two_state: true })
        }
    }

    /// `comb.or` of one or more values.
    fn or(&mut self, inputs: &[Value]) -> Value {
        if let [only] = *inputs {
            only
        } else {
            self.builder().value(Or { inputs: inputs.into(), two_state: true })
        }
    }

    /// `comb.xor` of one or more values.
    fn xor(&mut self, inputs: &[Value]) -> Value {
        if let [only] = *inputs {
            only
        } else {
            self.builder().value(Xor { inputs: inputs.into(), two_state: true })
        }
    }

    /// `comb.add` of one or more values.
    fn add(&mut self, inputs: &[Value]) -> Value {
        if let [only] = *inputs {
            only
        } else {
            self.builder().value(Add { inputs: inputs.into(), two_state: true })
        }
    }

    /// `comb.sub`
    fn sub(&mut self, lhs: Value, rhs: Value) -> Value {
        self.builder().value(Sub { lhs, rhs, two_state: true })
    }

    /// `comb.icmp`
    fn compare(&mut self, predicate: Predicate, lhs: Value, rhs: Value) -> Value {
        self.builder().value(Icmp { predicate, lhs, rhs, two_state: true })
    }

    /// `comb.icmp` with a number.
    fn compare_with(&mut self, predicate: Predicate, lhs: Value, rhs: u64) -> Value {
        let width = self.width(lhs);
        let rhs = self.int(width, rhs);
        self.compare(predicate, lhs, rhs)
    }

    /// `comb.mux`, of any type.
    fn mux(&mut self, cond: Value, on_true: Value, on_false: Value) -> Value {
        if on_true == on_false {
            on_true
        } else {
            self.builder().value(Mux { cond, on_true, on_false, two_state: true })
        }
    }

    /// `comb.extract`
    fn extract(&mut self, input: Value, low: u32, width: u32) -> Value {
        if width == self.width(input) {
            input
        } else {
            self.builder().value_typed(Extract { input, low }, Type::int(width))
        }
    }

    /// `comb.concat` of those values that have bits.
    fn concat(&mut self, parts: &[Value]) -> Value {
        let inputs: gatewright_ir::Values =
            parts.iter().copied().filter(|&part| self.width(part) > 0).collect();
        match inputs[..] {
            [] => self.int(0, 0),
            [only] => only,
            _ => self.builder().value(Concat { inputs }),
        }
    }

    /// `count` copies side by side.
    fn replicate(&mut self, input: Value, count: u32) -> Value {
        match self.width(input) * count {
            0 => self.int(0, 0),
            _ if count == 1 => input,
            width => self.builder().value_typed(Replicate { input }, Type::int(width)),
        }
    }

    /// Truncates or zero-extends.
    fn resize(&mut self, input: Value, width: u32) -> Value {
        let Some(extra @ 1..) = width.checked_sub(self.width(input)) else {
            return self.extract(input, 0, width);
        };
        let zeros = self.int(extra, 0);
        self.concat(&[zeros, input])
    }

    /// Truncates or sign-extends.
    fn resize_signed(&mut self, input: Value, width: u32) -> Value {
        let from = self.width(input);
        if width <= from || from == 0 {
            return self.resize(input, width);
        }
        let sign = self.extract(input, from - 1, 1);
        let signs = self.replicate(sign, width - from);
        self.concat(&[signs, input])
    }

    /// The same bits with another type.
    fn cast(&mut self, input: Value, ty: Type) -> Value {
        if self.builder().ty(input) == ty {
            input
        } else {
            self.builder().value_typed(hw::Bitcast { input }, ty)
        }
    }

    /// The packed bits of a value of any type, as an integer.
    fn packed(&mut self, input: Value) -> Value {
        let width = self.width(input);
        self.cast(input, Type::int(width))
    }
}

impl<'a> Logic<'a> for Builder<'a> {
    fn builder(&mut self) -> &mut Self {
        self
    }
}
