//! Validates the tables `[tables.NAME]`, which formulas call as functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use solver_core::curve::Curve;
use solver_core::expression::{Expression, is_function};

use super::access::{Item, Section};
use super::is_identifier;
use crate::case::settings::Result;

/// A kernel tries each row of a table whose argument is the state.
const MAX_ROWS_OF_STATE: usize = 500;

/// Reads each file from the case's folder, unless its rows are `known`. Leaves the files in use there. Returns each table
/// with straight lines, and if the case has a motion also as a spline.
pub(super) fn read(
    root: Section,
    known: &mut BTreeMap<String, Vec<[f64; 2]>>,
) -> Result<[Vec<Arc<Curve>>; 2]> {
    let (mut earlier, mut splines) = (std::mem::take(known), Vec::new());
    let tables = root.each("tables", &[&["file"]], |name, section| {
        if !is_identifier(name) || is_function(name) {
            return Err(section.origin.refuse(
                format!("`{name}` cannot name a table"),
                "use letters, digits and _, and no name of a built-in function",
            ));
        }
        let file = section.need("file")?.name()?;
        if !known.contains_key(&file) {
            let rows = earlier.remove(&file).filter(|rows| !rows.is_empty());
            known.insert(
                file.clone(),
                rows.map_or_else(|| crate::curve::read(&section.context.folder.join(&file)), Ok)?,
            );
        }
        splines.extend(root.get("motion").map(|_| Arc::new(spline(name, &known[&file]))));
        Ok(Arc::new(Curve::new(name, &known[&file])))
    });
    Ok([tables?, splines])
}

/// The spline through `rows`, which starts anew after each jump.
fn spline(name: &str, rows: &[[f64; 2]]) -> Curve {
    let slopes = |run: &[[f64; 2]]| {
        let piece = |pair: &[[f64; 2]]| {
            (pair[1][0] - pair[0][0], (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0]))
        };
        let (widths, means): (Vec<_>, Vec<_>) = run.windows(2).map(piece).unzip();
        crate::spline::slopes(&widths, &means)
    };
    Curve::spline(name, rows, &Vec::from_iter(rows.chunk_by(|a, b| a[0] < b[0]).flat_map(slopes)))
}

/// A source, in these `variables`.
pub(super) fn read_source(item: Item, variables: &[String]) -> Result<Expression> {
    let formula = item.expression(variables)?;
    match formula.tables().into_iter().find(|(curve, argument)| {
        argument.depends_on_state() && curve.rows().len() > MAX_ROWS_OF_STATE
    }) {
        Some((curve, _)) => Err(item.refuse(
            &format!(
                "looks the flow up in `{}`, which has {} rows",
                curve.name(),
                curve.rows().len()
            ),
            format!("keep at most {MAX_ROWS_OF_STATE} in such a table"),
        )),
        None => Ok(formula),
    }
}
