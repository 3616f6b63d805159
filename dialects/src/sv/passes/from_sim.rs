//! Lowers triggered regions, prints and stops to processes and system tasks.
//!
//! ```text
//! %text = sim.fmt.dec %x : i8                  sv.always posedge %bit {
//! sim.print %text on %clock if %cond      =>     sv.if %cond { sv.write "%d"(%x) : i8 }
//!                                              }
//! ```
//!
//! The ops of a block that share a clock share a process, so that they run in the order of the text.

use super::calls::OPEN_FILE;
use crate::comb::Logic;
use crate::sim::{self, Flag};
use crate::sv::{self, Edge};
use crate::{hw, seq};
use gatewright_ir::pass::Pass;
use gatewright_ir::passes::remove_dead_ops;
use gatewright_ir::{
    Attr, AttrField, Block, Body, Builder, Ident, Op, OpRef, Result, Type, Value, Values, ensure, ident,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// The longest format that one print may come to, in bytes and fragments.
const FORMAT_LENGTH: usize = 1 << 20;

/// `lower-hw-to-sv`
pub fn lower_hw() -> Pass {
    Pass::on_body("lower-hw-to-sv", "Lower `hw.triggered` to `sv.always`", |body, _| {
        for (op, hw::Triggered { trigger, inputs, edge }) in body.all() {
            let b = &mut Builder::before(body, op);
            let always = b.build(sv::Always { signals: smallvec![trigger], edges: vec![edge] });
            let arguments = b.op(op).inner(0).map_or(Values::new(), |block| b.arguments(block).into());
            arguments.into_iter().zip(inputs).for_each(|(argument, input)| b.replace_uses(argument, input));
            move_contents(&mut b.inside(always, 0), op);
            sv::Attribute::inherit(b, op, always);
            b.erase(op)?;
        }
        Ok(())
    })
    .only_on("hw.module")
}

/// `lower-sim-to-sv`
pub fn lower_sim() -> Pass {
    Pass::on_body("lower-sim-to-sv", "Lower prints and stops to system tasks", |body, _| {
        let mut processes = FxHashMap::default();
        let is_lowered = |op: &OpRef| {
            op.name().starts_with("sim.")
                && op.def().is_known()
                && !op.is::<sim::DpiCall>()
                && (op.results().len() == 0 || op.is::<sim::PlusArgsTest>())
        };
        let ops: Vec<Op> = body.select(is_lowered);
        ops.iter().try_for_each(|&op| lower(body, op, &mut processes))?;
        if !ops.is_empty() {
            remove_dead_ops(body);
        }
        Ok(())
    })
    .only_on("hw.module")
}

fn move_contents(b: &mut Builder, from: Op) {
    let point = b.point();
    b.op(from)
        .inner_ops(0)
        .map(OpRef::id)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|op| b.move_op(op, point));
}

fn lower(body: &mut Body, op: Op, processes: &mut FxHashMap<(Block, Value), Op>) -> Result<()> {
    let b = &mut Builder::before(body, op);
    if let Some(sim::PlusArgsTest { format }) = b.op(op).get() {
        let arguments = smallvec![b.value(sv::ConstantStr { text: format })];
        let found = b.value_typed(sv::System { function: "test$plusargs".into(), arguments }, Type::int(32));
        let found = b.compare_with(crate::comb::Predicate::Ne, found, 0);
        return b.replace(op, &[found]);
    }
    let of_type = |ty: Type| b.op(op).operands().iter().copied().find(|&value| b.ty(value).matches(ty));
    if let (Some(clock), cond) = (of_type(seq::clock_type()), of_type(Type::BIT)) {
        let always = *processes.entry((b.block(), clock)).or_insert_with(|| {
            let signals = smallvec![b.value(seq::FromClock { input: clock })];
            b.build(sv::Always { signals, edges: vec![Edge::Rising] })
        });
        let guarded = cond.map_or(always, |cond| b.inside(always, 0).build(sv::If { cond }));
        let inside = b.inside(guarded, 0).point();
        b.move_to(inside);
    }
    let flag = |name| b.op(op).attr(name).map(|attr| attr == Attr::bool(true));
    let verbosity = flag(ident!("verbose")).map(u8::from);
    let new = match (flag(ident!("success")), verbosity) {
        (Some(true), _) => Some(b.build(sv::Finish { verbosity })),
        (Some(false), _) => Some(b.build(sv::Fatal {
            verbosity: verbosity.unwrap_or(1),
            message: None,
            arguments: Values::new(),
        })),
        (None, Some(_)) => Some(b.build(sv::Stop { verbosity })),
        _ if b.op(op).is::<sim::Triggered>() => {
            move_contents(b, op);
            b.parent(b.block()).map(OpRef::id)
        }
        _ if let Some(sim::Flush { stream }) = b.op(op).get() => {
            let file = Some(descriptor(b, op, stream)?);
            Some(b.build(sv::Fflush { file }))
        }
        _ => Some(print(b, op)?),
    };
    new.into_iter().for_each(|new| sv::Attribute::inherit(b, op, new));
    b.erase(op)
}

fn print(b: &mut Builder, op: Op) -> Result<Op> {
    let stream = b
        .op(op)
        .get::<sim::Print>()
        .map_or_else(|| b.op(op).view::<sim::ProceduralPrint>().stream, |print| print.stream);
    let (format, arguments) = formatted(b, op, b.op(op).operands()[0])?;
    let Some(stream) = stream else { return Ok(b.build(sv::Write { format, arguments })) };
    let file = descriptor(b, op, stream)?;
    Ok(b.build(sv::Fwrite { file, format, arguments }))
}

/// The file descriptor of a stream that `op` uses.
fn descriptor(b: &mut Builder, op: Op, stream: Value) -> Result<Value> {
    if let Some(sim::GetFile { path }) = b.get(stream) {
        let (format, arguments) = formatted(b, op, path)?;
        let path = match format.contains('%') {
            true => b.value(sv::Sformatf { arguments, format }),
            false => b.value(sv::ConstantStr { text: format }),
        };
        let call = sv::VerbatimExpr { operands: smallvec![path], text: OPEN_FILE.into(), symbols: None };
        return Ok(b.value_typed(call, Type::int(32)));
    }
    let is_stderr = b.get::<sim::Stderr>(stream).is_some();
    let is_known = is_stderr || b.get::<sim::Stdout>(stream).is_some();
    ensure!(is_known, b.op(op), "expects standard output, standard error or a `sim.get_file` as its stream");
    Ok(b.int(32, 0x8000_0001 + u64::from(is_stderr)))
}

/// The format and the arguments for a text that `op` uses.
fn formatted(b: &mut Builder, op: Op, text: Value) -> Result<(Ident, Values)> {
    let (mut format, mut arguments, mut pending, mut steps) = (String::new(), Values::new(), vec![text], 0);
    while let Some(value) = pending.pop() {
        steps += 1;
        ensure!(
            steps + format.len() < FORMAT_LENGTH,
            b.op(op),
            "has a format past the limit of {FORMAT_LENGTH} bytes"
        );
        match b.get::<sim::Concat>(value) {
            Some(concat) => pending.extend(concat.parts.into_iter().rev()),
            None => arguments.extend(fragment(b, value, &mut format)?),
        }
    }
    Ok((format.into(), arguments))
}

/// Appends a fragment to `format`, and returns its argument.
fn fragment(b: &mut Builder, value: Value, format: &mut String) -> Result<Option<Value>> {
    let unsupported = || b.loc(value).error("this part of a format is not supported");
    let op = b.definer(value).ok_or_else(unsupported)?;
    let flag = |name: &str| Flag::from_attr(op.attr(name.into())) == Some(Flag(true));
    let letter = match op.name() {
        "sim.fmt.literal" => {
            format.push_str(&op.view::<sim::Literal>().text.replace('%', "%%"));
            return Ok(None);
        }
        "sim.fmt.hex" if flag("isHexUppercase") => "X",
        "sim.fmt.hex" => "x",
        "sim.fmt.dec" => "d",
        "sim.fmt.oct" => "o",
        "sim.fmt.bin" => "b",
        "sim.fmt.char" => "c",
        "sim.fmt.current_time" => "0t",
        "sim.fmt.hier_path" => "m",
        _ => return Err(unsupported()),
    };
    let number = |name: &str| op.attr(name.into()).and_then(Attr::as_u64);
    let zeros = letter == "d"
        && number("paddingChar") == Some(b'0'.into())
        && number("specifierWidth").is_some_and(|width| width > 0);
    let width = number("specifierWidth").map(|width| width.to_string()).unwrap_or_default();
    format.extend([
        "%",
        if flag("isLeftAligned") { "-" } else { "" },
        if zeros { "0" } else { "" },
        &width,
        letter,
    ]);
    Ok(match op.operands().first().copied() {
        Some(number) if op.attr(ident!("isSigned")).is_some() => {
            let ty = b.ty(number);
            Some(b.value_typed(sv::System { function: "signed".into(), arguments: smallvec![number] }, ty))
        }
        None if letter == "0t" => Some(b.value_typed(sv::Time {}, Type::int(64))),
        argument => argument,
    })
}
