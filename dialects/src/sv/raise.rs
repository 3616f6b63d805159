//! Turns wires, variables and processes into `comb` and `seq` ops.
//!
//! ```text
//! %r = sv.reg : !hw.inout<i8>
//! sv.always posedge %clk {                       %0 = comb.mux %en, %d, %r : i8
//!   sv.if %en { sv.passign %r, %d : i8 }   =>    %1 = seq.to_clock %clk
//! }                                              %r = seq.firreg %0 clock %1 : i8
//! ```
//!
//! It needs widths that depend on no parameter. It resolves `ifdef`s and macros, and drops verbatim
//! text that cannot affect a value. The only processes that it leaves hold assertions and system
//! tasks, each under at most one `sv.if`, with operands from outside the process.

mod macros;
mod memory;
mod place;
mod process;

pub use macros::Macros;

use super::{ArrayIndex, Assign, Case, Edge, Logic as LogicVariable, PartSelectInOut, ReadInOut, Reg, Wire};
use crate::comb::{Logic, Mux};
use crate::{hw, seq};
use gatewright_ir::pass::Pass;
use gatewright_ir::passes::remove_dead_ops;
use gatewright_ir::{
    Bits, Body, Builder, Ident, Loc, Op, OpRef, Point, Result, Scope, Type, Value, ensure, ident,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The widest variable. Moving a part within one takes up to twice its width.
const WIDEST: u32 = gatewright_ir::limits::WIDTH / 2;

/// `sv-raise`
pub fn raise_pass() -> Pass {
    Pass::on_design("sv-raise", "Turn wires, variables and processes into comb and seq ops", |design, cx| {
        let defines: String = cx.option("define");
        let (macros, mut skipped) =
            Macros::of(design, defines.split(',').filter(|define| !define.is_empty()))?;
        let raise_all = |body: &mut Body, scope: Scope| {
            let skipped = raise(body, scope, &macros)?;
            remove_dead_ops(body);
            Ok(skipped)
        };
        skipped.extend(design.map_bodies(raise_all)?.concat());
        if let Some(first) = skipped.first() {
            cx.warn(first.warning("text that affects no value is dropped, here first"));
        }
        Ok(())
    })
    .option("define", String::new(), "The macros that are defined: NAME or NAME=TEXT, with commas between")
    .depends_on("comb")
    .depends_on("seq")
}

/// Raises one module, as `sv-raise` does, but keeps unused values. Returns where text was dropped.
#[doc(hidden)]
pub fn raise(body: &mut Body, scope: Scope, macros: &Macros) -> Result<Vec<Loc>> {
    if !body.ops(body.entry()).any(|op| op.def().dialect() == "sv") {
        return Ok(Vec::new());
    }
    let skipped = macros.preprocess(body, scope)?;
    body.walk().try_for_each(check_selectors)?;
    let ops = body.ops(body.entry()).map(OpRef::id).collect_vec();
    let mut raiser =
        Raiser { b: Builder::at_end(body), variables: IndexMap::new(), constants: FxHashMap::default() };
    raiser.declare()?;
    let (mut raised, mut reads) = (Vec::new(), Vec::new());
    for op in ops {
        raiser.b.move_to(Point::Before(op));
        let loc = raiser.b.op(op).loc();
        raiser.b.locate(loc);
        if let Some(ReadInOut { input }) = raiser.b.op(op).get() {
            let Some(place) = raiser.place(input) else { continue };
            let value = raiser.read(&place, None);
            let result = raiser.b.op(op).result(0);
            let ty = raiser.b.ty(result);
            reads.push((result, raiser.b.cast(value, ty)));
        } else if let Some(Assign { target, value }) = raiser.b.op(op).get() {
            raiser.assign(op, target, value)?;
        } else if !raiser.raise_process(op)? {
            raiser.check_untouched(op)?;
            continue;
        }
        raised.push(op);
    }
    raiser.finish(&raised, reads)?;
    Ok(skipped)
}

struct Raiser<'a> {
    b: Builder<'a>,
    /// By the result of their declarations.
    variables: IndexMap<Value, Variable>,
    /// The values that have been tried as constants.
    constants: FxHashMap<Value, Option<Bits>>,
}

struct Variable {
    name: Ident,
    ty: Type,
    width: u32,
    /// Stands for its packed bits until its drivers are known.
    value: Value,
    /// The packed bits that it starts with.
    initial: Option<Value>,
    drivers: Vec<Driver>,
    /// The `seq.firmem` that it becomes, if it does.
    memory: Option<Value>,
}

/// What drives some adjacent bits of a variable.
struct Driver {
    low: u32,
    /// The bits; or with `events`, those that a register takes.
    value: Value,
    reset_value: Option<Value>,
    /// A clock, and perhaps an asynchronous reset.
    events: Vec<(Edge, Value)>,
    loc: Loc,
}

/// An index, or what a `case` tests, becomes logic, and so needs a width.
fn check_selectors(op: OpRef) -> Result<()> {
    let is_part = op.is::<ArrayIndex>() || op.is::<PartSelectInOut>();
    if is_part || op.is::<Case>() {
        let ty = op.operand_ty(is_part.into());
        ensure!(ty.width().is_some(), op, "cannot be raised: `{ty}` is of no known width");
    }
    Ok(())
}

fn is_declaration(op: OpRef) -> bool {
    op.is::<Wire>() || op.is::<Reg>() || op.is::<LogicVariable>()
}

impl Raiser<'_> {
    fn declare(&mut self) -> Result<()> {
        for id in self.b.select(|&op| is_declaration(op)) {
            let op = self.b.op(id);
            let (reference, init) = (op.result(0), op.operands().first().copied());
            let ty = hw::referent(op.ty()).expect("a declaration gives a reference");
            let name = op.attr(ident!("name")).and_then(|name| name.as_string()).unwrap_or_default();
            let outermost = op.ancestors().last().unwrap_or(op).id();
            let loc = op.loc();
            self.b.move_to(Point::Before(outermost));
            self.b.locate(loc);
            let memory = self.declare_memory(reference, name);
            let width = if memory.is_some() { Some(0) } else { ty.width() };
            let width = width.filter(|&width| width <= WIDEST).ok_or_else(|| {
                self.b.op(id).error(format!(
                    "cannot be raised: `{ty}` is of no known width, or past the limit of {WIDEST} bits"
                ))
            })?;
            let value = self.b.back_edge(Type::int(width));
            let initial = init.filter(|_| outermost == id).map(|init| self.b.packed(init));
            self.variables
                .insert(reference, Variable { name, ty, width, value, initial, drivers: Vec::new(), memory });
        }
        Ok(())
    }

    fn assign(&mut self, op: Op, target: Value, value: Value) -> Result<()> {
        let place = self.target(op, target)?;
        let op = self.b.op(op);
        let (low, loc) = (
            place
                .offset()
                .ok_or_else(|| op.error("cannot be raised unless its target is fixed and in range"))?,
            op.loc(),
        );
        let value = self.b.packed(value);
        self.variables[&place.variable].drivers.push(Driver {
            low,
            value,
            reset_value: None,
            events: Vec::new(),
            loc,
        });
        Ok(())
    }

    /// Fails if an op that stays might write through a reference.
    fn check_untouched(&self, op: Op) -> Result<()> {
        let op = self.b.op(op);
        let is_part =
            op.results().len() == 1 && hw::referent(op.ty()).is_some() && op.def().dialect() == "sv";
        match op.walk().find(|op| op.operand_types().any(|ty| hw::referent(ty).is_some())) {
            Some(user) if !is_part => {
                Err(user.error("cannot be raised, since it takes a reference to a wire or variable"))
            }
            _ => Ok(()),
        }
    }

    /// Gives each variable and each of `reads` its value, and erases what they stand in for.
    fn finish(mut self, raised: &[Op], mut reads: Vec<(Value, Value)>) -> Result<()> {
        let mut declarations = Vec::new();
        for (reference, variable) in std::mem::take(&mut self.variables) {
            let op = self.b.definer(reference).expect("a variable has a declaration");
            let (outermost, loc) = (op.ancestors().last().unwrap_or(op).id(), op.loc());
            declarations.extend((outermost == op.id()).then_some(outermost));
            self.b.move_to(Point::Before(outermost));
            self.b.locate(loc);
            if variable.memory.is_none() {
                reads.push((variable.value, self.drive(variable)?));
            }
        }
        reads.into_iter().for_each(|(old, new)| self.b.replace_uses(old, new));
        self.b.erase_all(raised)?;
        // All that is left of their users are references to their parts.
        let mut next = 0;
        while let Some(&op) = declarations.get(next) {
            declarations.extend(self.b.op(op).results().flat_map(|part| self.b.users(part)).map(OpRef::id));
            next += 1;
        }
        self.b.erase_all(&declarations)
    }

    /// The value of a variable. Bits without a driver keep what they start with.
    fn drive(&mut self, mut variable: Variable) -> Result<Value> {
        let (name, width) = (variable.name, variable.width);
        variable.drivers.sort_by_key(|driver| driver.low);
        let initial = variable.initial.map(|value| self.initial_bits(&variable, value)).transpose()?;
        let undriven = initial.clone().unwrap_or_else(|| Bits::zero(width));
        let (mut parts, mut end, mut last) = (Vec::new(), 0, Loc::UNKNOWN);
        for driver in &variable.drivers {
            if driver.low < end {
                return Err(driver
                    .loc
                    .error(format!("`{name}` has several drivers"))
                    .note(last, "this is another"));
            }
            parts.extend(
                (driver.low > end).then(|| self.b.constant(&undriven.extract(end, driver.low - end))),
            );
            let size = self.b.width(driver.value);
            let part = if size == width { name } else { format!("{name}_{}", driver.low).into() };
            parts.push(self.register(
                part,
                driver,
                initial.as_ref().map(|bits| bits.extract(driver.low, size)),
            ));
            (end, last) = (driver.low + size, driver.loc);
        }
        parts.extend(
            (width > end || parts.is_empty()).then(|| self.b.constant(&undriven.extract(end, width - end))),
        );
        if parts.len() == 1 && variable.drivers.iter().any(|driver| !driver.events.is_empty()) {
            return Ok(parts[0]);
        }
        parts.reverse();
        let whole = self.b.concat(&parts);
        let input = self.b.cast(whole, variable.ty);
        let wire = self.b.value(hw::Wire { input, name: Some(name), inner_sym: None });
        Ok(self.b.packed(wire))
    }

    fn initial_bits(&mut self, variable: &Variable, mut value: Value) -> Result<Bits> {
        // `initial if (reset) r = …` does what an asynchronous reset does anyway.
        let mut resets = variable.drivers.iter().filter_map(|driver| driver.events.get(1));
        if let Some(Mux { cond, on_false, .. }) = self.b.get(value)
            && resets.any(|&event| event == (Edge::Rising, cond))
        {
            value = on_false;
        }
        let error =
            self.b.loc(value).error(format!("the initial value of `{}` is not a constant", variable.name));
        self.constant(value).ok_or(error)
    }

    /// A bit that rises on an edge.
    fn rising(&mut self, (edge, signal): (Edge, Value)) -> Value {
        if edge == Edge::Falling { self.b.not(signal) } else { signal }
    }

    fn clock(&mut self, event: (Edge, Value)) -> Value {
        let input = self.rising(event);
        self.b.value(seq::ToClock { input })
    }

    fn register(&mut self, name: Ident, driver: &Driver, initial: Option<Bits>) -> Value {
        let Some(&event) = driver.events.first() else { return driver.value };
        let clock = self.clock(event);
        let reset = driver.events.get(1).map(|&event| self.rising(event));
        let preset = initial.and_then(|bits| gatewright_ir::Attr::bits(&bits).as_bits());
        let (reset_value, is_async) = (driver.reset_value, reset.is_some());
        self.b.value(seq::FirReg {
            reset,
            reset_value,
            is_async,
            preset,
            ..seq::FirReg::new(name, driver.value, clock)
        })
    }
}
