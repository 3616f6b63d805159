//! The expression for each value, built on demand and without recursion.

use super::{Lowering, unsupported};
use crate::verilog::graph::Kind;
use crate::verilog::model::{Line, NetKind, Part, Place, Statement, Width, parts};
use crate::verilog::names::quoted;
use crate::verilog::verbatim::{self, Piece};
use gatewright_dialects::word::{Meaning, Prim, Word};
use gatewright_dialects::{comb, hw, seq, sv};
use gatewright_ir::{Attr, Ident, OpRef, Result, Value, ident};
use smallvec::SmallVec;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Progress {
    #[default]
    Unseen,
    Started,
    Done(Word),
}

/// System functions that synthesis tools know.
const SYNTHESISABLE: &[&str] =
    &["signed", "unsigned", "clog2", "bits", "countones", "onehot", "onehot0", "isunknown"];

impl<'a> Lowering<'a> {
    /// The expression for a value, to be used at this moment.
    pub(super) fn value(&mut self, root: Value) -> Result<Word> {
        if !matches!(self.words[root], Progress::Done(_)) {
            self.build(root)?;
        }
        let word = self.built(root)?;
        self.module.graph.use_now(word);
        Ok(word)
    }

    fn build(&mut self, root: Value) -> Result<()> {
        let mut pending: SmallVec<[(Value, bool); 16]> = smallvec::smallvec![(root, false)];
        while let Some((value, is_ready)) = pending.pop() {
            let op = self.body.definer(value);
            match (self.words[value], op) {
                (Progress::Started, Some(op)) if is_ready => self.finish(op, value)?,
                (Progress::Unseen, _) if self.is_reference(value) && self.nets.contains_key(&value) => {}
                (Progress::Unseen, _)
                    if op.is_none_or(|op| !op.has(gatewright_ir::Trait::Pure) || op.is::<hw::Wire>())
                        && self.nets.contains_key(&value) =>
                {
                    self.words[value] = Progress::Done(self.read_net(self.nets[&value]));
                }
                (Progress::Unseen, Some(op)) => {
                    self.words[value] = Progress::Started;
                    pending.push((value, true));
                    pending.extend(op.operands().iter().rev().map(|&operand| (operand, false)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn is_reference(&self, value: Value) -> bool {
        let ty = self.body.ty(value);
        ty.bits().is_none() && (hw::referent(ty).is_some() || seq::Shape::of(ty).is_some())
    }

    pub(super) fn read_net(&mut self, net: usize) -> Word {
        self.module.graph.net(net, self.module.nets[net].width, self.drivers.homes[net])
    }

    /// The expression for a value that [`Lowering::build`] has reached. One that is still under way
    /// is used within its own definition, and so gets a wire.
    pub(super) fn built(&mut self, value: Value) -> Result<Word> {
        let (Progress::Started, Some(op)) = (self.words[value], self.body.definer(value)) else {
            let Progress::Done(word) = self.words[value] else {
                return Err(self.body.loc(value).error("this cannot be used as a Verilog expression"));
            };
            return Ok(word);
        };
        if !self.back_edges.contains_key(&value) {
            let width = self.vector(self.body.ty(value), op.loc())?;
            let net =
                self.temporary(self.hint(op, value).unwrap_or(ident!("_GEN")), NetKind::Wire, width, op);
            self.module.nets[net].waivers.push("UNOPTFLAT");
            self.back_edges.insert(value, net);
        }
        Ok(self.read_net(self.back_edges[&value]))
    }

    fn hint(&self, op: OpRef, value: Value) -> Option<Ident> {
        sv::name_hint(op).filter(|_| op.results().len() == 1).or(self.body.name(value))
    }

    fn finish(&mut self, op: OpRef<'a>, value: Value) -> Result<()> {
        // A reference has no expression: its indices have, and `place` puts them together.
        if self.is_reference(value) {
            return Ok(());
        }
        let first_new = self.module.graph.nodes.len() as u32;
        self.module.graph.loc = op.loc();
        let mut word = self.expression(op, value)?;
        if word.0 >= first_new && !op.attrs().is_empty() | self.body.name(value).is_some() {
            let (hint, attributes) = (self.hint(op, value), sv::Attribute::of(op));
            let node = &mut self.module.graph[word];
            // A name from the text alone is kept for a wire, but does not ask for one.
            (node.hint, node.is_named) =
                (hint, sv::name_hint(op).is_some_and(|hint| !hint.starts_with(['_', '.'])));
            if !attributes.is_empty() && node.width != Width::Fixed(0) {
                node.pinned = true;
                self.module.expression_attributes.insert(word, attributes);
            }
        }
        if !self.back_edges.is_empty()
            && let Some(&net) = self.back_edges.get(&value).filter(|_| self.module.graph.width(word) > 0)
        {
            let assignment = self.continuous(Place::whole(net), word, op.loc());
            self.deferred.entry(self.drivers.homes[net]).or_default().push(assignment);
            word = self.read_net(net);
        }
        self.words[value] = Progress::Done(word);
        Ok(())
    }

    /// Builds an expression in its place within a process.
    pub(super) fn define(&mut self, op: OpRef<'a>, statements: &mut Vec<Statement>) -> Result<()> {
        let first = self.module.graph.nodes.len() as u32;
        op.results().try_for_each(|value| self.build(value))?;
        let (new, scope) = (first..self.module.graph.nodes.len() as u32, self.scope(op.block()));
        // What depends on an outer place in the process is evaluated here too.
        let scopes = &self.module.scopes;
        let nodes = self.module.graph.nodes[first as usize..].iter_mut();
        let mut local = nodes.filter(|node| scopes[node.scope as usize].home != node.scope).peekable();
        if local.peek().is_some() {
            local.for_each(|node| node.scope = scope);
            statements.push(Statement::Define(new));
        }
        if has_effect(op) && !op.is_used() {
            let word = self.built(op.result(0))?;
            statements.push(Statement::Line(parts!["if (", word, ") "], op.loc()));
        }
        Ok(())
    }

    fn expression(&mut self, op: OpRef<'a>, value: Value) -> Result<Word> {
        let width = self.width(self.body.ty(value));
        if op.name().starts_with("sv.") && !op.is::<sv::PartSelect>() || op.is::<hw::ParamValue>() {
            return self.text_expression(op, width);
        }
        if let Some(seq::ReadPort { memory, address, .. }) = op.get() {
            let place = Place { address: Some(self.built(address)?), ..self.place(memory)? };
            return self.read(place, op);
        }
        let meaning = Meaning::of(op).ok_or_else(|| unsupported(op))?;
        let args = op
            .operands()
            .iter()
            .map(|&operand| self.built(operand))
            .collect::<Result<SmallVec<[Word; 8]>>>()?;
        let graph = &mut self.module.graph;
        if !matches!(width, Width::Fixed(_))
            || args.iter().any(|&arg| !matches!(graph[arg].width, Width::Fixed(_)))
        {
            return self.parametric(op, meaning, width, &args);
        }
        // Verilator takes `==?` only with a constant, and then it says no more than `==`.
        let four_valued = op
            .get::<comb::Icmp>()
            .map(|compare| compare.predicate)
            .filter(|predicate| matches!(predicate, comb::Predicate::CaseEq | comb::Predicate::CaseNe));
        match four_valued.filter(|_| graph.width(args[0]) > 0) {
            Some(predicate) => Ok(graph.push(Kind::Prim(Prim::Compare(predicate)), width, &args)),
            None => meaning
                .expand(op, op.result_index(value).unwrap_or(0), &args, graph)
                .ok_or_else(|| unsupported(op)),
        }
    }

    /// An op on values whose widths depend on parameters.
    fn parametric(&mut self, op: OpRef, meaning: Meaning, width: Width, args: &[Word]) -> Result<Word> {
        let width = if op.is::<comb::Mux>() { width } else { self.vector(op.ty(), op.loc())? };
        let prim = match meaning {
            Meaning::Identity => return Ok(args[0]),
            Meaning::Prim(prim) if prim != Prim::Inject => prim,
            Meaning::Derived(prim) if op.is::<comb::Icmp>() => prim(op).ok_or_else(|| unsupported(op))?,
            _ if op.is::<hw::ArrayGet>() => {
                let (element, graph) =
                    (self.parameters.width(op.ty()).unwrap_or_default(), &mut self.module.graph);
                let line = parts![
                    graph.pin(args[0]),
                    "[32'(",
                    graph.pin(args[1]),
                    format!(") * {element} +: {element}]")
                ];
                return Ok(graph.text(line, width, 0));
            }
            _ => {
                return Err(unsupported(op)
                    .help("its widths depend on parameters; run the pass `hw-specialize` first"));
            }
        };
        Ok(self.module.graph.push(Kind::Prim(prim), width, args))
    }

    fn text_expression(&mut self, op: OpRef<'a>, width: Width) -> Result<Word> {
        let text = |name| op.attr(name).and_then(Attr::as_string).unwrap_or_default();
        let mut scope = self.scope(op.block());
        let line: Line = match op.name() {
            _ if width == Width::Fixed(0) => return Ok(self.module.graph.int(0, 0)),
            "sv.read_inout" => return self.place(op.operands()[0]).and_then(|place| self.read(place, op)),
            "hw.param.value" | "sv.localparam" => {
                let constant =
                    Meaning::of(op).and_then(|meaning| meaning.expand(op, 0, &[], &mut self.module.graph));
                if let Some(constant) = constant {
                    return Ok(constant);
                }
                scope = 0;
                parts![
                    op.attr(ident!("value"))
                        .and_then(|value| self.parameters.value(value, false))
                        .ok_or_else(|| unsupported(op))?
                ]
            }
            "sv.constantX" | "sv.constantZ" => {
                scope = 0;
                parts![if op.is::<sv::ConstantX>() { "'x" } else { "'z" }]
            }
            "sv.constantStr" => parts![quoted(&text(ident!("str")))],
            "sv.verbatim.expr" | "sv.verbatim.expr.se" => {
                self.verbatim(op, &text(ident!("format_string")))?
            }
            "sv.macro.ref.expr" | "sv.macro.ref.expr.se" => self.macro_call(op)?,
            "sv.sformatf" => {
                self.call("$sformatf".into(), parts![quoted(&text(ident!("format_string")))], op.operands())?
            }
            "sv.system" => self.call(
                format!(
                    "${}",
                    text(ident!("fnName")).replace(|c: char| !c.is_alphanumeric() && c != '$', "_")
                ),
                parts![],
                op.operands(),
            )?,
            "sv.system.sampled" => self.call("$sampled".into(), parts![], op.operands())?,
            "sv.system.time" => parts!["$time"],
            "sv.system.stime" => parts!["$stime"],
            _ => return Err(unsupported(op)),
        };
        let word = self.module.graph.text(line, width, scope);
        self.module.graph[word].pinned = has_effect(op) && width != Width::None && op.is_used();
        if has_effect(op) && !sv::is_procedural(op) && op.is::<sv::System>() && width != Width::None {
            return Ok(self.simulated(word, op));
        }
        Ok(word)
    }

    /// A wire that is `word` in simulation, and zero in synthesis.
    fn simulated(&mut self, word: Word, op: OpRef) -> Word {
        let net = self.temporary("_simulated", NetKind::Wire, self.module.graph[word].width, op);
        self.module.graph[word].pinned = false;
        let zero = self.module.graph.text(parts!["'0"], self.module.graph[word].width, 0);
        let branches = [zero, word]
            .map(|word| (self.empty_scope(), vec![self.continuous(Place::whole(net), word, op.loc())]));
        self.deferred
            .entry(self.drivers.homes[net])
            .or_default()
            .push(Statement::IfDef(crate::verilog::model::SYNTHESIS.into(), branches));
        self.read_net(net)
    }

    /// A value, or what a reference refers to, as part of a line.
    pub(super) fn part(&mut self, value: Value) -> Result<Part> {
        if self.is_reference(value) {
            self.build(value)?;
            return self.place(value).map(Part::Place);
        }
        let word =
            if self.words[value] == Progress::Started { self.built(value)? } else { self.value(value)? };
        Ok(if self.module.graph.width(word) == 0 { Part::Static("1'b0") } else { Part::Expression(word) })
    }

    /// `name(first, arguments)`, or just `name` where there are none.
    pub(super) fn call(&mut self, name: String, first: Line, arguments: &[Value]) -> Result<Line> {
        let rest = arguments.iter().map(|&value| self.part(value)).collect::<Result<Vec<_>>>()?;
        let mut line: Line = parts![name];
        for part in first.into_iter().chain(rest) {
            let separator: Line = if line.len() == 1 { parts!["("] } else { parts![",", Part::Break] };
            line.extend(separator.into_iter().chain([part]));
        }
        if line.len() > 1 {
            line.push(")".into());
        }
        Ok(line)
    }

    pub(super) fn macro_call(&mut self, op: OpRef) -> Result<Line> {
        let symbol = op.attr(ident!("macroName")).and_then(Attr::as_symbol).unwrap_or_default();
        let line = self.call(
            format!("`{}", verbatim::macro_name(symbol, self.interfaces)),
            parts![],
            op.operands(),
        )?;
        Ok(line.into_iter().map(|part| self.quote(part)).collect())
    }

    pub(super) fn verbatim(&mut self, op: OpRef, text: &str) -> Result<Line> {
        let parts = verbatim::pieces(op, text, self.interfaces)?.into_iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.into()),
            Piece::Operand(index) => self.part(op.operands()[index]).map(|part| self.quote(part)),
        });
        parts.collect()
    }

    /// Text that is not ours may select from an operand, or assign to it.
    fn quote(&mut self, part: Part) -> Part {
        match part {
            Part::Expression(word) if self.module.graph.bits(word).is_some() => Part::Quoted(word),
            Part::Expression(word) => Part::Quoted(self.module.graph.pin(word)),
            other => other,
        }
    }
}

pub(super) fn has_effect(op: OpRef) -> bool {
    op.is::<sv::VerbatimEffect>()
        || op.is::<sv::MacroEffect>()
        || op.get::<sv::System>().is_some_and(|call| !SYNTHESISABLE.contains(&&*call.function))
}
