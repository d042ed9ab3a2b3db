//! Files that bear their name only once they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use solver_core::error::{InputError, Origin};

/// How the name of a temporary file starts and ends.
const TEMPORARY: [&str; 2] = [".solver-", ".tmp"];

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write {}: {cause}\n  help: see that the folder is writable and the disk has room",
    path.display()
)]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What the system or the library said.
    pub cause: io::Error,
}

/// Lets `write` fill a temporary file beside `path`, then syncs and renames it. The folder is
/// created if need be. After a failure, what `path` held before is still there.
pub fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), WriteError> {
    let attempt = || {
        let folder =
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Made by `create_new`, it gets the user's usual permissions and not private ones.
        let mut builder = tempfile::Builder::new();
        let temporary = builder
            .prefix(TEMPORARY[0])
            .suffix(TEMPORARY[1])
            .make_in(folder, |name| File::create_new(name))?;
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

/// Removes the temporary files that a killed process has left in `folder`, as far as it can.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(TEMPORARY[0]) && name.ends_with(TEMPORARY[1]) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> InputError {
    Origin::file(path)
        .refuse(format!("cannot read the file: {cause}"), "check the path and its permissions")
}
