//! Validates the tables `[accuracy.NAME]`.

use solver_core::problem::Problem;
use solver_mesher::periodic_names;

use super::access::{Item, Section};
use crate::case::messages::suggest;
use crate::case::settings::Result;
use crate::case::{Domain, Forces, Gauge, Geometry, Measure, Number, Statistic};

const STABILITY: &str = "stability";
const DRIVE: &str = "drive";
const FLOW: &str = "flow";
const MOTION: &str = "motion";
const WHOLE_RUN: [&str; 2] = ["whole-run", "whole_run"];

/// Each number with its tolerance.
pub(super) fn read(
    root: Section,
    problem: &Problem,
    forces: &[Forces],
    geometry: Option<&Geometry>,
) -> Result<Vec<(Number, f64)>> {
    let sides = match geometry.map(|geometry| &geometry.domain) {
        Some(Domain::Given(part)) => {
            Vec::from_iter(part.sides.iter().flatten().map(String::as_str))
        }
        _ => Vec::new(),
    };
    let periodic = [0, 1].map(periodic_names);
    let periodic =
        periodic.as_flattened().iter().map(String::as_str).filter(|name| sides.contains(name));
    let boundaries: Vec<_> =
        problem.boundaries.iter().map(|boundary| boundary.name.as_str()).collect();
    let openings: Vec<_> = boundaries.iter().copied().chain(periodic).collect();
    let forces: Vec<_> = forces.iter().map(|forces| forces.name.as_str()).collect();

    let mut tolerances = Vec::<(Number, f64)>::new();
    for (name, table) in root.named("accuracy")? {
        table.entries().map_err(|_| {
            table.refuse(
                "does not say what it is the tolerance of",
                "write it as in `accuracy.wing = { cd = 1e-4 }`",
            )
        })?;
        for (measure, item) in read_table(table, problem)? {
            let (kind, known) = match measure {
                _ if measure.is_of_stability() && !problem.is_steady() => {
                    return Err(item.refuse("needs a steady flow", "give `time.steady = true`"));
                }
                _ if measure.is_of_stability() => ("table", &vec![STABILITY]),
                Measure::Gauge(Gauge::PressureDrop) => ("table", &vec![FLOW]),
                Measure::Gauge(Gauge::DriveForce) => {
                    ("table", &Vec::from_iter(problem.drive.as_ref().map(|_| DRIVE)))
                }
                Measure::Gauge(gauge) | Measure::Amplitude(gauge) if gauge.is_of_body() => {
                    ("table", &Vec::from_iter(problem.motion.as_ref().map(|_| MOTION)))
                }
                Measure::Gauge(Gauge::FlowRate) => ("boundary", &openings),
                Measure::Gauge(_) => ("boundary", &boundaries),
                _ => ("forces", &forces),
            };
            let Some(&name) =
                known.iter().find(|known| known.to_lowercase() == name.to_lowercase())
            else {
                return Err(table
                    .origin()
                    .refuse(format!("the case has no {kind} `{name}`"), suggest(name, known)));
            };
            let name = if kind == "table" { "" } else { name };
            let is_of_history = !measure.is_of_stability()
                && !matches!(measure, Measure::Force(_, Statistic::Last) | Measure::Gauge(_));
            let number = Number { name: name.to_owned(), measure };
            if problem.is_steady() && is_of_history {
                return Err(item.refuse(
                    "needs a flow in time",
                    "give `time.end` in place of `steady`, or ask for `cd` or `cl`",
                ));
            } else if tolerances.iter().any(|(other, _)| *other == number) {
                return Err(item.refuse("is given twice", "remove one"));
            }
            tolerances.push((number, item.positive()?));
        }
    }
    Ok(tolerances)
}

/// A key has the spelling of the summary, or dashes as the case's other keys do.
fn read_table<'a>(table: Item<'a>, problem: &Problem) -> Result<Vec<(Measure, Item<'a>)>> {
    let of_body = Vec::from_iter(
        Gauge::of_body()
            .filter(|_| problem.motion.is_some())
            .flat_map(|gauge| [Measure::Gauge(gauge), Measure::Amplitude(gauge)]),
    );
    let keys = |of_whole_run: bool| {
        let all = Measure::of_forces()
            .chain(
                Gauge::of_boundary(&problem.scalars)
                    .chain([Gauge::PressureDrop, Gauge::DriveForce])
                    .map(Measure::Gauge),
            )
            .chain(of_body.clone())
            .chain(Measure::OF_STABILITY);
        let chosen = all.filter(|measure| measure.is_of_whole_run() == of_whole_run);
        let mut keys =
            Vec::from_iter(chosen.flat_map(|m| {
                [m.key().replace('_', "-"), m.key()].map(|key| (m, key.to_lowercase()))
            }));
        keys.dedup();
        keys
    };
    let [outer, inner] = [false, true].map(keys);
    let [outer_names, inner_names] =
        [&outer, &inner].map(|keys| Vec::from_iter(keys.iter().map(|(_, key)| key.as_str())));
    // A message offers only the spelling with dashes.
    let given = table.entries()?;
    let is_offered = |key: &&str| !key.contains('_') || given.contains_key(*key);
    let section = table
        .section(&Vec::from_iter(outer_names.into_iter().chain(WHOLE_RUN).filter(is_offered)))?;
    let mut sections = vec![(section, &outer)];
    for key in WHOLE_RUN {
        sections.push((section.section(key, &inner_names)?, &inner));
    }
    let entries = sections.into_iter().flat_map(|(section, keys)| {
        keys.iter().filter_map(move |(measure, key)| Some((*measure, section.get(key)?)))
    });
    Ok(entries.collect())
}
