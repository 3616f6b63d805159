//! Statements of `sv`: processes, control flow, assignments and conditional compilation.

use super::state::assignment;
use super::{Lowering, unsupported, value::Progress};
use crate::verilog::model::{Line, NetKind, Part, Place, Scope, ScopeId, Statement, Width, enclose, parts};
use crate::verilog::print::attribute_suffix;
use crate::verilog::verbatim;
use gatewright_dialects::sv::{self, CasePattern, CaseStyle, Edge};
use gatewright_dialects::{emit, hw};
use gatewright_ir::{Attr, AttrField, Loc, OpRef, Result, Value, ident};
use rustc_hash::FxHashSet;

/// Whether an op is a process that no edge starts.
pub(super) fn is_combinational(op: OpRef) -> bool {
    op.is::<sv::AlwaysComb>() || op.is::<sv::Always>() && op.operands().is_empty()
}

impl<'a> Lowering<'a> {
    pub(super) fn statement(&mut self, op: OpRef<'a>) -> Result<Vec<Statement>> {
        let statement = match op.name() {
            _ if !op.def().is_known() => return Err(unsupported(op)),
            "hw.output" | "sv.wire" | "sv.reg" | "sv.logic" | "sv.xmr" | "sv.xmr.ref" => {
                return Ok(Vec::new());
            }
            "hw.wire" if self.is_reference(op.result(0)) => return Ok(Vec::new()),
            "hw.instance" => self.instance(op)?,
            "hw.wire" => return self.assign(op, Place::whole(self.nets[&op.result(0)]), op.operands()[0]),
            "sv.assign" | "sv.bpassign" | "sv.passign" | "sv.force" => {
                let Part::Place(place) = self.part(op.operands()[0])? else { return Err(unsupported(op)) };
                return self.assign(op, place, op.operands()[1]);
            }
            "sv.ordered" => return self.region(op, 0),
            "sv.always" | "sv.alwaysff" | "sv.alwayscomb" | "sv.initial" => return self.any_process(op),
            "sv.if" => {
                let cond = self.value(op.operands()[0])?;
                enclose([self.region(op, 0)?, self.region(op, 1)?], |[then, otherwise]| {
                    Statement::If(cond, then, otherwise)
                })
            }
            "sv.ifdef" | "sv.ifdef.procedural" => self.conditional(op)?,
            "sv.case" => self.case(op)?,
            "sv.for" => self.repeat(op)?,
            "sv.verbatim" => Statement::Verbatim(self.verbatim(op, &op.view::<sv::Verbatim>().text)?),
            "sv.macro.ref" => Statement::Verbatim(self.macro_call(op)?),
            "emit.verbatim" => Statement::Verbatim(parts![op.view::<emit::Verbatim>().text.to_string()]),
            _ => match verbatim::directive(op, self.interfaces)? {
                Some(text) => Statement::Verbatim(parts![text]),
                None => self.task(op)?,
            },
        };
        Ok(vec![statement])
    }

    fn region(&mut self, op: OpRef, index: usize) -> Result<Vec<Statement>> {
        op.inner(index).map_or(Ok(Vec::new()), |block| self.block(block))
    }

    fn assign(&mut self, op: OpRef, place: Place, value: Value) -> Result<Vec<Statement>> {
        if !self.has_bits(place) {
            return Ok(Vec::new());
        }
        let word = self.value(value)?;
        let process = op
            .ancestors()
            .find(|outer| !sv::is_procedural(*outer))
            .filter(|outer| !outer.is::<sv::Initial>());
        // Without its macro, a driver behind an `ifdef` is none.
        if op
            .ancestors()
            .take_while(|outer| self.home(outer.block()) >= self.drivers.homes[place.net])
            .any(|outer| outer.name().starts_with("sv.ifdef"))
        {
            self.drivers.conditional.insert(place.net);
        }
        let mut statement = match op.name() {
            "sv.force" => {
                return Ok(vec![Statement::Simulation(vec![Statement::Line(
                    parts!["force ", place, " =", Part::Break, word],
                    op.loc(),
                )])]);
            }
            "sv.bpassign" | "sv.passign" => {
                gatewright_ir::ensure!(
                    self.module.nets[place.net].kind != NetKind::Wire,
                    op,
                    "cannot assign to a wire within a process"
                );
                self.drivers.note(place, process.map(OpRef::id));
                self.module.graph.moment += u32::from(op.is::<sv::BlockingAssign>());
                assignment(place, if op.is::<sv::BlockingAssign>() { " =" } else { " <=" }, word, op.loc())
            }
            _ => self.continuous(place, word, op.loc()),
        };
        if let (Statement::Line(line, _), false) = (&mut statement, op.is::<hw::Wire>()) {
            line.push(attribute_suffix(&sv::Attribute::of(op), true).into());
        }
        Ok(vec![statement])
    }

    fn any_process(&mut self, op: OpRef<'a>) -> Result<Vec<Statement>> {
        let (mut events, mut reset) = (Vec::new(), None);
        if let Some(sv::Always { signals, edges }) = op.get() {
            events.extend(edges.into_iter().zip(signals));
        }
        if let Some(process) = op.get::<sv::AlwaysFF>() {
            reset = process.reset_edge.zip(process.reset);
            events.push((process.edge, process.clock));
            events.extend(reset.filter(|_| process.reset_style == Some(sv::ResetStyle::Async)));
        }
        let head = match op.name() {
            "sv.initial" => parts!["initial"],
            // `always @*` never runs if all that it reads is constant.
            _ if events.is_empty() && self.style.always_comb => parts!["always_comb"],
            _ if events.is_empty() => parts!["always @*"],
            _ => self.event_control(&events)?,
        };
        let mut body = self.region(op, 0)?;
        if let Some((edge, reset)) = reset {
            let reset = self.value(reset)?;
            let active = if edge == Edge::Falling { self.module.graph.not(reset) } else { reset };
            body = vec![enclose([self.region(op, 1)?, body], |[then, otherwise]| {
                Statement::If(active, then, otherwise)
            })];
        }
        if body.is_empty() {
            return Ok(body);
        }
        let waivers = self.process_waivers(op);
        Ok(vec![enclose([body], |[body]| {
            Statement::Waived(waivers, vec![Statement::Block(head, body, op.loc())])
        })])
    }

    /// `always @(posedge a or negedge b)`
    pub(super) fn event_control(&mut self, events: &[(Edge, Value)]) -> Result<Line> {
        let mut head: Line = parts!["always @("];
        for (index, &(edge, signal)) in events.iter().enumerate() {
            let word = self.value(signal)?;
            let edge = if edge == Edge::Both { String::new() } else { format!("{} ", edge.keyword()) };
            head.extend([
                if index > 0 { " or " } else { "" }.into(),
                edge.into(),
                self.module.graph.pin(word).into(),
            ]);
        }
        head.push(")".into());
        Ok(head)
    }

    /// The warnings that a process causes by what it is.
    fn process_waivers(&self, op: OpRef) -> Vec<&'static str> {
        let has = |name| op.walk().any(|inner| inner.name() == name);
        let (is_initial, is_combinational) = (op.is::<sv::Initial>(), is_combinational(op));
        let targets =
            op.walk().filter(|inner| inner.is::<sv::BlockingAssign>() || inner.is::<sv::NonblockingAssign>());
        let latches = || {
            let assigned = always_assigned(op, 0);
            targets.map(|inner| inner.operands()[0]).any(|target| !assigned.contains(&target))
        };
        let causes = [
            ("BLKSEQ", !is_initial && !is_combinational && has("sv.bpassign")),
            ("COMBDLY", is_combinational && has("sv.passign")),
            ("INITIALDLY", is_initial && has("sv.passign")),
            ("LATCH", is_combinational && latches()),
            ("SYNCASYNCNET", self.interfaces.mixed_resets.contains(&(self.unit.op.id(), op.id()))),
        ];
        causes.into_iter().filter_map(|(warning, is_caused)| is_caused.then_some(warning)).collect()
    }

    pub(super) fn empty_scope(&mut self) -> ScopeId {
        let home = self.module.scopes.len() as ScopeId;
        self.module.scopes.push(Scope { home, ..Scope::default() });
        home
    }

    fn conditional(&mut self, op: OpRef) -> Result<Statement> {
        let name = sv::MacroName::from_attr(op.attr(ident!("cond"))).ok_or_else(|| unsupported(op))?;
        let mut branch = |index| -> Result<_> {
            let scope = op
                .inner(index)
                .and_then(|block| self.scopes.get(&block).copied())
                .unwrap_or_else(|| self.empty_scope());
            let mut statements = self.region(op, index)?;
            statements.extend(self.deferred.remove(&scope).unwrap_or_default());
            Ok((scope, statements))
        };
        let branches = [branch(0)?, branch(1)?];
        Ok(Statement::IfDef(verbatim::macro_name(name.0, self.interfaces), branches))
    }

    fn case(&mut self, op: OpRef) -> Result<Statement> {
        let case = op.view::<sv::Case>();
        let (selector, style) = (self.part(case.selector)?, case.style.unwrap_or(CaseStyle::Exact));
        // Icarus does not know `unique0`, which changes nothing in two values.
        let qualifier = case
            .qualifier()
            .filter(|word| **word != *"unique0")
            .map(|word| format!("{word} "))
            .unwrap_or_default();
        let (mut branches, mut default) = (Vec::new(), None);
        for (index, pattern) in case.patterns.iter().enumerate() {
            let label = match pattern {
                CasePattern::Digits(digits) if digits.is_empty() => "1'b0".to_owned(),
                CasePattern::Digits(digits) => format!("{}'b{digits}", digits.len()),
                CasePattern::Enum(value) => format!(
                    "{}'d{} /* {} */",
                    value.ty.width().unwrap_or(1),
                    value.number().unwrap_or(0),
                    value.name
                ),
                _ => {
                    default = default.or(Some(self.region(op, index)?));
                    continue;
                }
            };
            branches.push(Statement::Block(parts![label, ":"], self.region(op, index)?, Loc::UNKNOWN));
        }
        branches.push(Statement::Block(parts!["default:"], default.unwrap_or_default(), Loc::UNKNOWN));
        let has_wildcard = case
            .patterns
            .iter()
            .any(|pattern| matches!(pattern, CasePattern::Digits(digits) if digits.contains(['x', 'z'])));
        let mut waivers = if has_wildcard { vec!["CASEOVERLAP", "CASEWITHX"] } else { Vec::new() };
        waivers.extend((style == CaseStyle::IgnoreX).then_some("CASEX"));
        Ok(Statement::Waived(
            waivers,
            vec![Statement::Case(parts![qualifier, style.keyword(), " (", selector, ")"], branches)],
        ))
    }

    fn repeat(&mut self, op: OpRef) -> Result<Statement> {
        let (sv::For { start, end, step, variable }, block) =
            (op.view(), op.inner(0).ok_or_else(|| unsupported(op))?);
        let width = self.vector(op.operand_ty(0), op.loc())?;
        gatewright_ir::ensure!(width != Width::Fixed(0), op, "cannot count in no bits");
        let start = self.value(start)?;
        // The body may assign to anything that was read before it.
        self.module.graph.moment += 1;
        let (end, step) = (self.value(end)?, self.value(step)?);
        let net = self.temporary(
            variable.filter(|name| !name.is_empty()).unwrap_or(ident!("i")),
            NetKind::Variable,
            width,
            op,
        );
        let (place, counter) = (Place::whole(net), self.module.graph.net(net, width, self.scope(block)));
        self.drivers.note(place, None);
        self.words[self.body.arguments(block)[0]] = Progress::Done(counter);
        let head =
            parts!["for (", place, " = ", start, "; ", counter, " < (", end, "); ", place, " += ", step, ")"];
        Ok(enclose([self.block(block)?], |[body]| {
            Statement::Waived(vec!["BLKSEQ"], vec![Statement::Block(head, body, op.loc())])
        }))
    }
}

/// The references that are assigned on every path through a region.
fn always_assigned(op: OpRef, region: usize) -> FxHashSet<Value> {
    stacker::maybe_grow(64 << 10, 1 << 20, || {
        let mut assigned = FxHashSet::default();
        for inner in op.inner_ops(region) {
            let patterns = inner.attr(ident!("casePatterns")).and_then(Attr::as_array);
            if inner.is::<sv::BlockingAssign>() || inner.is::<sv::NonblockingAssign>() {
                assigned.insert(inner.operands()[0]);
            } else if inner.is::<sv::If>()
                || patterns.is_some_and(|patterns| patterns.contains(&Attr::unit()))
            {
                let branches = (0..inner.regions().len()).map(|index| always_assigned(inner, index));
                assigned.extend(branches.reduce(|a, b| &a & &b).unwrap_or_default());
            }
        }
        assigned
    })
}
