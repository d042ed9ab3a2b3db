//! Validates the outputs that are tables of numbers.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use solver_core::error::Origin;
use solver_core::expression::SPACE_AND_TIME;
use solver_core::problem::Problem;
use solver_core::variables::NAMES;

use super::access::{Item, Section};
use super::boundaries::BoundaryNames;
use super::{region, scalars, space};
use crate::case::names::FORMULAS;
use crate::case::settings::{Result, Value};
use crate::case::{
    Distribution, Errors, ForceFormula, Forces, Integrals, Line, NamedExpression, Outputs, Points,
    Probes, PyfrForces, REPORT_FILE, Reference, Residuals, SUMMARY_FILE, Table,
};

pub(super) const TABLE_KEYS: &[&str] = &["file", "header", "every-steps"];

const DEFAULT_LINE_POINTS: usize = 101;
const MAX_LINE_POINTS: usize = 1_000_000;

const MAX_EXPRESSIONS: usize = 1000;

/// Reads all outputs except the series of field files.
pub fn read(root: Section, output: Section, problem: &Problem) -> Result<Outputs> {
    let formula = output.read("force-formula", |item| item.word(FORMULAS))?;
    let mut reader = OutputReader {
        formula: formula.unwrap_or_default(),
        boundaries: BoundaryNames::new(&problem.boundaries),
        order: problem.space.order,
        variables: problem.observed_variables(),
        files: HashMap::new(),
    };
    let force_keys = [TABLE_KEYS, &["boundaries", "length", "speed", "centre", "angle"]];
    let pyfr_keys = [TABLE_KEYS, &["dataset", "boundary", "rule", "centre"]];
    let probe_keys = [TABLE_KEYS, &["dataset", "points", "gradients"]];
    let integral_keys = [TABLE_KEYS, space::RULE_KEYS, &["values", "norm", "region"]];
    let wall_keys = ["file", "boundaries", "speed", "pressure"];
    let line_keys = ["file", "from", "to", "points", "gradients"];
    let of_scalars = scalars::keys(&problem.scalars);
    let variables = Vec::from_iter(NAMES.into_iter().chain(of_scalars.iter().map(String::as_str)));
    let exact_keys = [TABLE_KEYS, &variables].concat();
    let mut outputs = Outputs {
        forces: root.each("forces", &force_keys, |name, s| reader.forces(name, s))?,
        pyfr_forces: root.each("pyfr-forces", &pyfr_keys, |name, s| reader.pyfr_forces(name, s))?,
        probes: root.each("probes", &probe_keys, |name, s| reader.probes(name, s))?,
        iterations: root.each("iterations", &[&["file", "header"]], |name, section| {
            reader.table(section, &format!("iterations-{name}"))
        })?,
        residuals: root.each("residuals", &[TABLE_KEYS, &["norm"]], |name, section| {
            let norm = section.read("norm", read_norm_exponent)?.unwrap_or(2.0);
            Ok(Residuals { norm, table: reader.table(section, &format!("residuals-{name}"))? })
        })?,
        integrals: root.each("integrals", &integral_keys, |name, s| reader.integrals(name, s))?,
        distributions: root
            .each("distributions", &[&wall_keys], |name, s| reader.distribution(name, s))?,
        lines: root.each("lines", &[&line_keys], |name, s| reader.line(name, s))?,
        flow_rates: root
            .read("flow-rates", |item| reader.table(item.section(TABLE_KEYS)?, "flow-rates"))?,
        errors: root.read("exact", |item| reader.errors(item.section(&exact_keys)?, &variables))?,
        motion: problem
            .motion
            .as_ref()
            .map(|_| reader.table(super::motion::section(root)?, "motion"))
            .transpose()?,
        ..Outputs::default()
    };
    let (stated, table) =
        (root.get("boundary-values"), root.section("boundary-values", TABLE_KEYS)?);
    outputs.boundary_values = match reader.table(table, "boundary-values") {
        // Another output may have the default's name.
        Err(_) if stated.is_none() => None,
        table => Some((table?, stated.is_some())),
    };
    if let Some(Forces { table, .. }) =
        outputs.forces.iter().find(|set| problem.is_axisymmetric && set.drag_angle() != 0.0)
    {
        return Err(table
            .origin
            .refuse("round an axis, the only force is along x", "remove `angle`"));
    }
    reader.add_default_forces(problem, &mut outputs.forces);
    Ok(outputs)
}

struct OutputReader<'a> {
    boundaries: BoundaryNames<'a>,
    order: usize,
    variables: Vec<String>,
    formula: ForceFormula,
    /// By file and dataset, the place in the case that writes it. Dataset `None` is the whole file.
    files: HashMap<PathBuf, HashMap<Option<String>, Origin>>,
}

impl OutputReader<'_> {
    fn forces(&mut self, name: &str, section: Section) -> Result<Forces> {
        let reference = match section.get("length").or(section.get("speed")) {
            Some(_) => Some(Reference {
                length: section.need("length")?.positive()?,
                speed: section.need("speed")?.positive()?,
            }),
            None => None,
        };
        Ok(Forces {
            name: name.to_owned(),
            boundaries: self.boundaries.listed(name, section)?,
            reference,
            formula: self.formula,
            centre: section.read("centre", Item::point)?.unwrap_or_default(),
            angle: section.read("angle", Item::number)?,
            table: self.table(section, &format!("forces-{name}"))?,
        })
    }

    /// Adds forces, under an unused name and file, for each no-slip wall that the case leaves out.
    fn add_default_forces(&mut self, problem: &Problem, forces: &mut Vec<Forces>) {
        let measured: HashSet<_> = forces.iter().flat_map(|set| set.boundaries.clone()).collect();
        let mut names: HashSet<_> = forces.iter().map(|set| set.name.clone()).collect();
        let walls = problem.boundaries.iter().filter(|boundary| boundary.condition.is_wall());
        for (wall, number) in walls.filter(|wall| !measured.contains(&wall.name)).zip(1..) {
            let csv = |name: &str| PathBuf::from(format!("forces-{}.csv", safe_name(name)));
            let (mut name, mut stem) = (wall.name.clone(), wall.name.clone());
            while !names.insert(name.clone()) {
                name += &format!("-{number}");
            }
            while self.files.contains_key(&csv(&stem)) {
                stem += &format!("-{number}");
            }
            self.files.insert(csv(&stem), HashMap::new());
            let (origin, file) = (wall.origin.clone(), csv(&stem));
            let table = Table { origin, file, every: 1, header: true, dataset: None };
            let (boundaries, formula, centre) = (vec![wall.name.clone()], self.formula, [0.0; 2]);
            let (reference, angle) = (None, None);
            forces.push(Forces { name, boundaries, reference, formula, centre, angle, table });
        }
    }

    fn pyfr_forces(&mut self, name: &str, section: Section) -> Result<PyfrForces> {
        let boundary = section.read("boundary", Item::name)?.unwrap_or_else(|| name.to_owned());
        let rule = section.read("rule", space::read_rule)?.unwrap_or_default();
        Ok(PyfrForces {
            boundary: self.boundaries.find(&boundary, section)?,
            rule: space::check_rule(rule.or_for_order(self.order), None, section.origin)?,
            centre: section.read("centre", Item::point)?,
            table: self.table(section, &format!("pyfr-forces-{name}"))?,
        })
    }

    fn probes(&mut self, name: &str, section: Section) -> Result<Probes> {
        let item = section.need("points")?;
        let points = match item.value {
            Value::Text(_) => Points::Stored(item.name()?),
            _ => {
                let points = item.list("a list of points, as in [[0, 1], [2, 3]]")?.into_iter();
                Points::Listed(points.map(Item::point).collect::<Result<_>>()?)
            }
        };
        Ok(Probes {
            name: name.to_owned(),
            points,
            gradients: section.read("gradients", Item::flag)?.unwrap_or(false),
            table: self.table(section, &format!("probes-{name}"))?,
        })
    }

    fn integrals(&mut self, name: &str, section: Section) -> Result<Integrals> {
        section.need("values")?;
        Ok(Integrals {
            integrands: read_formulas(section, "values", &self.variables)?,
            norm: section.read("norm", read_norm_exponent)?,
            rules: space::rules_by_shape(section, self.order)?,
            area: section.read("region", |item| region::read_area(section, item))?,
            table: self.table(section, &format!("integrals-{name}"))?,
        })
    }

    fn distribution(&mut self, name: &str, section: Section) -> Result<Distribution> {
        Ok(Distribution {
            origin: section.origin.clone(),
            boundaries: self.boundaries.listed(name, section)?,
            speed: section.read("speed", Item::positive)?,
            pressure: section.read("pressure", Item::number)?.unwrap_or(0.0),
            file: self.table(section, &format!("distribution-{name}"))?.file,
        })
    }

    fn line(&mut self, name: &str, section: Section) -> Result<Line> {
        let points = section.read("points", |item| item.integer(2..=MAX_LINE_POINTS));
        Ok(Line {
            origin: section.origin.clone(),
            ends: [section.need("from")?.point()?, section.need("to")?.point()?],
            points: points?.unwrap_or(DEFAULT_LINE_POINTS),
            gradients: section.read("gradients", Item::flag)?.unwrap_or(false),
            file: self.table(section, &format!("line-{name}"))?.file,
        })
    }

    fn errors(&mut self, section: Section, keys: &[&str]) -> Result<Errors> {
        let exact =
            keys.iter().map(|key| section.read(key, |item| item.expression(SPACE_AND_TIME)));
        let exact = exact.collect::<Result<Vec<_>>>()?;
        if exact.iter().all(Option::is_none) {
            return Err(section
                .origin
                .refuse("no exact solution is given", "add `p`, `u`, `v` or a scalar"));
        }
        Ok(Errors { exact, table: self.table(section, "errors")? })
    }

    fn table(&mut self, section: Section, default_stem: &str) -> Result<Table> {
        let dataset = section.read("dataset", Item::name)?;
        let extension = if dataset.is_some() { "h5" } else { "csv" };
        let default_file = format!("{}.{extension}", safe_name(default_stem));
        let file = section.read("file", Item::path)?.unwrap_or(default_file.into());
        if file.file_name().is_none() {
            return Err(section.need("file")?.invalid("the name of a file"));
        }
        if [SUMMARY_FILE, REPORT_FILE].iter().any(|name| normalised(&file) == Path::new(name)) {
            let cause = "names a file that the run writes itself";
            return Err(section.refuse("file", cause, "choose another"));
        }
        let writers = self.files.entry(normalised(&file)).or_default();
        let other = match dataset {
            Some(_) => writers.get(&None).or(writers.get(&dataset)),
            None => writers.values().min_by_key(|origin| origin.line),
        };
        if let Some(other) = other {
            let cause = format!("names {}, which the output at {other} writes too", file.display());
            return Err(section.refuse("file", &cause, "give one of them another file"));
        }
        writers.insert(dataset.clone(), section.origin.clone());
        Ok(Table {
            origin: section.origin.clone(),
            file,
            every: section.read("every-steps", Item::positive_count)?.unwrap_or(1) as u64,
            header: section.read("header", Item::flag)?.unwrap_or(true),
            dataset,
        })
    }
}

fn read_norm_exponent(item: Item) -> Result<f64> {
    match item.value {
        Value::Number(f64::INFINITY) => Ok(f64::INFINITY),
        Value::Text(text) if text == "inf" => Ok(f64::INFINITY),
        _ => item.positive(),
    }
}

/// The formulas, in variables `names`, of the optional table at `key`. Refuses an empty table.
pub fn read_formulas(
    section: Section,
    key: &str,
    names: &[impl AsRef<str>],
) -> Result<Vec<NamedExpression>> {
    let items = section.named(key)?;
    if section.get(key).is_some() && !(1..=MAX_EXPRESSIONS).contains(&items.len()) {
        let cause = format!("has {} expressions", items.len());
        return Err(section.refuse(key, &cause, format!("give from 1 to {MAX_EXPRESSIONS}")));
    }
    let named = |(name, item): (&str, Item)| {
        // Snapshots list their fields in INI text, between commas.
        let is_plain = |c: char| c.is_alphanumeric() || "_-.'*/^+()[]| ".contains(c);
        if name.is_empty() || name.trim() != name || !name.chars().all(is_plain) {
            return Err(item.refuse("is not a valid column name", "use letters, digits, _ and -"));
        }
        Ok(NamedExpression { name: name.to_owned(), expression: item.expression(names)? })
    };
    items.into_iter().map(named).collect()
}

/// `name` with `_` for each character that may have a meaning in a path or a pattern.
pub fn safe_name(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

/// `path` without `.` and `..`, so that two spellings of one file compare equal.
pub fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            _ => result.push(part),
        }
    }
    result
}
