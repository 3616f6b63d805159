//! Reading a file within the limit on input, and writing one whole or not at all.

use crate::limits::SOURCE_BYTES;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The bytes of a file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_from(&file, file.metadata()?.len())
}

/// The bytes of a stream that is expected to have `size` of them.
pub fn read_from(source: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is past the limit of {SOURCE_BYTES} bytes"));
    if size > SOURCE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    let read = source.take(SOURCE_BYTES + 1).read_to_end(&mut bytes)?;
    if read as u64 > SOURCE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// New content, in a file beside the one that it is to replace. Dropping it leaves that one as it
/// was. A link is followed, and a device or pipe has been written directly.
#[must_use]
pub struct Staged(Option<(Temporary, PathBuf)>);

impl Staged {
    /// Stages these parts for `path`.
    pub fn new(path: &Path, parts: &[impl AsRef<[u8]>]) -> io::Result<Self> {
        let write = |file: &File| {
            let mut writer = BufWriter::new(file);
            parts.iter().try_for_each(|part| writer.write_all(part.as_ref()))?;
            writer.flush()
        };
        Self::with(path, write).map(|(staged, ())| staged)
    }

    /// Stages content that `write` makes as it goes.
    pub fn with<T>(path: &Path, write: impl FnOnce(&File) -> io::Result<T>) -> io::Result<(Self, T)> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok((Self(None), write(&File::options().write(true).open(path)?)?));
        }
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let (file, temporary) = Temporary::create(folder)?;
        let result = write(&file)?;
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok((Self(Some((temporary, path))), result))
    }

    /// Puts the content in its place.
    pub fn commit(self) -> io::Result<()> {
        self.0.map_or(Ok(()), |(temporary, path)| temporary.rename(&path))
    }
}

/// The temporary files that exist. Each is made, renamed and removed under this lock.
static TEMPORARIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn temporaries() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the files of all that is staged, and calls `end`, which should end the process. Until it
/// returns, no thread can stage or commit anything.
#[doc(hidden)]
pub fn abandon_staged(end: impl FnOnce()) {
    let temporaries = temporaries();
    temporaries.iter().for_each(|path| _ = fs::remove_file(path));
    end();
}

/// A file that is removed when this is dropped, unless it has been renamed.
struct Temporary(PathBuf);

impl Temporary {
    fn create(folder: &Path) -> io::Result<(File, Self)> {
        let mut temporaries = temporaries();
        let named =
            tempfile::Builder::new().prefix(".gatewright").make_in(folder, |path| File::create_new(path))?;
        let (file, path) = named.keep()?;
        temporaries.insert(path.clone());
        Ok((file, Self(path)))
    }

    fn rename(&self, to: &Path) -> io::Result<()> {
        let mut temporaries = temporaries();
        fs::rename(&self.0, to).map(|()| _ = temporaries.remove(&self.0))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut temporaries = temporaries();
        if temporaries.remove(&self.0) {
            _ = fs::remove_file(&self.0);
        }
    }
}
