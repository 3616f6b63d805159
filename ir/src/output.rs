//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes `parts` to a file beside `path`, and then renames that, so that a failure leaves an
/// existing file as it was. A device or pipe is written directly, and a link is followed.
pub fn write_file(path: &Path, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
    write_file_with(path, |file| {
        let mut writer = BufWriter::new(file);
        parts.iter().try_for_each(|part| writer.write_all(part.as_ref()))?;
        writer.flush()
    })
}

/// [`write_file`], for content that `write` makes as it goes.
pub fn write_file_with<T>(path: &Path, write: impl FnOnce(&fs::File) -> io::Result<T>) -> io::Result<T> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write(&fs::OpenOptions::new().write(true).open(path)?);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let temporary =
        tempfile::Builder::new().prefix(".gatewright").make_in(folder, |path| fs::File::create_new(path))?;
    let result = write(temporary.as_file())?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    temporary.persist(&path).map(|_| result).map_err(|failure| failure.error)
}
