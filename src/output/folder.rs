//! The folder of a run's results: one run at a time, and no earlier result lost.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use solver_core::error::{InputError, Origin};
use solver_io::files::replace_with;

use crate::console;
use crate::failure::{Failure, Status};

/// The file on which a live run holds a lock. The lock ends with the process, however that ends.
const LOCK: &str = ".solver.lock";

/// A folder that this run has to itself. All the run's outputs share it.
pub struct Folder {
    /// The step and the file of the newest snapshot of the whole mesh.
    pub newest_state: RefCell<Option<(u64, PathBuf)>>,
    /// The warnings that the run has given, for its summary and its report.
    warnings: RefCell<Vec<String>>,
    root: PathBuf,
    keeps_earlier: bool,
    /// The `previous-N` of this run, once it is needed.
    previous: RefCell<Option<PathBuf>>,
    claimed: RefCell<BTreeSet<PathBuf>>,
    lock: File,
}

/// Turns the cause of a failure at `path` into an error.
pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::writing(path, cause)
}

impl Folder {
    /// Creates and locks `root`. With `keeps_earlier`, files in the way go to `previous-N/`.
    pub fn open(root: &Path, keeps_earlier: bool) -> Result<Self, Failure> {
        fs::create_dir_all(root).map_err(cannot_write(root))?;
        let path = root.join(LOCK);
        let lock = File::create(&path).map_err(cannot_write(&path))?;
        let (newest_state, warnings, previous, claimed) = Default::default();
        let folder = Self {
            newest_state,
            warnings,
            root: root.into(),
            keeps_earlier,
            previous,
            claimed,
            lock,
        };
        match folder.lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Failure::new(
                    Status::Failed,
                    format!(
                        "{}: another run is writing to this folder\n  help: wait for it to end, or \
                     choose another folder with -o",
                        or_current(root).display()
                    ),
                ));
            }
            // Some cluster file systems have no locks.
            Err(TryLockError::Error(cause)) => folder.warn(format!(
                "{} cannot be locked ({cause}), so start no second run in this folder",
                path.display()
            )),
        }
        Ok(folder)
    }

    /// Prints a warning, and keeps it.
    pub fn warn(&self, text: impl Display) {
        console::warning(&text);
        self.warnings.borrow_mut().push(text.to_string());
    }

    /// The warnings about the `inputs`, and then those that the run has given.
    pub fn warnings_after(&self, inputs: &[String]) -> Vec<String> {
        [inputs, &self.warnings.borrow()].concat()
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        or_current(&self.root)
    }

    /// Where a path of the case lies.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name).components().filter(|part| *part != Component::CurDir).collect()
    }

    /// Creates the folder that will hold `file`, and checks that it takes files.
    pub fn prepare_for(&self, file: &Path) -> Result<(), Failure> {
        let folder = folder_of(file);
        let created = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        created.map(drop).map_err(cannot_write(folder))
    }

    /// Whether files in the way are kept.
    pub fn keeps_earlier(&self) -> bool {
        self.keeps_earlier
    }

    /// Whether anything has gone to `previous-N/`.
    pub fn has_kept_any(&self) -> bool {
        self.previous.borrow().is_some()
    }

    /// Takes the name `file` for this run, and clears away what an earlier run left there.
    /// It returns whether the name is new to this run.
    pub fn claim(&self, file: &Path) -> Result<bool, Failure> {
        let is_new = self.claimed.borrow_mut().insert(file.to_owned());
        if is_new {
            self.clear(file)?;
        }
        Ok(is_new)
    }

    /// Moves an earlier run's `file` to `previous-N/` or, if such files are not kept, removes it.
    pub fn clear(&self, file: &Path) -> Result<(), Failure> {
        if file.is_dir() {
            return Err(cannot_write(file)(io::ErrorKind::IsADirectory.into()));
        }
        let cleared = match (file.is_file(), self.keeps_earlier) {
            (false, _) => Ok(()),
            (true, false) => fs::remove_file(file),
            (true, true) => fs::rename(file, self.place_among_previous(file)?),
        };
        cleared.map_err(cannot_write(file))
    }

    /// Copies `file` to `previous-N/`, if such files are kept, before a part of it is cut off.
    pub fn back_up(&self, file: &Path) -> Result<(), Failure> {
        if self.keeps_earlier && self.claimed.borrow_mut().insert(file.to_owned()) {
            let copy = self.place_among_previous(file)?;
            fs::copy(file, &copy).map_err(cannot_write(&copy))?;
        }
        Ok(())
    }

    /// A file's `previous-N` lies beside it, so that a move never crosses file systems.
    fn place_among_previous(&self, file: &Path) -> Result<PathBuf, Failure> {
        let name = file.file_name().unwrap_or_default();
        let beside = |previous: &Path| file.with_file_name(previous).join(name);
        let previous = match self.previous.take().filter(|own| !beside(own).exists()) {
            Some(previous) => previous,
            None => {
                let previous = (1..)
                    .map(|number| PathBuf::from(format!("previous-{number}")))
                    .find(|own| !self.path(own).exists() && !file.with_file_name(own).exists())
                    .expect("some number is free");
                let path = self.path(&previous);
                fs::create_dir(&path).map_err(cannot_write(&path))?;
                console::note(format_args!(
                    "earlier results that this run would replace go to {}/; --overwrite \
                     replaces them",
                    previous.display()
                ));
                previous
            }
        };
        let place = beside(self.previous.borrow_mut().insert(previous));
        fs::create_dir_all(folder_of(&place)).map_err(cannot_write(&place))?;
        Ok(place)
    }
}

/// Writes `bytes` under a temporary name, which then becomes `file`.
pub fn write_whole(file: &Path, bytes: &[u8]) -> Result<(), Failure> {
    Ok(replace_with(file, |out| out.write_all(bytes))?)
}

/// Refuses an `output` that is the file of `input`, under whatever name.
pub fn spare(input: &Origin, output: &Path) -> Result<(), InputError> {
    match [&input.file, output].map(fs::canonicalize) {
        [Ok(read), Ok(written)] if read == written => Err(input.refuse(
            format!(
                "the run reads this file, and its output {} would replace it",
                output.display()
            ),
            "give that output another `file`",
        )),
        _ => Ok(()),
    }
}

/// The names of the files in `folder`.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(or_current(folder)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// The folder that holds `file`.
pub fn folder_of(file: &Path) -> &Path {
    or_current(file.parent().unwrap_or(file))
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}
