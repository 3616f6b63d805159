//! System tasks and assertions, which only simulation sees.
//!
//! Icarus and Yosys refuse concurrent assertions. One of a single bit says the same as an
//! immediate one in a process on its clock, which every tool reads, and so is written as that.

use super::{Lowering, unsupported};
use crate::verilog::model::{Line, NetKind, Part, Statement, parts};
use crate::verilog::names::quoted;
use gatewright_dialects::sv::{self, Edge};
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::{Attr, AttrField, OpRef, Result, Value, ensure, ident};

impl<'a> Lowering<'a> {
    pub(super) fn task(&mut self, op: OpRef<'a>) -> Result<Statement> {
        let name = op.name().strip_prefix("sv.").ok_or_else(|| unsupported(op))?;
        let stem = name.split(['.', '_']).next().unwrap_or(name);
        let text = |name| op.attr(name).and_then(Attr::as_string).map(|text| Part::from(quoted(&text)));
        let verbosity = op.attr(ident!("verbosity")).and_then(Attr::as_u64);
        let (mut first, mut arguments) = (Line::new(), op.operands());
        match stem {
            "assert" | "assume" | "cover" => {
                return self.assertion(op, stem).map(|statement| Statement::Simulation(vec![statement]));
            }
            "readmem" => {
                let (sv::ReadMem { target, file, radix }, loc) = (op.view(), op.loc());
                let Part::Place(place) = self.part(target)? else { return Err(unsupported(op)) };
                let net = &self.module.nets[place.net];
                ensure!(
                    net.depth.is_some() || net.kind == NetKind::Remote,
                    op,
                    "needs an array that is only used element by element"
                );
                return Ok(self.read_memory_file(place, &file, radix == sv::Radix::Binary, loc));
            }
            "alias" => {
                let nets = arguments.iter().map(|&net| self.part(net)).collect::<Result<Vec<_>>>()?;
                let separators = std::iter::once("alias ").chain(std::iter::repeat(" = "));
                return Ok(Statement::Line(
                    separators.zip(nets).flat_map(|(before, net)| [before.into(), net]).collect(),
                    op.loc(),
                ));
            }
            "release" => {
                return Ok(Statement::Simulation(vec![Statement::Line(
                    parts!["release ", self.part(arguments[0])?],
                    op.loc(),
                )]));
            }
            "fwrite" => {
                first.push(self.part(arguments[0])?);
                arguments = &arguments[1..];
            }
            "fatal" => first.push(verbosity.unwrap_or(1).to_string().into()),
            "finish" | "stop" => {
                first.extend(verbosity.filter(|&level| level != 1).map(|level| level.to_string().into()))
            }
            "write" | "error" | "warning" | "info" | "fflush" | "fclose" | "exit" => {}
            _ => return Err(unsupported(op)),
        }
        first.extend(text(ident!("format_string")).or_else(|| text(ident!("message"))));
        // Outside a program block, `$exit` does nothing that tools agree on.
        let call =
            self.call(format!("${}", if stem == "exit" { "finish" } else { stem }), first, arguments)?;
        Ok(Statement::Simulation(vec![Statement::Line(call, op.loc())]))
    }

    fn assertion(&mut self, op: OpRef<'a>, kind: &str) -> Result<Statement> {
        let (operands, edge) = (op.operands(), Edge::from_attr(op.attr(ident!("event"))));
        let (cond, clock, arguments): (Word, Option<Value>, &[Value]) = match op.name() {
            name if name.ends_with(".concurrent") => {
                (self.value(operands[1])?, Some(operands[0]), &operands[2..])
            }
            name if name.ends_with("_property") => {
                ensure!(
                    op.operand_ty(0).as_int() == Some(1),
                    op,
                    "has a property of type `{}`; only `i1` is supported",
                    op.operand_ty(0)
                );
                let sizes =
                    op.attr(ident!("operandSegmentSizes")).and_then(Attr::as_array).unwrap_or_default();
                let clocks = sizes.get(1).and_then(|size| size.as_u64()).unwrap_or(0) as usize;
                let cond =
                    self.unless_disabled(operands[0], operands.get(1 + clocks).copied(), kind == "cover")?;
                (cond, operands[1..=clocks].first().copied(), &[])
            }
            _ => (self.value(operands[0])?, None, &operands[1..]),
        };
        let label = op.attr(ident!("label")).and_then(Attr::as_string).filter(|label| !label.is_empty());
        let label = label
            .or(self.style.label_assertions.then(|| kind.into()))
            .map(|label| self.module.namespace.fresh(label));
        let mut line: Line = parts![
            label.map(|label| format!("{label}: ")).unwrap_or_default(),
            format!("{kind} ("),
            cond,
            ")"
        ];
        if let Some(message) =
            op.attr(ident!("message")).and_then(Attr::as_string).filter(|_| kind != "cover")
        {
            line.extend([Part::Break, "else ".into()]);
            line.extend(self.call("$error".into(), parts![quoted(&message)], arguments)?);
        }
        let check = Statement::Line(line, op.loc());
        Ok(match clock {
            _ if sv::is_procedural(op) => check,
            Some(clock) => Statement::Block(
                self.event_control(&[(edge.unwrap_or(Edge::Rising), clock)])?,
                vec![check],
                op.loc(),
            ),
            None => Statement::Block(
                parts![if self.style.always_comb { "always_comb" } else { "always @*" }],
                vec![check],
                op.loc(),
            ),
        })
    }

    fn unless_disabled(&mut self, cond: Value, disable: Option<Value>, is_cover: bool) -> Result<Word> {
        let (cond, Some(disable)) =
            (self.value(cond)?, disable.map(|disable| self.value(disable)).transpose()?)
        else {
            return self.value(cond);
        };
        let graph = &mut self.module.graph;
        let enabled = graph.not(disable);
        Ok(if is_cover {
            graph.apply(Prim::And, &[enabled, cond])
        } else {
            graph.apply(Prim::Or, &[disable, cond])
        })
    }
}
