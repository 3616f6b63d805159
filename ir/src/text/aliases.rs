//! The `#name = …` and `!name = …` definitions of a file.

use crate::Attr;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// By name, with its `#` or `!`, in an order in which each uses only earlier ones.
pub(crate) type Aliases = IndexMap<Box<str>, Alias, FxBuildHasher>;

/// What an alias stands for, and what that would take to write out, so that limits can be kept.
#[derive(Clone, Copy)]
pub(crate) struct Alias {
    /// A type is held as a type attribute.
    pub(super) value: Attr,
    pub(super) depth: u32,
    pub(super) bytes: u64,
    /// Where its definition starts and ends in the text.
    pub(super) span: (usize, usize),
}
