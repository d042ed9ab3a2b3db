//! PyFR's INI files: read into the settings of the equivalent TOML file, and written from a case.

mod expand;
mod flow;
mod plugins;
mod section;
mod space;
mod syntax;
mod time;
mod write;
mod write_plugins;
mod writer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use solver_core::error::Origin;
use solver_core::expression::nearest;

pub(super) use write::write;

use super::Remark;
use super::settings::{Context, Override, Result, Setting, Value};
use section::{Entry, IniSection, TableBuilder};
use syntax::Sections;

/// The sections that are suggested for a misspelt section name.
const KNOWN_SECTIONS: &[&str] = &[
    "backend",
    "backend-opencl",
    "constants",
    "solver",
    time::SECTION,
    time::MULTIGRID,
    "solver-interfaces",
    "solver-interfaces-line",
    "solver-elements-tri",
    "solver-elements-quad",
    "solver-plugin-source",
    "soln-filter",
    "soln-ics",
    "soln-bcs-NAME",
    "soln-plugin-NAME",
];

/// The keys that tune PyFR's backends and cannot change a result.
const TUNING_KEYS: &[(&str, &[&str])] = &[
    ("backend", &["memory-model", "autotune-ifac", "rank-allocator"]),
    ("backend", &["collect-wait-times", "collect-wait-times-len"]),
    ("backend-openmp", &["cc", "cflags", "alignb", "n-soa", "schedule"]),
    ("backend-openmp", &["cblas", "cblas-type", "libxsmm-block-sz", "libxsmm-max-sz"]),
    ("backend-opencl", &[]),
    ("backend-cuda", &["mpi-type", "cflags", "cublas-nkerns", "block-1d", "block-2d"]),
    ("backend-hip", &["mpi-type", "rocblas-nkerns"]),
    ("backend-metal", &[]),
];
/// The keys that tune GiMMiK, PyFR's generator of matrix kernels, in any backend's section.
const GIMMIK_KEYS: &[&str] = &["gimmik-max-nnz", "gimmik-nkerns", "gimmik-nbench"];

/// The values with which PyFR leaves the choice of a device open.
const ANY_DEVICE: [&str; 3] = ["all", "local-rank", "round-robin"];

pub(super) fn read(
    text: &str,
    file: &Path,
    overrides: &[Override],
    context: &mut Context,
) -> Result<Setting> {
    let mut sections = syntax::parse(text, file)?;
    let (settable, remarks) = (context.settable.get_mut(), context.remarks.get_mut());
    settable.extend(["nu", "ac-zeta", "t"].map(String::from));
    let definitions = ["constants", "default"].into_iter().filter_map(|name| sections.get(name));
    settable.extend(definitions.flat_map(|section| section.entries.keys().cloned()));
    overrides.iter().try_for_each(|change| syntax::apply_override(&mut sections, change))?;
    expand::expand(&mut sections, &mut context.environment)?;
    // A constant that `%(NAME)s` inserts counts as used, although the formula parser never sees it.
    let constants = sections.get("constants").into_iter().flat_map(|s| s.entries.values());
    settable.extend(constants.filter(|entry| entry.used.get()).map(|entry| entry.raw_key.clone()));
    expand::inline_constant_t(&mut sections, remarks);
    let root = Setting::empty_table("", &Origin::file(file));
    let mut translator = Translator {
        sections: &sections,
        root,
        remarks,
        ignored_keys: vec![],
        files: HashSet::new(),
    };
    let viscous = translator.check_system()?;
    translator.translate_constants(viscous)?;
    translator.translate_space(viscous)?;
    translator.translate_time(viscous)?;
    translator.translate_initial_and_source()?;
    translator.translate_boundaries()?;
    translator.translate_plugins()?;
    translator.translate_backend()?;
    translator.report_unread()?;
    Ok(translator.root)
}

/// Builds the settings of the equivalent TOML file from the sections of an INI file.
struct Translator<'a> {
    sections: &'a Sections,
    root: Setting,
    remarks: &'a mut Vec<Remark>,
    /// The keys in the file that are valid for PyFR, and have no effect here.
    ignored_keys: Vec<&'a str>,
    /// The files, or patterns of files, that the plugins so far write.
    files: HashSet<PathBuf>,
}

impl<'a> Translator<'a> {
    fn get(&self, name: &str) -> Option<&'a IniSection> {
        self.sections.get(name)
    }

    fn need(&self, name: &str) -> Result<&'a IniSection> {
        self.get(name).ok_or_else(|| {
            let others = self.sections.keys().map(String::as_str);
            let remedy = match nearest(name, others.filter(|other| !KNOWN_SECTIONS.contains(other)))
            {
                Some(near) => format!("add it, or is [{near}] a misspelling of it?"),
                None => "add it; or if this is a TOML case, end its name in .toml".to_owned(),
            };
            self.root.origin.refuse(format!("there is no section [{name}]"), remedy)
        })
    }

    /// The sections whose names start with `prefix`, each with the rest of its name.
    fn prefixed(&self, prefix: &str) -> Vec<(&'a str, &'a IniSection)> {
        let sections = self.sections.values();
        sections.filter_map(|s| Some((s.name.strip_prefix(prefix)?.trim(), s))).collect()
    }

    fn warn(&mut self, origin: &Origin, text: impl Into<String>) {
        self.remarks.push(Remark::warning(origin, text.into()));
    }

    fn ignore_keys(&mut self, section: &'a IniSection, keys: &[&'a str]) {
        self.ignored_keys.extend(keys.iter().filter(|key| section.get(key).is_some()));
    }

    fn translate_backend(&mut self) -> Result<()> {
        for (name, key, toml_key) in [
            ("backend", "precision", "precision"),
            ("backend-opencl", "platform-id", "opencl-platform"),
            ("backend-opencl", "device-type", "opencl-type"),
            ("backend-opencl", "device-id", "opencl-device"),
            ("backend-cuda", "device-id", "cuda-device"),
            ("backend-hip", "device-id", "hip-device"),
        ] {
            let entry = self.get(name).and_then(|section| section.get(key));
            let is_any_device = |entry: &&Entry| ANY_DEVICE.iter().any(|word| entry.is(word));
            if let Some(entry) = entry.filter(|entry| key == "precision" || !is_any_device(entry)) {
                self.root.put(&["backend", toml_key], entry.setting(entry.word()?));
            }
        }
        for &(name, keys) in TUNING_KEYS {
            if let Some(section) = self.get(name) {
                self.ignore_keys(section, &[keys, GIMMIK_KEYS].concat());
            }
        }
        Ok(())
    }

    /// Warns of the sections and keys that nothing has read. From the command line they are
    /// errors, since a sweep over a mistyped key would repeat one run unnoticed.
    fn report_unread(&mut self) -> Result<()> {
        let mut report = |origin: &Origin, cause: String, near: Option<&str>| {
            let hint = near.map(|near| format!("did you mean `{near}`?"));
            if origin.line.is_none() {
                return Err(origin.refuse(cause, hint.unwrap_or("check its spelling".to_owned())));
            }
            let hint = hint.map_or(String::new(), |hint| format!("; {hint}"));
            self.remarks.push(Remark::warning(origin, format!("{cause} and is ignored{hint}")));
            Ok(())
        };
        for section in self.sections.values() {
            let (name, valid_keys) = (&section.name, section.looked_up.borrow());
            if valid_keys.is_empty() && name != "default" {
                let near = nearest(name, KNOWN_SECTIONS.iter().copied());
                report(&section.origin, format!("[{name}] is not a known section"), near)?;
                continue;
            }
            for entry in section.entries.values().filter(|e| !e.used.get() && !e.inherited) {
                let near = nearest(&entry.raw_key, valid_keys.iter().map(String::as_str));
                report(
                    &entry.origin,
                    format!("`{}` is not a key of [{name}]", entry.raw_key),
                    near,
                )?;
            }
        }
        self.ignored_keys.sort_unstable();
        self.ignored_keys.dedup();
        if !self.ignored_keys.is_empty() {
            let text = format!("these keys have no effect here: {}", self.ignored_keys.join(", "));
            self.remarks.push(Remark::note(&self.root.origin, text));
        }
        Ok(())
    }

    /// Sets a TOML value to match behaviour that is fixed in PyFR, and so has no INI key.
    fn set_implied(&mut self, path: &[&str], value: Value) {
        let setting = Setting::new(path[path.len() - 1], &self.root.origin, value);
        self.root.put(path, setting);
    }

    /// Lets `fill` build a table from `section`, and puts the table at `path`.
    fn translate(
        &mut self,
        section: &'a IniSection,
        path: &[&str],
        fill: impl FnOnce(&mut Self, &mut TableBuilder<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut builder = TableBuilder::new(section);
        fill(self, &mut builder)?;
        self.root.put(path, builder.table);
        Ok(())
    }
}
