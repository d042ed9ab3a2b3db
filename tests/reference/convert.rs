//! Every INI file of the reference folder is read without a warning and survives conversion.

use std::fs;
use std::path::{Path, PathBuf};

use solver_io::case::{Case, Format, Severity};

use crate::support::reference;

fn ini_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| ini_files(entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|end| *end == "ini").map(|_| path.clone()).into_iter().collect()
        }
    }
}

/// The case's settings as text, without the file and line that each came from.
fn settings_of(case: &Case) -> String {
    let text = format!("{:?}", (&case.problem, &case.outputs, &case.device));
    let mut parts = text.split("Origin {");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + part.split_once('}').unwrap().1)
}

#[test]
fn every_ini_file_converts_to_the_same_case() {
    let files = ini_files(reference("cases"));
    assert!(files.len() >= 11, "{files:?}");
    for file in files {
        let case = Case::load(&file, &[]).unwrap();
        assert!(
            case.remarks.iter().all(|remark| remark.severity == Severity::Note),
            "{:?}",
            case.remarks
        );
        let converted = Case::parse(&case.to_toml(), Format::Toml, Path::new("case.toml"), &[]);
        assert_eq!(settings_of(&converted.unwrap()), settings_of(&case), "{}", file.display());
    }
}
