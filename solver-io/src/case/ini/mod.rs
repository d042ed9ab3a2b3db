//! PyFR's INI files: read into the settings of the equivalent TOML file, and written from a case.

mod expand;
mod flow;
mod plugins;
mod section;
mod space;
mod syntax;
mod text;
mod time;
mod write;
mod write_plugins;

use std::path::Path;

use solver_core::error::Origin;
use solver_core::expression::nearest;

pub(super) use write::write;

use super::Remark;
use super::overrides::Override;
use super::settings::{Setting, Value};
use section::{Entry, Mapping, Read, Section};
use syntax::Sections;

/// The sections that a misspelt one is compared with.
const SECTIONS: &[&str] = &[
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
const TUNING: &[(&str, &[&str])] = &[
    ("backend", &["memory-model", "autotune-ifac", "rank-allocator"]),
    ("backend", &["collect-wait-times", "collect-wait-times-len"]),
    ("backend-openmp", &["cc", "cflags", "alignb", "n-soa", "schedule"]),
    ("backend-openmp", &["cblas", "cblas-type", "libxsmm-block-sz", "libxsmm-max-sz"]),
    ("backend-opencl", &[]),
    ("backend-cuda", &["mpi-type", "cflags", "cublas-nkerns", "block-1d", "block-2d"]),
    ("backend-hip", &["mpi-type", "rocblas-nkerns"]),
    ("backend-metal", &[]),
];
const GIMMIK: &[&str] = &["gimmik-max-nnz", "gimmik-nkerns", "gimmik-nbench"];

pub(super) fn read(
    text: &str,
    file: &Path,
    overrides: &[Override],
    remarks: &mut Vec<Remark>,
) -> Read<Setting> {
    let mut sections = syntax::parse(text, file)?;
    overrides.iter().try_for_each(|change| syntax::apply(&mut sections, change))?;
    expand::expand(&mut sections)?;
    let root = Setting::empty_table("", &Origin::file(file));
    let mut translation = Translation { sections: &sections, root, remarks, idle: Vec::new() };
    let viscous = translation.system()?;
    translation.constants_and_fluid(viscous)?;
    translation.space(viscous)?;
    translation.time(viscous)?;
    translation.initial_and_source()?;
    translation.boundaries()?;
    translation.plugins()?;
    translation.backend()?;
    translation.report_the_rest()?;
    Ok(translation.root)
}

struct Translation<'a> {
    sections: &'a Sections,
    root: Setting,
    remarks: &'a mut Vec<Remark>,
    /// The keys that were given and have nothing to act on here.
    idle: Vec<&'a str>,
}

impl<'a> Translation<'a> {
    fn get(&self, name: &str) -> Option<&'a Section> {
        self.sections.get(name)
    }

    fn need(&self, name: &str) -> Read<&'a Section> {
        self.get(name).ok_or_else(|| {
            let others = self.sections.keys().map(String::as_str);
            let remedy = match nearest(name, others.filter(|other| !SECTIONS.contains(other))) {
                Some(near) => format!("add it, or is it meant by [{near}]?"),
                None => "add it; or if this is a TOML case, end its name in .toml".to_owned(),
            };
            self.root.origin.refuse(format!("there is no section [{name}]"), remedy)
        })
    }

    /// The sections whose names start with `prefix`, each with the rest of its name.
    fn prefixed(&self, prefix: &str) -> Vec<(&'a str, &'a Section)> {
        let rest = |own: &'a Section| Some((own.name.strip_prefix(prefix)?.trim(), own));
        self.sections.values().filter_map(rest).collect()
    }

    fn mark_idle(&mut self, section: &'a Section, keys: &[&'a str]) {
        self.idle.extend(keys.iter().filter(|key| section.get(key).is_some()));
    }

    fn backend(&mut self) -> Read<()> {
        for (name, key, ours) in [
            ("backend", "precision", "precision"),
            ("backend-opencl", "platform-id", "opencl-platform"),
            ("backend-opencl", "device-type", "opencl-type"),
            ("backend-opencl", "device-id", "opencl-device"),
            ("backend-cuda", "device-id", "cuda-device"),
            ("backend-hip", "device-id", "hip-device"),
        ] {
            let entry = self.get(name).and_then(|section| section.get(key));
            let any =
                |entry: &&Entry| ["all", "local-rank", "round-robin"].iter().any(|w| entry.is(w));
            if let Some(entry) = entry.filter(|entry| key == "precision" || !any(entry)) {
                self.root.put(&["backend", ours], entry.setting(entry.word()?));
            }
        }
        for &(name, keys) in TUNING {
            if let Some(section) = self.get(name) {
                self.mark_idle(section, &[keys, GIMMIK].concat());
            }
        }
        Ok(())
    }

    /// A mistyped key on the command line is an error: a sweep would repeat one run unnoticed.
    fn report_the_rest(&mut self) -> Read<()> {
        let mut report = |origin: &Origin, what: String, near: Option<&str>| {
            let hint = near.map(|near| format!("did you mean `{near}`?"));
            if origin.line.is_none() {
                return Err(origin.refuse(what, hint.unwrap_or("check its spelling".to_owned())));
            }
            let hint = hint.map_or(String::new(), |hint| format!("; {hint}"));
            self.remarks.push(Remark::warning(origin, format!("{what} and is ignored{hint}")));
            Ok(())
        };
        for section in self.sections.values() {
            let (name, known) = (&section.name, section.known.borrow());
            if known.is_empty() && name != "default" {
                let near = nearest(name, SECTIONS.iter().copied());
                report(&section.origin, format!("[{name}] is no known section"), near)?;
                continue;
            }
            for entry in section.entries.values().filter(|own| !own.used.get() && !own.inherited) {
                let near = nearest(&entry.label, known.iter().map(String::as_str));
                report(&entry.origin, format!("`{}` is no key of [{name}]", entry.label), near)?;
            }
        }
        self.idle.sort_unstable();
        self.idle.dedup();
        if !self.idle.is_empty() {
            let text = format!("these keys have no bearing here: {}", self.idle.join(", "));
            self.remarks.push(Remark::note(&self.root.origin, text));
        }
        Ok(())
    }

    /// Sets a value that PyFR implies.
    fn imply(&mut self, path: &[&str], value: Value) {
        let setting = Setting::new(path[path.len() - 1], &self.root.origin, value);
        self.root.put(path, setting);
    }

    /// Adds what `fill` makes of `section` as the table at `path`.
    fn map(
        &mut self,
        section: &'a Section,
        path: &[&str],
        fill: impl FnOnce(&mut Self, &mut Mapping<'a>) -> Read<()>,
    ) -> Read<()> {
        let mut mapping = Mapping::new(section);
        fill(self, &mut mapping)?;
        self.root.put(path, mapping.table);
        Ok(())
    }
}
