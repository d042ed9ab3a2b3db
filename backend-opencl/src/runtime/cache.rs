//! Compiled programs on disk.
//!
//! A file holds a checksum, its whole key and the binary, so that a driver is never handed a
//! damaged binary or another program's. It gets its name by a rename, so jobs can share a folder.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::listing::DeviceInfo;

/// The start of each key. Files of another version are never found.
const FORMAT: &str = "solver program cache 1";
const EXTENSION: &str = "clbin";
/// Beyond this many bytes the oldest files go: each case of a sweep may have its own programs.
const CAPACITY: u64 = 256 << 20;

/// The programs of one device.
pub(super) struct Cache {
    folder: PathBuf,
    device: String,
}

impl Cache {
    pub fn new(folder: PathBuf, info: &DeviceInfo) -> Self {
        let DeviceInfo { name, platform, platform_version, driver, .. } = info;
        Self { folder, device: format!("{name}\0{platform}\0{platform_version}\0{driver}") }
    }

    /// The cache in `SOLVER_CACHE` (none if that is empty), or else in the user's cache folder.
    pub fn from_environment(info: &DeviceInfo) -> Option<Self> {
        let named = |name| std::env::var_os(name).map(PathBuf::from);
        let absolute = |name| named(name).filter(|path| path.is_absolute());
        let folder = match named("SOLVER_CACHE") {
            Some(folder) => Some(folder).filter(|folder| !folder.as_os_str().is_empty())?,
            // PoCL has its own cache, and compiles each kernel again when asked for a binary.
            None if info.platform == "Portable Computing Language" => return None,
            None => absolute("XDG_CACHE_HOME")
                .or_else(|| Some(absolute("HOME")?.join(".cache")))?
                .join("solver"),
        };
        Some(Self::new(folder, info))
    }

    /// The place of one program.
    pub fn entry(&self, source: &str, options: &str) -> Entry<'_> {
        let key = format!("{FORMAT}\0{}\0{options}\0{source}\0", self.device);
        let path = self.folder.join(format!("{:016x}.{EXTENSION}", hash(key.as_bytes())));
        Entry { folder: &self.folder, path, key }
    }
}

/// The place of one program in a cache.
pub(super) struct Entry<'a> {
    folder: &'a Path,
    path: PathBuf,
    key: String,
}

impl Entry<'_> {
    /// The binary, if it is there and whole.
    pub fn load(&self) -> Option<Vec<u8>> {
        let file = fs::read(&self.path).ok()?;
        let (checksum, rest) = file.split_first_chunk()?;
        let binary = rest.strip_prefix(self.key.as_bytes())?;
        (u64::from_le_bytes(*checksum) == hash(binary)).then(|| binary.to_vec())
    }

    /// Saves the binary.
    pub fn store(&self, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(self.folder)?;
        file.write_all(&[&hash(binary).to_le_bytes(), self.key.as_bytes(), binary].concat())?;
        file.persist(&self.path)?;
        prune(self.folder, CAPACITY)
    }
}

/// Another release of Rust may hash otherwise, which costs one build.
fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Removes the oldest programs until the rest fit in `capacity` bytes.
pub(super) fn prune(folder: &Path, capacity: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let path =
            Some(entry.ok()?.path()).filter(|p| p.extension() == Some(EXTENSION.as_ref()))?;
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (_, bytes, path) in files.iter().rev() {
        total += bytes;
        if total > capacity {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
