//! A series of field files: when they are due, their names, their index and their command.

use std::path::{Path, PathBuf};

use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_io::case;
use solver_io::vtu::write_pvd;

use super::OutputState;
use super::action::Action;
use super::archive::{Archive, SNAPSHOT, VTU};
use super::folder::{Folder, folder_of, names_in};
use super::schedule::Schedule;
use crate::failure::Failure;

/// The files of one series.
pub struct Series {
    pub wanted: case::Series,
    /// The elements that the files hold, if not all.
    pub elements: Option<Vec<u32>>,
    key: String,
    folder: PathBuf,
    schedule: Option<Schedule>,
    /// The time and the number of each file so far.
    written: Vec<(f64, u64)>,
    first_number: u64,
    action: Option<Action>,
    has_warned: bool,
}

impl Series {
    /// A series of a `kind`, whose interval counts from `origin`. It touches no file.
    pub fn new(
        kind: &str,
        wanted: &case::Series,
        origin: f64,
        flow: &Flow,
        folder: &Folder,
        stored: &OutputState,
    ) -> Result<Self, InputError> {
        let key = format!("{kind} {} as {}", wanted.name, wanted.stem.text());
        let saved = stored.get(&key).map_or(&[][..], |list| list.as_chunks().0);
        Ok(Self {
            wanted: wanted.clone(),
            elements: wanted.region.as_ref().map(|own| own.elements(flow.mesh())).transpose()?,
            folder: folder.path(&wanted.folder),
            schedule: wanted.interval.map(|interval| Schedule { origin, interval }),
            written: saved.iter().map(|&[time, number]| (time, number as u64)).collect(),
            first_number: 0,
            action: wanted.command.clone().map(|own| Action::new(own, wanted.origin.clone())),
            has_warned: false,
            key,
        })
    }

    /// A file of the series, which shows where they lie.
    pub fn example(&self) -> PathBuf {
        self.file(0.0, 0, SNAPSHOT)
    }

    /// Makes room for a fresh run. An earlier series goes as a whole, so that no two are mixed.
    pub fn start_afresh(&self, folder: &Folder) -> Result<(), Failure> {
        if folder.keeps_earlier() {
            for extension in [SNAPSHOT, VTU] {
                for stem in self.stems_present(extension) {
                    folder.clear(&self.folder.join(format!("{stem}.{extension}")))?;
                }
            }
        }
        if self.wanted.vtu { folder.clear(&self.index()) } else { Ok(()) }
    }

    /// Goes on from the highest number in its folder, unless it has saved its own.
    pub fn carry_on(&mut self, stored: &OutputState) {
        if !stored.contains_key(&self.key) {
            let stems = self.stems_present(SNAPSHOT);
            let highest = stems.iter().filter_map(|stem| self.wanted.stem.number_in(stem)).max();
            self.first_number = highest.map_or(0, |highest| highest.saturating_add(1));
        }
    }

    /// Whether the step from `before` to `now` reaches one of its times.
    pub fn is_due(&self, before: f64, now: f64) -> bool {
        self.schedule.is_some_and(|schedule| schedule.is_due(before, now))
    }

    /// The first of its times after `now`.
    pub fn next_time(&self, now: f64) -> f64 {
        self.schedule.map_or(f64::INFINITY, |schedule| schedule.next(now))
    }

    /// Names the file of `time`, and counts it as written.
    pub fn add(&mut self, time: f64, folder: &Folder) -> Result<PathBuf, Failure> {
        let number = self.written.last().map_or(self.first_number, |(_, last)| last + 1);
        self.written.push((time, number));
        let file = self.file(time, number, SNAPSHOT);
        folder.prepare_for(&file)?;
        if self.wanted.vtu {
            folder.claim(&self.file(time, number, VTU))?;
        }
        // A name without any field is meant to be written over.
        let collides = !folder.claim(&file)? && self.wanted.stem.text().contains('{');
        if collides && !std::mem::replace(&mut self.has_warned, true) {
            folder.warn(format!(
                "{}: {} is written again at t = {time}; give the name more digits, or {{n}}",
                self.wanted.origin,
                file.display()
            ));
        }
        Ok(file)
    }

    /// Follows up the `file` of `time`, which is now written.
    pub fn publish(
        &mut self,
        time: f64,
        file: &Path,
        archive: &Archive,
        folder: &Folder,
    ) -> Result<(), Failure> {
        if self.wanted.vtu {
            let name = |&(time, number): &(f64, u64)| (time, self.name(time, number, VTU).into());
            let mut entries: Vec<(f64, PathBuf)> = self.written.iter().rev().map(name).collect();
            entries.dedup_by(|a, b| a.1 == b.1);
            entries.reverse();
            write_pvd(&self.index(), &entries)?;
        }
        let Some(action) = &mut self.action else { return Ok(()) };
        action.run(time, archive.mesh_file(), file, folder)
    }

    /// Waits for its command.
    pub fn finish(&mut self, folder: &Folder) -> Result<(), Failure> {
        self.action.as_mut().map_or(Ok(()), |action| action.wait(folder))
    }

    /// Adds its files so far to `stored`.
    pub fn save(&self, stored: &mut OutputState) {
        let list = self.written.iter().flat_map(|&(time, number)| [time, number as f64]);
        if self.first_number == 0 || !self.written.is_empty() {
            stored.insert(self.key.clone(), list.collect());
        }
    }

    fn name(&self, time: f64, number: u64, extension: &str) -> String {
        format!("{}.{extension}", self.wanted.stem.file_stem(time, number))
    }

    fn file(&self, time: f64, number: u64, extension: &str) -> PathBuf {
        self.folder.join(self.name(time, number, extension))
    }

    fn index(&self) -> PathBuf {
        let title = self.wanted.stem.title();
        self.folder.join(format!("{}.pvd", if title.is_empty() { "series" } else { &title }))
    }

    /// The stems of the files with `extension` that fit its pattern, which may name a folder.
    fn stems_present(&self, extension: &str) -> Vec<String> {
        let (example, suffix) = (self.wanted.stem.file_stem(0.0, 0), format!(".{extension}"));
        let prefix = &example[..example.rfind('/').map_or(0, |slash| slash + 1)];
        let names = names_in(folder_of(&self.example()));
        let stems = names.iter().filter_map(|name| name.strip_suffix(&suffix));
        stems.map(|stem| format!("{prefix}{stem}")).filter(|s| self.wanted.stem.fits(s)).collect()
    }
}
