//! Source files, and positions in them.

use crate::{Attr, Diagnostic, Result, limits};
use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};

/// Where an op comes from: a position in the text that was read, and the `loc(…)` written there.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Loc {
    /// Counts through all of a design's [`Sources`]. Line and column are found when asked for.
    offset: Option<NonZeroU32>,
    written: Option<Attr>,
}

impl Loc {
    /// No place.
    pub const UNKNOWN: Self = Self { offset: None, written: None };

    /// The position as a number, which a parser can leave in an attribute for a later check.
    #[doc(hidden)]
    pub fn offset(self) -> u32 {
        self.offset.map_or(0, NonZeroU32::get)
    }

    /// The position that has this [offset](Loc::offset).
    #[doc(hidden)]
    pub fn at_offset(offset: u32) -> Self {
        Self { offset: NonZeroU32::new(offset), written: None }
    }

    /// The location attribute that the front end gave, if any.
    pub fn written(self) -> Option<Attr> {
        self.written
    }

    /// The same position, with a location attribute.
    #[inline]
    pub fn with_written(self, written: Option<Attr>) -> Self {
        Self { written, ..self }
    }
}

/// The text of one input.
pub struct SourceFile {
    name: String,
    text: String,
    base: u32,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, less any byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The position of a byte of [`SourceFile::text`].
    #[inline]
    pub fn loc(&self, offset: usize) -> Loc {
        let offset = self.base + offset.min(self.text.len()) as u32;
        Loc { offset: NonZeroU32::new(offset), written: None }
    }
}

/// The files from which a design was read. Cheap to clone.
#[derive(Clone, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

/// A [`Loc`] as people count.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Position<'a> {
    /// The name of the file.
    pub file: &'a str,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The text from the start of the line to the end of the file.
    pub(crate) rest: &'a str,
}

impl Sources {
    /// Adds a file. Fails past [`limits::SOURCE_BYTES`].
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> Result<Arc<SourceFile>> {
        let (name, mut text) = (name.into(), text.into());
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // Lines that end in CR alone would all be one, and the first comment would swallow them.
        if memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| text.as_bytes().get(at + 1) != Some(&b'\n')) {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let base = self.files.last().map_or(1, |last| last.base + last.text.len() as u32 + 1);
        if u64::from(base) + text.len() as u64 > limits::SOURCE_BYTES {
            let limit = limits::SOURCE_BYTES;
            return Err(Diagnostic::new(format!("{name} is past the limit of {limit} bytes of input")));
        }
        let file = Arc::new(SourceFile { name, text, base, line_starts: OnceLock::new() });
        self.files.push(file.clone());
        Ok(file)
    }

    /// Every file, in the order in which they were read.
    pub fn files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter().map(|file| &**file)
    }

    /// File, line and column of `loc`.
    pub fn position(&self, loc: Loc) -> Option<Position<'_>> {
        let offset = loc.offset?.get();
        let file = &self.files[self.files.partition_point(|file| file.base <= offset).checked_sub(1)?];
        let offset = Some(offset - file.base).filter(|&offset| offset as usize <= file.text.len())?;
        let starts = file.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', file.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        let start = starts[line - 1];
        let rest = &file.text[start as usize..];
        Some(Position { file: &file.name, line: line as u32, column: offset - start + 1, rest })
    }
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
