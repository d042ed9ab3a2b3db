//! Validates the tables `[scalar.NAME]`, and the scalars' boundary conditions.

use solver_core::expression::{Expression, FLOW_VARIABLES, SPACE_AND_TIME};
use solver_core::problem::{MAX_SCALARS, Scalar, ScalarCondition};

use super::access::{Item, Section};
use super::curves::read_source;
use super::is_identifier;
use crate::case::ScalarName;
use crate::case::settings::{Result, Value};

const KEYS: &[&str] = &["diffusivity", "initial", "source", "buoyancy", "reference"];

/// The keys that stand beside a scalar's name in some table, and the other fields of pictures and VTU files.
const RESERVED: &str = "p u v type compressibility iterations sharp file header boundary cp cf speed vorticity pressure velocity streamlines mesh resolution wavemaker";

/// The variables of a source, with the names of the scalars.
pub(super) fn source_variables(root: Section) -> Result<Vec<String>> {
    let mut names = Vec::from(FLOW_VARIABLES.map(String::from));
    for (index, (name, table)) in root.named("scalar")?.into_iter().enumerate() {
        let is_key = |other: &str| other.eq_ignore_ascii_case(name);
        let cause = if table.entries().is_err() {
            return Err(table
                .refuse("is in a table without a name", "write [scalar.NAME], as in [scalar.T]"));
        } else if index == MAX_SCALARS {
            return Err(
                table.refuse("is one scalar too many", format!("give at most {MAX_SCALARS}"))
            );
        } else if !is_identifier(name) || ScalarName::from(name).is_err() {
            format!("is not a name of up to {} letters, digits and _", ScalarName::new().capacity())
        } else if RESERVED.split(' ').any(is_key)
            || names[FLOW_VARIABLES.len()..].iter().any(|other| is_key(other))
        {
            "is the name of a key or of another field, in which letter case does not count".into()
        } else if SPACE_AND_TIME.contains(&name)
            || name == "s"
            || name.starts_with("grad_")
            || root.context.constants.contains_key(name)
        {
            "is the name of a variable or of a constant".into()
        } else {
            names.push(name.into());
            continue;
        };
        return Err(table.refuse(&cause, "give the scalar another name, such as T, c or dye"));
    }
    Ok(names)
}

/// The scalars, whose sources are in these `variables`.
pub(super) fn read(root: Section, variables: &[String]) -> Result<Vec<Scalar>> {
    root.each("scalar", &[KEYS], |name, section| {
        Ok(Scalar {
            origin: section.origin.clone(),
            name: name.into(),
            diffusivity: section.need("diffusivity")?.positive()?,
            initial: section.read("initial", |item| item.expression(SPACE_AND_TIME))?,
            source: section
                .read("source", |item| read_source(item, variables))?
                .unwrap_or(Expression::number(0.0)),
            buoyancy: section.read("buoyancy", read_buoyancy)?.unwrap_or_default(),
            reference: section.read("reference", Item::number)?.unwrap_or(0.0),
        })
    })
}

fn read_buoyancy(item: Item) -> Result<[f64; 2]> {
    let [x, y] = item.pair("the acceleration that a unit of the scalar causes, as [x, y]")?;
    Ok([x.number()?, y.number()?])
}

/// Each scalar's key in a table that gives it values.
pub(super) fn keys(scalars: &[Scalar]) -> Vec<String> {
    scalars.iter().map(|scalar| scalar.name.to_lowercase()).collect()
}

/// A value, or a table of a flux.
pub(super) fn read_condition(item: Item) -> Result<ScalarCondition> {
    let formula = |item: Item| item.expression(SPACE_AND_TIME);
    if !matches!(item.value, Value::Table(_)) {
        return formula(item).map(ScalarCondition::Value);
    }
    let section = item.section(&["flux", "transfer", "ambient"])?;
    let transfer = match section.get("transfer").or(section.get("ambient")) {
        Some(_) => Some([formula(section.need("transfer")?)?, formula(section.need("ambient")?)?]),
        None => section.need("flux").map(|_| None)?,
    };
    if transfer
        .as_ref()
        .is_some_and(|[coefficient, _]| coefficient.as_number().is_some_and(|h| h < 0.0))
    {
        return Err(section.need("transfer")?.invalid("a number that is 0 or more"));
    }
    Ok(ScalarCondition::Flux {
        flux: section.read("flux", formula)?.unwrap_or(Expression::number(0.0)),
        transfer,
    })
}
