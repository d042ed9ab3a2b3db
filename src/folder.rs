//! The folder of a run's results. It is locked against other runs, and earlier results that would
//! be overwritten are moved to `previous-N/`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use solver_core::error::Origin;
use solver_io::files::{replace, replace_with};
use solver_io::table::has_all_rows_of;

use crate::console;
use crate::failure::{Result, cannot_write};
use crate::lock::Lock;

/// What a run keeps in `previous-N/` of the earlier results that it replaces.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Backups {
    #[default]
    All,
    /// Tables that lose rows, until those rows are written again. The run repeats all the rest.
    Rows,
    None,
}

/// All the outputs of a run share this, hence the `RefCell`s.
#[derive(Default)]
pub struct Folder {
    /// The step number and the path of the newest snapshot of the whole mesh.
    pub newest_snapshot: RefCell<Option<(u64, PathBuf)>>,
    pub backups: Backups,
    /// The tables that were copied under [`Backups::Rows`], with their copies.
    copies: RefCell<Vec<(PathBuf, PathBuf)>>,
    /// The warnings that the run has given, for its summary and its report.
    warnings: RefCell<Vec<String>>,
    /// Those that concern its results, and so still hold when the run goes on from a checkpoint.
    pub lasting_warnings: RefCell<BTreeSet<String>>,
    /// Whether the warnings wait for [`Self::print_warnings`], as the results may yet be replaced.
    pub holds_warnings: Cell<bool>,
    root: PathBuf,
    /// This run's `previous-N`, once a file has gone there.
    backup_folder: RefCell<Option<PathBuf>>,
    /// The files that belong to this run, and so need no backup.
    reserved: RefCell<BTreeSet<PathBuf>>,
    _lock: Option<Lock>,
}

impl Folder {
    /// Creates and locks `root`.
    pub fn open(root: &Path, backups: Backups) -> Result<Self> {
        fs::create_dir_all(root).map_err(cannot_write(root))?;
        let (lock, warning) = Lock::take(or_current_folder(root))?;
        let folder = Self { root: root.into(), backups, ..Self::default() };
        warning.into_iter().for_each(|text| folder.warn(text));
        Ok(Self { _lock: Some(lock), ..folder })
    }

    /// Prints a warning, and keeps it for the summary and the report.
    pub fn warn(&self, text: impl Display) {
        if !self.holds_warnings.get() {
            console::warning(&text);
        }
        self.keep_warning(text);
    }

    /// Keeps a warning that the caller prints.
    pub fn keep_warning(&self, text: impl Display) {
        self.warnings.borrow_mut().push(text.to_string());
    }

    /// Prints any warnings that were held back.
    pub fn print_warnings(&self) {
        if self.holds_warnings.take() {
            self.warnings.borrow().iter().for_each(console::warning);
        }
    }

    /// Gives a warning that the later parts of the job repeat, unless it has been given.
    pub fn warn_of_results(&self, text: impl Display) {
        if self.lasting_warnings.borrow_mut().insert(text.to_string()) {
            self.warn(text);
        }
    }

    /// The `input_warnings`, followed by the warnings that the run has given.
    pub fn all_warnings(&self, input_warnings: &[String]) -> Vec<String> {
        [input_warnings, &self.warnings.borrow()].concat()
    }

    pub fn root(&self) -> &Path {
        or_current_folder(&self.root)
    }

    /// Resolves an output path of the case, which is relative to this folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name).components().filter(|part| *part != Component::CurDir).collect()
    }

    /// Whether any result has gone to `previous-N/` for good.
    pub fn has_backups(&self) -> bool {
        self.backups == Backups::All && self.backup_folder.borrow().is_some()
    }

    /// Reserves the name `file` for this run, and moves or removes an earlier file of that name.
    /// Returns false if this run has reserved the name before.
    pub fn reserve(&self, file: &Path) -> Result<bool> {
        let is_new = self.reserved.borrow_mut().insert(file.to_owned());
        if is_new {
            self.move_or_remove(file)?;
        }
        Ok(is_new)
    }

    /// Moves an earlier run's `file` to `previous-N/` or, if such files are not kept, removes it.
    pub fn move_or_remove(&self, file: &Path) -> Result<()> {
        let cleared = match (file.is_file(), self.backups == Backups::All) {
            _ if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            (false, _) => Ok(()),
            (true, false) => fs::remove_file(file),
            (true, true) => fs::rename(file, self.backup_path(file)?),
        };
        cleared.map_err(cannot_write(file))
    }

    /// Copies a `file` that is about to change to `previous-N/`, unless nothing is kept.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        if self.backups != Backups::None && self.reserved.borrow_mut().insert(file.to_owned()) {
            let copy = self.backup_path(file)?;
            replace(&copy, |temporary| fs::copy(file, temporary).map(drop))?;
            if self.backups == Backups::Rows {
                self.copies.borrow_mut().push((file.to_owned(), copy));
            }
        }
        Ok(())
    }

    /// Removes the copies of the tables that have got all their rows back.
    pub fn remove_needless_copies(&self) {
        self.copies.borrow_mut().retain(|(file, copy)| {
            let is_removed = has_all_rows_of(file, copy) && fs::remove_file(copy).is_ok();
            if let Some(backups) = folder_of(copy).file_name().filter(|_| is_removed) {
                // This fails, as it should, for a folder that holds other files.
                _ = [folder_of(copy), &self.path(backups)].map(fs::remove_dir);
            }
            !is_removed
        });
    }

    /// The path of `file` in a `previous-N/` beside it, so that a move never crosses file systems.
    fn backup_path(&self, file: &Path) -> Result<PathBuf> {
        let name = file.file_name().unwrap_or_default();
        let path_in = |backups: &Path| file.with_file_name(backups).join(name);
        let current = self.backup_folder.take().filter(|backups| !path_in(backups).exists());
        let backups = current.map_or_else(|| self.new_backup_folder(file), Ok)?;
        let path = path_in(self.backup_folder.borrow_mut().insert(backups));
        fs::create_dir_all(folder_of(&path)).map_err(cannot_write(&path))?;
        Ok(path)
    }

    /// Creates the first `previous-N` that exists neither in the root nor beside `file`.
    fn new_backup_folder(&self, file: &Path) -> Result<PathBuf> {
        let is_free = |dir: &String| !self.path(dir).exists() && !file.with_file_name(dir).exists();
        let name = (1..).map(|n| format!("previous-{n}")).find(is_free).expect("some N is free");
        let path = self.path(&name);
        fs::create_dir(&path).map_err(cannot_write(&path))?;
        console::note(match self.backups {
            Backups::Rows => format!(
                "{name}/ keeps a copy of each table that loses rows, unless they all come back"
            ),
            _ => format!("earlier results are moved to {name}/"),
        });
        Ok(name.into())
    }
}

/// Creates the folder that will hold `file`, and checks that the folder is writable.
pub fn create_folder_of(file: &Path) -> Result<()> {
    let folder = folder_of(file);
    let created = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    created.map(drop).map_err(cannot_write(folder))
}

/// Writes `bytes` under a temporary name, which then becomes `file`.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> Result<()> {
    Ok(replace_with(file, |out| out.write_all(bytes))?)
}

/// Refuses an `output` that is the same file as `input`, even under another name.
pub fn refuse_overwriting(input: &Origin, output: &Path) -> Result<()> {
    if matches!([&input.file, output].map(fs::canonicalize), [Ok(a), Ok(b)] if a == b) {
        let output = output.display();
        let cause = format!("the run reads this file, and its output {output} would replace it");
        return Err(input.refuse(cause, "give that output another `file`").into());
    }
    Ok(())
}

/// Null if the file is missing or damaged.
pub fn read_json(file: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(or_current_folder(folder)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

pub fn folder_of(file: &Path) -> &Path {
    or_current_folder(file.parent().unwrap_or(file))
}

fn or_current_folder(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}
