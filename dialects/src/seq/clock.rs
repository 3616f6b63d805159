//! Clocks: their type, and the ops that derive one from another.

use crate::hw::one_bit;
use crate::hw::{BIT, InnerSym};
use crate::word::{Meaning, Prim};
use gatewright_ir::text::{Parser, Printer};
use gatewright_ir::{
    Attr, AttrDef, AttrField, Bits, Constraint, OpRef, Result, Trait, Type, TypeDef, Types, Value, ensure,
    ops,
};
use smallvec::smallvec;
use std::sync::OnceLock;

pub(super) static CLOCK_TYPE: TypeDef =
    TypeDef::new("seq.clock", |_| Ok(clock_type()), |_, _| {}).bits(|_| Some(1));
pub(super) static LEVEL: AttrDef =
    AttrDef::new("seq.clock_constant", |p, _| parse_level(p), |p, params| print_level(p.space(), params))
        .wrapped();

/// `!seq.clock`
pub const CLOCK: Constraint = Constraint::new("`!seq.clock`", |ty| ty.matches(clock_type()));

/// The most stages that a clock divider may have.
const DIVIDER_STAGES: u64 = 1024;

/// `!seq.clock`
pub fn clock_type() -> Type {
    static TYPE: OnceLock<Type> = OnceLock::new();
    *TYPE.get_or_init(|| CLOCK_TYPE.with(&[]))
}

ops! {
    pub(super) fn ops;

    /// A clock that stays low or high.
    ConstClock = "seq.const_clock" () [level: Level = "value"]
        .format("$level %attrs").infer(one_clock).traits(&[Trait::Pure, Trait::Constant])
        .interfaces(&[&Meaning::Constant(|op| Some(Bits::from_bool(op.view::<ConstClock>().level.0)))]);

    /// A bit as a clock.
    ToClock = "seq.to_clock" (input: Value as BIT) []
        .format("$input %attrs").infer(one_clock).traits(&[Trait::Pure]).interfaces(&[&Meaning::Identity]);

    /// A clock as a bit.
    FromClock = "seq.from_clock" (input: Value as CLOCK) []
        .format("$input %attrs").infer(one_bit).traits(&[Trait::Pure]).interfaces(&[&Meaning::Identity]);

    /// The inverse of a clock.
    ClockInv = "seq.clock_inv" (input: Value as CLOCK) []
        .format("$input %attrs").infer(like_input::<0>).traits(&[Trait::Pure])
        .interfaces(&[&Meaning::Composed(|_, _, args, words| {
            let one = words.constant(Bits::ones(1));
            Some(words.apply(Prim::Xor, &[args[0], one]))
        })]);

    /// One of two clocks.
    ClockMux = "seq.clock_mux" (cond: Value as BIT, on_true: Value as CLOCK, on_false: Value as CLOCK) []
        .format("$cond, $on_true, $on_false %attrs").infer(like_input::<1>).traits(&[Trait::Pure])
        .interfaces(&[&Meaning::Prim(Prim::Mux)]);

    /// Passes the pulses for which `enable` or `test_enable` was high just before the rising edge.
    ClockGate = "seq.clock_gate" (input: Value as CLOCK, enable: Value as BIT, test_enable: Option<Value> as BIT) [inner_sym: Option<InnerSym> = "inner_sym"]
        .format("$input, $enable{, $test_enable} {sym $inner_sym} %attrs").infer(like_input::<0>).traits(&[Trait::Removable]);

    /// Divides a clock by `2^stages`. It starts low and rises at the first rising edge, in the same
    /// instant as its input: registers on both clocks see the values from before that edge.
    ClockDiv = "seq.clock_div" (input: Value as CLOCK) [stages: u64 = "pow2"]
        .format("$input by $stages %attrs").infer(like_input::<0>).traits(&[Trait::Removable])
        .verify(|op, _| {
            ensure!(op.view::<ClockDiv>().stages <= DIVIDER_STAGES, op, "is past the limit of {DIVIDER_STAGES} stages");
            Ok(())
        });
}

fn one_clock(_: OpRef) -> Result<Types> {
    Ok(smallvec![clock_type()])
}

/// In older files clocks are bits, and so are these ops' results until they are upgraded.
fn like_input<const INDEX: usize>(op: OpRef) -> Result<Types> {
    if op.operand_ty(INDEX) == Type::BIT { one_bit(op) } else { one_clock(op) }
}

/// Whether a constant clock is high.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Level(pub bool);

impl AttrField for Level {
    const EXPECTED: &'static str = "`#seq<clock_constant …>`";

    fn from_attr(attr: Option<Attr>) -> Option<Self> {
        Some(Self(attr?.params(&LEVEL)? == [Attr::bool(true)]))
    }

    fn into_attr(self) -> Option<Attr> {
        Some(LEVEL.typed(&[Attr::bool(self.0)], clock_type()))
    }

    fn parse(p: &mut Parser) -> Result<Attr> {
        Ok(LEVEL.typed(&parse_level(p)?, clock_type()))
    }

    fn print(p: &mut Printer, attr: Attr) {
        print_level(p, attr.params(&LEVEL).unwrap_or_default());
    }
}

fn parse_level(p: &mut Parser) -> Result<Vec<Attr>> {
    Ok(vec![Attr::bool(p.one_of(&["low", "high"])? == 1)])
}

fn print_level(p: &mut Printer, params: &[Attr]) {
    p.text(if params == [Attr::bool(true)] { "high" } else { "low" });
}
