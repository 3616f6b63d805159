//! A module on its way to Verilog: nets, statements, and the scopes that hold them.

use super::graph::Graph;
use super::names::Namespace;
use gatewright_dialects::sv::Attribute;
use gatewright_dialects::word::Word;
use gatewright_ir::{Ident, Loc};
use smallvec::SmallVec;
use std::ops::Range;

pub(super) type NetId = usize;
/// The module is scope 0. Each region within it is another.
pub(super) type ScopeId = u32;

pub(super) struct Module {
    pub(super) name: Ident,
    pub(super) loc: Loc,
    pub(super) comment: Option<Ident>,
    pub(super) attributes: Vec<Attribute>,
    /// The declaration of each parameter.
    pub(super) parameters: Vec<String>,
    pub(super) unused_parameters: Vec<Ident>,
    /// Whether a tool may take it as its top.
    pub(super) is_visible: bool,
    /// The ports come first.
    pub(super) nets: Vec<Net>,
    pub(super) graph: Graph,
    pub(super) expression_attributes: rustc_hash::FxHashMap<Word, Vec<Attribute>>,
    pub(super) scopes: Vec<Scope>,
    /// The expressions that one process computes, after the wires that they use.
    pub(super) deep: Vec<Word>,
    pub(super) statements: Vec<Statement>,
    pub(super) namespace: Namespace,
}

#[derive(Default)]
pub(super) struct Scope {
    /// The scope in which its nets are declared: itself, unless it is within a process.
    pub(super) home: ScopeId,
    pub(super) nets: Vec<NetId>,
    /// The expressions that have wires here, each after those that it uses.
    pub(super) wires: Vec<Word>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NetKind {
    Input,
    Output,
    InOut,
    Wire,
    Variable,
    /// Something in another module, which is named but not declared.
    Remote,
}

/// The bits of a net or expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Fixed(u32),
    /// Verilog text, in terms of parameters.
    Symbolic(Ident),
    /// A string, a real number, or anything else that is no vector.
    None,
}

pub(super) struct Net {
    pub(super) name: Ident,
    pub(super) kind: NetKind,
    pub(super) width: Width,
    /// For a memory, how many words of `width` it has.
    pub(super) depth: Option<u64>,
    /// For a packed array, the bits of an element.
    pub(super) stride: Option<u32>,
    pub(super) loc: Loc,
    pub(super) attributes: Vec<Attribute>,
    pub(super) waivers: Vec<&'static str>,
}

impl Net {
    pub(super) fn new(name: Ident, kind: NetKind, width: Width, loc: Loc) -> Self {
        Self {
            name,
            kind,
            width,
            depth: None,
            stride: None,
            loc,
            attributes: Vec::new(),
            waivers: Vec::new(),
        }
    }
}

/// Bits of a net that can be assigned to.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) net: NetId,
    /// For a memory, which word; `None` is the memory itself.
    pub(super) address: Option<Word>,
    /// The lowest bit and how many; `None` is all of them.
    pub(super) bits: Option<(Word, u32)>,
}

impl Place {
    pub(super) fn whole(net: NetId) -> Self {
        Self { net, address: None, bits: None }
    }

    pub(super) fn words(self) -> impl Iterator<Item = Word> {
        self.address.into_iter().chain(self.bits.map(|(low, _)| low))
    }
}

/// A piece of a line.
pub(super) enum Part {
    Static(&'static str),
    Text(Box<str>),
    Name(Ident),
    /// A space at which the line may be wrapped.
    Break,
    Expression(Word),
    /// An expression within text that is not ours, which may not read it at all.
    Quoted(Word),
    Place(Place),
}

pub(super) type Line = SmallVec<[Part; 3]>;

/// A line from parts of any kind.
macro_rules! parts {
    ($($part:expr),* $(,)?) => { smallvec::smallvec![$($crate::verilog::model::Part::from($part)),*] };
}
pub(super) use parts;

macro_rules! into_parts {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for Part {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
into_parts!(&'static str => Static, String => Text, Ident => Name, Word => Expression, Place => Place);

pub(super) enum Statement {
    /// One line, without its `;`.
    Line(Line, Loc),
    /// Text that may have several lines, and needs no `;`.
    Verbatim(Line),
    If(Word, Vec<Statement>, Vec<Statement>),
    /// A head such as `always @(posedge clock)`, and what it governs.
    Block(Line, Vec<Statement>, Loc),
    /// A head, and a [`Statement::Block`] for each branch.
    Case(Line, Vec<Statement>),
    IfDef(String, [(ScopeId, Vec<Statement>); 2]),
    /// What synthesis must not see.
    Simulation(Vec<Statement>),
    /// What causes these Verilator warnings by design.
    Waived(Vec<&'static str>, Vec<Statement>),
    Instance(Box<Instance>),
    /// Within a process, the place of those of these expressions that get a variable.
    Define(Range<u32>),
}

pub(super) struct Instance {
    /// Attributes, module, parameters and name.
    pub(super) head: String,
    pub(super) connections: Vec<(Ident, Part)>,
    pub(super) loc: Loc,
    /// Its inner symbol, if a `bind` elsewhere writes it.
    pub(super) bound: Option<Ident>,
}

impl Part {
    pub(super) fn words(&self) -> impl Iterator<Item = Word> {
        let (word, place) = match *self {
            Self::Expression(word) | Self::Quoted(word) => (Some(word), None),
            Self::Place(place) => (None, Some(place)),
            _ => (None, None),
        };
        word.into_iter().chain(place.into_iter().flat_map(Place::words))
    }
}

/// The macro that synthesis tools define.
pub(super) const SYNTHESIS: &str = "SYNTHESIS";

/// Calls `visit` on each expression of `statements`, and says whether only simulation needs it.
pub(super) fn each_expression(statements: &[Statement], mut visit: impl FnMut(Word, bool)) {
    let mut pending = vec![(statements, false)];
    while let Some((statements, simulation)) = pending.pop() {
        let mut part = |part: &Part| part.words().for_each(|word| visit(word, simulation));
        for statement in statements {
            match statement {
                Statement::Line(line, _) | Statement::Verbatim(line) => line.iter().for_each(&mut part),
                Statement::If(cond, then, otherwise) => {
                    part(&Part::Expression(*cond));
                    pending.extend([(&then[..], simulation), (otherwise, simulation)]);
                }
                Statement::Block(head, body, _) | Statement::Case(head, body) => {
                    head.iter().for_each(&mut part);
                    pending.push((body, simulation));
                }
                Statement::IfDef(name, [(_, then), (_, otherwise)]) => {
                    pending.extend([(&then[..], simulation), (otherwise, simulation || name == SYNTHESIS)]);
                }
                Statement::Simulation(body) => pending.push((body, true)),
                Statement::Waived(_, body) => pending.push((body, simulation)),
                Statement::Instance(instance) => {
                    instance.connections.iter().for_each(|(_, value)| part(value))
                }
                Statement::Define(_) => {}
            }
        }
    }
}

/// Appends a statement, sharing the guard of the one before where both are for simulation.
pub(super) fn append(statements: &mut Vec<Statement>, statement: Statement) {
    match (statements.last_mut(), statement) {
        (Some(Statement::Simulation(last)), Statement::Simulation(more)) => last.extend(more),
        (_, statement) => statements.push(statement),
    }
}

/// Builds a statement around `bodies`. If all that they do is for simulation, so is the whole.
pub(super) fn enclose<const N: usize>(
    bodies: [Vec<Statement>; N],
    build: impl FnOnce([Vec<Statement>; N]) -> Statement,
) -> Statement {
    let mut acting =
        bodies.iter().flatten().filter(|statement| !matches!(statement, Statement::Define(_))).peekable();
    if acting.peek().is_none() || !acting.all(|statement| matches!(statement, Statement::Simulation(_))) {
        return build(bodies);
    }
    let unguard =
        |statement| if let Statement::Simulation(inner) = statement { inner } else { vec![statement] };
    Statement::Simulation(vec![build(bodies.map(|body| body.into_iter().flat_map(unguard).collect()))])
}
