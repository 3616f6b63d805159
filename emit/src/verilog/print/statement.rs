//! Statements.

use super::Printer;
use crate::verilog::model::{Instance, Part, SYNTHESIS, ScopeId, Statement};
use gatewright_dialects::word::Word;
use gatewright_ir::Loc;

impl Printer<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Line(line, loc) => {
                self.parts(line);
                self.out.text(";").end(*loc);
            }
            Statement::Verbatim(line) => self.verbatim(line),
            Statement::If(cond, then, otherwise) => self.branches(*cond, then, otherwise),
            Statement::Block(head, body, loc) => {
                self.parts(head);
                // Icarus crashes on `always_comb` with a bare `cover`.
                let is_combinational = matches!(head[..], [Part::Static("always_comb")]);
                if self.body(body, is_combinational, *loc) {
                    self.out.line("end");
                }
            }
            Statement::Case(head, branches) => {
                self.parts(head);
                self.out.line("");
                self.indented(|p| p.statements(branches));
                self.out.line("endcase");
            }
            Statement::IfDef(name, branches) => self.conditional(name, branches),
            Statement::Simulation(body) => self.simulation(|p| p.statements(body)),
            Statement::Waived(warnings, body) => self.waived(warnings, |p| p.statements(body)),
            Statement::Instance(instance) => self.instance(instance),
            Statement::Define(words) => {
                for word in words.clone().map(Word) {
                    if self.is_variable(word) {
                        self.waived(&["BLKSEQ"], |p| p.assignment(word));
                    }
                }
            }
        }
    }

    /// Whether an expression is assigned to a variable within a process.
    fn is_variable(&self, word: Word) -> bool {
        let node = &self.module.graph[word];
        node.net.is_some()
            && node.kind != crate::verilog::graph::Kind::Net
            && self.module.scopes[node.scope as usize].home != node.scope
    }

    fn verbatim(&mut self, parts: &[Part]) {
        for part in parts {
            let Part::Text(text) = part else {
                self.parts(std::slice::from_ref(part));
                continue;
            };
            for (index, line) in text.split('\n').enumerate() {
                if index > 0 {
                    self.out.line("");
                }
                self.out.text(line);
            }
        }
        self.out.line("");
    }

    /// What follows a head. Returns whether it has left a `begin` open.
    /// `is_closed` encloses an `if` or an assertion, which would take a following `else` as its own.
    fn body(&mut self, body: &[Statement], is_closed: bool, loc: Loc) -> bool {
        let is_single = match self.only(body) {
            Some(Statement::Line(..)) => !is_closed || !self.is_assertion(body),
            Some(Statement::If(_, _, otherwise)) => !is_closed && otherwise.is_empty(),
            _ => false,
        };
        let begins = !is_single || self.style.always_begin;
        self.out.text(if begins { " begin" } else { "" }).end(loc);
        self.indented(|p| p.statements(body));
        begins
    }

    /// The one statement of a body that prints anything.
    fn only<'s>(&self, body: &'s [Statement]) -> Option<&'s Statement> {
        let prints = |statement: &&Statement| !matches!(statement, Statement::Define(words) if !words.clone().any(|word| self.is_variable(Word(word))));
        itertools::Itertools::exactly_one(body.iter().filter(prints)).ok()
    }

    /// An assertion takes an `else` too, and is the only line that starts with text of its own.
    fn is_assertion(&self, body: &[Statement]) -> bool {
        matches!(self.only(body), Some(Statement::Line(line, _)) if !matches!(line[0], Part::Place(_)))
    }

    fn branches<'s>(&mut self, mut cond: Word, mut then: &'s [Statement], mut otherwise: &'s [Statement]) {
        loop {
            self.out.text("if (");
            self.root(cond);
            self.out.text(")");
            let is_open = self.body(then, !otherwise.is_empty(), Loc::UNKNOWN);
            if otherwise.is_empty() {
                return if is_open {
                    self.out.line("end")
                };
            }
            self.out.text(if is_open { "end else" } else { "else" });
            let Some(Statement::If(next, next_then, next_otherwise)) = self.only(otherwise) else { break };
            self.out.text(" ");
            (cond, then, otherwise) = (*next, next_then, next_otherwise);
        }
        if self.body(otherwise, false, Loc::UNKNOWN) {
            self.out.line("end");
        }
    }

    fn conditional(&mut self, name: &str, branches: &[(ScopeId, Vec<Statement>); 2]) {
        let is_empty = |(scope, body): &(ScopeId, Vec<Statement>)| {
            body.is_empty() && self.module.scopes[*scope as usize].nets.is_empty()
        };
        let shown = [!is_empty(&branches[0]), !is_empty(&branches[1])];
        for (index, (scope, body)) in branches.iter().enumerate().filter(|&(index, _)| shown[index]) {
            match (index, shown[0]) {
                (0, _) => self.out.text("`ifdef ").line(name),
                (_, false) => self.out.text("`ifndef ").line(name),
                _ => self.out.line("`else"),
            }
            self.guarded(index == 1 && name == SYNTHESIS, |p| p.indented(|p| p.scope(*scope, body)));
        }
        if shown.contains(&true) {
            self.out.line("`endif");
        }
    }

    fn instance(&mut self, instance: &Instance) {
        let Some(symbol) = instance.bound else { return self.connections(instance) };
        self.out.comment(&format!(
            "A bind elsewhere makes the instance {}.",
            crate::verilog::names::commented(&instance.head)
        ));
        let aside = self.out.fresh();
        let module = std::mem::replace(&mut self.out, aside);
        self.guarded(false, |p| p.connections(instance));
        self.bound.push((symbol, std::mem::replace(&mut self.out, module).finish()));
    }

    fn connections(&mut self, instance: &Instance) {
        self.out.text(&instance.head);
        if instance.connections.is_empty() {
            return self.out.text(" ();").end(instance.loc);
        }
        self.out.text(" (").end(instance.loc);
        let column = instance.connections.iter().map(|(port, _)| port.len()).max().unwrap_or(0).min(40);
        self.list(&instance.connections, |p, (port, value)| {
            p.out.text(".").text(port).pad(column.saturating_sub(port.len())).text(" (");
            p.parts(std::slice::from_ref(value));
            p.out.text(")");
            Loc::UNKNOWN
        });
        self.out.line(");");
    }
}
