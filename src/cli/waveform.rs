//! Waveforms on their way to a file.

use super::session::cannot_write;
use gatewright_ir::file::Staged;
use gatewright_ir::{Diagnostic, Result};
use gatewright_sim::wave::{Format, Selection, Wave};
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

/// The nanoseconds in a cycle.
pub(super) const PERIOD: u64 = 10;

pub(super) type FileWave<'a> = Wave<BufWriter<&'a File>>;

/// Calls `fill` with a waveform that replaces the file at `path` only if that succeeds.
pub(super) fn write_wave<T>(
    path: &Path,
    selection: Selection,
    fill: impl FnOnce(&mut FileWave) -> io::Result<T>,
) -> Result<T> {
    try_write_wave(path, selection, |wave| fill(wave).map_err(cannot_write(path)))
}

/// The same, for a `fill` that may fail for reasons of its own.
pub(super) fn try_write_wave<T>(
    path: &Path,
    selection: Selection,
    fill: impl FnOnce(&mut FileWave) -> Result<T>,
) -> Result<T> {
    if path == Path::new("-") {
        return Err(Diagnostic::new("a waveform needs a file, not standard output"));
    }
    let is_fst = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"));
    let staged = Staged::with(path, |file| {
        let mut wave =
            Wave::new(BufWriter::new(file), if is_fst { Format::Fst } else { Format::Vcd }, selection)?;
        let result = fill(&mut wave);
        if result.is_ok() { wave.finish().map(|()| result) } else { Ok(result) }
    });
    let (staged, result) = staged.map_err(cannot_write(path))?;
    let result = result?;
    staged.commit().map_err(cannot_write(path)).map(|()| result)
}
