//! A series of field files: when they are due, their names, their `.pvd` index and their command.

use std::path::{Path, PathBuf};

use solver_io::case;

use super::field_files::{FieldWriter, Index, PYFRS, VTU};
use super::post_action::PostAction;
use super::schedule::Schedule;
use super::{OutputState, force_archive};
use crate::console;
use crate::failure::Result;
use crate::folder::{Backups, Folder, create_folder_of, folder_of, names_in};
use crate::job::Job;

pub struct Series<'a> {
    pub spec: &'a case::Series,
    /// The elements that the files hold, if not all.
    pub elements: Option<Vec<u32>>,
    /// The key of `written` in [`OutputState`].
    key: String,
    folder: &'a Folder,
    schedule: Option<Schedule>,
    /// The time and the sequence number of each file so far.
    written: Vec<(f64, u64)>,
    /// How many of the first files the index leaves out, as their VTU files are not here.
    unlisted: usize,
    first_number: u64,
    action: Option<PostAction<'a>>,
    has_warned: bool,
}

impl<'a> Series<'a> {
    /// `kind` is "snapshots" or "averages". Output times count from `start`. No file is touched.
    pub fn new(kind: &str, spec: &'a case::Series, start: f64, job: &'a Job) -> Result<Self> {
        let (mesh, folder) = (&job.mesh.mesh, job.folder);
        Ok(Self {
            spec,
            elements: spec.region.as_ref().map(|region| region.elements(mesh)).transpose()?,
            key: format!("{kind} {} as {}", spec.name, spec.stem.text()),
            folder,
            schedule: spec.interval.map(|interval| Schedule { start, interval }),
            written: Vec::new(),
            unlisted: 0,
            first_number: 0,
            action: spec.command.as_ref().map(|line| PostAction::new(line, &spec.origin, job)),
            has_warned: false,
        })
    }

    /// The path of one possible file, to show which folder the series is in.
    pub fn example_file(&self) -> PathBuf {
        self.path(self.file_name(0.0, 0, PYFRS))
    }

    /// For a fresh run: moves all files of an earlier series aside, so that two are never mixed.
    pub fn clear_earlier_files(&self) -> Result<()> {
        if self.folder.backups == Backups::All {
            for extension in [PYFRS, VTU] {
                for stem in self.existing_stems(extension) {
                    self.folder.move_or_remove(&self.path(format!("{stem}.{extension}")))?;
                }
            }
        }
        self.folder.move_or_remove(&force_archive::beside(&self.example_file()))?;
        if self.spec.vtu { self.folder.move_or_remove(&self.index_file()) } else { Ok(()) }
    }

    /// Restores the file list from `stored`, or else numbers new files after the highest on disk.
    pub fn resume(&mut self, stored: &OutputState) {
        if let Some((files, _)) = stored.get(&self.key).map(|list| list.as_chunks()) {
            self.written = files.iter().map(|&[time, number]| (time, number as u64)).collect();
            let has_vtu = |&(time, n): &_| self.path(self.file_name(time, n, VTU)).exists();
            self.unlisted = self.written.iter().take_while(|&file| !has_vtu(file)).count();
        } else {
            let stems = self.existing_stems(PYFRS);
            let highest = stems.iter().filter_map(|stem| self.spec.stem.number_in(stem)).max();
            self.first_number = highest.map_or(0, |highest| highest.saturating_add(1));
        }
    }

    /// Removes the files that this run has written.
    pub fn discard(&self) {
        for (&(time, number), extension) in
            self.written.iter().flat_map(|file| [(file, PYFRS), (file, VTU)])
        {
            // A user's command may have moved it.
            _ = std::fs::remove_file(self.path(self.file_name(time, number, extension)));
        }
    }

    /// Points out the files of an earlier run that went on further than this one.
    pub fn note_later_files(&self) {
        let Some(&(_, last)) = self.written.last() else { return };
        let is_later = |stem: &String| self.spec.stem.number_in(stem).is_some_and(|n| n > last);
        if let Some(stem) = self.existing_stems(PYFRS).into_iter().filter(is_later).min() {
            let file = self.path(format!("{stem}.{PYFRS}"));
            console::note(format!(
                "{} and any later files are from an earlier run",
                file.display()
            ));
        }
    }

    /// Whether the step from `before` to `now` reaches an output time.
    pub fn is_due(&self, before: f64, now: f64) -> bool {
        self.schedule.is_some_and(|schedule| schedule.is_due(before, now))
    }

    pub fn next_time(&self, now: f64) -> f64 {
        self.schedule.map_or(f64::INFINITY, |schedule| schedule.next(now))
    }

    /// Adds the file of `time` to the list, and returns the path for the caller to write.
    pub fn add_file(&mut self, time: f64) -> Result<PathBuf> {
        let number = self.written.last().map_or(self.first_number, |(_, last)| last + 1);
        self.written.push((time, number));
        let file = self.path(self.file_name(time, number, PYFRS));
        create_folder_of(&file)?;
        if self.spec.vtu {
            self.folder.reserve(&self.path(self.file_name(time, number, VTU)))?;
        }
        let (existed, archive) = (file.is_file(), force_archive::beside(&file));
        let is_new = self.folder.reserve(&file)?;
        // An earlier snapshot that has gone to `previous-N/` needs its forces there.
        if is_new && existed && self.folder.has_backups() && archive.is_file() {
            self.folder.back_up(&archive)?;
        }
        // A name without a placeholder such as `{n}` is meant to be overwritten.
        let collides = !is_new && self.spec.stem.text().contains('{');
        if collides && !std::mem::replace(&mut self.has_warned, true) {
            let (origin, file) = (&self.spec.origin, file.display());
            let remedy = "give the name more digits, or {n}";
            self.folder.warn(format!("{origin}: {file} is written again at t = {time}; {remedy}"));
        }
        Ok(file)
    }

    /// The index of the VTU files so far, if the series has such files.
    pub fn index(&self) -> Option<Index> {
        let entry = |&(time, number): &_| (time, self.file_name(time, number, VTU).into());
        self.spec.vtu.then(|| {
            // A file that was overwritten is listed once, with its latest time.
            let mut entries: Vec<(f64, PathBuf)> =
                self.written[self.unlisted..].iter().rev().map(entry).collect();
            entries.dedup_by(|(_, name), (_, later_name)| name == later_name);
            entries.reverse();
            Index { path: self.index_file(), entries }
        })
    }

    /// Runs any command of the user's on `file`, once the `writer` has completed it.
    pub fn run_command(&mut self, time: f64, file: &Path, writer: &mut FieldWriter) -> Result<()> {
        let Some(action) = &mut self.action else { return Ok(()) };
        writer.background.wait()?;
        action.run(time, &writer.mesh_file, file)
    }

    pub fn wait_for_command(&mut self) -> Result<()> {
        self.action.as_mut().map_or(Ok(()), PostAction::wait)
    }

    /// Adds the file list to `stored`, unless it is empty and would reset the numbering to 0.
    pub fn save(&self, stored: &mut OutputState) {
        let list = self.written.iter().flat_map(|&(time, number)| [time, number as f64]);
        if self.first_number == 0 || !self.written.is_empty() {
            stored.insert(self.key.clone(), list.collect());
        }
    }

    fn file_name(&self, time: f64, number: u64, extension: &str) -> String {
        format!("{}.{extension}", self.spec.stem.file_stem(time, number))
    }

    fn path(&self, file_name: String) -> PathBuf {
        self.folder.path(&self.spec.folder).join(file_name)
    }

    fn index_file(&self) -> PathBuf {
        let title = self.spec.stem.title();
        self.path(format!("{}.pvd", if title.is_empty() { "series" } else { &title }))
    }

    /// The stems of the files on the disk that fit the name pattern, which may include a folder.
    fn existing_stems(&self, extension: &str) -> Vec<String> {
        let (example, suffix) = (self.spec.stem.file_stem(0.0, 0), format!(".{extension}"));
        let prefix = &example[..example.rfind('/').map_or(0, |slash| slash + 1)];
        let names = names_in(folder_of(&self.example_file()));
        let stems = names.iter().filter_map(|name| name.strip_suffix(&suffix));
        let stems = stems.map(|stem| [prefix, stem].concat());
        stems.filter(|stem| self.spec.stem.fits(stem)).collect()
    }
}
