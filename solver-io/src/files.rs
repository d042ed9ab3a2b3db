//! Atomic writing: a file gets its final name only once it is complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use solver_core::error::{InputError, Origin};

const TEMPORARY_PREFIX: &str = ".solver-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}\n  help: check the permissions and free space", path.display())]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// The error of the system or of the HDF5 library.
    pub cause: io::Error,
}

/// Lets `write` fill a temporary file beside `path`, then syncs and renames it. The folder is
/// created if need be. After a failure, any old file at `path` is unchanged.
pub fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), WriteError> {
    let attempt = || {
        let folder = path.parent().filter(|path| *path != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
        // `create_new` gives the file the user's usual permissions; `tempfile`'s are private.
        let temporary = builder.make_in(folder, |name| File::create_new(name))?;
        write(temporary.path())?;
        temporary.as_file().sync_all()?;
        temporary.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| WriteError { path: path.to_owned(), cause })
}

/// [`replace`], for a file that is written as a stream.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), WriteError> {
    replace(path, |temporary| {
        let mut stream = BufWriter::new(File::create(temporary)?);
        write(&mut stream)?;
        stream.flush()
    })
}

/// Removes the temporary files that a killed process has left in `folder`. Errors are ignored.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Reads at most one byte more than `limit`, by which a reader can tell that the file is too long.
pub(crate) fn read_limited(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> InputError {
    let cause = format!("cannot read the file: {cause}");
    Origin::file(path).refuse(cause, "check the path and its permissions")
}

/// A hash of a file's contents, if it can be read.
pub fn digest(path: &Path) -> Option<u128> {
    fs::read(path).ok().map(|bytes| xxhash_rust::xxh3::xxh3_128(&bytes))
}
