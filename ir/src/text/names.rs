//! Choosing the SSA names that the printer writes.

use super::strings::continues_name;
use crate::{Attr, Block, Body, Ident, OpRef, Value, ident};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;

/// An interface of ops whose signature names the arguments of their first block, as a module's
/// ports do. The printer prefers these names to any others.
pub struct ArgumentNames(pub fn(OpRef) -> Vec<Ident>);

#[derive(Clone, Copy, Default)]
pub(super) enum Name {
    /// An unresolved back edge, or the result of an erased op.
    #[default]
    Missing,
    Number(u32),
    Text(Ident),
}

/// The name that an SSA name implies for a register, wire or port.
pub(super) fn implied(ssa_name: &str) -> &str {
    if ssa_name.starts_with(|c: char| c.is_ascii_digit()) { "" } else { ssa_name }
}

/// A name for every value of a body. `owner` is the unit that has the body.
pub(super) fn assign(body: &Body, owner: Option<OpRef>) -> SecondaryMap<Value, Name> {
    let mut namer = Namer {
        body,
        names: SecondaryMap::new(),
        taken: Default::default(),
        suffixes: Default::default(),
        next: 0,
    };
    body.blocks(body.root()).iter().for_each(|&block| namer.arguments(block, owner));
    for op in body.walk() {
        let declared = op.def().defines(ident!("name")).then(|| op.attr(ident!("name"))).flatten();
        op.results()
            .for_each(|value| namer.name(value, body.name(value).or(declared.and_then(Attr::as_string))));
        op.regions()
            .iter()
            .flat_map(|&region| body.blocks(region))
            .for_each(|&block| namer.arguments(block, Some(op)));
    }
    namer.names
}

struct Namer<'a> {
    body: &'a Body,
    names: SecondaryMap<Value, Name>,
    taken: FxHashSet<Ident>,
    suffixes: FxHashMap<Ident, u32>,
    next: u32,
}

impl Namer<'_> {
    fn arguments(&mut self, block: Block, parent: Option<OpRef>) {
        let declared =
            parent.and_then(|op| Some(op.def().interface::<ArgumentNames>()?.0(op))).unwrap_or_default();
        for (index, &value) in self.body.arguments(block).iter().enumerate() {
            self.name(value, declared.get(index).copied().or(self.body.name(value)));
        }
    }

    fn name(&mut self, value: Value, hint: Option<Ident>) {
        let Some(stem) = hint.filter(|hint| !hint.is_empty()).map(legal) else {
            self.names[value] = Name::Number(self.next);
            self.next += 1;
            return;
        };
        let mut name = stem;
        while !self.taken.insert(name) {
            let suffix = self.suffixes.entry(stem).or_default();
            name = format!("{stem}_{suffix}").into();
            *suffix += 1;
        }
        self.names[value] = Name::Text(name);
    }
}

fn legal(hint: Ident) -> Ident {
    let starts_well = !implied(&hint).is_empty();
    if starts_well && hint.bytes().all(continues_name) {
        return hint;
    }
    let text = hint.replace(|c| !u8::try_from(c).is_ok_and(continues_name), "_");
    format!("{}{text}", if starts_well { "" } else { "_" }).into()
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("<<undefined>>"),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}
