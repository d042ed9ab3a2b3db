//! The `[soln-plugin-*]` sections.

use super::section::{Entry, Mapping, Read};
use super::{Translation, space};
use crate::case::Remark;
use crate::case::settings::Value;
use crate::case::wording::suggest;

const PLUGINS: &[&str] = &[
    "writer",
    "tavg",
    "fluidforce",
    "sampler",
    "integrate",
    "pseudostats",
    "residual",
    "nancheck",
];

impl<'a> Translation<'a> {
    pub(super) fn plugins(&mut self) -> Read<()> {
        self.imply(&["output", "fields"], Value::Flag(false));
        self.imply(&["output", "force-formula"], "pyfr".into());
        for (name, section) in self.prefixed("soln-plugin-") {
            let (plugin, suffix) = name.split_once('-').unwrap_or((name, ""));
            match plugin {
                "writer" => self.map(section, &["snapshots", name], Self::writer)?,
                "tavg" => self.map(section, &["averages", name], Self::tavg)?,
                "fluidforce" => self.map(section, &["pyfr-forces", suffix], Self::fluidforce)?,
                "sampler" => self.map(section, &["probes", name], Self::sampler)?,
                "integrate" => self.map(section, &["integrals", name], Self::integrate)?,
                "pseudostats" => self.map(section, &["iterations", name], Self::csv)?,
                "residual" => self.map(section, &["residuals", name], Self::residual)?,
                // Every step is checked, whatever this asks.
                "nancheck" => drop(section.get("nsteps")),
                _ => {
                    let why = match plugin {
                        "fwh" | "ascent" | "dtstats" => "it is not supported".to_owned(),
                        _ => suggest(plugin, PLUGINS),
                    };
                    let text = format!("the plugin `{plugin}` is skipped: {why}");
                    self.remarks.push(Remark::warning(&section.origin, text));
                    section.skip();
                }
            }
        }
        Ok(())
    }

    fn writer(&mut self, snapshots: &mut Mapping<'a>) -> Read<()> {
        self.series(snapshots)?;
        snapshots.carry("write-gradients", "gradients", Entry::flag)
    }

    fn tavg(&mut self, averages: &mut Mapping<'a>) -> Read<()> {
        self.series(averages)?;
        averages.need("nsteps", "every-steps", Entry::number)?;
        averages.set("start", Value::Number(0.0));
        averages.carry("tstart", "start", Entry::number)?;
        averages.carry("mode", "continuous", switch("windowed", "continuous"))?;
        averages.carry("std-mode", "deviations", switch("summary", "all"))?;
        averages.set("precision", "single".into());
        averages.carry("precision", "precision", Entry::word)?;
        if expressions(averages, "avg-", "means")? == 0 {
            averages.from.need("avg-NAME")?;
        }
        expressions(averages, "fun-avg-", "functions").map(drop)
    }

    fn series(&mut self, series: &mut Mapping<'a>) -> Read<()> {
        series.need("dt-out", "every", Entry::number)?;
        series.carry("basedir", "folder", |entry| Ok(Value::Text(with_home(&entry.text))))?;
        series.need("basename", "name", Entry::text)?;
        series.set("vtu", Value::Flag(false));
        if series.from.get("region").is_some_and(|region| !region.is("*")) {
            series.carry("region", "region", Entry::text)?;
            series.carry("region-type", "region-rim", switch("volume", "surface"))?;
            series.carry("region-expand", "region-layers", Entry::number)?;
        } else {
            self.mark_idle(series.from, &["region-type", "region-expand"]);
        }
        series.carry("post-action", "command", |entry| {
            let words = shlex::split(&with_home(&entry.text));
            let words = words.ok_or_else(|| entry.refuse("has an open quote", "close it"))?;
            Ok(Value::List(words.into_iter().map(Value::Text).collect()))
        })?;
        self.mark_idle(series.from, &["async-timeout"]);
        series.carry("post-action-mode", "wait", switch("non-blocking", "blocking"))
    }

    fn fluidforce(&mut self, forces: &mut Mapping<'a>) -> Read<()> {
        self.csv_or_hdf5(forces)?;
        forces.carry("morigin", "centre", Entry::list)?;
        if let Some(degree) = space::degree(forces.from, "line")? {
            forces.table.put(&["rule", "degree"], degree.setting(degree.number()?));
        }
        let flux_points = self.get("solver-interfaces-line").and_then(|line| line.get("flux-pts"));
        let family = forces.from.get("quad-pts-line").or(flux_points);
        if let Some(family) = family.filter(|family| !family.is("gauss-legendre")) {
            forces.table.put(&["rule", "family"], family.setting(space::family(family)?));
        }
        Ok(())
    }

    fn sampler(&mut self, probes: &mut Mapping<'a>) -> Read<()> {
        self.csv_or_hdf5(probes)?;
        probes.from.choice("format", &[("primitive", ()), ("conservative", ())])?;
        probes.carry("sample-gradients", "gradients", Entry::flag)?;
        probes.need("samp-pts", "points", |entry| {
            if entry.text.contains([',', '(', '[']) { entry.list() } else { entry.text() }
        })
    }

    fn integrate(&mut self, integrals: &mut Mapping<'a>) -> Read<()> {
        self.csv(integrals)?;
        integrals.need("nsteps", "every-steps", Entry::number)?;
        if integrals.from.get("norm").is_some_and(|norm| !norm.is("none")) {
            integrals.carry("norm", "norm", Entry::number)?;
        }
        if integrals.from.get("region").is_some_and(|region| !region.is("*")) {
            integrals.carry("region", "region", Entry::text)?;
        }
        self.element_rules(integrals)?;
        if expressions(integrals, "int-", "values")? == 0 {
            integrals.from.need("int-NAME")?;
        }
        Ok(())
    }

    fn residual(&mut self, residuals: &mut Mapping<'a>) -> Read<()> {
        self.csv(residuals)?;
        residuals.need("nsteps", "every-steps", Entry::number)?;
        residuals.carry("norm", "norm", Entry::number)
    }

    fn csv_or_hdf5(&mut self, table: &mut Mapping<'a>) -> Read<()> {
        table.need("nsteps", "every-steps", Entry::number)?;
        if !table.from.choice("file-format", &[("csv", false), ("hdf5", true)])? {
            self.mark_idle(table.from, &["file-dataset"]);
            return self.csv(table);
        }
        self.mark_idle(table.from, &["header", "file-header", "flushsteps"]);
        table.need("file", "file", Entry::text)?;
        table.need("file-dataset", "dataset", Entry::text)
    }

    fn csv(&mut self, table: &mut Mapping<'a>) -> Read<()> {
        table.need("file", "file", |entry| match entry.text.trim() {
            name if name.is_empty() || name.ends_with(".csv") => entry.text(),
            name => Ok(Value::Text(format!("{name}.csv"))),
        })?;
        // It keeps a file from lagging behind the run, as ours never do by more than a second.
        table.from.get("flushsteps").map(Entry::real).transpose()?;
        table.carry("file-header", "header", Entry::flag)?;
        table.carry("header", "header", Entry::flag)
    }
}

/// Reads a choice between two words as a flag.
fn switch(off: &'static str, on: &'static str) -> impl Fn(&Entry) -> Read<Value> {
    move |entry| entry.choice(&[(off, false), (on, true)]).map(Value::Flag)
}

/// Puts the keys that start with `prefix` into the table `ours`, and counts them.
fn expressions(mapping: &mut Mapping, prefix: &str, ours: &str) -> Read<usize> {
    let entries = mapping.from.prefixed(prefix);
    for (name, entry) in &entries {
        mapping.table.put(&[ours, name], entry.setting(entry.formula()?));
    }
    Ok(entries.len())
}

fn with_home(path: &str) -> String {
    let path = path.trim();
    match (path.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => path.to_owned(),
    }
}
