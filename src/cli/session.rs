//! What every command shares: the registry, messages, and results on their way out.

use gatewright_ir::file::Staged;
use gatewright_ir::pass::PassManager;
use gatewright_ir::{Design, Diagnostic, Registry, Result};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    Undecided = 3,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum MessageFormat {
    /// With the source line and a caret
    Human,
    /// One JSON object a line
    Json,
}

pub(super) struct Session {
    format: MessageFormat,
    pub(super) registry: Arc<Registry>,
    colour: bool,
    pub(super) stdout: Stdout,
    pub(super) stderr: Stderr,
}

/// Standard output. It keeps its first failure, for the command to look at when it suits.
#[derive(Clone, Default)]
pub(super) struct Stdout(Arc<OnceLock<io::Error>>);

/// Standard error, for what a design prints there. It notes when its reader has gone.
#[derive(Clone, Default)]
pub(super) struct Stderr(Arc<AtomicBool>);

impl Session {
    pub(super) fn new(registry: Registry, format: MessageFormat) -> Self {
        let colour =
            io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            registry: Arc::new(registry),
            format,
            colour,
            stdout: Stdout::default(),
            stderr: Stderr::default(),
        }
    }

    /// Whether a write has failed, as one does when `head` has read enough.
    pub(super) fn has_lost_output(&self) -> bool {
        self.stdout.0.get().is_some() || self.stderr.0.load(Ordering::Relaxed)
    }

    /// Writes a diagnostic to standard error.
    pub(super) fn report(&self, diagnostic: &Diagnostic) {
        match self.format {
            MessageFormat::Human => self.log(&(diagnostic.render(self.colour) + "\n")),
            MessageFormat::Json => self.log(&format!("{}\n", json(diagnostic))),
        }
    }

    /// Writes text to standard error. If that fails, there is nowhere left to say so.
    pub(super) fn log(&self, text: &str) {
        _ = io::stderr().write_all(text.as_bytes());
    }

    /// Runs passes, and reports their warnings.
    pub(super) fn run_passes(&self, manager: &mut PassManager, design: &mut Design) -> Result<()> {
        let result = manager.run(design);
        manager.take_warnings().iter().for_each(|warning| self.report(warning));
        result
    }

    /// Writes a result to a file, whole or not at all; with no path or `-`, to standard output.
    pub(super) fn write(&self, path: Option<&Path>, parts: &[impl AsRef<[u8]>]) -> Result<()> {
        if let Some(path) = path.filter(|&path| path != Path::new("-")) {
            return Staged::new(path, parts).and_then(Staged::commit).map_err(cannot_write(path));
        }
        parts.iter().for_each(|part| self.stdout.attempt(|out| out.write_all(part.as_ref())));
        self.stdout.check()
    }
}

impl Stdout {
    fn attempt(&self, write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) {
        if self.0.get().is_none()
            && let Err(why) = write(&mut io::stdout())
        {
            self.0.get_or_init(|| why);
        }
    }

    /// Fails if anything has been lost, unless the reader has seen all that it wants, as with `| head`.
    pub(super) fn check(&self) -> Result<()> {
        self.attempt(Write::flush);
        let failure = self.0.get().filter(|why| why.kind() != io::ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), |why| Err(Diagnostic::new(format!("cannot write to standard output: {why}"))))
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush);
        Ok(())
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_closed =
            io::stderr().write_all(bytes).is_err_and(|why| why.kind() == io::ErrorKind::BrokenPipe);
        self.0.fetch_or(is_closed, Ordering::Relaxed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Diagnostic {
    move |why| Diagnostic::new(format!("cannot write {}: {why}", path.display()))
}

fn json(diagnostic: &Diagnostic) -> serde_json::Value {
    let position = diagnostic.position();
    serde_json::json!({
        "severity": format!("{:?}", diagnostic.severity()).to_lowercase(),
        "message": diagnostic.message(),
        "file": position.map(|position| position.file),
        "line": position.map(|position| position.line),
        "column": position.map(|position| position.column),
        "notes": Vec::from_iter(diagnostic.notes().iter().map(json)),
    })
}
