//! A cache of compiled programs on disk.
//!
//! A file holds a checksum, the whole key and the binary, so that a driver never gets a damaged
//! binary or that of another program. Files appear by an atomic rename, so jobs can share a folder.

use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::listing::DeviceInfo;

/// The start of each key, so that files in another version of the format never match.
const FORMAT: &str = "solver program cache 1";
const EXTENSION: &str = "clbin";
/// Beyond this many bytes, the oldest files are removed: each case of a sweep may add programs.
const CAPACITY: u64 = 256 << 20;

/// The cached programs of one device.
#[derive(Clone)]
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
        let variable = |name| std::env::var_os(name).map(PathBuf::from);
        let absolute = |name| variable(name).filter(|path| path.is_absolute());
        let folder = match variable("SOLVER_CACHE") {
            Some(folder) => Some(folder).filter(|folder| !folder.as_os_str().is_empty())?,
            // PoCL has its own cache, and compiles each kernel again when asked for a binary.
            None if info.platform == "Portable Computing Language" => return None,
            None => absolute("XDG_CACHE_HOME")
                .or_else(|| Some(absolute("HOME")?.join(".cache")))?
                .join("solver"),
        };
        Some(Self::new(folder, info))
    }

    /// The binary of `source` built with `options`, if its file exists and is intact.
    pub fn load(&self, source: &str, options: &str) -> Option<Vec<u8>> {
        let (key, path) = self.key_and_path(source, options);
        let file = fs::read(path).ok()?;
        let (checksum, keyed_binary) = file.split_first_chunk()?;
        let binary = keyed_binary.strip_prefix(key.as_bytes())?;
        (u64::from_le_bytes(*checksum) == hash(binary)).then(|| binary.to_vec())
    }

    pub fn store(&self, source: &str, options: &str, binary: &[u8]) -> io::Result<()> {
        let (key, path) = self.key_and_path(source, options);
        fs::create_dir_all(&self.folder)?;
        // The umask then decides who may read the file, as for any other.
        let usual = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(&self.folder)?;
        file.write_all(&[&hash(binary).to_le_bytes(), key.as_bytes(), binary].concat())?;
        file.persist(path)?;
        prune(&self.folder, CAPACITY)
    }

    fn key_and_path(&self, source: &str, options: &str) -> (String, PathBuf) {
        let key = format!("{FORMAT}\0{}\0{options}\0{source}\0", self.device);
        let path = self.folder.join(format!("{:016x}.{EXTENSION}", hash(key.as_bytes())));
        (key, path)
    }
}

/// Another release of Rust may hash differently, which only costs a rebuild.
fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Removes the oldest programs until the others fit in `capacity` bytes.
pub(super) fn prune(folder: &Path, capacity: u64) -> io::Result<()> {
    let is_program = |path: &PathBuf| path.extension() == Some(EXTENSION.as_ref());
    let describe = |entry: io::Result<fs::DirEntry>| {
        let path = Some(entry.ok()?.path()).filter(is_program)?;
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
