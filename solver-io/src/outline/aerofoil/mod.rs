//! Aerofoil coordinate files, in Selig's or Lednicer's format.

mod corners;
mod order;
mod spline;
mod table;
#[cfg(test)]
mod tests;

use kurbo::{Point, Rect};
use solver_core::error::Origin;
use solver_mesher::Curve;

use crate::Result;

/// The largest file that is read. Pass one byte more to have a larger one refused.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// With fewer points, a polygon cannot be told from samples of a smooth curve.
const MIN_POINTS: usize = 8;
/// Points that are closer than this, in chords, are the same.
const SAME_POINT: f64 = 1e-6;
/// The greatest height in chords. Files that exceed it have their columns swapped, or a stray point.
const MAX_HEIGHT: f64 = 2.0;

/// A point and the line that gave it.
#[derive(Clone, Copy)]
struct Row {
    point: Point,
    line: usize,
}

/// One closed loop through the file's points, which are scaled to span x from 0 to 1.
pub fn parse(bytes: &[u8], origin: &Origin) -> Result<Vec<Curve>> {
    if bytes.len() > MAX_FILE_BYTES {
        let cause = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(origin.refuse(cause, "give a file with the points of one aerofoil"));
    }
    let rows = table::read(&encoding_rs::UTF_8.decode(bytes).0, origin)?;
    check_count(rows.len(), origin)?;
    let rows = order::round_the_loop(rows, origin)?;
    let bounds = bounds(&rows);
    let chord = bounds.width();
    if !chord.is_normal() || bounds.height() / chord > MAX_HEIGHT {
        let cause = format!("the points span {chord:?} in x, but {:?} in y", bounds.height());
        let remedy = "give x, along the chord, in the first column, and look for a stray point";
        return Err(origin.refuse(cause, remedy));
    }
    order::check_one_loop(&rows, chord, origin)?;

    let scaled = |row: &Row| Point::new((row.point.x - bounds.x0) / chord, row.point.y / chord);
    let mut points: Vec<Point> = rows.iter().map(scaled).collect();
    let end = points[points.len() - 1];
    points.dedup_by(|next, kept| next.distance(*kept) < SAME_POINT);
    check_count(points.len(), origin)?;
    let last = points.len() - 1;
    points[last] = if end.distance(points[0]) < SAME_POINT { points[0] } else { end };
    points.dedup();

    let rounding = last_digit(&rows) / chord;
    let points = corners::start_at_an_edge(points, rounding);
    let corners = corners::find(&points, rounding);
    let mut curves: Vec<Curve> =
        corners.windows(2).map(|ends| side(&points[ends[0]..=ends[1]])).collect();
    let (start, end) = (points[0], points[points.len() - 1]);
    curves.extend((end != start).then(|| Curve::line(end, start)));
    Ok(curves)
}

fn check_count(count: usize, origin: &Origin) -> Result<()> {
    if count < MIN_POINTS {
        let cause = format!("the file has {count} points, but an aerofoil needs {MIN_POINTS}");
        let remedy = "give x and y on each line; a shape with a few straight sides is a `polygon`";
        return Err(origin.refuse(cause, remedy));
    }
    Ok(())
}

fn at_line(origin: &Origin, line: usize) -> Origin {
    Origin { line: Some(line), ..origin.clone() }
}

fn bounds(rows: &[Row]) -> Rect {
    let boxes = rows.iter().map(|row| Rect::from_points(row.point, row.point));
    boxes.reduce(|a, b| a.union(b)).unwrap_or_default()
}

/// The unit of the last decimal that the file gives.
fn last_digit(rows: &[Row]) -> f64 {
    let holds_all = |unit: &f64| {
        let is_multiple = |x: f64| (x / unit - (x / unit).round()).abs() < 1e-3;
        rows.iter().all(|row| is_multiple(row.point.x) && is_multiple(row.point.y))
    };
    (0..10).map(|decimals| 0.1_f64.powi(decimals)).find(holds_all).unwrap_or(0.0)
}

/// The curve through the points from one corner to the next.
fn side(points: &[Point]) -> Curve {
    let (from, to) = (points[0], points[points.len() - 1]);
    let on_line = |&p: &Point| (p - from).cross(to - from).abs() < SAME_POINT * from.distance(to);
    match points.len() == 2 || points.iter().all(on_line) {
        true => Curve::line(from, to),
        false => Curve::cubics(spline::through(points)),
    }
}
