//! Validates the series of field files: `[output]`, `[snapshots.NAME]` and `[averages.NAME]`.

use std::collections::HashMap;
use std::path::PathBuf;

use solver_core::problem::{Problem, Stepping, Time};

use super::access::{Item, Section};
use super::boundaries::BoundaryNames;
use super::tables::{normalised, read_formulas, safe_name};
use super::{region, time};
use crate::case::names::PRECISIONS;
use crate::case::settings::Result;
use crate::case::{Averages, Command, Pattern, Remark, Series, Snapshots};

const KEYS: &[&str] = &["every", "folder", "name", "vtu", "command", "wait"];
const AVERAGE_KEYS: &[&str] =
    &["start", "every-steps", "continuous", "deviations", "precision", "means", "functions"];

pub(super) fn read(
    root: Section,
    output: Section,
    problem: &Problem,
) -> Result<(Vec<Snapshots>, Vec<Averages>)> {
    let (time, boundaries) = (&problem.time, BoundaryNames::new(&problem.boundaries));
    let mut snapshots = Vec::new();
    if output.read("fields", Item::flag)?.unwrap_or(true) || output.get("fields-every").is_some() {
        let interval = output.read("fields-every", |item| time::interval(item, time))?;
        let series = Series { interval, ..read_series("fields", output, time, &boundaries)? };
        snapshots.push(Snapshots { series, gradients: false });
    }
    let snapshot_keys = [KEYS, region::KEYS, &["gradients"]];
    snapshots.extend(root.each("snapshots", &snapshot_keys, |name, section| {
        let gradients = section.read("gradients", Item::flag)?.unwrap_or(false);
        Ok(Snapshots { series: read_series(name, section, time, &boundaries)?, gradients })
    })?);
    let average_keys = [KEYS, region::KEYS, AVERAGE_KEYS];
    let averages = root.each("averages", &average_keys, |name, section| {
        read_averages(section, read_series(name, section, time, &boundaries)?, problem)
    })?;

    let mut series_by_files = HashMap::new();
    let snapshot_series = snapshots.iter().map(|output| &output.series);
    for series in snapshot_series.chain(averages.iter().map(|output| &output.series)) {
        let files = normalised(&series.folder.join(series.stem.text()));
        if let Some(first) = series_by_files.insert(files, &series.name) {
            let cause = format!("`{}` and `{first}` write the same files", series.name);
            return Err(series.origin.refuse(cause, "give one of them another name or folder"));
        }
        if let (Stepping::Fixed(step), Some(interval)) = (time.stepping, series.interval)
            && time.follows_pyfr
            && !series.is_multiple_of_step(step)
        {
            let text = format!(
                "the interval {interval} is not a multiple of the time step {step}, \
                 so files are written at the first step past each time"
            );
            root.remark(Remark::warning(&series.origin, text));
        }
    }
    Ok((snapshots, averages))
}

fn read_series(name: &str, section: Section, time: &Time, names: &BoundaryNames) -> Result<Series> {
    let stem = section.read("name", |item| {
        let text = item.name()?;
        parse_pattern(item, text.strip_suffix(".pyfrs").unwrap_or(&text), Pattern::FILE_FIELDS)
    })?;
    let blocking = section.read("wait", Item::flag)?.unwrap_or(true);
    let command = section.read("command", |item| {
        let words = item.list("a list of the program and its arguments")?.into_iter();
        let words = words.map(|word| parse_pattern(word, &word.name()?, Pattern::COMMAND_FIELDS));
        Ok(Command { words: words.collect::<Result<_>>()?, blocking })
    })?;
    Ok(Series {
        origin: section.origin.clone(),
        name: name.to_owned(),
        interval: section.read("every", |item| time::interval(item, time))?,
        folder: section.read("folder", Item::path)?.unwrap_or_else(|| PathBuf::from(".")),
        stem: stem.unwrap_or_else(|| Pattern::numbered(&safe_name(name))),
        region: region::read(section, names)?,
        vtu: section.read("vtu", Item::flag)?.unwrap_or(true),
        command,
    })
}

fn parse_pattern(item: Item, text: &str, fields: &[&str]) -> Result<Pattern> {
    Pattern::parse(text, fields).map_err(|cause| {
        let remedy = format!("use the fields {{{}}}, as in {{t:.2f}}", fields.join("}, {"));
        item.refuse(&format!("is not a pattern: {cause}"), remedy)
    })
}

fn read_averages(section: Section, series: Series, problem: &Problem) -> Result<Averages> {
    let time = &problem.time;
    section.need("means")?;
    let means = read_formulas(section, "means", &problem.observed_variables())?;
    let names: Vec<_> = means.iter().map(|mean| mean.name.as_str()).collect();
    let start = section.read("start", Item::number)?.map_or(time.start, |t| t.max(time.start));
    if start >= time.end {
        let text = format!("`{}` averages nothing: the run ends before it starts", series.name);
        section.remark(Remark::warning(section.origin, text));
    }
    Ok(Averages {
        series,
        every: section.read("every-steps", Item::positive_count)?.unwrap_or(1) as u64,
        start,
        continuous: section.read("continuous", Item::flag)?.unwrap_or(false),
        functions: read_formulas(section, "functions", &names)?,
        means,
        deviations: section.read("deviations", Item::flag)?.unwrap_or(false),
        precision: section.read("precision", |item| item.word(PRECISIONS))?.unwrap_or_default(),
    })
}
