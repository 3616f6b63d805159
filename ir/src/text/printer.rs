//! Writing tokens, types, attributes and locations.

use super::Quoted;
use super::strings::is_word;
use crate::{Attr, AttrKind, Bits, Ident, Location, NamedAttr, Type, TypeKind};
use rustc_hash::FxHashMap;
use std::fmt::{Display, Write};

/// The alias of each attribute, and of each type as a type attribute, that has one.
pub(super) type AliasNames<'a> = FxHashMap<Attr, &'a str>;

/// Writes tokens, types and attributes. Its methods chain.
pub struct Printer<'a> {
    pub(super) out: String,
    pub(super) aliases: Option<&'a AliasNames<'a>>,
    /// A space is due, if anything more is written.
    pub(super) spaced: bool,
}

/// Methods that return `self` or hand it to a closure, and so cannot be reached through `Deref`.
macro_rules! chained_methods {
    () => {
        /// Calls `item` on each of `items`, with commas between them.
        pub fn list<T>(
            &mut self,
            items: impl IntoIterator<Item = T>,
            mut item: impl FnMut(&mut Self, T),
        ) -> &mut Self {
            for (index, value) in items.into_iter().enumerate() {
                if index > 0 {
                    self.text(", ");
                }
                item(self, value);
            }
            self
        }

        /// Types, with commas between them.
        pub fn types(&mut self, types: impl IntoIterator<Item = Type>) -> &mut Self {
            self.list(types, |p, ty| _ = p.ty(ty))
        }

        /// A space, unless nothing follows. Several in a row make one.
        pub fn space(&mut self) -> &mut Self {
            self.spaced = true;
            self
        }

        /// Text as it stands.
        pub fn text(&mut self, text: &str) -> &mut Self {
            self.flush().push_str(text);
            self
        }

        /// Anything that displays, such as a number or a [`Quoted`] string.
        pub fn display(&mut self, value: impl Display) -> &mut Self {
            _ = write!(self.flush(), "{value}");
            self
        }

        /// A bare word if the name is one, or else a string.
        pub fn name(&mut self, name: Ident) -> &mut Self {
            if is_word(&name) { self.text(&name) } else { self.display(Quoted(&name)) }
        }

        /// `@name`
        pub fn symbol(&mut self, name: Ident) -> &mut Self {
            self.text("@").name(name)
        }

        /// A type.
        pub fn ty(&mut self, ty: Type) -> &mut Self {
            self.write_type(ty, "");
            self
        }

        /// An attribute.
        pub fn attr(&mut self, attr: Attr) -> &mut Self {
            self.write_attr(attr, true);
            self
        }

        /// An attribute without its type, where the reader knows that.
        pub fn attr_without_type(&mut self, attr: Attr) -> &mut Self {
            self.write_attr(attr, false);
            self
        }
    };
}
pub(super) use chained_methods;

impl<'a> Printer<'a> {
    pub(super) fn new(aliases: Option<&'a AliasNames<'a>>) -> Self {
        Self { out: String::new(), aliases: aliases.filter(|aliases| !aliases.is_empty()), spaced: false }
    }

    pub(crate) fn to_string(print: impl for<'p> FnOnce(&'p mut Self) -> &'p mut Self) -> String {
        std::mem::take(&mut print(&mut Self::new(None)).out)
    }

    chained_methods!();

    pub(super) fn flush(&mut self) -> &mut String {
        if std::mem::take(&mut self.spaced) {
            self.out.push(' ');
        }
        &mut self.out
    }

    /// A type within one of `dialect`, whose own types leave out `!dialect.` there.
    pub fn ty_within(&mut self, ty: Type, dialect: &str) -> &mut Self {
        self.write_type(ty, dialect);
        self
    }

    /// A size or position, as [`Parser::integer`](super::Parser::integer) reads it. Any other
    /// attribute is written without its type.
    pub fn size(&mut self, size: Attr) -> &mut Self {
        match size.as_u64() {
            Some(number) => self.display(number),
            None => self.attr_without_type(size),
        }
    }

    /// `(inputs) -> results`
    pub fn signature(&mut self, inputs: &[Type], results: &[Type]) -> &mut Self {
        self.text("(").types(inputs.iter().copied()).text(") -> ");
        match *results {
            [only] if !matches!(only.kind(), TypeKind::Function(..)) => self.ty(only),
            _ => self.text("(").types(results.iter().copied()).text(")"),
        }
    }

    /// `{name = value, flag}`, sorted by name.
    pub fn dict(&mut self, entries: impl IntoIterator<Item = NamedAttr>) -> &mut Self {
        let mut entries = smallvec::SmallVec::<[_; 8]>::from_iter(entries);
        entries.sort_unstable_by_key(|entry| entry.0);
        self.text("{").list(entries, |p, (name, value)| {
            p.name(name);
            if value != Attr::unit() {
                p.text(" = ").attr(value);
            }
        });
        self.text("}")
    }

    fn alias(&self, attr: impl FnOnce() -> Attr) -> Option<&'a str> {
        self.aliases?.get(&attr()).copied()
    }

    pub(super) fn write_type(&mut self, ty: Type, within: &str) {
        if let Some(alias) = self.alias(|| ty.into()) {
            self.text(alias);
            return;
        }
        match ty.kind() {
            TypeKind::Int(width) => self.text("i").display(width),
            TypeKind::Signed(width) => self.text("si").display(width),
            TypeKind::Unsigned(width) => self.text("ui").display(width),
            TypeKind::None => self.text("none"),
            TypeKind::Function(inputs, results) => self.signature(inputs, results),
            TypeKind::Opaque(text) => self.text(&text),
            TypeKind::Dialect(def, params) => {
                match def.name.split_once('.') {
                    Some((dialect, name)) if dialect == within => self.text(name),
                    _ => self.text("!").text(def.name),
                };
                (def.print)(self, params);
                self
            }
        };
    }

    pub(super) fn write_attr(&mut self, attr: Attr, typed: bool) {
        if let (Some(alias), false) = (self.alias(|| attr), matches!(attr.kind(), AttrKind::Location(_))) {
            self.text(alias);
            return;
        }
        match attr.kind() {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int(bits, Type::BIT) => {
                self.display(!bits.is_zero());
                return;
            }
            AttrKind::Int(bits, ty) => self.integer(bits, !matches!(ty.kind(), TypeKind::Unsigned(_))),
            AttrKind::Float(text, _) | AttrKind::Opaque(text, _) => self.text(&text),
            AttrKind::String(text, _) => self.display(Quoted(&text)),
            AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => {
                // A bare integer has 64 bits.
                self.text("[").list(items, |p, &item| {
                    p.write_attr(item, item.as_bits().is_none() || item.ty() != Type::int(64))
                });
                self.text("]")
            }
            AttrKind::DenseArray(ty, items) => {
                self.text("array<").ty(ty).text(if items.is_empty() { "" } else { ": " });
                self.list(items, |p, &item| p.write_attr(item, false)).text(">")
            }
            AttrKind::Dict(entries) => self.dict(entries.iter().copied()),
            AttrKind::Symbol(path) => path
                .iter()
                .enumerate()
                .fold(&mut *self, |p, (index, &name)| p.text(if index > 0 { "::" } else { "" }).symbol(name)),
            AttrKind::Location(_) => self.text("loc(").bare_location(attr).text(")"),
            AttrKind::Dialect(def, params, _) => {
                match def.name.split_once('.').filter(|_| def.wrapped) {
                    Some((dialect, name)) => self.text("#").text(dialect).text("<").text(name),
                    None => self.text("#").text(def.name),
                };
                (def.print)(self, params);
                self.text(if def.wrapped { ">" } else { "" })
            }
        };
        if typed && attr.ty() != Type::NONE {
            self.text(" : ").ty(attr.ty());
        }
    }

    fn integer(&mut self, bits: &Bits, signed: bool) -> &mut Self {
        let negative = signed && bits.is_negative();
        let magnitude = if negative { -bits } else { bits.clone() };
        self.text(if negative { "-" } else { "" });
        // Decimal takes quadratic time.
        if magnitude.significant_bits() > 4096 {
            self.display(format_args!("{magnitude:#X}"))
        } else {
            self.display(magnitude)
        }
    }

    fn bare_location(&mut self, attr: Attr) -> &mut Self {
        if let Some(alias) = self.alias(|| attr) {
            return self.text(alias);
        }
        let AttrKind::Location(location) = attr.kind() else { return self.text("unknown") };
        match location {
            Location::Unknown => self.text("unknown"),
            Location::File(file, line, column, end) => {
                self.display(format_args!("{}:{line}:{column}", Quoted(&file)));
                match end {
                    Some((last, column)) if last == line => self.display(format_args!(" to :{column}")),
                    Some((last, column)) => self.display(format_args!(" to {last}:{column}")),
                    None => self,
                }
            }
            Location::Name(name, None) => self.display(Quoted(&name)),
            Location::Name(name, Some(child)) => {
                self.display(Quoted(&name)).text("(").bare_location(child).text(")")
            }
            Location::CallSite(callee, caller) => {
                self.text("callsite(").bare_location(callee).text(" at ").bare_location(caller).text(")")
            }
            Location::Fused(metadata, parts) => {
                self.text("fused");
                metadata.inspect(|&metadata| _ = self.text("<").attr(metadata).text(">"));
                self.text("[").list(parts, |p, &part| _ = p.bare_location(part)).text("]")
            }
        }
    }
}
