//! Lines: indentation, wrapping and location comments.

use crate::verilog::names::{commented, starts_command};
use crate::verilog::options::{Locations, Style};
use gatewright_ir::{Attr, AttrKind, Loc, Location, Sources};
use itertools::Itertools;
use std::io::Write;

/// Within a line, a space at which it may be wrapped.
pub(super) const BREAK: &str = "\u{1}";

/// The most places that one comment names.
const PLACES: usize = 8;
/// Past this depth, indentation would take quadratic room and help no reader.
const DEEPEST: usize = 32;
const SPACES: [u8; 2 * DEEPEST + 4] = [b' '; _];

pub(super) struct Writer<'a> {
    done: Vec<u8>,
    line: Vec<u8>,
    pub(super) depth: usize,
    sources: &'a Sources,
    style: &'a Style,
}

impl<'a> Writer<'a> {
    pub(super) fn new(sources: &'a Sources, style: &'a Style) -> Self {
        Self { done: Vec::new(), line: Vec::new(), depth: 0, sources, style }
    }

    /// Makes room for this many bytes.
    pub(super) fn expect(&mut self, bytes: usize) {
        self.done.reserve(bytes);
    }

    /// A writer like this one, with nothing written.
    pub(super) fn fresh(&self) -> Self {
        Self::new(self.sources, self.style)
    }

    pub(super) fn len(&self) -> usize {
        self.done.len()
    }

    pub(super) fn finish(mut self) -> String {
        self.done.shrink_to_fit();
        String::from_utf8(self.done).expect("only text has been written")
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.line.extend_from_slice(text.as_bytes());
        self
    }

    /// Drops the line so far, and returns its length.
    pub(super) fn discard(&mut self) -> usize {
        self.line.drain(..).len()
    }

    pub(super) fn pad(&mut self, spaces: usize) -> &mut Self {
        self.line.resize(self.line.len() + spaces, b' ');
        self
    }

    pub(super) fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.text(itoa::Buffer::new().format(number.into()))
    }

    pub(super) fn format(&mut self, arguments: std::fmt::Arguments) -> &mut Self {
        _ = self.line.write_fmt(arguments);
        self
    }

    pub(super) fn line(&mut self, text: &str) {
        self.text(text).end(Loc::UNKNOWN);
    }

    /// A comment, on as many lines as it needs.
    pub(super) fn comment(&mut self, text: &str) {
        self.text("//");
        for word in text.split(' ').filter(|_| !text.is_empty()) {
            if self.line.len() > 2
                && self.line.len() + 1 + word.len() > self.style.line_length
                && !starts_command(word)
            {
                self.line("");
                self.text("//");
            }
            self.text(" ").text(word);
        }
        self.line("");
    }

    /// Ends the line, wrapping it where it is too long.
    pub(super) fn end(&mut self, loc: Loc) {
        let indent = 2 * self.depth.min(DEEPEST);
        if indent + self.line.len() <= self.style.line_length && !self.line.is_empty() {
            self.done.extend_from_slice(&SPACES[..indent]);
            self.done
                .extend(self.line.iter().map(|&byte| if byte == BREAK.as_bytes()[0] { b' ' } else { byte }));
        } else if !self.line.is_empty() {
            self.wrap(indent);
        }
        self.line.clear();
        if self.style.locations != Locations::None {
            self.locate(loc);
        }
        self.done.push(b'\n');
    }

    fn wrap(&mut self, indent: usize) {
        let (mut column, mut start) = (0, 0);
        for end in memchr::memchr_iter(BREAK.as_bytes()[0], &self.line).chain([self.line.len()]) {
            let piece = &self.line[std::mem::replace(&mut start, end + 1)..end];
            let spaces = match column {
                0 => indent,
                _ if column + 1 + piece.len() <= self.style.line_length => 1,
                _ => {
                    self.done.push(b'\n');
                    column = 0;
                    indent + 4
                }
            };
            self.done.extend_from_slice(&SPACES[..spaces]);
            self.done.extend_from_slice(piece);
            column += spaces + piece.len();
        }
    }

    /// The comment has a prefix, since Verilator reads one that starts with its name as a command.
    fn locate(&mut self, loc: Loc) {
        let read = || self.sources.position(loc).map(|position| position.to_string());
        let places = loc.written().map(places).filter(|places| !places.is_empty()).or_else(read);
        _ = match (places.map(|places| commented(&places)), self.style.locations) {
            (Some(places), Locations::Bracketed) => write!(self.done, "  // @[{places}]"),
            (Some(places), _) => write!(self.done, "  // at {places}"),
            (None, _) => Ok(()),
        };
    }
}

fn places(location: Attr) -> String {
    let mut pending = vec![location];
    let each = std::iter::from_fn(|| {
        let AttrKind::Location(location) = pending.pop()?.kind() else { return Some(None) };
        match location {
            Location::File(file, line, column, _) => return Some(Some(format!("{file}:{line}:{column}"))),
            Location::Name(name, None) if !name.is_empty() => return Some(Some(name.to_string())),
            Location::Name(_, child) => pending.extend(child),
            Location::CallSite(callee, caller) => pending.extend([caller, callee]),
            Location::Fused(_, parts) => pending.extend(parts.iter().take(PLACES).rev()),
            _ => {}
        }
        Some(None)
    });
    each.take(8 * PLACES).flatten().unique().take(PLACES).join(", ")
}
