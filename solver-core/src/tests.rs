//! The layers of this crate, as `docs/architecture.md` describes them.

use std::fs;
use std::path::Path;

/// Each module imports only those before it.
const LAYERS: &str = "error range curve real vector variables nodal state linear expression element \
    mesh physics problem backend discretisation kernel device equations implicit time newton \
    stability flow observe profile";

/// The closed list of kernels is the one exception, as backends compile each kernel ahead of time.
const EXCEPTION: (&str, &str) = ("backend", "kernel");

/// The lines of code in a file or a folder.
fn code(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => {
            let text = fs::read_to_string(path).unwrap();
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
        }
    }
}

#[test]
fn modules_import_only_from_the_layers_below() {
    let layer = |module: &str| {
        let found = LAYERS.split_whitespace().position(|listed| listed == module);
        found.unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "tests"].contains(&module) {
            continue;
        }
        for rest in code(&path).split("crate::").skip(1) {
            let imported = rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
            let is_below = layer(imported) <= layer(module);
            assert!(is_below || (module, imported) == EXCEPTION, "`{module}` imports `{imported}`");
        }
    }
}
