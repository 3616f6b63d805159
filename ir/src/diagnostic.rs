//! Errors and warnings that point at the source.

use crate::{Loc, Position, Sources};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::fmt;

/// The result of anything that can report a [`Diagnostic`].
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Returns an error at a [`Loc`], or at an op, unless a condition holds.
///
/// ```
/// use gatewright_ir::{Loc, Result, ensure};
/// fn check(loc: Loc, depth: u32) -> Result<()> {
///     ensure!(depth > 0, loc, "expected a depth of at least 1, found {depth}");
///     Ok(())
/// }
/// assert!(check(Loc::UNKNOWN, 0).is_err());
/// ```
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $at:expr, $($message:tt)+) => {
        if !$condition {
            return Err($at.error(format!($($message)+)));
        }
    };
}

/// How grave a [`Diagnostic`] is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Severity {
    /// The work cannot go on.
    Error,
    /// The work goes on.
    Warning,
    /// More about another diagnostic.
    Note,
    /// What to do about another diagnostic.
    Help,
}

/// A message with a place and notes.
///
/// It starts with a bare [`Loc`]. Entry points such as parsing and running passes call
/// [`Diagnostic::locate`] before they return one, so that it prints with its source line.
///
/// ```
/// let mut sources = gatewright_ir::Sources::default();
/// let file = sources.add("in.txt", "one\ntow")?;
/// let error = file.loc(4).error("unknown number").suggest("tow", ["one", "two"]).locate(&sources);
/// assert!(error.to_string().contains("in.txt:2:1") && error.to_string().contains("did you mean `two`?"));
/// # Ok::<(), gatewright_ir::Diagnostic>(())
/// ```
#[derive(Clone)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone)]
struct Parts {
    severity: Severity,
    message: String,
    loc: Loc,
    excerpt: Option<Excerpt>,
    notes: Vec<Diagnostic>,
}

/// The part of a source line around a position.
#[derive(Clone)]
struct Excerpt {
    file: String,
    line: u32,
    column: u32,
    text: String,
    caret: usize,
}

impl Loc {
    /// An error at this place.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::of(Severity::Error, self, message.into())
    }

    /// A warning at this place.
    pub fn warning(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::of(Severity::Warning, self, message.into())
    }
}

impl Diagnostic {
    /// An error that has no place in a file.
    pub fn new(message: impl Into<String>) -> Self {
        Loc::UNKNOWN.error(message)
    }

    fn of(severity: Severity, loc: Loc, message: String) -> Self {
        Self(Box::new(Parts { severity, message, loc, excerpt: None, notes: Vec::new() }))
    }

    /// Adds a note, which has its own place unless `loc` is [`Loc::UNKNOWN`].
    pub fn note(mut self, loc: Loc, message: impl Into<String>) -> Self {
        self.0.notes.push(Self::of(Severity::Note, loc, message.into()));
        self
    }

    /// Adds advice.
    pub fn help(mut self, message: impl Into<String>) -> Self {
        self.0.notes.push(Self::of(Severity::Help, Loc::UNKNOWN, message.into()));
        self
    }

    /// Adds "did you mean", if one of `known` is close to `written`.
    pub fn suggest<S: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        // A distance takes quadratic time, and nobody has typed a name this long.
        if written.len() > 200 {
            return self;
        }
        let near = known.into_iter().filter(|name| name.as_ref().len().abs_diff(written.len()) < 16);
        let distance =
            |name: &str| strsim::damerau_levenshtein(&written.to_lowercase(), &name.to_lowercase());
        let scored = near.map(|name| (distance(name.as_ref()), name.as_ref().to_owned()));
        match scored.min_by(|a, b| (a.0, a.1.len(), &a.1).cmp(&(b.0, b.1.len(), &b.1))) {
            Some((distance, name)) if distance <= written.len().div_ceil(3) => {
                self.help(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }

    /// Gives the diagnostic this place, unless it has one.
    pub fn or_at(mut self, loc: Loc) -> Self {
        if self.0.loc == Loc::UNKNOWN {
            self.0.loc = loc;
        }
        self
    }

    /// Looks up the source lines that the diagnostic and its notes point at, where not yet done.
    pub fn locate(mut self, sources: &Sources) -> Self {
        let notes = std::mem::take(&mut self.0.notes);
        self.0.notes = notes.into_iter().map(|note| note.locate(sources)).collect();
        if self.0.excerpt.is_none() {
            self.0.excerpt = sources.position(self.0.loc).map(Excerpt::new);
        }
        self
    }

    /// How grave it is.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The message alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place.
    pub fn loc(&self) -> Loc {
        self.0.loc
    }

    /// File, line and column, once located.
    pub fn position(&self) -> Option<Position<'_>> {
        let Excerpt { file, line, column, .. } = self.0.excerpt.as_ref()?;
        Some(Position { file, line: *line, column: *column, rest: "" })
    }

    /// The notes and advice.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.0.notes
    }

    /// The full text: message, source line, caret and notes.
    pub fn render(&self, colour: bool) -> String {
        let mut groups = vec![self.group()];
        if let Some(written) = self.0.loc.written() {
            let origin = Level::NOTE.message(format!("generated from {written}"));
            groups = groups.into_iter().map(|group| group.element(origin.clone())).collect();
        }
        for note in self.notes() {
            if note.0.excerpt.is_some() {
                groups.push(note.group());
            } else if let Some(last) = groups.pop() {
                groups.push(last.element(note.level().message(note.message())));
            }
        }
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }

    fn level(&self) -> Level<'static> {
        match self.0.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
            Severity::Help => Level::HELP,
        }
    }

    fn group(&self) -> Group<'_> {
        let group = Group::with_title(self.level().primary_title(self.message()));
        let Some(Excerpt { file, line, column, text, caret }) = &self.0.excerpt else { return group };
        let snippet = Snippet::source(text).line_start(*line as usize);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(*caret..*caret));
        if *caret + 1 == *column as usize {
            return group.element(snippet.path(file));
        }
        // The renderer would count the column from the start of the shortened line.
        let origin = Origin::path(file).line(*line as usize).char_column(*column as usize);
        group.element(origin).element(snippet)
    }
}

impl Excerpt {
    /// Generated files have lines of many kilobytes; this much is kept on each side of the caret.
    const MARGIN: usize = 100;

    fn new(Position { file, line, column, rest }: Position) -> Self {
        let caret = rest.floor_char_boundary(column as usize - 1);
        let start = rest.floor_char_boundary(caret.saturating_sub(Self::MARGIN));
        let near = &rest[start..rest.floor_char_boundary(caret + Self::MARGIN)];
        let text = near.lines().next().unwrap_or("").to_owned();
        Self { file: file.to_owned(), line, column, caret: (caret - start).min(text.len()), text }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}
