//! Older `seq`: clocks that are plain bits, and generic forms that lack their segment sizes.

use super::{CompReg, CompRegCe, Fifo, FromClock, ToClock, clock_type};
use gatewright_ir::{Attr, AttrKind, Body, Builder, Design, Op, OpRef, Point, Result, Type, Value, ident};
use rustc_hash::FxHashMap;

pub(super) fn upgrade(design: &mut Design) -> Result<()> {
    design.map_bodies(|body, _| {
        let clocked: Vec<Op> = body.select(|&op| !clock_operands(op).is_empty());
        clocked.iter().for_each(|&op| clock_result(body, op));
        let mut clocks = FxHashMap::default();
        for op in clocked {
            clock_inputs(body, op, &mut clocks);
            segments(body, op);
        }
        Ok(())
    })?;
    Ok(())
}

fn clock_operands(op: OpRef) -> &'static [usize] {
    if !op.name().starts_with("seq.") {
        return &[];
    }
    match op.name() {
        "seq.hlmem" | "seq.clock_gate" | "seq.clock_div" | "seq.clock_inv" => &[0],
        "seq.compreg" | "seq.compreg.ce" | "seq.shiftreg" | "seq.firreg" => &[1],
        "seq.firmem.read_port" | "seq.firmem.write_port" | "seq.firmem.read_write_port" => &[2],
        "seq.clock_mux" => &[1, 2],
        "seq.fifo" => &[3],
        _ => &[],
    }
}

fn clock_result(body: &mut Body, op: Op) {
    let derives_clock = body.op(op).name().starts_with("seq.clock_");
    if let Some(result) =
        body.op(op).results().next().filter(|&result| derives_clock && body.ty(result) == Type::BIT)
    {
        let uses: Vec<_> = body.uses(result).collect();
        body.set_ty(result, clock_type());
        let bit = Builder::new(body, Point::After(op)).value(FromClock { input: result });
        uses.into_iter().for_each(|found| body.set_operand(found.op, found.index, bit));
    }
}

/// `clocks` has the clock made from each bit, in each block.
fn clock_inputs(body: &mut Body, op: Op, clocks: &mut FxHashMap<(Value, gatewright_ir::Block), Value>) {
    for &index in clock_operands(body.op(op)) {
        if let Some(&input) = body.op(op).operands().get(index).filter(|&&input| body.ty(input) == Type::BIT)
        {
            let key = (input, body.op(op).block());
            let clock =
                *clocks.entry(key).or_insert_with(|| Builder::before(body, op).value(ToClock { input }));
            body.set_operand(op, index, clock);
        }
    }
}

fn segments(body: &mut Body, id: Op) {
    let op = body.op(id);
    let has = |name| op.attr(name).is_some();
    let resets = |fixed: usize| op.operands().len() == fixed + 2;
    let (name, present) = match () {
        () if op.is::<Fifo>() => (
            ident!("resultSegmentSizes"),
            vec![true, true, true, has(ident!("almostFullThreshold")), has(ident!("almostEmptyThreshold"))],
        ),
        () if has(ident!("operandSegmentSizes")) => return,
        () if op.is::<CompReg>() => {
            (ident!("operandSegmentSizes"), vec![true, true, resets(2), resets(2), false])
        }
        () if op.is::<CompRegCe>() => {
            (ident!("operandSegmentSizes"), vec![true, true, true, resets(3), resets(3), false])
        }
        () => return,
    };
    let sizes: Vec<Attr> = present.into_iter().map(|present| Attr::int(32, present.into())).collect();
    body.set_attr(id, name, Attr::new(AttrKind::DenseArray(Type::int(32), &sizes)));
}
