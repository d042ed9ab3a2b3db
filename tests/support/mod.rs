//! Runs the `solver` binary as a user would, in a folder of its own.
#![allow(dead_code, reason = "each test target uses only a part of this module")]

pub mod browser;
pub mod trace;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The binary under test.
pub const SOLVER: &str = env!("CARGO_BIN_EXE_solver");

/// The arguments that choose each backend. OpenCL runs on PoCL, and fails if that is missing.
pub const BACKENDS: [&[&str]; 2] = [CPU, POCL];
/// The arguments that choose the CPU backend.
pub const CPU: &[&str] = &["-b", "cpu"];
/// The arguments that choose OpenCL on PoCL.
pub const POCL: &[&str] = &["-b", "opencl", "--device", "Portable Computing Language"];

/// The environment in which Mesa's Rusticl is the only driver, and shows llvmpipe.
pub const RUSTICL: [(&str, &str); 2] =
    [("OCL_ICD_VENDORS", "libRusticlOpenCL.so.1"), ("RUSTICL_ENABLE", "llvmpipe")];

/// The exit statuses of the binary.
pub mod status {
    pub const SUCCESS: i32 = 0;
    /// `compare` or `validate` found a difference.
    pub const DIFFERENT: i32 = 1;
    pub const BAD_INPUT: i32 = 2;
    pub const DIVERGED: i32 = 3;
    /// A device or a file failed.
    pub const FAILED: i32 = 4;
    /// The run stopped early, and can be resumed.
    pub const STOPPED: i32 = 75;
    /// Rust's status after a panic.
    pub const PANICKED: i32 = 101;
}

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the reference folder, which `SOLVER_REFERENCE` names.
pub fn reference(path: &str) -> PathBuf {
    let folder = std::env::var_os("SOLVER_REFERENCE")
        .expect("SOLVER_REFERENCE should name the reference folder");
    let path = Path::new(&folder).join(path);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A temporary working folder, removed when dropped.
pub struct Folder {
    directory: tempfile::TempDir,
}

impl Folder {
    pub fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap() }
    }

    /// The full path of the file `name` in this folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Copies the file `from` into this folder, as `name`.
    pub fn copy(&self, from: impl AsRef<Path>, name: &str) {
        self.write(name, fs::read(from).unwrap());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A column of the CSV `file`. No cell before it may hold a comma.
    pub fn column(&self, file: &str, name: &str) -> Vec<String> {
        let table = self.read(file);
        let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
        let index = rows[0].iter().position(|&own| own == name);
        let index = index.unwrap_or_else(|| panic!("no {name} in {table}"));
        rows[1..].iter().map(|row| row[index].to_owned()).collect()
    }

    /// The sorted names in the subfolder `name` that end in `suffix`.
    pub fn list(&self, name: &str, suffix: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(suffix)).collect();
        names.sort();
        names
    }

    /// The binary, ready to run here, for a test that adds arguments or sets the environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(SOLVER);
        command.current_dir(self.directory.path());
        command
    }

    /// Runs the binary here.
    pub fn solver<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Outcome {
        Outcome::of(self.command().args(arguments))
    }
}

/// The exit status and the output of a command.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the command succeeded.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(status::SUCCESS)
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    /// Asserts that standard output contains `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }
}
