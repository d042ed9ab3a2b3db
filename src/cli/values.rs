//! Checks on arguments that several commands take.

use std::path::Path;

use crate::failure::Failure;

/// A number that is finite and not negative.
pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("give a number that is not negative, such as 1e-8")
}

/// Whether `path` ends in one of `extensions`.
pub fn ends_in(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Refuses to write over a file of another kind, as arguments in the wrong order would.
pub fn spare_other_files(output: &Path, extensions: &[&str]) -> Result<(), Failure> {
    if output.exists() && !ends_in(output, extensions) {
        return Err(Failure::usage(
            format!(
                "{} exists and is no .{} file, so it is not replaced",
                output.display(),
                extensions[0]
            ),
            "name the file to write last",
        ));
    }
    Ok(())
}
