//! Lowers the assertions of `verif` to those of `sv`.
//!
//! ```text
//! verif.clocked_assert %ok if %en, posedge %clock : i1   =>   %holds = comb.or %not_en, %ok : i1
//!                                                             sv.assert.concurrent posedge %clock, %holds
//! ```
//!
//! A property must be a bit: temporal ones are not supported.

use crate::comb::Logic;
use crate::sv::{self, Edge, Timing};
use crate::{seq, verif};
use gatewright_ir::pass::Pass;
use gatewright_ir::{Attr, AttrField, Bits, Builder, Op, OpRef, Result, Values, ensure, ident};
use smallvec::smallvec;

/// `lower-verif-to-sv`
pub fn lower_verif() -> Pass {
    Pass::on_body("lower-verif-to-sv", "Lower assertions, assumptions and covers to `sv`", |body, _| {
        let is_lowered = |op: &OpRef| op.name().starts_with("verif.") && op.def().is_known();
        for op in body.select(is_lowered) {
            let b = &mut Builder::before(body, op);
            let values = lower(b, op)?;
            b.replace(op, &values)?;
        }
        Ok(())
    })
    .only_on("hw.module")
}

fn lower(b: &mut Builder, op: Op) -> Result<Values> {
    if let Some(verif::FormatString { arguments, format }) = b.op(op).get() {
        return Ok(smallvec![b.value(sv::Sformatf { arguments, format })]);
    }
    if let Some(verif::HasBeenReset { clock, reset, is_async }) = b.op(op).get() {
        let (clock, high, seen) =
            (b.value(seq::ToClock { input: clock }), b.int(1, 1), b.back_edge(gatewright_ir::Type::BIT));
        let preset = Attr::bits(&Bits::zero(1)).as_bits();
        let register = seq::FirReg::new("hasBeenResetReg", seen, clock);
        let register = b.value(seq::FirReg {
            reset: Some(reset),
            reset_value: Some(high),
            preset,
            is_async: is_async.0,
            ..register
        });
        b.replace_uses(seen, register);
        let over = b.not(reset);
        return Ok(smallvec![b.and(&[register, over])]);
    }
    match b.op(op).get::<verif::Print>() {
        Some(_) if !sv::is_procedural(b.op(op)) => return Err(b.op(op).error("must be within a process")),
        Some(print) => _ = b.build(sv::Write { format: "%s".into(), arguments: smallvec![print.text] }),
        None => assertion(b, op)?,
    }
    Ok(Values::new())
}

fn assertion(b: &mut Builder, id: Op) -> Result<()> {
    let op = b.op(id);
    let (edge, label) =
        (Edge::from_attr(op.attr(ident!("edge"))), op.attr(ident!("label")).and_then(Attr::as_string));
    let (property, clock) = (op.operands()[0], edge.map(|_| op.operands()[1]));
    let (enable, kind) = (
        op.operands().get(1 + clock.iter().len()).copied(),
        op.name().rsplit(['.', '_']).next().unwrap_or(""),
    );
    ensure!(
        b.ty(property).as_int() == Some(1),
        op,
        "has a property of type `{}`; only `i1` is supported",
        b.ty(property)
    );
    let is_procedural = sv::is_procedural(op);
    let cond = match enable {
        None => property,
        Some(enable) if kind == "cover" => b.and(&[enable, property]),
        Some(enable) => {
            let disabled = b.not(enable);
            b.or(&[disabled, property])
        }
    };
    let (arguments, message, timing, disable) = (Values::new(), None, Timing::Immediate, None);
    let new = match (kind, clock.zip(edge)) {
        ("assert", Some((clock, edge))) => {
            b.build(sv::ConcurrentAssert { clock, cond, arguments, edge, label, message })
        }
        ("assume", Some((clock, edge))) => {
            b.build(sv::ConcurrentAssume { clock, cond, arguments, edge, label, message })
        }
        (_, Some((clock, edge))) => {
            b.build(sv::ConcurrentCover { clock, cond, arguments, edge, label, message })
        }
        ("assert", None) if is_procedural => b.build(sv::Assert { cond, arguments, timing, label, message }),
        ("assume", None) if is_procedural => b.build(sv::Assume { cond, arguments, timing, label, message }),
        (_, None) if is_procedural => b.build(sv::Cover { cond, arguments, timing, label, message }),
        ("assert", None) => b.build(sv::AssertProperty { property: cond, clock, disable, edge, label }),
        ("assume", None) => b.build(sv::AssumeProperty { property: cond, clock, disable, edge, label }),
        (_, None) => b.build(sv::CoverProperty { property: cond, clock, disable, edge, label }),
    };
    sv::Attribute::inherit(b, id, new);
    Ok(())
}
