//! The syntax tree, as it is written: names are not resolved, and nothing has a width yet.

use super::literal::Number;
use super::property::TemporalAssertion;
use gatewright_dialects::sv::{CaseStyle, Edge, Timing};
use gatewright_ir::{Ident, Loc};

/// A compilation unit.
#[derive(Default)]
pub(super) struct Unit {
    /// The types and parameters that are declared outside of modules, each with its package if it is in one.
    pub(super) declarations: Vec<(Option<Ident>, Declaration)>,
    pub(super) modules: Vec<Module>,
    /// Every expression. They are kept flat, since a chain of operators may be of any length.
    pub(super) expressions: Vec<(Expression, Loc)>,
}

/// The position of an expression in [`Unit::expressions`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Expr(pub(super) u32);

impl Unit {
    pub(super) fn get(&self, expr: Expr) -> &Expression {
        &self.expressions[expr.0 as usize].0
    }

    pub(super) fn loc(&self, expr: Expr) -> Loc {
        self.expressions[expr.0 as usize].1
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Name {
    pub(super) text: Ident,
    pub(super) loc: Loc,
}

/// `(* name = text *)`
pub(super) type Attributes = Vec<(Ident, Option<Ident>)>;

pub(super) struct Module {
    pub(super) name: Name,
    pub(super) attributes: Attributes,
    /// The parameters and ports of the header, and then the body.
    pub(super) items: Vec<Item>,
}

pub(super) enum Item {
    Declaration(Declaration),
    Assign {
        target: Expr,
        value: Expr,
        attributes: Attributes,
    },
    Alias(Vec<Expr>),
    Process(Trigger, Statement, Attributes),
    Instance(Instance),
    /// A concurrent assertion, or a task that runs during elaboration.
    Statement(Statement),
}

/// Declares one or more names of one type.
pub(super) struct Declaration {
    pub(super) role: Role,
    pub(super) ty: DataType,
    pub(super) names: Vec<Declarator>,
    pub(super) attributes: Attributes,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Role {
    Input,
    Inout,
    Output {
        is_net: bool,
    },
    Net,
    Variable,
    /// A variable of a block that lives only while the block runs.
    Automatic,
    Parameter,
    LocalParameter,
    Typedef,
    /// A member of a struct or union.
    Field,
}

pub(super) struct Declarator {
    pub(super) name: Name,
    /// The unpacked dimensions, the outermost first.
    pub(super) dimensions: Vec<Dimension>,
    pub(super) value: Option<Expr>,
}

/// `[left:right]`, or `[left]` for so many elements from 0 up.
#[derive(Clone, Copy)]
pub(super) struct Dimension {
    pub(super) left: Expr,
    pub(super) right: Option<Expr>,
}

pub(super) struct DataType {
    pub(super) base: Base,
    /// What `signed` or `unsigned` says.
    pub(super) is_signed: Option<bool>,
    /// The packed dimensions, the outermost first.
    pub(super) dimensions: Vec<Dimension>,
    pub(super) loc: Loc,
}

pub(super) enum Base {
    /// No type is named, as in `input [7:0] a`.
    Implicit,
    /// `logic` or `reg`, or with two values `bit`.
    Bit {
        is_two_valued: bool,
    },
    /// `byte`, `int`, `integer` and the like, all of them signed.
    Integer {
        width: u32,
        is_two_valued: bool,
    },
    /// `real` or `string`, which only a parameter may have.
    Other,
    Named(Name),
    Record {
        is_union: bool,
        fields: Vec<Declaration>,
    },
    Enum {
        base: Option<Box<DataType>>,
        members: Vec<Declarator>,
    },
}

/// When a process runs.
pub(super) enum Trigger {
    Initial,
    /// `always_comb`
    Combinational,
    /// `always_latch`
    Latch,
    /// `always @*`
    AnyChange,
    Edges(Vec<(Edge, Expr)>),
}

pub(super) struct Instance {
    pub(super) module: Name,
    pub(super) name: Name,
    pub(super) parameters: Vec<Connection>,
    pub(super) ports: Vec<Connection>,
    pub(super) attributes: Attributes,
}

/// `.name(value)`, or a value by its position.
pub(super) struct Connection {
    pub(super) name: Option<Ident>,
    pub(super) value: Option<Expr>,
    pub(super) loc: Loc,
}

pub(super) struct Statement {
    pub(super) action: Action,
    pub(super) attributes: Attributes,
    pub(super) loc: Loc,
}

pub(super) enum Action {
    Block(Vec<Declaration>, Vec<Statement>),
    Assign {
        kind: Assignment,
        target: Expr,
        value: Expr,
    },
    Release(Expr),
    /// The arms of an `if` and its `else if`s, and the last `else`.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    Case(Case),
    For(Box<For>),
    /// A system task.
    Task(Ident, Vec<Expr>),
    Assertion(Box<Assertion>),
    Temporal(Box<TemporalAssertion>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assignment {
    Blocking,
    Nonblocking,
    Force,
}

pub(super) struct Case {
    pub(super) style: CaseStyle,
    /// `unique`, `unique0` or `priority`
    pub(super) qualifier: Option<Ident>,
    pub(super) selector: Expr,
    pub(super) arms: Vec<(Vec<Expr>, Statement)>,
    pub(super) default: Option<Box<Statement>>,
}

/// `for (ty counter = start; condition; counter = next) body`
pub(super) struct For {
    /// None if the counter is declared outside the loop.
    pub(super) ty: Option<DataType>,
    pub(super) counter: Name,
    pub(super) start: Expr,
    pub(super) condition: Expr,
    pub(super) next: Expr,
    pub(super) body: Statement,
}

pub(super) struct Assertion {
    pub(super) verb: Verb,
    pub(super) label: Option<Ident>,
    pub(super) sampling: Sampling,
    pub(super) condition: Expr,
    /// The statement after `else`.
    pub(super) on_failure: Option<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Assert,
    Assume,
    Cover,
}

#[derive(Clone, Copy)]
pub(super) enum Sampling {
    Immediate(Timing),
    /// `property (@(event) disable iff (disable) …)`
    Concurrent {
        event: Option<(Edge, Expr)>,
        disable: Option<Expr>,
    },
}

pub(super) enum Expression {
    Number(Box<Number>),
    Real(Ident),
    Text(Ident),
    Name(Ident),
    /// A field, or a step of a hierarchical name.
    Member(Expr, Ident),
    Select(Expr, Selector),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Concat(Vec<Expr>),
    /// A count, and a concatenation.
    Replicate(Expr, Expr),
    /// `{<<{…}}`, of a concatenation.
    Reverse(Expr),
    /// `'{…}`, whose items may name fields.
    Pattern(Vec<(Option<Ident>, Expr)>),
    /// `size'(value)` or `type'(value)`
    Cast(Expr, Expr),
    /// A system function, with its `$`.
    Call(Ident, Vec<Expr>),
    Attributed(Expr, Attributes),
}

#[derive(Clone, Copy)]
pub(super) enum Selector {
    /// `[index]`
    Index(Expr),
    /// `[left:right]`
    Range(Expr, Expr),
    /// `[base +: count]`
    Up(Expr, Expr),
    /// `[base -: count]`
    Down(Expr, Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
    /// `&a`, `|a` or `^a`
    Reduce(Binary),
}

/// `===` and `!==` are `==` and `!=` in two values. `~^`, `~&` and `~|` are complements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    Power,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    ShiftRightArithmetic,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    WildcardEqual,
    WildcardNotEqual,
    And,
    Xor,
    Xnor,
    Or,
    LogicalAnd,
    LogicalOr,
}
