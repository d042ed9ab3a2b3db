//! Validates the shape of a table `[geometry.NAME]`.

use std::f64::consts::TAU;

use kurbo::{Affine, Point, Rect, Vec2};
use solver_mesher::{Curve, MAX_PIECES};

use super::access::{Item, Section};
use crate::case::Figure;
use crate::case::settings::{Result, Value};

/// The keys of which a table has exactly one.
pub(super) const SHAPES: &[&str] =
    &["box", "circle", "ellipse", "polygon", "curve", "naca", "file"];

const CURVE_KEYS: &[&str] = &["x", "y", "from", "to"];

/// The figure at `key`, and the point about which `angle` turns it.
pub(super) fn read(section: Section, key: &str) -> Result<(Figure, Point)> {
    let item = section.need(key)?;
    let unnamed =
        |curves: Vec<Curve>| Figure::Curves(curves.into_iter().map(|c| (c, None)).collect());
    Ok(match key {
        "box" => {
            let [first, second] = item.pair("two opposite corners, as in [[0, 0], [4, 1]]")?;
            let bounds @ Rect { x0, y0, x1, y1 } = Rect::from_points(point(first)?, point(second)?);
            if bounds.area() == 0.0 {
                return Err(item.invalid("two corners that differ in both x and y"));
            }
            let corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)].map(Point::from);
            (
                unnamed((0..4).map(|k| Curve::line(corners[k], corners[(k + 1) % 4])).collect()),
                bounds.center(),
            )
        }
        "circle" | "ellipse" => {
            let (centre, radii) = if key == "circle" { circle(item)? } else { ellipse(item)? };
            let placement =
                Affine::scale_non_uniform(radii.x, radii.y).then_translate(centre.to_vec2());
            (unnamed(vec![Curve::unit_arc([0.0, TAU]).placed(placement)]), centre)
        }
        "polygon" => (Figure::Curves(polygon(item)?), Point::ZERO),
        "curve" => (unnamed(vec![formula(item)?]), Point::ZERO),
        "naca" => (unnamed(naca(item)?), Point::ZERO),
        _ => (file(section, item)?, Point::ZERO),
    })
}

fn point(item: Item) -> Result<Point> {
    item.point().map(|[x, y]| Point::new(x, y))
}

fn circle(item: Item) -> Result<(Point, Vec2)> {
    let section = item.section(&["centre", "diameter", "radius"])?;
    let radius = match (section.get("radius"), section.get("diameter")) {
        (Some(radius), Some(_)) => {
            return Err(radius.refuse("is given beside `diameter`", "remove one"));
        }
        (Some(radius), None) => radius.positive()?,
        (None, _) => 0.5 * section.need("diameter")?.positive()?,
    };
    Ok((section.read("centre", point)?.unwrap_or_default(), Vec2::splat(radius)))
}

fn ellipse(item: Item) -> Result<(Point, Vec2)> {
    let section = item.section(&["centre", "width", "height"])?;
    let size = Vec2::new(section.need("width")?.positive()?, section.need("height")?.positive()?);
    Ok((section.read("centre", point)?.unwrap_or_default(), 0.5 * size))
}

fn formula(item: Item) -> Result<Curve> {
    let section = item.section(CURVE_KEYS)?;
    let [x, y] = ["x", "y"].map(|key| section.need(key)?.expression(&["s"]));
    let from = section.read("from", Item::number)?.unwrap_or(0.0);
    let to = section.need("to")?.number_where(|to| to != from, "a number other than `from`")?;
    Ok(Curve::formula([x?, y?], [from, to]))
}

fn naca(item: Item) -> Result<Vec<Curve>> {
    let wanted = "the four digits of a NACA code in quotes, as in \"0012\"; other sections come from a `file`";
    let name = item.name()?.to_lowercase();
    let digits: Vec<_> = name
        .trim()
        .trim_start_matches("naca")
        .trim_start_matches([' ', '-'])
        .chars()
        .map(|c| c.to_digit(10))
        .collect();
    let [Some(camber), Some(position), Some(tens), Some(ones)] = digits[..] else {
        return Err(item.invalid(wanted));
    };
    if tens + ones == 0 || (camber > 0 && position == 0) {
        return Err(item.invalid("a code with a thickness, and with a position for any camber"));
    }
    Ok(Curve::naca(
        f64::from(camber) / 100.0,
        f64::from(position) / 10.0,
        f64::from(10 * tens + ones) / 100.0,
    ))
}

fn file(section: Section, item: Item) -> Result<Figure> {
    let path = section.context.folder.join(item.path()?);
    match path.extension().map(|text| text.to_string_lossy().to_lowercase()).as_deref() {
        Some("svg") => Ok(Figure::Drawing(path, section.read("id", Item::name)?)),
        Some(
            other @ ("dxf" | "dwg" | "step" | "stp" | "iges" | "igs" | "stl" | "geo" | "msh"
            | "svgz" | "png" | "pdf"),
        ) => Err(item.refuse(
            &format!("is a .{other} file"),
            "give a plain .svg file, or an aerofoil's coordinates",
        )),
        _ => Ok(Figure::Aerofoil(path)),
    }
}

/// A list of points, with names, arcs and curves between them. The last edge closes the loop.
fn polygon(item: Item) -> Result<Vec<(Curve, Option<String>)>> {
    let items = item.list("a list of points, as in [[0, 0], [1, 0], [0, 1]]")?;
    if items.len() > 3 * MAX_PIECES {
        return Err(
            item.refuse(&format!("has more than the limit of {MAX_PIECES} points"), "list fewer")
        );
    }
    let mut path = Path::default();
    for entry in items {
        match entry.value {
            Value::Text(_) => path.name = Some(entry.name()?),
            Value::Table(keys) if keys.contains_key("x") || keys.contains_key("y") => {
                let curve = formula(entry)?;
                path.go_to(curve.at(0.0))?;
                path.last = Some(curve.at(1.0));
                path.curves.push((curve, path.name.clone()));
            }
            Value::Table(_) => {
                let through = entry.section(&["through"])?.need("through")?;
                if path.last.is_none() || path.through.replace(through).is_some() {
                    return Err(through
                        .refuse("does not follow a point", "put each arc between its two ends"));
                }
            }
            _ => path.go_to(point(entry)?)?,
        }
    }
    path.first.map(|first| path.go_to(first)).transpose()?;
    if path.curves.len() < 3 && path.curves.iter().all(|(curve, _)| curve.is_line()) {
        return Err(item.invalid("at least three points"));
    }
    Ok(path.curves)
}

/// A polygon as far as it has been read.
#[derive(Default)]
struct Path<'a> {
    curves: Vec<(Curve, Option<String>)>,
    first: Option<Point>,
    last: Option<Point>,
    /// The boundary of the next edge, and the point that makes that edge an arc.
    name: Option<String>,
    through: Option<Item<'a>>,
}

impl Path<'_> {
    fn go_to(&mut self, to: Point) -> Result<()> {
        let first = *self.first.get_or_insert(to);
        let Some(from) = self.last.replace(to) else { return Ok(()) };
        let curve = match self.through.take() {
            Some(item) => Curve::arc_through(from, point(item)?, to).ok_or_else(|| {
                item.invalid(
                    "a point that is not in line with the arc's two ends, which must differ",
                )
            })?,
            // A formula ends at its neighbour only to rounding.
            None if from.distance(to)
                <= 1e-12 * from.distance(first).max(from.to_vec2().hypot()) =>
            {
                return Ok(());
            }
            None => Curve::line(from, to),
        };
        self.curves.push((curve, self.name.clone()));
        Ok(())
    }
}
