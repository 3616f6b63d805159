//! One design from several, as from the files of one command line.

use crate::clone::{Excerpt, Mapping, Outside};
use crate::{Attr, AttrKind, Body, Design, Ident, Loc, Op, OpRef, OpState, Result, ensure, ident};
use rustc_hash::FxHashMap;

impl Design {
    /// Adds a copy of each top-level op of `other`, and its sources.
    ///
    /// A symbol that this design has already gets a number, unless both have the same declaration for it.
    /// Returns the new names of those symbols.
    pub fn append(&mut self, other: &Design) -> Result<FxHashMap<Ident, Ident>> {
        let mut shift = 0;
        for file in other.sources.files() {
            shift = self.sources.add(file.name(), file.text())?.loc(0).offset() - file.loc(0).offset();
        }
        let added: Vec<OpRef> = other.ops().filter(|&op| !self.declares_alike(op)).collect();
        let taken = added.iter().filter_map(|op| op.symbol()).filter(|&name| self.lookup(name).is_some());
        let names = taken.map(|name| (name, self.symbol_free_in_both(other, name))).collect();
        let relocation = Relocation { shift, names };

        let mut mapping = Mapping::default();
        for op in added {
            let mut inner = op.walk().skip(1);
            ensure!(
                inner.all(|op| other.unit(op.id()).is_none()),
                op,
                "cannot be merged, since it holds modules"
            );
            let displaced = op.symbol().and_then(|name| Some((name, self.lookup(name)?.id())));
            let copies = match other.unit(op.id()) {
                Some(unit) => {
                    vec![self.add_unit(&OpState::of(op), relocation.of_body(unit.body), op.loc(), None)]
                }
                None => Excerpt::of_ops(&other.top, [op.id()]).paste(
                    &mut self.builder(),
                    &mut mapping,
                    Outside::Error,
                )?,
            };
            let all: Vec<Op> =
                copies.iter().flat_map(|&copy| self.top.op(copy).walk()).map(OpRef::id).collect();
            all.into_iter().for_each(|op| relocation.apply(&mut self.top, op));
            // Until it was renamed, the copy had this op's place in the symbol table.
            if let Some((name, own)) = displaced {
                self.top.set_attr(own, ident!("sym_name"), Attr::string(name));
            }
        }
        Ok(relocation.names)
    }

    /// Whether `op` is a bare declaration, such as that of a macro, and this design has the same.
    fn declares_alike(&self, op: OpRef) -> bool {
        let own = op.symbol().and_then(|name| self.lookup(name));
        op.regions().is_empty() && own.is_some_and(|own| own.name() == op.name() && own.attrs() == op.attrs())
    }

    fn symbol_free_in_both(&self, other: &Design, stem: Ident) -> Ident {
        let mut numbered = (0u32..).map(|number| Ident::from(format!("{stem}_{number}")));
        numbered.find(|&name| self.lookup(name).or(other.lookup(name)).is_none()).unwrap_or_default()
    }
}

/// What changes in an op that moves to another design.
struct Relocation {
    /// How far its source has moved among the files.
    shift: u32,
    /// The symbols that have new names.
    names: FxHashMap<Ident, Ident>,
}

impl Relocation {
    fn of_body(&self, body: &Body) -> Body {
        let mut copy = body.clone();
        copy.argument_locs_mut().for_each(|loc| *loc = self.of_loc(*loc));
        body.walk().for_each(|op| self.apply(&mut copy, op.id()));
        copy
    }

    fn apply(&self, body: &mut Body, op: Op) {
        body.set_loc(op, self.of_loc(body.op(op).loc()));
        let is_top_level = body.op(op).parent().is_some_and(|parent| parent.parent().is_none());
        let renamed = body.op(op).symbol().filter(|_| is_top_level).and_then(|name| self.names.get(&name));
        if let Some(&name) = renamed {
            body.set_attr(op, ident!("sym_name"), Attr::string(name));
        }
        for (name, value) in body.op(op).attrs().to_vec() {
            let new = self.of_attr(value);
            if new != value {
                body.set_attr(op, name, new);
            }
        }
    }

    fn of_loc(&self, loc: Loc) -> Loc {
        match loc.offset() {
            0 => loc,
            offset => Loc::at_offset(offset + self.shift).with_written(loc.written()),
        }
    }

    fn of_attr(&self, attr: Attr) -> Attr {
        let all = |items: &[Attr]| items.iter().map(|&item| self.of_attr(item)).collect::<Vec<_>>();
        match attr.kind() {
            _ if self.names.is_empty() => attr,
            AttrKind::Symbol([first, rest @ ..]) if let Some(name) = self.names.get(first) => {
                Attr::new(AttrKind::Symbol(&[&[*name], rest].concat()))
            }
            AttrKind::Array(items) => Attr::array(all(items)),
            AttrKind::Dialect(def, params, ty) => def.typed(&all(params), ty),
            _ => attr,
        }
    }
}
