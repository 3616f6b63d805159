//! Interned types.

use crate::intern::{Interner, leak};
use crate::text::{Parser, Printer};
use crate::{Attr, Ident, Result, limits};
use smallvec::SmallVec;
use std::fmt;
use std::num::NonZeroU32;

static TABLE: Interner<Entry> = Interner::new();

/// Ids below this one are signless integers, which need no table.
const NONE: u32 = limits::WIDTH + 1;

struct Entry {
    kind: TypeKind<'static>,
    bits: Option<u64>,
    canonical: Option<Type>,
}

/// The type of a value. Equal types are equal handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// A short list of types.
pub type Types = SmallVec<[Type; 4]>;

/// What a [`Type`] is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind<'a> {
    /// `iN`
    Int(u32),
    /// `siN`
    Signed(u32),
    /// `uiN`
    Unsigned(u32),
    /// `none`
    None,
    /// `(inputs) -> results`
    Function(&'a [Type], &'a [Type]),
    /// A type of a registered dialect, with its parameters.
    Dialect(&'static TypeDef, &'a [Attr]),
    /// Any other type, as it was written.
    Opaque(Ident),
}

impl Type {
    /// `i1`
    pub const BIT: Self = Self(1);
    /// `none`
    pub const NONE: Self = Self(NONE);

    /// `iN`. Panics past [`limits::WIDTH`].
    pub const fn int(width: u32) -> Self {
        assert!(width <= limits::WIDTH, "integer type is wider than the limit");
        Self(width)
    }

    /// Interns a type.
    pub fn new(kind: TypeKind) -> Self {
        let make = || {
            let (kind, bits, canonical) = match kind {
                TypeKind::Dialect(def, params) => {
                    let canonical = (def.canonical)(params);
                    (TypeKind::Dialect(def, leak(params)), (def.bits)(params), canonical)
                }
                TypeKind::Function(from, to) => (TypeKind::Function(leak(from), leak(to)), None, None),
                TypeKind::Signed(width) => (TypeKind::Signed(width), Some(width.into()), None),
                TypeKind::Unsigned(width) => (TypeKind::Unsigned(width), Some(width.into()), None),
                TypeKind::Opaque(text) => (TypeKind::Opaque(text), None, None),
                TypeKind::Int(_) | TypeKind::None => unreachable!("not in the table"),
            };
            Entry { kind, bits, canonical }
        };
        match kind {
            TypeKind::Int(width) => Self::int(width),
            TypeKind::None => Self::NONE,
            _ => Self(NONE + TABLE.intern(kind, |entry| entry.kind == kind, make).get()),
        }
    }

    fn entry(self) -> Option<&'static Entry> {
        Some(TABLE.get(NonZeroU32::new(self.0.checked_sub(NONE)?)?))
    }

    /// What the type is made of.
    pub fn kind(self) -> TypeKind<'static> {
        match self.entry() {
            Some(entry) => entry.kind,
            None if self == Self::NONE => TypeKind::None,
            None => TypeKind::Int(self.0),
        }
    }

    /// The type with every dialect's aliases resolved, at any depth.
    #[inline]
    pub fn canonical(self) -> Self {
        if self.0 <= NONE { self } else { self.unaliased() }
    }

    fn unaliased(self) -> Self {
        self.entry().and_then(|entry| entry.canonical).unwrap_or(self)
    }

    /// Whether the two differ in aliases at most.
    #[inline]
    pub fn matches(self, other: Self) -> bool {
        self == other || self.canonical() == other.canonical()
    }

    /// `N`, if this is `iN` or an alias of it.
    #[inline]
    pub fn as_int(self) -> Option<u32> {
        Some(self.canonical().0).filter(|&id| id < NONE)
    }

    /// The parameters, if this is a type of `def` or an alias of one.
    pub fn params(self, def: &TypeDef) -> Option<&'static [Attr]> {
        [self, self.canonical()].into_iter().find_map(|ty| match ty.kind() {
            TypeKind::Dialect(found, params) if found == def => Some(params),
            _ => None,
        })
    }

    /// The number of bits in a value of this type, if that is known.
    #[inline]
    pub fn bits(self) -> Option<u64> {
        if self.0 < NONE { Some(self.0.into()) } else { self.listed_bits() }
    }

    fn listed_bits(self) -> Option<u64> {
        self.entry()?.bits
    }

    /// [`Type::bits`], if a value of that many can be computed with: see [`limits::WIDTH`].
    #[inline]
    pub fn width(self) -> Option<u32> {
        self.bits().filter(|&bits| bits <= limits::WIDTH.into()).map(|bits| bits as u32)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&Printer::to_string(|printer| printer.ty(*self)))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Describes one kind of type of a dialect. Declare it as a `static`: its address is its identity.
pub struct TypeDef {
    pub(crate) name: &'static str,
    pub(crate) parse: fn(&mut Parser) -> Result<Type>,
    pub(crate) print: fn(&mut Printer, &[Attr]),
    bits: fn(&[Attr]) -> Option<u64>,
    canonical: fn(&[Attr]) -> Option<Type>,
}

impl TypeDef {
    /// A type called `dialect.name`. `parse` and `print` handle what follows the name.
    pub const fn new(
        name: &'static str,
        parse: fn(&mut Parser) -> Result<Type>,
        print: fn(&mut Printer, &[Attr]),
    ) -> Self {
        Self { name, parse, print, bits: |_| None, canonical: |_| None }
    }

    /// Sets how the number of bits follows from the parameters.
    pub const fn bits(mut self, bits: fn(&[Attr]) -> Option<u64>) -> Self {
        self.bits = bits;
        self
    }

    /// Sets how to resolve aliases. `canonical` returns `None` where there is none to resolve.
    pub const fn canonical(mut self, canonical: fn(&[Attr]) -> Option<Type>) -> Self {
        self.canonical = canonical;
        self
    }

    /// The name, with its dialect.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The type of this kind with these parameters.
    pub fn with(&'static self, params: &[Attr]) -> Type {
        Type::new(TypeKind::Dialect(self, params))
    }
}

/// Makes descriptors compare and hash by address.
macro_rules! identified_by_address {
    ($def:ty) => {
        impl PartialEq for $def {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }
        impl Eq for $def {}
        impl std::hash::Hash for $def {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state)
            }
        }
    };
}
pub(crate) use identified_by_address;
identified_by_address!(TypeDef);
