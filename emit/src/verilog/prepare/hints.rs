//! Names for the wires that the design gives none: each is named after what it feeds.
//!
//! | The wire is | Its name |
//! |---|---|
//! | `state == 3'h2` | `_state_is_2` |
//! | The condition under which `count` changes | `_count_en` |
//! | The next value of `count` | `_count_next` |
//! | The condition of a mux in `result`, an index, an array | `_result_sel`, `_result_index`, `_result_table` |
//! | Any other part of `result` | `_result_term` |

use super::graph::{Graph, Kind};
use super::model::{Action, Assignment, Module, Statement};
use gatewright_dialects::comb::Predicate;
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::{Ident, ident};

/// What an expression is to something that has a name.
#[derive(Clone, Copy)]
struct Purpose {
    of: Ident,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Enable,
    Next,
    Select,
    Index,
    Table,
    Term,
}

/// The first purpose that has been found for each expression.
pub(super) struct Hints(Vec<Option<Purpose>>);

impl Hints {
    pub(super) fn new(module: &Module) -> Self {
        let mut hints = Self(vec![None; module.graph.nodes.len()]);
        let mut pending = vec![&module.statements[..]];
        while let Some(statements) = pending.pop() {
            for statement in statements {
                hints.note_statement(module, &statement.action);
                statement.action.each_body(|body| pending.push(body));
            }
        }
        for index in (0..hints.0.len()).rev() {
            hints.note_arguments(&module.graph, Word(index as u32));
        }
        hints
    }

    fn note(&mut self, word: Word, of: Ident, role: Role) {
        self.0[word.0 as usize].get_or_insert(Purpose { of, role });
    }

    fn note_statement(&mut self, module: &Module, action: &Action) {
        if let Action::Instance(instance) = action {
            let connected = instance.connections.iter().filter_map(|&(port, word)| Some((port, word?)));
            return connected.for_each(|(port, word)| self.note(word, port, Role::Term));
        }
        let role = match action {
            Action::Assign { kind: Assignment::Nonblocking, .. } => Role::Next,
            Action::If { .. } => Role::Enable,
            Action::Case(_) => Role::Select,
            _ => Role::Term,
        };
        if let Some(of) = subject(module, action) {
            action.each_word(|word| self.note(word, of, role));
        }
    }

    fn note_arguments(&mut self, graph: &Graph, word: Word) {
        let Some(own) = self.0[word.0 as usize] else { return };
        let (of, inherited) = match graph[word].hint.filter(|&hint| is_meaningful(hint)) {
            Some(hint) => (hint, Role::Term),
            None => {
                (own.of, if matches!(own.role, Role::Enable | Role::Select) { own.role } else { Role::Term })
            }
        };
        for (position, &arg) in graph.args(word).iter().enumerate() {
            let role = match (graph[word].kind, position) {
                (Kind::Prim(Prim::Mux), 0) => Role::Select,
                (Kind::Prim(Prim::Select { .. }), 0) => Role::Table,
                (Kind::Prim(Prim::Select { .. }) | Kind::Word(_) | Kind::Reference { .. }, _) => Role::Index,
                _ if graph.width(arg) == 1 => inherited,
                _ => Role::Term,
            };
            self.note(arg, of, role);
        }
    }

    /// A name for the wire of an expression.
    pub(super) fn name(&self, module: &Module, word: Word) -> Ident {
        if let Some(name) = comparison(module, word) {
            return name.into();
        }
        let Some(Purpose { of, role }) = self.0[word.0 as usize] else { return ident!("_GEN") };
        let role = match role {
            Role::Enable => "en",
            Role::Next => "next",
            Role::Select => "sel",
            Role::Index => "index",
            Role::Table => "table",
            Role::Term => "term",
        };
        ["_", stem(&of), "_", role].concat().into()
    }
}

/// The net that a statement assigns first, or else a word for what it does.
fn subject<'m>(module: &'m Module, mut action: &'m Action) -> Option<Ident> {
    loop {
        match action {
            &Action::Assign { target, .. } => return name_of(module, target),
            Action::Assertion(assertion) => return Some(assertion.label.unwrap_or(ident!("check"))),
            Action::Task(_) => return Some(ident!("message")),
            Action::Process(_) | Action::IfDef { .. } | Action::Generate(_) => return None,
            _ => {}
        }
        let mut first: Option<&Statement> = None;
        action.each_body(|body| first = first.or(body.first()));
        action = &first?.action;
    }
}

fn name_of(module: &Module, word: Word) -> Option<Ident> {
    match module.graph[word].kind {
        Kind::Net(net) | Kind::Reference { net, .. } => Some(module.nets[net].name),
        _ => module.graph[word].hint.filter(|&hint| is_meaningful(hint)),
    }
}

/// `_state_is_2` or `_state_is_not_2`
fn comparison(module: &Module, word: Word) -> Option<String> {
    let verb = match module.graph[word].kind {
        Kind::Prim(Prim::Compare(Predicate::Eq)) => "is",
        Kind::Prim(Prim::Compare(Predicate::Ne)) => "is_not",
        _ => return None,
    };
    let &[value, constant] = module.graph.args(word) else { return None };
    let number = module.graph.bits(constant)?.to_u64().filter(|&number| number < 1 << 16)?;
    let name = name_of(module, value).filter(|name| !name.starts_with('_'))?;
    Some(format!("_{name}_{verb}_{number}"))
}

/// A name without what Chisel puts around it: `count` for `_count_T_2`.
fn stem(name: &str) -> &str {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_');
    unnumbered.strip_suffix("_T").unwrap_or(name).trim_start_matches('_')
}

/// Whether a hint says more than `_T_2` and `_GEN_5` do.
pub(super) fn is_meaningful(hint: Ident) -> bool {
    !hint.starts_with('_') || !stem(&hint).is_empty() && !hint.starts_with("_GEN")
}
