//! Writes a module whose expressions have been named.

mod expression;
mod statement;
mod usage;
mod writer;

pub(super) use expression::operator;

use super::model::{Module, Net, NetId, NetKind, SYNTHESIS, ScopeId, Statement, Width};
use super::names::{Namespace, breaks_attribute, commented, is_cxx_word, starts_command};
use super::options::Style;
use gatewright_dialects::sv::Attribute;
use gatewright_dialects::word::Word;
use gatewright_ir::{Ident, Loc, Sources, ident};
use itertools::Itertools;
use usage::{Guard, Usage};
use writer::{BREAK, Writer};

/// More than most modules need, since room that is never written costs nothing.
const BYTES_FOR_A_NET: usize = 200;

pub(super) struct ModuleText {
    pub(super) text: String,
    /// The text of each instance that a `bind` writes, by its inner symbol.
    pub(super) bound: Vec<(Ident, String)>,
}

struct Printer<'a> {
    module: &'a Module,
    style: &'a Style,
    out: Writer<'a>,
    namespace: Namespace,
    usage: Usage,
    /// The warnings that are switched off at this point.
    waivers: Vec<&'static str>,
    bound: Vec<(Ident, String)>,
}

pub(super) fn module(mut module: Module, sources: &Sources, style: &Style) -> ModuleText {
    let namespace = std::mem::replace(&mut module.namespace, Namespace::new(style));
    let (out, usage) = (Writer::new(sources, style), Usage::new(&module));
    let mut printer =
        Printer { module: &module, style, out, namespace, usage, waivers: Vec::new(), bound: Vec::new() };
    printer.out.expect(BYTES_FOR_A_NET * module.nets.len());
    printer.header();
    let before = printer.out.len();
    printer.indented(|p| p.scope(0, &module.statements));
    if style.fill_empty_modules && printer.out.len() == before {
        printer.indented(|p| p.out.line("wire _unused_body = 1'b0;"));
    }
    printer.out.line("endmodule");
    ModuleText { text: printer.out.finish(), bound: printer.bound }
}

/// `(* a, b = c *) `, for the attributes that are not comments.
pub(super) fn attribute_prefix(attributes: &[Attribute]) -> String {
    let mut plain = attributes.iter().filter(|attribute| !is_comment(attribute)).peekable();
    if plain.peek().is_some() {
        format!("(* {} *) ", plain.map(attribute_text).format(", "))
    } else {
        String::new()
    }
}

/// ` /* a */`, for those that are. Yosys allows none before an assignment, so there `all` are.
pub(super) fn attribute_suffix(attributes: &[Attribute], all: bool) -> String {
    if attributes.is_empty() {
        return String::new();
    }
    let comments = attributes.iter().filter(|attribute| all || is_comment(attribute));
    comments.map(|attribute| format!(" /* {} */", commented(&attribute_text(attribute)))).join("")
}

fn is_comment(attribute: &Attribute) -> bool {
    attribute.is_comment || breaks_attribute(&attribute_text(attribute))
}

fn attribute_text(attribute: &Attribute) -> String {
    attribute
        .expression
        .map_or_else(|| attribute.name.to_string(), |value| format!("{} = {value}", attribute.name))
}

/// `[7:0] `, or nothing for one bit.
fn range<'w, 'a>(out: &'w mut Writer<'a>, net: &Net) -> &'w mut Writer<'a> {
    match (net.width, net.stride) {
        (Width::Fixed(width), Some(stride)) => {
            out.text("[").number(width / stride - 1).text(":0][").number(stride - 1).text(":0] ")
        }
        (Width::Fixed(width @ 2..), None) => out.text("[").number(width - 1).text(":0] "),
        (Width::Symbolic(width), _) => out.text("[").text(&width).text("-1:0] "),
        _ => out,
    }
}

impl Printer<'_> {
    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.out.depth += 1;
        stacker::maybe_grow(128 << 10, 2 << 20, || print(self));
        self.out.depth -= 1;
    }

    fn waived(&mut self, warnings: &[&'static str], print: impl FnOnce(&mut Self)) {
        let outer = self.waivers.len();
        for &warning in warnings {
            if !self.waivers.contains(&warning) {
                self.out.line(&format!("/* verilator lint_off {warning} */"));
                self.waivers.push(warning);
            }
        }
        print(self);
        for warning in self.waivers.split_off(outer) {
            self.out.line(&format!("/* verilator lint_on {warning} */"));
        }
    }

    fn header(&mut self) {
        let module = self.module;
        for line in module.comment.iter().flat_map(|comment| comment.lines()) {
            let line = commented(line);
            let guard = if starts_command(line.trim_start()) { ": " } else { "" };
            self.out.comment(&format!("{guard}{line}"));
        }
        let is_port =
            |&net: &NetId| matches!(module.nets[net].kind, NetKind::Input | NetKind::Output | NetKind::InOut);
        let ports: Vec<NetId> = (0..module.nets.len())
            .take_while(is_port)
            .filter(|&net| module.nets[net].width != Width::Fixed(0))
            .collect();
        let is_reserved = module.is_visible && ports.iter().any(|&net| is_cxx_word(module.nets[net].name));
        self.waived(if is_reserved { &["SYMRSVDWORD"] } else { &[] }, |p| {
            p.out
                .text(&attribute_prefix(&module.attributes))
                .text("module ")
                .text(&module.name)
                .text(&attribute_suffix(&module.attributes, false));
            if !module.parameters.is_empty() {
                p.out.line(" #(");
                p.list(&module.parameters, |p, parameter| (p.out.text(parameter), Loc::UNKNOWN).1);
                p.out.text(")");
            }
            if ports.is_empty() {
                return p.out.text(";").end(module.loc);
            }
            p.out.text(" (").end(module.loc);
            p.ports(&ports);
            p.out.line(");");
        });
    }

    /// Items, a line each, with commas between them.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut item: impl FnMut(&mut Self, T) -> Loc) {
        let mut items = items.into_iter().peekable();
        self.indented(|p| {
            while let Some(next) = items.next() {
                let loc = item(p, next);
                p.out.text(if items.peek().is_some() { "," } else { "" }).end(loc);
            }
        });
    }

    fn ports(&mut self, ports: &[NetId]) {
        let mut scratch = self.out.fresh();
        let lengths =
            ports.iter().map(|&net| range(&mut scratch, &self.module.nets[net]).discard()).collect_vec();
        let column = lengths.iter().copied().max().unwrap_or(0);
        self.list(ports.iter().zip(lengths), |p, (&net, length)| {
            let net = &p.module.nets[net];
            p.out.text(match net.kind {
                NetKind::Input => "input  ",
                NetKind::Output => "output ",
                _ => "inout  ",
            });
            p.out.text(if p.style.wire_in_ports { "wire " } else { "" });
            range(&mut p.out, net).pad(column - length).text(&net.name);
            net.loc
        });
    }

    /// The declarations, wires and statements of a scope, and then a sink for its unused bits.
    fn scope(&mut self, id: ScopeId, statements: &[Statement]) {
        let (module, start) = (self.module, self.out.len());
        let scope = &module.scopes[id as usize];
        let nets = scope.nets.iter().copied().filter(|&net| module.nets[net].width != Width::Fixed(0));
        nets.clone().for_each(|net| self.declare(net, None));
        let (simulated, mut synthesised): (Vec<Word>, Vec<Word>) = scope
            .wires
            .iter()
            .partition(|&&word| module.graph[word].simulation && self.usage.guard == Guard::NONE);
        synthesised.iter().for_each(|&word| self.wire(word));
        if id == 0 && !module.deep.is_empty() {
            self.deep_logic();
            synthesised.extend(&module.deep);
        }
        if !simulated.is_empty() {
            self.simulation(|p| simulated.iter().for_each(|&word| p.wire(word)));
        }
        if id == 0 && self.out.len() > start && !statements.is_empty() {
            self.out.line("");
        }
        self.statements(statements);

        let wires = |words: &[Word]| {
            words.iter().filter_map(|&word| module.graph[word].net).map(|net| net as usize).collect_vec()
        };
        let inputs = module
            .nets
            .iter()
            .enumerate()
            .filter(|(_, net)| id == 0 && matches!(net.kind, NetKind::Input | NetKind::InOut));
        let mut unused =
            self.usage.unused(module, inputs.map(|(net, _)| net).chain(nets).chain(wires(&synthesised)));
        unused.extend(
            module.unused_parameters.iter().filter(|_| id == 0).map(|name| format!("{name} == {name}")),
        );
        self.sink(&unused);
        let unused = self.usage.unused(module, wires(&simulated));
        if !unused.is_empty() {
            self.simulation(|p| p.sink(&unused));
        }
    }

    /// Prints behind `ifndef SYNTHESIS`, unless that is so already.
    fn simulation(&mut self, print: impl FnOnce(&mut Self)) {
        if self.usage.guard.is_simulation {
            return print(self);
        }
        self.out.text("`ifndef ").line(SYNTHESIS);
        self.guarded(true, |p| p.indented(print));
        self.out.line("`endif");
    }

    /// Prints under one more condition of the preprocessor.
    fn guarded(&mut self, is_simulation: bool, print: impl FnOnce(&mut Self)) {
        let outer = self.usage.enter(is_simulation);
        print(self);
        self.usage.guard = outer;
    }

    fn deep_logic(&mut self) {
        let module = self.module;
        let net = |word: Word| module.graph[word].net.expect("it has been named") as usize;
        module.deep.iter().for_each(|&word| self.declare(net(word), None));
        self.out.line(if self.style.always_comb { "always_comb begin" } else { "always @* begin" });
        self.indented(|p| module.deep.iter().for_each(|&word| p.assignment(word)));
        self.out.line("end");
    }

    /// `name = expression;`
    fn assignment(&mut self, word: Word) {
        let net = &self.module.nets[self.module.graph[word].net.expect("it has been named") as usize];
        self.out.text(&net.name);
        self.definition(word);
        self.out.text(";").end(net.loc);
    }

    fn wire(&mut self, word: Word) {
        let net = self.module.graph[word].net.expect("a wire has a net") as usize;
        self.declare(net, Some(word).filter(|_| self.style.declaration_assignments));
        if !self.style.declaration_assignments {
            self.out.text("assign ");
            self.assignment(word);
        }
    }

    fn declare(&mut self, id: NetId, value: Option<Word>) {
        let net = &self.module.nets[id];
        self.usage.declare(id);
        self.waived(&net.waivers, |p| {
            p.out.text(&attribute_prefix(&net.attributes));
            p.out.text(if net.kind == NetKind::Wire { "wire " } else { "reg  " });
            range(&mut p.out, net).text(&net.name);
            net.depth.inspect(|depth| _ = p.out.text(" [0:").number(depth - 1).text("]"));
            value.inspect(|&word| p.definition(word));
            p.out.text(&attribute_suffix(&net.attributes, false)).text(";").end(net.loc);
        });
    }

    /// Reads bits that nothing else does, since an unused bit is no fault of the design.
    fn sink(&mut self, unused: &[String]) {
        if !unused.is_empty() {
            let name = self.namespace.fresh(ident!("_unused"));
            self.out.text("wire ").text(&name).text(" = &{1'b0");
            unused.iter().for_each(|bits| _ = self.out.text(",").text(BREAK).text(bits));
            self.out.text("};").end(Loc::UNKNOWN);
        }
    }
}
