//! Translates the `[soln-plugin-*]` sections.

use std::path::Path;

use super::section::{Entry, IniSection, TableBuilder};
use super::{Translator, space};
use crate::case::messages::suggest;
use crate::case::settings::{Result, Value};
use crate::case::toml::format_value;

const PLUGINS: [&str; 8] =
    ["writer", "tavg", "fluidforce", "sampler", "integrate", "pseudostats", "residual", "nancheck"];

impl<'a> Translator<'a> {
    pub fn translate_plugins(&mut self) -> Result<()> {
        self.set_implied(&["output", "fields"], Value::Flag(false));
        self.set_implied(&["output", "force-formula"], "pyfr".into());
        for (name, section) in self.prefixed("soln-plugin-") {
            let (plugin, suffix) = name.split_once('-').unwrap_or((name, ""));
            if let Some(reason) = reason_to_skip(plugin, section) {
                self.warn(&section.origin, format!("the plugin `{plugin}` is skipped: {reason}"));
                section.skip();
                continue;
            }
            match plugin {
                "writer" => self.translate(section, &["snapshots", name], Self::writer)?,
                "tavg" => self.translate(section, &["averages", name], Self::tavg)?,
                "fluidforce" => self.translate(section, &["pyfr-forces", suffix], Self::forces)?,
                "sampler" => self.translate(section, &["probes", name], Self::sampler)?,
                "integrate" => self.translate(section, &["integrals", name], Self::integrate)?,
                "pseudostats" => self.translate(section, &["iterations", name], Self::csv_keys)?,
                "residual" => self.translate(section, &["residuals", name], Self::residual)?,
                // Every step is checked for NaNs anyway, so the key is only marked as read.
                _ => drop(section.get("nsteps")),
            }
        }
        Ok(())
    }

    fn writer(&mut self, snapshots: &mut TableBuilder<'a>) -> Result<()> {
        self.solution_file_keys(snapshots)?;
        snapshots.optional("write-gradients", "gradients", Entry::flag)
    }

    fn tavg(&mut self, averages: &mut TableBuilder<'a>) -> Result<()> {
        self.solution_file_keys(averages)?;
        averages.required("nsteps", "every-steps", Entry::period)?;
        averages.set("start", Value::Number(0.0));
        averages.optional("tstart", "start", Entry::number)?;
        averages.optional("mode", "continuous", two_way_choice("windowed", "continuous"))?;
        averages.optional("std-mode", "deviations", two_way_choice("summary", "all"))?;
        averages.set("precision", "single".into());
        averages.optional("precision", "precision", Entry::word)?;
        if translate_formulas(averages, "avg-", "means")? == 0 {
            averages.ini.need("avg-NAME")?;
        }
        translate_formulas(averages, "fun-avg-", "functions").map(drop)
    }

    fn solution_file_keys(&mut self, series: &mut TableBuilder<'a>) -> Result<()> {
        series.required("dt-out", "every", Entry::number)?;
        series.optional("basedir", "folder", |entry| Ok(Value::Text(expand_home(&entry.text))))?;
        let folder = series.ini.get("basedir").map_or(".", |entry| entry.text.trim());
        let name = self.unshared(series.ini, "basename", folder, ".pyfrs")?;
        series.required("basename", "name", |_| Ok(name.as_str().into()))?;
        series.set("vtu", Value::Flag(false));
        if series.ini.get("region").is_some_and(|region| !region.is("*")) {
            series.optional("region", "region", region)?;
            series.optional("region-type", "region-rim", two_way_choice("volume", "surface"))?;
            series.optional("region-expand", "region-layers", |e| e.count_up_to(f64::INFINITY))?;
        } else {
            self.ignore_keys(series.ini, &["region-type", "region-expand"]);
        }
        self.ignore_keys(series.ini, &["async-timeout"]);
        if series.ini.get("post-action").is_none_or(|action| action.text.trim().is_empty()) {
            self.ignore_keys(series.ini, &["post-action-mode"]);
            return Ok(());
        }
        series.optional("post-action", "command", |entry| {
            let words = shlex::split(&expand_home(&entry.text));
            let words = words.ok_or_else(|| entry.refuse("has an open quote", "close it"))?;
            Ok(Value::List(words.into_iter().map(Value::Text).collect()))
        })?;
        series.optional("post-action-mode", "wait", two_way_choice("non-blocking", "blocking"))
    }

    fn forces(&mut self, forces: &mut TableBuilder<'a>) -> Result<()> {
        self.csv_or_hdf5_keys(forces)?;
        forces.optional("morigin", "centre", Entry::list)?;
        if let Some(degree) = space::degree_entry(forces.ini, "line")? {
            forces.table.put(&["rule", "degree"], degree.setting(degree.number()?));
        }
        let flux_points = self.get("solver-interfaces-line").and_then(|line| line.get("flux-pts"));
        let family = forces.ini.get("quad-pts-line").or(flux_points);
        if let Some(family) = family.filter(|family| !family.is("gauss-legendre")) {
            forces.table.put(&["rule", "family"], family.setting(space::family_name(family)?));
        }
        Ok(())
    }

    fn sampler(&mut self, probes: &mut TableBuilder<'a>) -> Result<()> {
        self.csv_or_hdf5_keys(probes)?;
        probes.ini.get("format"); // The primitive and the conservative variables are the same.
        probes.optional("sample-gradients", "gradients", Entry::flag)?;
        probes.required("samp-pts", "points", |entry| {
            if entry.text.contains([',', '(', '[']) { entry.list() } else { entry.text() }
        })
    }

    fn integrate(&mut self, integrals: &mut TableBuilder<'a>) -> Result<()> {
        self.csv_keys(integrals)?;
        integrals.required("nsteps", "every-steps", Entry::period)?;
        if integrals.ini.get("norm").is_some_and(|norm| !norm.is("none")) {
            integrals.optional("norm", "norm", Entry::number)?;
        }
        if integrals.ini.get("region").is_some_and(|region| !region.is("*")) {
            integrals.optional("region", "region", region)?;
        }
        self.translate_rules(integrals)?;
        translate_formulas(integrals, "int-", "values").map(drop)
    }

    fn residual(&mut self, residuals: &mut TableBuilder<'a>) -> Result<()> {
        self.csv_keys(residuals)?;
        residuals.required("nsteps", "every-steps", Entry::period)?;
        residuals.optional("norm", "norm", Entry::number)
    }

    /// The file name at `key`, without its `extension`. PyFR lets plugins write over each other's
    /// files; here the later plugin gets another name.
    fn unshared(
        &mut self,
        ini: &IniSection,
        key: &str,
        folder: &str,
        extension: &str,
    ) -> Result<String> {
        let entry = ini.need(key)?;
        let text = entry.text.trim();
        let stem = text.strip_suffix(extension).unwrap_or(text);
        let path = Path::new(".").join(folder).join(format!("{stem}{extension}"));
        if stem.is_empty() || self.files.insert(path) {
            return Ok(stem.to_owned());
        }
        let stem = format!("{stem}-{}", ini.name.trim_start_matches("soln-plugin-"));
        let text =
            format!("another plugin writes `{text}`, so this one writes `{stem}{extension}`");
        self.warn(&entry.origin, text);
        Ok(stem)
    }

    fn csv_or_hdf5_keys(&mut self, table: &mut TableBuilder<'a>) -> Result<()> {
        table.required("nsteps", "every-steps", Entry::period)?;
        if !table.ini.choice("file-format", &[("csv", false), ("hdf5", true)])? {
            self.ignore_keys(table.ini, &["file-dataset"]);
            return self.csv_keys(table);
        }
        self.ignore_keys(table.ini, &["header", "file-header", "flushsteps"]);
        table.required("file", "file", Entry::text)?;
        table.required("file-dataset", "dataset", Entry::text)
    }

    fn csv_keys(&mut self, table: &mut TableBuilder<'a>) -> Result<()> {
        let stem = self.unshared(table.ini, "file", ".", ".csv")?;
        let file = if stem.is_empty() { stem } else { stem + ".csv" };
        table.required("file", "file", |_| Ok(file.as_str().into()))?;
        // `flushsteps` is checked but not needed: a table is flushed about every second.
        table.ini.get("flushsteps").map(Entry::real).transpose()?;
        table.optional("file-header", "header", Entry::flag)?;
        table.optional("header", "header", Entry::flag)
    }
}

fn reason_to_skip(plugin: &str, section: &IniSection) -> Option<String> {
    let has_norm = || section.get("norm").and_then(|e| e.real().ok()).is_none_or(|p| p > 0.0);
    match plugin {
        "fwh" | "ascent" | "dtstats" => Some("it is not supported".into()),
        "integrate" if section.prefixed("int-").is_empty() => Some("it has no `int-NAME`".into()),
        "integrate" | "residual" if !has_norm() => Some("its `norm` is not above 0".into()),
        _ => (!PLUGINS.contains(&plugin)).then(|| suggest(plugin, &PLUGINS)),
    }
}

/// Up to PyFR 1.12, a region could be a list of the two corners of a box.
fn region(entry: &Entry) -> Result<Value> {
    let Ok(Value::List(corners)) = entry.list() else { return entry.text() };
    let corners: Vec<_> = corners.iter().map(format_value).collect();
    Ok(Value::Text(format!("box({})", corners.join(", "))))
}

/// Reads a choice between two words as a flag.
fn two_way_choice(off: &'static str, on: &'static str) -> impl Fn(&Entry) -> Result<Value> {
    move |entry| entry.choice(&[(off, false), (on, true)]).map(Value::Flag)
}

/// Puts the formulas with this key `prefix` into the sub-table `toml_key`. Returns their count.
fn translate_formulas(builder: &mut TableBuilder, prefix: &str, toml_key: &str) -> Result<usize> {
    let entries = builder.ini.prefixed(prefix);
    for (name, entry) in &entries {
        builder.table.put(&[toml_key, name], entry.setting(entry.formula()?));
    }
    Ok(entries.len())
}

fn expand_home(path: &str) -> String {
    let path = path.trim();
    match (path.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => path.to_owned(),
    }
}
