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
        None if text.contains('(') => Selection::Area(read_area(item)?),
        _ => Selection::Boundary(boundaries.find(&text, section)?),
    };
    Ok(Some(Region {
        origin: item.origin().clone(),
        selection,
        outline_only: section.read("region-rim", Item::flag)?.unwrap_or(false),
        layers: section.read("region-layers", Item::count)?.unwrap_or(0),
    }))
}

pub(super) fn read_area(item: Item) -> Result<Area> {
    let text = item.text()?.to_lowercase();
    if !text.contains('(') {
        let cause = "is not made of shapes, and an integral cannot take a boundary as its region";
        return Err(item.refuse(cause, SYNTAX));
    }
    let mut scanner = Scanner { unread: &text };
    let terms = parse_terms(&mut scanner, 0).and_then(|terms| {
        if scanner.is_done() { Ok(terms) } else { Err(scanner.expected("`+` or `-`")) }
    });
    terms.map(Area).map_err(|cause| item.refuse(&format!("is not a region: {cause}"), SYNTAX))
}

fn parse_terms(scanner: &mut Scanner, nesting: usize) -> Result<Vec<AreaTerm>, String> {
    if nesting > MAX_NESTING {
        return Err(format!("it is nested more than {MAX_NESTING} deep"));
    }
    let (mut terms, mut subtracted) = (Vec::new(), false);
    loop {
        let group = if scanner.take("(") {
            parse_terms(scanner, nesting + 1)
                .and_then(|group| scanner.expect(")").map(|()| group))?
        } else {
            vec![parse_term(scanner)?]
        };
        if !terms.is_empty() && group.iter().any(|term| term.subtracted) {
            return Err("a bracket with a `-` in it can only come first".to_owned());
        }
        let signed = |t: AreaTerm| AreaTerm { subtracted: subtracted || t.subtracted, ..t };
        terms.extend(group.into_iter().map(signed));
        subtracted = scanner.take("-");
        if !subtracted && !scanner.take("+") {
            return Ok(terms);
        }
    }
}

fn parse_term(scanner: &mut Scanner) -> Result<AreaTerm, String> {
    let name = scanner.take_while(|c| c.is_ascii_alphabetic() || c == '_');
    scanner.expect("(")?;
    let (mut points, mut radii, mut degrees) = (Vec::new(), Vec::new(), 0.0);
    while !scanner.take(")") {
        let is_angle = scanner.take("rot");
        if is_angle {
            scanner.expect("=")?;
        }
        match scanner.value(0)? {
            Number(angle) if is_angle && angle.is_finite() => degrees = angle,
            Number(radius) if radius >= 0.0 && radius.is_finite() => radii.push(radius),
            List(point) if !is_angle => match point[..] {
                [Number(x), Number(y)] if !(x.is_nan() || y.is_nan()) => points.push([x, y]),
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
        ("box", &[low, high], []) if low[0] <= high[0] && low[1] <= high[1] => {
            Ok(Figure::Rectangle { low, high })
        }
        ("box", [_, _], []) => Err("a box does not start at its lower left corner".to_owned()),
        ("circle" | "sphere", &[centre], &[radius]) => Ok(Figure::Circle { centre, radius }),
        ("cylinder", &[a, b], &[radius]) => trapezium([a, b], [radius; 2]),
        ("cone", &[a, b], &[radius]) => trapezium([a, b], [radius, 0.0]),
        ("conical_frustum", &[a, b], &[r_a, r_b]) => trapezium([a, b], [r_a, r_b]),
        _ => Err(format!("there is no figure `{name}` with these arguments")),
    }
}
