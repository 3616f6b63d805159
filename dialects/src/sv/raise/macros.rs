//! The preprocessor's part: `ifdef`s, macros, and verbatim text.

use crate::comb::Logic;
use crate::sv::{self, MacroDecl};
use gatewright_ir::{Attr, Bits, Body, Builder, Design, Ident, Loc, OpRef, Point, Result, Scope, ident};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// How deep macros may refer to macros, and how long the result may be.
const DEPTH: u32 = 16;
const LENGTH: usize = 1 << 16;

/// The words with which a statement starts that changes no value.
const OBSERVERS: &[&str] = &[
    "assert",
    "assume",
    "cover",
    "restrict",
    "$display",
    "$write",
    "$fwrite",
    "$fdisplay",
    "$strobe",
    "$monitor",
    "$info",
    "$warning",
    "$error",
    "$fatal",
    "$finish",
    "$stop",
    "$fflush",
    "$dumpfile",
    "$dumpvars",
];

/// The macros that are defined, and their texts.
#[derive(Clone, Default, Debug)]
#[doc(hidden)]
pub struct Macros(FxHashMap<String, String>);

impl Macros {
    /// The macros of `defines`, each `NAME` or `NAME=TEXT`, and those that the design defines
    /// outside its modules. Also returns where other text stands there.
    pub fn of<'a>(design: &Design, defines: impl IntoIterator<Item = &'a str>) -> Result<(Self, Vec<Loc>)> {
        let define = |define: &str| {
            define
                .split_once('=')
                .map_or((define.into(), "1".into()), |(name, text)| (name.into(), text.into()))
        };
        let (mut macros, mut skipped) = (Self(defines.into_iter().map(define).collect()), Vec::new());
        let name = |symbol| {
            design
                .lookup(symbol)
                .and_then(OpRef::get::<MacroDecl>)
                .and_then(|it| it.verilog_name)
                .unwrap_or(symbol)
        };
        let mut pending = design.ops().collect_vec();
        pending.reverse();
        while let Some(op) = pending.pop() {
            let region = if let Some(sv::IfDef { name: symbol }) = op.get() {
                usize::from(!macros.0.contains_key(name(symbol.0).as_str()))
            } else if op.name() == "emit.fragment" {
                0
            } else {
                if let Some(definition) = op.get::<sv::MacroDef>() {
                    macros.0.insert(name(definition.name.0).to_string(), definition.text.to_string());
                } else if let Some(sv::Verbatim { text, .. }) = op.get() {
                    let rest = macros.read_directives(&text);
                    // Outside a module, only these reach into one.
                    if rest.split(|c: char| !is_word(c)).any(|word| matches!(word, "bind" | "defparam")) {
                        return Err(may_affect(op));
                    }
                    skipped.extend((!rest.trim().is_empty()).then(|| op.loc()));
                }
                continue;
            };
            pending.extend(op.inner_ops(region).collect_vec().into_iter().rev());
        }
        Ok((macros, skipped))
    }

    /// Acts on the definitions in `text`, and returns the rest without comments or strings.
    fn read_directives(&mut self, text: &str) -> String {
        let text = without_comments(text).replace("\\\n", " ");
        let is_conditional = text.contains("`if");
        let mut rest = String::new();
        for line in text.lines() {
            let (directive, after) = split_word(line.trim().strip_prefix('`').unwrap_or(""));
            let (name, body) = split_word(after.trim_start());
            match directive {
                "define" if !is_conditional => _ = self.0.insert(name.into(), body.trim().into()),
                "undef" if !is_conditional => _ = self.0.remove(name),
                "timescale" | "default_nettype" => {}
                _ => rest.extend([line, "\n"]),
            }
        }
        rest
    }

    /// The lines of `text` that its conditions keep. None unless each of those is a line, and ends within it.
    fn select_lines(&self, text: &str) -> Option<String> {
        let (mut kept, mut open) = (String::new(), Vec::new());
        for line in text.lines() {
            match line.split_whitespace().collect_vec()[..] {
                [test @ ("`ifdef" | "`ifndef"), name] => {
                    open.push(self.0.contains_key(name) == (test == "`ifdef"))
                }
                ["`else"] => *open.last_mut()? ^= true,
                ["`endif"] => _ = open.pop()?,
                _ if ["`if", "`els", "`endif", "`define", "`undef"]
                    .iter()
                    .any(|word| line.contains(word)) =>
                {
                    return None;
                }
                _ if open.contains(&false) => {}
                _ => kept.extend([line, "\n"]),
            }
        }
        open.is_empty().then_some(kept)
    }

    /// `text` with the macros that are defined put in.
    fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for _ in 0..DEPTH {
            if !text.contains('`') || text.len() > LENGTH {
                break;
            }
            let mut parts = text.split('`');
            let first = parts.next().unwrap_or_default().to_owned();
            text = parts.fold(first, |text, part| {
                let (name, after) = split_word(part);
                self.0
                    .get(name)
                    .map_or_else(|| format!("{text}`{part}"), |body| format!("{text}{body}{after}"))
            });
        }
        text
    }

    /// Inlines the branch of each `ifdef` that is taken, makes constants of macros that are
    /// numbers, and erases statements of text. Returns where those stood that said anything.
    pub(super) fn preprocess(&self, body: &mut Body, scope: Scope) -> Result<Vec<Loc>> {
        let (mut macros, mut skipped) = (Cow::Borrowed(self), Vec::new());
        let name = |symbol: Ident| MacroDecl::verilog_name(scope, symbol).as_str();
        let mut pending = body.ops(body.entry()).map(OpRef::id).collect_vec();
        pending.reverse();
        while let Some(id) = pending.pop() {
            let op = body.op(id);
            let start = pending.len();
            let tested = op
                .get()
                .map(|sv::IfDef { name }| name)
                .or_else(|| op.get().map(|sv::ProceduralIfDef { name }| name));
            let used = op
                .attr(ident!("macroName"))
                .and_then(Attr::as_symbol)
                .map(|symbol| format!("`{}", name(symbol)));
            let text =
                op.attr(ident!("format_string")).and_then(Attr::as_string).map(|text| text.to_string());
            match op.name() {
                "sv.ifdef" | "sv.ifdef.procedural" | "sv.ordered" => {
                    let region =
                        usize::from(tested.is_some_and(|symbol| !macros.0.contains_key(name(symbol.0))));
                    pending.extend(op.inner_ops(region).map(OpRef::id));
                    pending[start..].iter().for_each(|&inner| body.move_op(inner, Point::Before(id)));
                    body.erase(id)?;
                }
                "sv.macro.def" => {
                    let definition = op.view::<sv::MacroDef>();
                    macros.to_mut().0.insert(name(definition.name.0).into(), definition.text.to_string());
                    body.erase(id)?;
                }
                "sv.macro.error" => return Err(op.error("is reached with the macros that are defined")),
                "sv.verbatim" | "sv.macro.ref" => {
                    let text = used.or(text).unwrap_or_default();
                    let text = macros.select_lines(&without_comments(&text)).unwrap_or(text);
                    let has_directives =
                        ["`define", "`undef"].iter().any(|directive| text.contains(directive));
                    let text = if has_directives { macros.to_mut().read_directives(&text) } else { text };
                    let text = without_comments(&macros.expand(&text));
                    if !text.split(';').all(only_observes) {
                        return Err(may_affect(op));
                    }
                    skipped.extend((!text.trim().is_empty()).then(|| op.loc()));
                    body.erase(id)?;
                }
                "sv.macro.ref.expr" | "sv.macro.ref.expr.se" | "sv.verbatim.expr" | "sv.verbatim.expr.se" => {
                    let value = number(&macros.expand(&used.or(text).unwrap_or_default()))
                        .filter(|_| op.operands().is_empty());
                    if let Some((value, width)) = value
                        .zip(op.ty().as_int())
                        .filter(|(value, width)| value.significant_bits() <= *width)
                    {
                        let constant = Builder::before(body, id).constant(&value.resize(width));
                        body.replace(id, &[constant])?;
                    }
                }
                _ => pending
                    .extend((0..op.regions().len()).flat_map(|region| op.inner_ops(region)).map(OpRef::id)),
            }
            pending[start..].reverse();
        }
        Ok(skipped)
    }
}

fn may_affect(op: OpRef) -> gatewright_ir::Diagnostic {
    op.error("has text that may affect an output, and cannot be simulated")
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()))
}

/// Also empties strings.
fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(c) = text.chars().next() {
        text = if text.starts_with("//") {
            &text[text.find('\n').unwrap_or(text.len())..]
        } else if let Some(comment) = text.strip_prefix("/*") {
            kept.push(' ');
            comment.split_once("*/").map_or("", |(_, after)| after)
        } else if let Some(string) = text.strip_prefix('"') {
            kept += "\"\"";
            let mut is_escaped = false;
            string
                .split_once(|c| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = c == '\\';
                        c == '"'
                    }
                })
                .map_or("", |(_, after)| after)
        } else {
            kept.push(c);
            &text[c.len_utf8()..]
        };
    }
    kept
}

/// Whether a statement is empty, or an assertion or a print that assigns nothing.
fn only_observes(statement: &str) -> bool {
    let mut statement = statement.trim();
    if let Some(labelled) = split_word(statement).1.trim_start().strip_prefix(':') {
        statement = labelled.trim_start();
    }
    // Within parentheses, `<=` compares.
    let mut depth = 0i32;
    let assigns = statement.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth <= 0 && c == '='
    });
    statement.is_empty()
        || OBSERVERS.contains(&split_word(statement).0) && !assigns && !statement.contains('`')
}

/// The value of a literal such as `1`, `(1)` or `8'hff`.
fn number(text: &str) -> Option<Bits> {
    let text = text
        .trim_matches(|c: char| c.is_whitespace() || "()".contains(c))
        .replace('_', "")
        .to_ascii_lowercase();
    let Some((size, digits)) = text.split_once('\'') else { return Bits::parse(&text, 10) };
    let (base, digits) = digits.split_at_checked(1)?;
    let value = Bits::parse(digits, [2, 8, 10, 16]["bodh".find(base)?])?;
    (size.is_empty() || value.significant_bits() <= size.parse().ok()?).then_some(value)
}
