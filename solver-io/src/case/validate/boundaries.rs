//! Validates the tables `[boundary.NAME]`, and finds boundaries by name.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use solver_core::expression::{SPACE_AND_TIME, nearest};
use solver_core::problem::{Boundary, Condition, Scalar, ScalarCondition};
use solver_core::variables::NAMES;

use super::access::{Item, Section};
use super::{scalars, state_or_zero};
use crate::case::messages::suggest;
use crate::case::settings::{Result, Value};

pub(super) const FAR_FIELD: Condition =
    Condition::FarField { compressibility: None, iterations: 4, sharp: false };
const MAX_ITERATIONS: usize = 100;

/// Every key in `TYPES`.
const ALL_VALUE_KEYS: &[&str] =
    &["p", "u", "v", "flow-rate", "compressibility", "iterations", "sharp"];

/// Each type, with its condition and the keys that it takes.
const TYPES: &[(&str, (Condition, &[&str]))] = &[
    ("wall", (Condition::Wall, &["u", "v"])),
    ("slip", (Condition::Slip, &[])),
    ("inflow", (Condition::Inflow, &["u", "v", "flow-rate"])),
    ("outflow", (Condition::Outflow, &["p"])),
    ("pressure", (Condition::Pressure, &["p"])),
    ("axis", (Condition::Axis, &[])),
    ("far-field", (FAR_FIELD, &["p", "u", "v", "compressibility", "iterations", "sharp"])),
    ("mirror", (Condition::Mirror, &[])),
    ("fixed-velocity", (Condition::FixedVelocity, &["u", "v"])),
    ("fixed-pressure", (Condition::FixedPressure, &["p"])),
];

pub(super) fn read(
    root: Section,
    has_viscous_terms: bool,
    scalars: &[Scalar],
) -> Result<Vec<Boundary>> {
    let keys = scalars::keys(scalars);
    let keys = Vec::from_iter(keys.iter().map(String::as_str));
    let mut seen = HashMap::new();
    root.each("boundary", &[&["type"], ALL_VALUE_KEYS, &keys], |name, section| {
        if let Some(first) = seen.insert(name.to_lowercase(), name) {
            let cause = format!("`{name}` and `{first}` are the same boundary");
            return Err(section.origin.refuse(cause, "remove one; letter case does not count"));
        }
        let condition = read_condition(section, has_viscous_terms)?;
        if let Some(item) =
            keys.iter().find_map(|key| section.get(key)).filter(|_| condition == Condition::Axis)
        {
            return Err(item.refuse("has no meaning on the axis, which has no area", "remove it"));
        }
        Ok(Boundary {
            origin: section.origin.clone(),
            name: name.to_owned(),
            condition,
            values: state_or_zero(section, SPACE_AND_TIME)?,
            flow_rate: section.read("flow-rate", Item::in_time)?,
            scalars: keys
                .iter()
                .map(|key| Ok(section.read(key, scalars::read_condition)?.unwrap_or_default()))
                .collect::<Result<_>>()?,
            moves: false,
        })
    })
}

fn read_condition(section: Section, has_viscous_terms: bool) -> Result<Condition> {
    let kind = section.need("type")?;
    let (condition, keys) = kind.word(TYPES)?;
    let other_keys = ALL_VALUE_KEYS.iter().filter(|key| !keys.contains(key));
    if let Some(item) = other_keys.filter_map(|key| section.get(key)).next() {
        let cause = format!("has no meaning on a boundary of type `{}`", kind.text()?);
        return Err(item.refuse(&cause, "remove it, or choose another type"));
    }
    let iterations = |item: Item| item.integer(0..=MAX_ITERATIONS);
    match condition {
        Condition::Wall if !has_viscous_terms => {
            Err(kind.refuse("asks for no slip in a flow without viscosity", "use a slip wall"))
        }
        Condition::Inflow => {
            match (section.get("u").or(section.get("v")), section.get("flow-rate")) {
                (None, None) => Err(kind.refuse(
                    "asks for an inflow without a velocity",
                    "add `u`, `v` or both, or a `flow-rate`",
                )),
                (Some(velocity), Some(_)) => Err(velocity
                    .refuse("is given beside `flow-rate`, which sets the velocity", "remove one")),
                _ => Ok(condition),
            }
        }
        Condition::FarField { iterations: default, .. } => Ok(Condition::FarField {
            compressibility: section.read("compressibility", Item::positive)?,
            iterations: section.read("iterations", iterations)?.unwrap_or(default),
            sharp: section.read("sharp", Item::flag)?.unwrap_or(false),
        }),
        _ => Ok(condition),
    }
}

/// Gives the `key` of a `boundary` the formula in `item`. What the boundary prescribes stays the same.
pub(super) fn change(
    boundary: &mut Boundary,
    scalars: &[Scalar],
    key: &str,
    item: Item,
) -> Result<()> {
    let is_own = |(_, (condition, _)): &&(_, (Condition, _))| {
        discriminant(condition) == discriminant(&boundary.condition)
    };
    let mut keys = TYPES.iter().find(is_own).map_or(Vec::new(), |(_, (_, keys))| keys.to_vec());
    keys.retain(|key| {
        if boundary.flow_rate.is_some() { *key == "flow-rate" } else { NAMES.contains(key) }
    });
    let stated = scalars
        .iter()
        .zip(&boundary.scalars)
        .filter(|(_, condition)| **condition != ScalarCondition::Unstated);
    keys.extend(stated.map(|(scalar, _)| scalar.name.as_str()));
    let is_key = |name: &str| name.eq_ignore_ascii_case(key);
    if !keys.iter().any(|name| is_key(name)) {
        let remedy = match keys.is_empty() {
            true => "give the boundary a type or a scalar's condition that takes a value".into(),
            false => format!(
                "use one of: {}; or give the boundary that value in the case",
                keys.join(", ")
            ),
        };
        return Err(item.refuse("is not a value that this boundary prescribes", remedy));
    }
    if let Some(variable) = NAMES.iter().position(|name| is_key(name)) {
        boundary.values[variable] = item.expression(SPACE_AND_TIME)?;
    } else if let Some(index) = scalars.iter().position(|scalar| is_key(&scalar.name)) {
        let (old, new) = (&mut boundary.scalars[index], scalars::read_condition(item)?);
        if discriminant(old) != discriminant(&new) || old.formulas().len() != new.formulas().len() {
            return Err(item.refuse(
                "is another kind of condition than the case gives",
                "keep to its kind: a value, a flux, or a transfer",
            ));
        }
        *old = new;
    } else {
        boundary.flow_rate = Some(item.in_time()?);
    }
    Ok(())
}

/// Finds the boundaries of a case by name, in any letter case, and gives the case's spelling.
pub(super) struct BoundaryNames<'a> {
    boundaries: &'a [Boundary],
    names: Vec<&'a str>,
    by_lowercase: HashMap<String, &'a str>,
}

impl<'a> BoundaryNames<'a> {
    pub fn new(boundaries: &'a [Boundary]) -> Self {
        let names: Vec<_> = boundaries.iter().map(|boundary| boundary.name.as_str()).collect();
        let by_lowercase = names.iter().map(|&name| (name.to_lowercase(), name)).collect();
        Self { boundaries, names, by_lowercase }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.by_lowercase.get(&name.to_lowercase()).map(|&name| name.to_owned())
    }

    pub fn find(&self, name: &str, section: Section) -> Result<String> {
        self.get(name).ok_or_else(|| {
            if let Some(Boundary { origin, name: wrong, .. }) = self.misspelling_of(name, section) {
                let cause = format!("the mesh has no boundary `{wrong}`");
                return origin.refuse(cause, format!("did you mean `{name}`?"));
            }
            let cause = format!("the case has no boundary `{name}`");
            section.origin.refuse(cause, suggest(name, &self.names))
        })
    }

    /// The boundary of the case that the mesh lacks and that is nearest to `name`, if the mesh has `name`.
    fn misspelling_of(&self, name: &str, section: Section) -> Option<&'a Boundary> {
        let in_mesh = section.context.mesh_boundaries.as_ref()?();
        let has =
            |name: &str| in_mesh.iter().any(|other| other.to_lowercase() == name.to_lowercase());
        let wrong = nearest(name, self.names.iter().copied().filter(|name| !has(name)))?;
        self.boundaries.iter().find(|boundary| boundary.name == wrong && has(name))
    }

    /// The `boundaries` that `section` lists, or else the boundary that has the section's `name`.
    pub fn listed(&self, name: &str, section: Section) -> Result<Vec<String>> {
        let Some(item) = section.get("boundaries") else {
            return Ok(vec![self.find(name, section)?]);
        };
        let items = match item.value {
            Value::List(_) => item.list("the names of boundaries")?,
            _ => vec![item],
        };
        let find = |item: Item| self.find(&item.name()?, section);
        let names = items.into_iter().map(find).collect::<Result<Vec<_>>>()?;
        if names.iter().collect::<HashSet<_>>().len() < names.len() {
            return Err(item.invalid("each boundary once"));
        }
        Ok(names)
    }
}
