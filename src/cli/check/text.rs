//! `verilog --check`: proves the passes, and the text that is about to be written.

use super::CheckFlags;
use crate::cli::foreign;
use crate::cli::session::{Session, Status};
use gatewright_equiv::{Compile, Gap, Judgement, replace_opaque};
use gatewright_import::verilog;
use gatewright_ir::pass::{PassManager, Pipeline};
use gatewright_ir::{Design, Loc, Result};
use itertools::Itertools;
use std::path::PathBuf;

/// The path of a file, and its text in pieces.
pub(in crate::cli) type File = (PathBuf, Vec<String>);

/// A design that has been through the passes, and its Verilog.
pub(in crate::cli) struct Compiled<'a> {
    pub(in crate::cli) input: &'a Design,
    pub(in crate::cli) pipeline: &'a Pipeline,
    pub(in crate::cli) lowered: &'a Design,
    pub(in crate::cli) files: &'a [File],
    /// Writes another design as `files` were written.
    pub(in crate::cli) write: &'a (dyn Fn(&Design) -> Result<Vec<File>> + Sync),
}

impl CheckFlags {
    /// Gives the exit status if the text is not proved, and must not be written.
    pub(in crate::cli) fn prove_verilog(
        &self,
        session: &Session,
        compiled: Compiled,
        mut compile: Compile,
    ) -> Result<Option<Status>> {
        compile.options.defines.extend_from_slice(&self.defines);
        compile.options.timeout = self.check_timeout;
        compile.reproducer = Some(self.check_reproducer.clone());
        let located = |error: gatewright_ir::Diagnostic| error.locate(compiled.input.sources());
        let (judgement, mut gaps) =
            match replace_opaque(compiled.input, &compile.options.defines).map_err(located)? {
                None => (prove(&compiled, &compile)?, Vec::new()),
                Some((input, gaps)) => {
                    let mut lowered = input.clone();
                    PassManager::from(compiled.pipeline.clone()).run(&mut lowered)?;
                    let files = (compiled.write)(&lowered)?;
                    let stand_in = Compiled { input: &input, lowered: &lowered, files: &files, ..compiled };
                    (prove(&stand_in, &compile)?, gaps)
                }
            };
        let (error, status) = match judgement {
            Judgement::Proved(more) => {
                gaps.extend(more);
                if !gaps.is_empty() {
                    session.report(&Loc::UNKNOWN.warning(describe(&gaps, compiled.input)));
                }
                return Ok(None);
            }
            Judgement::Wrong(error) => (error, Status::CheckFailed),
            Judgement::Undecided(error) => (error, Status::Undecided),
        };
        session.report(&error);
        Ok(Some(status))
    }
}

/// The two proofs run side by side. A fault counts before a proof that is undecided.
fn prove(compiled: &Compiled, compile: &Compile) -> Result<Judgement> {
    let (passes, text) = rayon::join(
        || compile.prove_passes(compiled.input, compiled.lowered, compiled.pipeline),
        || match read_back(compiled, compile) {
            Ok(text) => compile.prove_text(compiled.lowered, &text),
            Err(error) => Ok(Judgement::unreadable(error)),
        },
    );
    Ok(match (passes?, text) {
        (wrong @ Judgement::Wrong(_), _) | (_, Ok(wrong @ Judgement::Wrong(_))) => wrong,
        (Judgement::Proved(first), Ok(Judgement::Proved(second))) => {
            Judgement::Proved([first, second].concat())
        }
        (Judgement::Proved(_), text) => text?,
        (undecided, _) => undecided,
    })
}

fn read_back(compiled: &Compiled, compile: &Compile) -> Result<Design> {
    let mut options = verilog::Options::default();
    options.defines.clone_from(&compile.options.defines);
    options.know_black_boxes(compiled.lowered);
    let files = compiled.files.iter().map(|(name, text)| (name.display().to_string(), text.concat()));
    let files = files.filter(|(name, _)| foreign::is_verilog(name, ""));
    verilog::read(compiled.lowered.registry().clone(), files, &options)
}

/// One line, such as "the proof does not cover verbatim text (a.mlir:3:5 and 2 more)".
fn describe(gaps: &[Gap], input: &Design) -> String {
    let kinds = gaps.iter().unique().map(|gap| (gap.what, gap.loc)).into_group_map();
    let position =
        |loc| input.sources().position(loc).map_or("?".to_owned(), |position| position.to_string());
    let mut parts =
        kinds.into_iter().sorted_by_key(|&(kind, _)| kind).map(|(kind, places)| match places.len() - 1 {
            0 => format!("{kind} ({})", position(places[0])),
            more => format!("{kind} ({} and {more} more)", position(places[0])),
        });
    format!("the proof does not cover {}", parts.join(", or "))
}
