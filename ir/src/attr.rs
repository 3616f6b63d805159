//! Interned attributes: the constant data of ops and types.

use crate::intern::{Interner, leak};
use crate::text::{Parser, Printer};
use crate::types::identified_by_address;
use crate::{Bits, Ident, Result, Type};
use std::fmt;
use std::num::NonZeroU32;
use std::sync::OnceLock;

static TABLE: Interner<AttrKind<'static>> = Interner::new();

/// Plain strings are most of a design's attributes. Each is the id of its text with this bit set,
/// and needs no entry.
const STRING: NonZeroU32 = NonZeroU32::new(1 << 31).unwrap();

/// A constant. Equal attributes are equal handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attr(NonZeroU32);

/// An entry of a dictionary.
pub type NamedAttr = (Ident, Attr);

/// What an [`Attr`] is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttrKind<'a> {
    /// `unit`, whose presence is all that it says.
    Unit,
    /// `42 : i8`, or `true`.
    Int(&'a Bits, Type),
    /// `1.5 : f64`, with the digits as they were written.
    Float(Ident, Type),
    /// `"text"`, mostly of type `none`.
    String(Ident, Type),
    /// A type.
    Type(Type),
    /// `[a, b]`
    Array(&'a [Attr]),
    /// `array<i32: 1, 2>`
    DenseArray(Type, &'a [Attr]),
    /// `{name = value}`, sorted by name.
    Dict(&'a [NamedAttr]),
    /// `@outer::@inner`
    Symbol(&'a [Ident]),
    /// `loc(…)`
    Location(Location<'a>),
    /// An attribute of a registered dialect, with its parameters, and its type or `none`.
    Dialect(&'static AttrDef, &'a [Attr], Type),
    /// Any other attribute as it was written, and its type or `none`.
    Opaque(Ident, Type),
}

/// A place in the sources from which a design was generated. Each [`Attr`] here is a location too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location<'a> {
    /// `unknown`
    Unknown,
    /// `"file":line:column`, and the line and column at which a range ends.
    File(Ident, u32, u32, Option<(u32, u32)>),
    /// `"name"` or `"name"(child)`
    Name(Ident, Option<Attr>),
    /// `callsite(callee at caller)`
    CallSite(Attr, Attr),
    /// `fused<metadata>[parts]`
    Fused(Option<Attr>, &'a [Attr]),
}

impl Attr {
    /// Interns an attribute.
    pub fn new(kind: AttrKind) -> Self {
        match kind {
            AttrKind::String(text, Type::NONE) => Self(text.0 | STRING),
            _ => Self(TABLE.intern(kind, |entry| *entry == kind, || kind.leaked())),
        }
    }

    /// `unit`
    #[inline]
    pub fn unit() -> Self {
        static UNIT: OnceLock<Attr> = OnceLock::new();
        *UNIT.get_or_init(|| Self::new(AttrKind::Unit))
    }

    /// A signless integer as wide as `bits`.
    pub fn bits(bits: &Bits) -> Self {
        Self::new(AttrKind::Int(bits, Type::int(bits.width())))
    }

    /// A signless integer.
    pub fn int(width: u32, value: u64) -> Self {
        // Bit positions and the numbers of keywords are asked for again and again.
        static SMALL: [[OnceLock<Attr>; 64]; 2] = [const { [const { OnceLock::new() }; 64] }; 2];
        let intern = || Self::bits(&Bits::from_u64(width, value));
        match (width, value) {
            (32 | 64, ..64) => *SMALL[width as usize / 64][value as usize].get_or_init(intern),
            _ => intern(),
        }
    }

    /// `true` or `false`.
    pub fn bool(value: bool) -> Self {
        Self::int(1, value.into())
    }

    /// A string.
    pub fn string(text: impl Into<Ident>) -> Self {
        Self(text.into().0 | STRING)
    }

    /// `@name`
    pub fn symbol(name: impl Into<Ident>) -> Self {
        Self::new(AttrKind::Symbol(&[name.into()]))
    }

    /// An array.
    pub fn array(items: impl IntoIterator<Item = Attr>) -> Self {
        Self::new(AttrKind::Array(&Vec::from_iter(items)))
    }

    /// A dictionary. The names must differ.
    pub fn dict(entries: impl IntoIterator<Item = NamedAttr>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|&(name, _)| name);
        Self::new(AttrKind::Dict(&entries))
    }

    /// What the attribute is made of.
    pub fn kind(self) -> AttrKind<'static> {
        self.plain_string().map_or_else(|| *TABLE.get(self.0), |text| AttrKind::String(text, Type::NONE))
    }

    #[inline]
    fn plain_string(self) -> Option<Ident> {
        NonZeroU32::new(self.0.get().checked_sub(STRING.get())?).map(Ident)
    }

    /// The type of a typed attribute, or `none`.
    pub fn ty(self) -> Type {
        use AttrKind::*;
        match self.kind() {
            Int(_, ty) | Float(_, ty) | String(_, ty) | Dialect(_, _, ty) | Opaque(_, ty) => ty,
            _ => crate::Type::NONE,
        }
    }

    /// The bits of an integer.
    pub fn as_bits(self) -> Option<&'static Bits> {
        if let AttrKind::Int(bits, _) = self.kind() { Some(bits) } else { None }
    }

    /// The unsigned value of an integer, if it fits.
    pub fn as_u64(self) -> Option<u64> {
        self.as_bits()?.to_u64()
    }

    /// The text of a string.
    #[inline]
    pub fn as_string(self) -> Option<Ident> {
        let typed = || if let AttrKind::String(text, _) = self.kind() { Some(text) } else { None };
        self.plain_string().or_else(typed)
    }

    /// The type that a type attribute holds.
    pub fn as_type(self) -> Option<Type> {
        if let AttrKind::Type(ty) = self.kind() { Some(ty) } else { None }
    }

    /// The name in `@name`.
    pub fn as_symbol(self) -> Option<Ident> {
        if let AttrKind::Symbol(&[name]) = self.kind() { Some(name) } else { None }
    }

    /// The items of an array, dense or not.
    pub fn as_array(self) -> Option<&'static [Attr]> {
        match self.kind() {
            AttrKind::Array(items) | AttrKind::DenseArray(_, items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a dictionary.
    pub fn as_dict(self) -> Option<&'static [NamedAttr]> {
        if let AttrKind::Dict(entries) = self.kind() { Some(entries) } else { None }
    }

    /// The entry called `name`, if this is a dictionary that has one.
    pub fn get(self, name: Ident) -> Option<Attr> {
        find(self.as_dict()?, name)
    }

    /// The parameters, if this is an attribute of `def`.
    pub fn params(self, def: &AttrDef) -> Option<&'static [Attr]> {
        match self.kind() {
            AttrKind::Dialect(found, params, _) if found == def => Some(params),
            _ => None,
        }
    }

    /// Calls `visit` on this attribute and on all that it holds, but not within types.
    pub fn walk(self, mut visit: impl FnMut(Attr)) {
        let mut pending = smallvec::SmallVec::<[Attr; 8]>::from_slice(&[self]);
        while let Some(attr) = pending.pop() {
            visit(attr);
            match attr.kind() {
                AttrKind::Array(items) | AttrKind::Dialect(_, items, _) => {
                    pending.extend(items.iter().rev().copied());
                }
                AttrKind::Dict(entries) => pending.extend(entries.iter().rev().map(|entry| entry.1)),
                _ => {}
            }
        }
    }
}

#[inline]
pub(crate) fn find(entries: &[NamedAttr], name: Ident) -> Option<Attr> {
    entries.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl AttrKind<'_> {
    fn leaked(self) -> AttrKind<'static> {
        use {self::Location as Place, AttrKind::*};
        match self {
            Unit => Unit,
            Int(bits, ty) => Int(Box::leak(Box::new(bits.clone())), ty),
            Float(digits, ty) => Float(digits, ty),
            String(text, ty) => String(text, ty),
            Type(ty) => Type(ty),
            Array(items) => Array(leak(items)),
            DenseArray(ty, items) => DenseArray(ty, leak(items)),
            Dict(entries) => Dict(leak(entries)),
            Symbol(path) => Symbol(leak(path)),
            Dialect(def, params, ty) => Dialect(def, leak(params), ty),
            Opaque(text, ty) => Opaque(text, ty),
            Location(place) => Location(match place {
                Place::Unknown => Place::Unknown,
                Place::File(file, line, column, end) => Place::File(file, line, column, end),
                Place::Name(name, child) => Place::Name(name, child),
                Place::CallSite(callee, caller) => Place::CallSite(callee, caller),
                Place::Fused(metadata, parts) => Place::Fused(metadata, leak(parts)),
            }),
        }
    }
}

impl From<Type> for Attr {
    fn from(ty: Type) -> Self {
        Self::new(AttrKind::Type(ty))
    }
}

impl From<Location<'_>> for Attr {
    fn from(location: Location) -> Self {
        Self::new(AttrKind::Location(location))
    }
}

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&Printer::to_string(|printer| printer.attr(*self)))
    }
}

impl fmt::Debug for Attr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads the parameters of a dialect's attribute, given the attribute's type or `none`.
type ParseParams = fn(&mut Parser, Type) -> Result<Vec<Attr>>;

/// Describes one kind of attribute of a dialect. Declare it as a `static`.
pub struct AttrDef {
    pub(crate) name: &'static str,
    pub(crate) parse: ParseParams,
    pub(crate) print: fn(&mut Printer, &[Attr]),
    pub(crate) wrapped: bool,
}

impl AttrDef {
    /// An attribute written `#dialect.name…`. `parse` and `print` handle what follows the name.
    pub const fn new(name: &'static str, parse: ParseParams, print: fn(&mut Printer, &[Attr])) -> Self {
        Self { name, parse, print, wrapped: false }
    }

    /// Has it written `#dialect<name…>`, as MLIR does where no `<` follows the name.
    pub const fn wrapped(mut self) -> Self {
        self.wrapped = true;
        self
    }

    /// The name, with its dialect.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The attribute of this kind with these parameters and no type.
    pub fn with(&'static self, params: &[Attr]) -> Attr {
        self.typed(params, Type::NONE)
    }

    /// The attribute of this kind with these parameters and this type.
    pub fn typed(&'static self, params: &[Attr], ty: Type) -> Attr {
        Attr::new(AttrKind::Dialect(self, params, ty))
    }
}

identified_by_address!(AttrDef);
