//! Puts a file's points in order round the aerofoil, and checks that they go round once.

use solver_core::error::Origin;

use super::table::ONE_ELEMENT;
use super::{Row, at_line, bounds};
use crate::Result;

/// Selig's points already go round. Lednicer's give each surface from the nose, after their counts.
pub(super) fn round_the_loop(mut rows: Vec<Row>, origin: &Origin) -> Result<Vec<Row>> {
    if let Some([upper, lower]) = counts(&rows) {
        let line = rows.remove(0).line;
        let found = rows.len();
        if upper.saturating_add(lower) != found {
            let cause = format!("this line counts {upper} and {lower} points, but {found} follow");
            let remedy = "give the numbers of points on the upper and on the lower surface";
            return Err(at_line(origin, line).refuse(cause, remedy));
        }
    }
    // The points themselves say where a surface starts, as some files omit or swap the counts.
    match second_surface(&rows) {
        Some(second) if rows[0].point.x < rows[second - 1].point.x => rows[..second].reverse(),
        Some(second) => rows[second..].reverse(),
        None => {}
    }
    Ok(rows)
}

/// The first row, if it is two whole numbers that cannot be the loop's start.
fn counts(rows: &[Row]) -> Option<[usize; 2]> {
    let (first, rest) = rows.split_first()?;
    let pair = [first.point.x, first.point.y];
    let is_apart = first.point.distance(rest.last()?.point) > 0.3 * bounds(rest).width();
    // A thick base is far from the last point too, but straight above it.
    let is_base = first.point.x == rest.last()?.point.x && second_surface(rest).is_none();
    let is_whole = pair.iter().all(|&count| count >= 2.0 && count.fract() == 0.0);
    (is_whole && is_apart && !is_base).then(|| pair.map(|count| count as usize))
}

/// Where the points jump back along the chord, if both surfaces run the same way.
fn second_surface(rows: &[Row]) -> Option<usize> {
    let chord = bounds(rows).width();
    let advance = |from: usize, to: usize| (rows[to].point.x - rows[from].point.x) / chord;
    let whole = advance(0, rows.len() - 1);
    (2..rows.len() - 1).find(|&index| whole * advance(index - 1, index) < -0.8)
}

/// Refuses anything but one loop, whose ends meet or lie across a blunt trailing edge.
pub(super) fn check_one_loop(rows: &[Row], chord: f64, origin: &Origin) -> Result<()> {
    let (first, last) = (rows[0], rows[rows.len() - 1]);
    let (mut reach, mut closed_at) = (0.0_f64, None);
    for row in rows {
        let distance = row.point.distance(first.point);
        reach = reach.max(distance);
        if distance < 0.01 * reach && reach > 0.1 * chord {
            closed_at = Some(row.line);
        } else if let Some(line) = closed_at.filter(|_| distance > 0.2 * reach) {
            let cause = "the points return to their start here, and then go on to another element";
            return Err(at_line(origin, line).refuse(cause, ONE_ELEMENT));
        }
    }
    let gap = (last.point - first.point) / chord;
    let ends = format!(
        "from ({}, {}) on line {} to ({}, {})",
        first.point.x, first.point.y, first.line, last.point.x, last.point.y
    );
    let origin = at_line(origin, last.line);
    if gap.x.abs() > 0.9 {
        let cause = format!("the points give one surface only, {ends}");
        let remedy = "list both: from the trailing edge round the nose, and back to that edge";
        return Err(origin.refuse(cause, remedy));
    }
    // A base may slant, and the two surfaces need not end at quite the same x.
    if gap.x.abs() > 0.01 + 0.5 * gap.y.abs() {
        let cause = format!("the loop is not closed: it runs {ends}");
        let remedy = "add the missing points, or repeat the first point at the end; \
                      a file holds one element";
        return Err(origin.refuse(cause, remedy));
    }
    Ok(())
}
