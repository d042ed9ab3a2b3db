//! Validates `[space]`, its variants on multigrid levels, and quadrature rules.

use solver_core::element::{Basis, Family, PerShape, PointList, Rule, Shape};
use solver_core::error::Origin;
use solver_core::problem::{MAX_ORDER, Space};

use super::access::{Item, Section};

use crate::case::names::{ANTI_ALIAS, AntiAlias};
use crate::case::settings::{Result, Value};

const DEFAULT_ORDER: usize = 3;
/// On meshes that are fitted to the flow, a higher order reaches a tolerance sooner.
const DEFAULT_ORDER_ON_OUTLINE: usize = 5;

/// As many as the greatest of Gauss's rules on a quadrilateral has.
const MAX_LISTED_POINTS: usize = 400;

/// The keys in which a multigrid level may differ.
pub(super) const LEVEL_KEYS: &[&str] = &["bias", "penalty", "triangle", "quadrilateral", "face"];

/// The keys that [`rules_by_shape`] reads.
pub(super) const RULE_KEYS: &[&str] = &["rule", "triangle-rule", "quadrilateral-rule"];

pub(super) const SHAPES: PerShape<&str> =
    PerShape { triangle: "triangle", quadrilateral: "quadrilateral" };

/// The discretisation of the solution itself, which is the top level of any multigrid cycle.
pub(super) fn read(root: Section) -> Result<Space> {
    let section = root.section("space", &[&["order", "anti-alias"], LEVEL_KEYS].concat())?;
    let order = section.read("order", |item| item.integer(0..=MAX_ORDER))?;
    let anti_alias = section.read("anti-alias", |item| item.word(ANTI_ALIAS))?;
    let AntiAlias { volume, faces } = anti_alias.unwrap_or_default();
    let default_order = root.get("geometry").map_or(DEFAULT_ORDER, |_| DEFAULT_ORDER_ON_OUTLINE);
    let base = Space {
        volume_rule: volume.then(PerShape::default),
        face_rule: faces.then(Rule::default),
        ..Space::new(order.unwrap_or(default_order))
    };
    read_level(section, base)
}

/// `space` with the changes that `section` makes, after checking that its points and rules exist.
pub(super) fn read_level(section: Section, mut space: Space) -> Result<Space> {
    let read = |key, is_stable: fn(f64) -> bool, usual: &str| {
        let number = section.read(key, Item::number)?;
        if let Some(item) = section.get(key).filter(|_| !number.is_some_and(is_stable)) {
            let text = format!("`{}` is not {usual}, so the run may blow up", item.setting.raw_key);
            section
                .tolerate(item.origin().refuse(text, format!("give a number that is {usual}")))?;
        }
        Result::Ok(number)
    };
    space.bias = read("bias", |b| b.abs() <= 0.5, "between -0.5 and 0.5")?.unwrap_or(space.bias);
    space.penalty = read("penalty", |tau| tau >= 0.0, "0 or more")?.or(space.penalty);
    let order = space.order;
    for shape in Shape::ALL {
        let table = sub_table(section, SHAPES[shape])?;
        let points = &mut space.solution_points[shape];
        *points = table.read("points", read_family)?.unwrap_or(*points);
        let has_points = |family: Family| family.solution_points(shape, order).is_some();
        // The mesh may lack this shape, and then its points do not matter.
        let has_other_orders = (0..=MAX_ORDER).any(|n| points.solution_points(shape, n).is_some());
        let is_listed_here = table.get("points").is_some() && matches!(points, Family::Listed(_));
        if !has_points(*points) && has_other_orders && !is_listed_here {
            let usual = Family::usual(shape, order);
            let text = format!(
                "the chosen points do not exist at order {order}, where any {} has `{}` points",
                SHAPES[shape],
                usual.name()
            );
            section.tolerate(origin(table, "points").refuse(text, "leave `points` out"))?;
            *points = usual;
        }
        let is_unisolvent = |family| Basis::new(shape, order, family).is_some();
        check_points(table, *points, order, is_unisolvent)?;
        if let Some(rules) = &mut space.volume_rule {
            rules[shape] = table.read("rule", read_rule)?.unwrap_or(rules[shape]);
            check_rule(rules[shape].or_for_order(order), Some(shape), origin(table, "rule"))?;
        }
    }
    let face = sub_table(section, "face")?;
    space.flux_points = face.read("points", read_family)?.unwrap_or(space.flux_points);
    match &mut space.face_rule {
        Some(face_rule) => {
            *face_rule = face.read("rule", read_rule)?.unwrap_or(*face_rule);
            check_rule(face_rule.or_for_order(order), None, origin(face, "rule"))?;
        }
        None => check_points(face, space.flux_points, order, |f| f.on_line(order + 1).is_some())?,
    }
    Ok(space)
}

/// The sub-table of a shape, or of the faces.
fn sub_table<'a>(section: Section<'a>, key: &'a str) -> Result<Section<'a>> {
    section.section(key, &["points", "rule"])
}

fn origin<'a>(section: Section<'a>, key: &str) -> &'a Origin {
    section.get(key).map_or(section.origin, Item::origin)
}

fn check_points(
    table: Section,
    family: Family,
    order: usize,
    has_points: impl Fn(Family) -> bool,
) -> Result<()> {
    if has_points(family) {
        return Ok(());
    }
    let others = Family::ALL.into_iter().filter(|&family| has_points(family));
    let others: Vec<_> = others.map(Family::name).collect();
    Err(origin(table, "points").refuse(
        match family {
            Family::Listed(_) => format!(
                "the listed points do not suit order {order}: they must be as many as it needs, \
                 determine a polynomial, and on a face be symmetric"
            ),
            _ => format!("`{}` has no such points of order {order}", family.name()),
        },
        format!("for order {order}, choose {}", others.join(" or ")),
    ))
}

fn read_family(item: Item) -> Result<Family> {
    if let Value::List(_) = item.value {
        const WANTED: &str = "a list of points, each a list of its coordinates and any weight";
        let rows = item.list(WANTED)?;
        if rows.len() > MAX_LISTED_POINTS {
            let cause = format!("has {} points, and the limit is {MAX_LISTED_POINTS}", rows.len());
            return Err(item.refuse(&cause, "list fewer"));
        }
        let numbers = |row: Item| row.list(WANTED)?.into_iter().map(Item::number).collect();
        let rows = rows.into_iter().map(numbers).collect::<Result<_>>()?;
        return Ok(Family::Listed(PointList::new(rows)));
    }
    item.word(&Family::ALL.map(|family| (family.name(), family)))
}

/// A quadrature rule, written as its degree or as a table.
pub(super) fn read_rule(item: Item) -> Result<Rule> {
    if !matches!(item.value, Value::Table(_)) {
        return item.count().map(Rule::of_degree);
    }
    let section = item.section(&["family", "degree", "size"])?;
    Ok(Rule {
        family: section.read("family", read_family)?,
        degree: section.read("degree", Item::count)?,
        points: section.read("size", Item::positive_count)?,
    })
}

/// Refuses `rule` unless it exists on `shape`, or on a face if `shape` is `None`.
pub(super) fn check_rule(rule: Rule, shape: Option<Shape>, origin: &Origin) -> Result<Rule> {
    if shape.map_or_else(|| rule.on_line().is_some(), |shape| rule.on(shape).is_some()) {
        return Ok(rule);
    }
    if let Some(Family::Listed(_)) = rule.family {
        let remedy =
            "give each point its coordinates and its weight, and on a face list symmetric points";
        return Err(origin.refuse("the listed points are not a rule of the stated size", remedy));
    }
    let family = rule.family.map_or(String::new(), |family| format!("`{}` ", family.name()));
    let degree = rule.degree.map_or(String::new(), |degree| format!(" of degree {degree}"));
    let points = rule.points.map_or(String::new(), |points| format!(" with {points} points"));
    let place = shape.map_or("face", |shape| SHAPES[shape]);
    Err(origin.refuse(
        format!("there is no {family}rule{degree}{points} on a {place}"),
        match shape {
            Some(Shape::Triangle) => "use williams-shunn to degree 14, or witherden-vincent to 20",
            _ => "use gauss-legendre to degree 39, or gauss-legendre-lobatto to 37",
        },
    ))
}

/// For each shape, the rule that `section` gives for that shape, or else for both shapes.
pub(super) fn rules_by_shape(section: Section, order: usize) -> Result<PerShape<Option<Rule>>> {
    PerShape::try_from_fn(|shape| {
        let item = section.get(&format!("{}-rule", SHAPES[shape])).or(section.get("rule"));
        let Some(item) = item else { return Ok(None) };
        check_rule(read_rule(item)?.or_for_order(order), Some(shape), item.origin()).map(Some)
    })
}
