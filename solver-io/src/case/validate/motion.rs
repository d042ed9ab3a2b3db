//! Validates `[motion]`.

use solver_core::expression::Expression;
use solver_core::problem::{ANGLE, COORDINATES, Coordinate, Motion, Problem, Spring};

use super::access::{Item, Section};
use super::boundaries::BoundaryNames;
use super::tables::TABLE_KEYS;
use crate::case::settings::{Result, Value};

const SPRING_KEYS: &[&str] = &["mass", "stiffness", "damping", "load", "start", "boundaries"];

const ONE_BODY: &str = "bodies cannot move against each other, as the mesh is rigid";

/// The table, which also holds the keys of its output.
pub(super) fn section(root: Section) -> Result<Section> {
    let keys = [&COORDINATES, &["pivot", "boundaries"][..], TABLE_KEYS].concat();
    let mut entries = root.named("motion")?.into_iter();
    if let Some((name, item)) = entries.find(|(name, item)| {
        !keys.contains(name)
            && item
                .value
                .as_table()
                .is_some_and(|table| COORDINATES.iter().any(|key| table.contains_key(*key)))
    }) {
        return Err(item.origin().refuse(
            format!("`{name}` has a motion of its own, but {ONE_BODY}"),
            "give one motion for all walls, directly under [motion]",
        ));
    }
    root.section("motion", &keys)
}

/// Reads the motion of a `problem` whose boundaries are complete.
pub(super) fn read(root: Section, problem: &Problem) -> Result<Option<Motion>> {
    let (section, names) = (section(root)?, BoundaryNames::new(&problem.boundaries));
    if root.get("motion").is_none() {
        return Ok(None);
    } else if COORDINATES.iter().all(|key| section.get(key).is_none()) {
        return Err(section.origin.refuse("`motion` moves nothing", "add `x`, `y` or `angle`"));
    }
    let mut boundaries = None;
    let mut note_body = |section: Section| -> Result<()> {
        let Some(item) = section.get("boundaries") else { return Ok(()) };
        let mut listed = names.listed("", section)?;
        listed.sort();
        match boundaries.replace(listed.clone()) {
            Some(other) if other != listed => Err(item.refuse(
                &format!("names a second body, but {ONE_BODY}"),
                "list the same boundaries each time",
            )),
            _ => Ok(()),
        }
    };
    note_body(section)?;
    let mut coordinate = |index: usize| {
        let Some(item) = section.get(COORDINATES[index]) else {
            return Ok(Coordinate::given(Expression::number(0.0)));
        };
        let unit = if index == ANGLE { 1f64.to_radians() } else { 1.0 };
        if problem.is_axisymmetric && index > 0 {
            return Err(
                item.refuse("would move the body off the axis", "round an axis, move only `x`")
            );
        } else if !matches!(item.value, Value::Table(_)) {
            return Ok(Coordinate::given(item.smooth_in_time()? * unit));
        }
        let spring = item.section(SPRING_KEYS)?;
        note_body(spring)?;
        Ok(Coordinate::Free(Spring {
            mass: spring.need("mass")?.not_negative()?,
            damping: spring.read("damping", Item::not_negative)?.unwrap_or(0.0),
            stiffness: spring.read("stiffness", Item::not_negative)?.unwrap_or(0.0),
            load: spring.read("load", Item::number)?.unwrap_or(0.0),
            start: spring.read("start", Item::number)?.map(|start| start * unit),
        }))
    };
    let coordinates = [coordinate(0)?, coordinate(1)?, coordinate(ANGLE)?];
    let pivot = section.read("pivot", Item::point)?.unwrap_or_default();
    Ok(Some(Motion::new(section.origin.clone(), pivot, coordinates, boundaries)))
}
