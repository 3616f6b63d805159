//! Interned strings.

use crate::intern::Interner;
use std::cmp::Ordering;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Deref;

static TABLE: Interner<Box<str>> = Interner::new();

/// An interned string: four bytes, compared in one instruction, and ordered by its text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ident(NonZeroU32);

/// The [`Ident`] of a literal, interned once.
///
/// ```
/// use gatewright_ir::{Ident, ident};
/// assert_eq!(ident!("sym_name"), Ident::new("sym_name"));
/// ```
#[macro_export]
macro_rules! ident {
    ($text:literal) => {{
        static IDENT: std::sync::OnceLock<$crate::Ident> = std::sync::OnceLock::new();
        *IDENT.get_or_init(|| $crate::Ident::new($text))
    }};
}

impl Ident {
    /// Interns `text`.
    pub fn new(text: &str) -> Self {
        Self(TABLE.intern(text, |entry| **entry == *text, || text.into()))
    }

    /// The text.
    pub fn as_str(self) -> &'static str {
        TABLE.get(self.0)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Ident {
    fn from(text: &T) -> Self {
        Self::new(text.as_ref())
    }
}

impl From<String> for Ident {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl Default for Ident {
    fn default() -> Self {
        ident!("")
    }
}

impl Deref for Ident {
    type Target = str;
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Ord for Ident {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Ident {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Ident {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
