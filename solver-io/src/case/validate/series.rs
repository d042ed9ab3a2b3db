//! `[output]`, `[snapshots.NAME]` and `[averages.NAME]`.

use std::collections::HashMap;
use std::path::PathBuf;

use solver_core::observe::OBSERVED_VARIABLES;
use solver_core::problem::{Problem, Stepping, Time};

use super::access::{Checked, Item, Section};
use super::boundaries::Directory;
use super::tables::{identity, named_expressions, safe_name};
use super::{region, time};
use crate::case::names::PRECISIONS;
use crate::case::{Averages, Command, Pattern, Remark, Series, Snapshots};

const KEYS: &[&str] = &["every", "folder", "name", "vtu", "command", "wait"];
const AVERAGE_KEYS: &[&str] =
    &["start", "every-steps", "continuous", "deviations", "precision", "means", "functions"];

pub(super) fn read(
    root: Section,
    output: Section,
    problem: &Problem,
    remarks: &mut Vec<Remark>,
) -> Checked<(Vec<Snapshots>, Vec<Averages>)> {
    let (time, boundaries) = (&problem.time, Directory::new(&problem.boundaries));
    let mut snapshots = Vec::new();
    if output.read("fields", Item::flag)?.unwrap_or(true) || output.get("fields-every").is_some() {
        let interval = output.read("fields-every", |item| time::interval(item, time))?;
        let series = Series { interval, ..series("fields", output, time, &boundaries)? };
        snapshots.push(Snapshots { series, gradients: false });
    }
    snapshots.extend(root.each(
        "snapshots",
        &[KEYS, region::KEYS, &["gradients"]],
        |name, own| {
            let gradients = own.read("gradients", Item::flag)?.unwrap_or(false);
            Ok(Snapshots { series: series(name, own, time, &boundaries)?, gradients })
        },
    )?);
    let averages = root.each("averages", &[KEYS, region::KEYS, AVERAGE_KEYS], |name, own| {
        averages(own, series(name, own, time, &boundaries)?, time, remarks)
    })?;

    let mut taken = HashMap::new();
    let all = snapshots.iter().map(|own| &own.series).chain(averages.iter().map(|own| &own.series));
    for series in all {
        let files = identity(&series.folder.join(series.stem.text()));
        if let Some(first) = taken.insert(files, &series.name) {
            let cause = format!("`{}` and `{first}` write the same files", series.name);
            return Err(series.origin.refuse(cause, "give one of them another name or folder"));
        }
        remarks.extend(off_the_steps(series, time));
    }
    Ok((snapshots, averages))
}

fn series(name: &str, section: Section, time: &Time, boundaries: &Directory) -> Checked<Series> {
    let stem = section.read("name", |item| {
        let text = item.name()?;
        pattern(item, text.strip_suffix(".pyfrs").unwrap_or(&text), Pattern::FILE_FIELDS)
    })?;
    let blocking = section.read("wait", Item::flag)?.unwrap_or(true);
    let command = section.read("command", |item| {
        let words = item.list("a list of the program and its arguments")?.into_iter();
        let words = words.map(|word| pattern(word, &word.name()?, Pattern::COMMAND_FIELDS));
        Ok(Command { words: words.collect::<Checked<_>>()?, blocking })
    })?;
    Ok(Series {
        origin: section.origin.clone(),
        name: name.to_owned(),
        interval: section.read("every", |item| time::interval(item, time))?,
        folder: section.read("folder", Item::path)?.unwrap_or_else(|| PathBuf::from(".")),
        stem: stem.unwrap_or_else(|| Pattern::numbered(&safe_name(name))),
        region: region::region(section, boundaries)?,
        vtu: section.read("vtu", Item::flag)?.unwrap_or(true),
        command,
    })
}

fn pattern(item: Item, text: &str, fields: &[&str]) -> Checked<Pattern> {
    Pattern::parse(text, fields).map_err(|cause| {
        let remedy = format!("use the fields {{{}}}, as in {{t:.2f}}", fields.join("}, {"));
        item.refuse(&format!("is no pattern: {cause}"), remedy)
    })
}

fn averages(
    section: Section,
    series: Series,
    time: &Time,
    remarks: &mut Vec<Remark>,
) -> Checked<Averages> {
    section.need("means")?;
    let means = named_expressions(section, "means", &OBSERVED_VARIABLES)?;
    let names: Vec<_> = means.iter().map(|mean| mean.name.as_str()).collect();
    let start = section.read("start", Item::number)?.map_or(time.start, |t| t.max(time.start));
    if start >= time.end {
        let text = format!("`{}` averages nothing: the run ends before it starts", series.name);
        remarks.push(Remark::warning(section.origin, text));
    }
    Ok(Averages {
        series,
        every: section.read("every-steps", Item::positive_count)?.unwrap_or(1) as u64,
        start,
        continuous: section.read("continuous", Item::flag)?.unwrap_or(false),
        functions: named_expressions(section, "functions", &names)?,
        means,
        deviations: section.read("deviations", Item::flag)?.unwrap_or(false),
        precision: section.read("precision", |item| item.word(PRECISIONS))?.unwrap_or_default(),
    })
}

fn off_the_steps(series: &Series, time: &Time) -> Option<Remark> {
    let (Stepping::Fixed(step), Some(interval)) = (time.stepping, series.interval) else {
        return None;
    };
    let text = format!(
        "the interval {interval} is no multiple of the time step {step}, \
         so files are written at the first step past each time"
    );
    (!series.fits_steps_of(step)).then(|| Remark::warning(&series.origin, text))
}
