//! `[boundary.NAME]`.

use std::collections::HashMap;

use solver_core::problem::{Boundary, Condition};

use super::access::{Checked, Item, Section};
use super::{SPACE_AND_TIME, state};
use crate::case::settings::Value;
use crate::case::wording::suggest;

const FAR_FIELD: Condition =
    Condition::FarField { compressibility: None, iterations: 4, sharp: false };
const FAR_FIELD_KEYS: &[&str] = &["p", "u", "v", "compressibility", "iterations", "sharp"];

/// Each type, with its condition and the keys that it takes.
const TYPES: &[(&str, (Condition, &[&str]))] = &[
    ("wall", (Condition::Wall, &["u", "v"])),
    ("slip", (Condition::Slip, &[])),
    ("inflow", (Condition::Inflow, &["u", "v"])),
    ("outflow", (Condition::Outflow, &["p"])),
    ("far-field", (FAR_FIELD, FAR_FIELD_KEYS)),
    ("mirror", (Condition::Mirror, &[])),
    ("fixed-velocity", (Condition::FixedVelocity, &["u", "v"])),
    ("fixed-pressure", (Condition::FixedPressure, &["p"])),
];

pub(super) fn read(root: Section, viscosity: f64) -> Checked<Vec<Boundary>> {
    let mut seen = HashMap::new();
    root.each("boundary", &[&["type"], FAR_FIELD_KEYS], |name, section| {
        if let Some(first) = seen.insert(name.to_lowercase(), name) {
            let cause = format!("`{name}` and `{first}` are the same boundary");
            return Err(section.origin.refuse(cause, "remove one; letter case does not count"));
        }
        Ok(Boundary {
            origin: section.origin.clone(),
            name: name.to_owned(),
            condition: condition(section, viscosity)?,
            values: state(section, SPACE_AND_TIME)?,
        })
    })
}

fn condition(section: Section, viscosity: f64) -> Checked<Condition> {
    let kind = section.need("type")?;
    let (condition, keys) = kind.word(TYPES)?;
    let unused = FAR_FIELD_KEYS.iter().filter(|key| !keys.contains(key));
    if let Some(item) = unused.filter_map(|key| section.get(key)).next() {
        let cause = format!("has no meaning on a boundary of type `{}`", kind.text()?);
        return Err(item.refuse(&cause, "remove it, or choose another type"));
    }
    match condition {
        Condition::Wall if viscosity == 0.0 => {
            Err(kind.refuse("asks for no slip in a flow without viscosity", "use a slip wall"))
        }
        Condition::Inflow if section.get("u").or(section.get("v")).is_none() => {
            Err(kind.refuse("asks for an inflow without a velocity", "add `u`, `v` or both"))
        }
        Condition::FarField { iterations, .. } => Ok(Condition::FarField {
            compressibility: section.read("compressibility", Item::positive)?,
            iterations: section.read("iterations", |n| n.whole(0..=100))?.unwrap_or(iterations),
            sharp: section.read("sharp", Item::flag)?.unwrap_or(false),
        }),
        _ => Ok(condition),
    }
}

/// Finds the boundaries of a case by name, in any letter case.
pub(super) struct Directory<'a> {
    boundaries: &'a [Boundary],
    by_name: HashMap<String, &'a str>,
}

impl<'a> Directory<'a> {
    pub fn new(boundaries: &'a [Boundary]) -> Self {
        let by_name = boundaries.iter().map(|own| (own.name.to_lowercase(), own.name.as_str()));
        Self { boundaries, by_name: by_name.collect() }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.by_name.get(&name.to_lowercase()).map(|&own| own.to_owned())
    }

    pub fn find(&self, name: &str, section: Section) -> Checked<String> {
        self.get(name).ok_or_else(|| {
            let known: Vec<_> = self.boundaries.iter().map(|own| own.name.as_str()).collect();
            let cause = format!("the case has no boundary `{name}`");
            section.origin.refuse(cause, suggest(name, &known))
        })
    }

    /// Those that `section` lists, or else the one that it is named after.
    pub fn listed(&self, name: &str, section: Section) -> Checked<Vec<String>> {
        let Some(item) = section.get("boundaries") else {
            return Ok(vec![self.find(name, section)?]);
        };
        let items = match item.value {
            Value::List(_) => item.list("the names of boundaries")?,
            _ => vec![item],
        };
        let find = |item: Item| self.find(&item.name()?, section);
        let names = items.into_iter().map(find).collect::<Checked<Vec<_>>>()?;
        if names.iter().collect::<std::collections::HashSet<_>>().len() < names.len() {
            return Err(item.not("each boundary once"));
        }
        Ok(names)
    }
}
