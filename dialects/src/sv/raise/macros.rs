//! The preprocessor's part: `ifdef`s, macros, and verbatim text.

use crate::comb::Logic;
use crate::sv::{self, MacroDecl};
use gatewright_ir::{Attr, Bits, Body, Builder, Design, Ident, Loc, Op, OpRef, Point, Result, Scope};
use gatewright_ir::{ensure, ident};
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

/// The words by which a statement checks something.
const CHECKS: &[&str] = &["assert", "assume", "$error", "$fatal"];

/// The system functions with which designs make up initial values.
const RANDOM: &[&str] = &["random", "urandom", "urandom_range"];

/// Where text has been dropped.
#[derive(Clone, Default, Debug)]
#[doc(hidden)]
pub struct Dropped {
    /// Statements that neither change a value nor check one, such as prints.
    pub observers: Vec<Loc>,
    /// Statements that check something.
    pub assertions: Vec<Loc>,
    /// Statements that may change a value, and expressions that have been taken as zero.
    pub ignored: Vec<Loc>,
}

impl Dropped {
    /// Adds what has been dropped elsewhere.
    pub fn extend(&mut self, other: &Self) {
        self.observers.extend(&other.observers);
        self.assertions.extend(&other.assertions);
        self.ignored.extend(&other.ignored);
    }
}

/// The macros that are defined, and their texts.
#[derive(Clone, Default, Debug)]
#[doc(hidden)]
pub struct Macros {
    texts: FxHashMap<String, String>,
    /// Whether text that may affect a value is [ignored](Dropped::ignored), and no error.
    ignores_text: bool,
}

impl Macros {
    /// The macros of `defines`, each `NAME` or `NAME=TEXT`, and those that the design defines
    /// outside its modules. Also returns where other text stands there.
    pub fn of<'a>(
        design: &Design,
        defines: impl IntoIterator<Item = &'a str>,
        ignores_text: bool,
    ) -> Result<(Self, Dropped)> {
        let define = |define: &str| {
            define
                .split_once('=')
                .map_or((define.into(), "1".into()), |(name, text)| (name.into(), text.into()))
        };
        let mut macros = Self { texts: defines.into_iter().map(define).collect(), ignores_text };
        let mut dropped = Dropped::default();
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
                usize::from(!macros.texts.contains_key(name(symbol.0).as_str()))
            } else if op.name() == "emit.fragment" {
                0
            } else {
                if let Some(definition) = op.get::<sv::MacroDef>() {
                    macros.texts.insert(name(definition.name.0).to_string(), definition.text.to_string());
                } else if let Some(sv::Verbatim { text, .. }) = op.get() {
                    let rest = macros.read_directives(&text);
                    // Outside a module, only these reach into one.
                    if has_word(&rest, &["bind", "defparam"]) {
                        macros.ignore(op, &mut dropped)?;
                    } else if !rest.trim().is_empty() {
                        dropped.observers.push(op.loc());
                    }
                }
                continue;
            };
            pending.extend(op.inner_ops(region).collect_vec().into_iter().rev());
        }
        Ok((macros, dropped))
    }

    /// Drops a statement that may affect a value, if that is allowed.
    fn ignore(&self, op: OpRef, dropped: &mut Dropped) -> Result<()> {
        ensure!(self.ignores_text, op, "has text that may affect an output, and cannot be simulated");
        dropped.ignored.push(op.loc());
        Ok(())
    }

    /// Acts on the directives in `text`, and returns the rest without comments or strings. If its
    /// conditions cannot be followed, they stay, and it defines nothing.
    fn read_directives(&mut self, text: &str) -> String {
        let text = without_comments(text).replace("\\\n", " ");
        if !has_plain_conditions(&text) {
            return text;
        }
        // For each open condition, whether this branch is taken, and whether any has been.
        let (mut rest, mut open) = (String::new(), Vec::<(bool, bool)>::new());
        for line in text.lines() {
            let (directive, after) = split_word(line.trim().strip_prefix('`').unwrap_or(""));
            let (name, body) = split_word(after.trim_start());
            let holds = directive == "else" || self.texts.contains_key(name) != (directive == "ifndef");
            match directive {
                "ifdef" | "ifndef" => open.push((holds, holds)),
                "elsif" | "else" => {
                    let (_, was_taken) = open.pop().unwrap_or_default();
                    open.push((holds && !was_taken, holds || was_taken));
                }
                "endif" => _ = open.pop(),
                _ if open.iter().any(|&(is_taken, _)| !is_taken) => {}
                "define" => _ = self.texts.insert(name.into(), body.trim().into()),
                "undef" => _ = self.texts.remove(name),
                "timescale" | "default_nettype" => {}
                _ => rest.extend([line, "\n"]),
            }
        }
        rest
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
                self.texts
                    .get(name)
                    .map_or_else(|| format!("{text}`{part}"), |body| format!("{text}{body}{after}"))
            });
        }
        text
    }

    /// Inlines the branch of each `ifdef` that is taken, makes constants of macros that are
    /// numbers, and erases statements of text. Returns where those stood that said anything.
    pub fn preprocess(&self, body: &mut Body, scope: Scope) -> Result<Dropped> {
        let (mut macros, mut dropped) = (Cow::Borrowed(self), Dropped::default());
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
                        usize::from(tested.is_some_and(|symbol| !macros.texts.contains_key(name(symbol.0))));
                    pending.extend(op.inner_ops(region).map(OpRef::id));
                    pending[start..].iter().for_each(|&inner| body.move_op(inner, Point::Before(id)));
                    body.erase(id)?;
                }
                "sv.macro.def" => {
                    let definition = op.view::<sv::MacroDef>();
                    macros.to_mut().texts.insert(name(definition.name.0).into(), definition.text.to_string());
                    body.erase(id)?;
                }
                "sv.macro.error" => return Err(op.error("is reached with the macros that are defined")),
                "sv.verbatim" | "sv.macro.ref" => {
                    let text = used.or(text).unwrap_or_default();
                    let has_directives = ["`if", "`define", "`undef"].iter().any(|word| text.contains(word));
                    let text = if has_directives { macros.to_mut().read_directives(&text) } else { text };
                    let text = without_comments(&macros.expand(&text));
                    let checks = has_word(&text, CHECKS);
                    dropped.assertions.extend(checks.then(|| op.loc()));
                    if !text.split(';').all(only_observes) {
                        self.ignore(op, &mut dropped)?;
                    } else if !checks && !text.trim().is_empty() {
                        dropped.observers.push(op.loc());
                    }
                    body.erase(id)?;
                }
                "sv.macro.ref.expr" | "sv.macro.ref.expr.se" | "sv.verbatim.expr" | "sv.verbatim.expr.se" => {
                    let fits = |value: &Bits| {
                        op.ty().as_int().is_some_and(|width| value.significant_bits() <= width)
                    };
                    let value = number(&macros.expand(&used.or(text).unwrap_or_default()));
                    match value.filter(|value| op.operands().is_empty() && fits(value)) {
                        Some(value) => replace_by_constant(body, id, &value)?,
                        None => self.ignore_value(body, id, &mut dropped)?,
                    }
                }
                "sv.system" if has_word(&op.view::<sv::System>().function, RANDOM) => {
                    self.ignore_value(body, id, &mut dropped)?;
                }
                _ => pending
                    .extend((0..op.regions().len()).flat_map(|region| op.inner_ops(region)).map(OpRef::id)),
            }
            pending[start..].reverse();
        }
        Ok(dropped)
    }

    /// Takes an expression as zero, if that is allowed. Otherwise it stays, as an unknown value.
    fn ignore_value(&self, body: &mut Body, op: Op, dropped: &mut Dropped) -> Result<()> {
        if self.ignores_text && body.op(op).ty().width().is_some() {
            dropped.ignored.push(body.op(op).loc());
            replace_by_constant(body, op, &Bits::zero(0))?;
        }
        Ok(())
    }
}

fn replace_by_constant(body: &mut Body, op: Op, value: &Bits) -> Result<()> {
    let ty = body.op(op).ty();
    let b = &mut Builder::before(body, op);
    let bits = b.constant(&value.resize(ty.width().unwrap_or(0)));
    let constant = b.cast(bits, ty);
    body.replace(op, &[constant])
}

/// Whether each `ifdef`, `else` and the like is a line of its own, and each ends within `text`.
fn has_plain_conditions(text: &str) -> bool {
    let mut depth = 0;
    for line in text.lines() {
        match line.split_whitespace().collect_vec()[..] {
            ["`ifdef" | "`ifndef", _] => depth += 1,
            ["`elsif", _] | ["`else"] if depth > 0 => {}
            ["`endif"] if depth > 0 => depth -= 1,
            _ if ["`if", "`els", "`endif"].iter().any(|word| line.contains(word)) => return false,
            _ => {}
        }
    }
    depth == 0
}

fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|c: char| !is_word(c)).any(|word| words.contains(&word))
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
