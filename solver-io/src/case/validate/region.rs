//! Parses a region: the name of a boundary, or geometric figures joined by `+` and `-`.

use solver_core::observe::{Area, AreaTerm, Figure, Region, Selection};

use super::access::{Item, Section};
use super::boundaries::BoundaryNames;
use crate::case::literal::{MAX_NESTING, Scanner};
use crate::case::settings::Result;
use crate::case::settings::Value::{List, Number};

pub(super) const KEYS: &[&str] = &["region", "region-rim", "region-layers"];

const SYNTAX: &str = "join box(low, high), circle(centre, r), cylinder(a, b, r), cone(a, b, r) \
    and conical_frustum(a, b, ra, rb) by + and -, with each point as (x, y)";

pub(super) fn read(section: Section, boundaries: &BoundaryNames) -> Result<Option<Region>> {
    if KEYS.iter().all(|key| section.get(key).is_none()) {
        return Ok(None);
    }
    let item = section.need("region")?;
    let text = item.name()?;
    let selection = match boundaries.get(&text) {
        None if text.contains('(') => Selection::Area(read_area(section, item)?),
        _ => Selection::Boundary(boundaries.find(&text, section)?),
    };
    Ok(Some(Region {
        origin: item.origin().clone(),
        selection,
        outline_only: section.read("region-rim", Item::flag)?.unwrap_or(false),
        layers: section.read("region-layers", Item::count)?.unwrap_or(0),
    }))
}

pub(super) fn read_area(section: Section, item: Item) -> Result<Area> {
    let text = item.text()?.to_lowercase();
    if !text.contains('(') {
        let cause = "is not made of shapes, and an integral cannot take a boundary as its region";
        return Err(item.refuse(cause, SYNTAX));
    }
    let mut scanner = Scanner { unread: &text };
    let terms = parse_terms(&mut scanner, 0).and_then(|terms| {
        if scanner.is_done() { Ok(terms) } else { Err(scanner.expected("`+` or `-`")) }
    });
    let terms = terms.map_err(|cause| item.refuse(&format!("is not a region: {cause}"), SYNTAX))?;
    if terms.iter().any(is_inside_out) {
        let text = "a box does not start at its lower left corner, or a radius is negative, \
                    so that figure is empty";
        section.tolerate(item.origin().refuse(text, "swap the corners, or change the sign"))?;
    }
    Ok(Area(terms))
}

fn is_inside_out(term: &AreaTerm) -> bool {
    match &term.figure {
        Figure::Rectangle { low, high } => low[0] > high[0] || low[1] > high[1],
        Figure::Circle { radius, .. } => *radius < 0.0,
        Figure::Trapezium { radii, .. } => radii.iter().any(|&radius| radius < 0.0),
        Figure::Group(Area(terms)) => terms.iter().any(is_inside_out),
    }
}

fn parse_terms(scanner: &mut Scanner, nesting: usize) -> Result<Vec<AreaTerm>, String> {
    if nesting > MAX_NESTING {
        return Err(format!("it is nested more than {MAX_NESTING} deep"));
    }
    let (mut terms, mut subtracted) = (Vec::new(), false);
    loop {
        let term = if scanner.take("(") {
            let group = Area(parse_terms(scanner, nesting + 1)?);
            scanner.expect(")")?;
            AreaTerm { figure: Figure::Group(group), rotation: 0.0, subtracted }
        } else {
            AreaTerm { subtracted, ..parse_term(scanner, nesting)? }
        };
        terms.push(term);
        subtracted = scanner.take("-");
        if !subtracted && !scanner.take("+") {
            return Ok(terms);
        }
    }
}

fn parse_term(scanner: &mut Scanner, nesting: usize) -> Result<AreaTerm, String> {
    let name = scanner.take_while(|c| c.is_ascii_alphabetic() || c == '_');
    scanner.expect("(")?;
    let (mut points, mut radii, mut degrees) = (Vec::new(), Vec::new(), 0.0);
    while !scanner.take(")") {
        let is_angle = scanner.take("rot");
        if is_angle {
            scanner.expect("=")?;
        }
        match scanner.value(nesting + 1)? {
            Number(angle) if is_angle && angle.is_finite() => degrees = angle,
            Number(radius) if !is_angle && radius.is_finite() => radii.push(radius),
            List(point) if !is_angle => match point[..] {
                [Number(x), Number(y)] if !(x.is_nan() || y.is_nan()) => points.push([x, y]),
                // PyFR ignores the z of a box in 2D.
                [Number(x), Number(y), Number(_)] if name == "box" && !(x + y).is_nan() => {
                    points.push([x, y]);
                }
                [List(_), ..] => return Err("a point has brackets within it".to_owned()),
                _ => return Err("a point is not 2D, or has a decimal comma".to_owned()),
            },
            _ => return Err("a radius or an angle is out of range".to_owned()),
        }
        if !scanner.take(",") {
            scanner.expect(")")?;
            break;
        }
    }
    let figure = build_figure(name, &points, &radii)?;
    Ok(AreaTerm { figure, rotation: f64::to_radians(degrees), subtracted: false })
}

fn build_figure(name: &str, points: &[[f64; 2]], radii: &[f64]) -> Result<Figure, String> {
    let trapezium = |axis: [[f64; 2]; 2], radii| {
        let figure = (axis[0] != axis[1]).then_some(Figure::Trapezium { axis, radii });
        figure.ok_or(format!("both ends of a {name} are the same point"))
    };
    match (name, points, radii) {
        ("box", &[low, high], []) => Ok(Figure::Rectangle { low, high }),
        ("circle" | "sphere", &[centre], &[radius]) => Ok(Figure::Circle { centre, radius }),
        ("cylinder", &[a, b], &[radius]) => trapezium([a, b], [radius; 2]),
        ("cone", &[a, b], &[radius]) => trapezium([a, b], [radius, 0.0]),
        ("conical_frustum", &[a, b], &[r_a, r_b]) => trapezium([a, b], [r_a, r_b]),
        _ => Err(format!("there is no figure `{name}` with these arguments")),
    }
}
