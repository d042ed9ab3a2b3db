//! Validates the tables `[geometry.NAME]`, and matches their edges to the boundaries.

use std::collections::{HashMap, HashSet};

use kurbo::{Affine, Vec2};
use solver_core::error::Origin;
use solver_core::expression::{Expression, TIME};
use solver_core::problem::{Boundary, Condition, Problem};
use solver_core::variables::{NAMES, NVARS, P, U, V};
use solver_mesher::{MAX_SOLIDS, periodic_names};

use super::access::{Item, Section};
use super::boundaries::FAR_FIELD;
use super::figure::{self, SHAPES};
use crate::case::geometry::SIDES;
use crate::case::messages::suggest;
use crate::case::settings::{Result, Value};
use crate::case::{Domain, Figure, Geometry, Part};

const DOMAIN: &str = "domain";
const DEFAULT: &str = "default";
const DEFAULT_MAX_TRIANGLES: usize = 20_000;
const MAX_TRIANGLES: usize = 5_000_000;

const KEYS: &[&str] = &["at", "angle", "scale", "chord", "incidence", "id", "rest", "periodic"];

/// Reads the geometry, and adds to `problem` the walls and the outlet that the case may leave out.
pub(super) fn read(
    root: Section,
    mesh: Section,
    problem: &mut Problem,
) -> Result<Option<Geometry>> {
    let Some(table) = root.get("geometry") else { return Ok(None) };
    if !(1..=MAX_SOLIDS + 1).contains(&root.named("geometry")?.len()) {
        return Err(
            table.refuse("has no shape, or too many", format!("give from 1 to {MAX_SOLIDS}"))
        );
    }
    let parts = root.each("geometry", &[SHAPES, KEYS, &SIDES], |name, s| {
        read_part(name, s, &problem.boundaries)
    })?;
    let (mut domains, solids): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|part| is_domain(&part.name));
    if let Some(second) = domains.get(1) {
        return Err(second.origin.refuse("the case has a second domain", "remove one"));
    }
    let mut known: HashSet<_> = problem.boundaries.iter().map(|b| b.name.to_lowercase()).collect();
    let mut used = HashSet::new();
    let is_axisymmetric = problem.is_axisymmetric;
    for (solid, name) in solids.iter().flat_map(|solid| {
        solid.boundaries_above(is_axisymmetric).into_iter().map(move |name| (solid, name))
    }) {
        used.insert(name.to_lowercase());
        if known.insert(name.to_lowercase()) {
            problem.boundaries.push(at_rest(&solid.origin, name, Condition::Wall, problem));
        }
    }
    let reaches_axis = domains.last().is_none_or(Part::reaches_axis);
    let axis = problem
        .boundaries
        .iter()
        .find(|boundary| boundary.condition == Condition::Axis)
        .map(|axis| axis.name.clone());
    let axis = axis.or_else(|| {
        (problem.is_axisymmetric && reaches_axis).then(|| {
            let name = free_name("axis", problem);
            problem.boundaries.push(at_rest(
                table.origin(),
                name.clone(),
                Condition::Axis,
                problem,
            ));
            name
        })
    });
    used.extend(axis.map(|name| name.to_lowercase()));
    let domain = match domains.pop() {
        Some(part) => {
            used.extend(check_conditions(&part, problem)?);
            Domain::Given(part.into())
        }
        None => open_domain(root, table.origin(), problem, &mut used)?,
    };
    if let Some(idle) = problem.boundaries.iter().find(|b| !used.contains(&b.name.to_lowercase())) {
        let mut names: Vec<_> = used.iter().map(String::as_str).collect();
        names.sort_unstable();
        return Err(idle.origin.refuse(
            format!("the geometry has no edge `{}`", idle.name),
            suggest(&idle.name, &names),
        ));
    }
    let max_triangles = mesh.read("max-triangles", |item| item.integer(1..=MAX_TRIANGLES))?;
    Ok(Some(Geometry {
        domain,
        solids,
        max_triangles: max_triangles.unwrap_or(DEFAULT_MAX_TRIANGLES),
    }))
}

fn is_domain(name: &str) -> bool {
    name.eq_ignore_ascii_case(DOMAIN)
}

fn at_rest(origin: &Origin, name: String, condition: Condition, problem: &Problem) -> Boundary {
    Boundary {
        origin: origin.clone(),
        name,
        condition,
        values: NAMES.map(|_| Expression::number(0.0)),
        flow_rate: None,
        scalars: vec![Default::default(); problem.scalars.len()],
        moves: false,
    }
}

fn read_part(name: &str, section: Section, boundaries: &[Boundary]) -> Result<Part> {
    let shapes: Vec<_> = SHAPES.iter().filter(|key| section.get(key).is_some()).collect();
    let [&key] = shapes[..] else {
        let cause = format!("`{name}` has {} shapes", shapes.len());
        return Err(section.origin.refuse(cause, format!("give it one of: {}", SHAPES.join(", "))));
    };
    let (figure, pivot) = figure::read(section, key)?;
    let is_aerofoil = key == "naca" || matches!(figure, Figure::Aerofoil(_));
    let restricted = [
        ("chord", is_aerofoil, "an aerofoil"),
        ("incidence", is_aerofoil, "an aerofoil"),
        ("id", matches!(figure, Figure::Drawing(..)), "an SVG file"),
        ("periodic", is_domain(name), "the domain"),
    ];
    if let Some((key, _, owner)) =
        restricted.iter().find(|(key, applies, _)| !applies && section.get(key).is_some())
    {
        return Err(section.refuse(key, &format!("is a key of {owner} alone"), "remove it"));
    }
    let [scale, chord] = ["scale", "chord"].map(|key| section.read(key, Item::positive));
    let [angle, incidence] = ["angle", "incidence"].map(|key| section.read(key, Item::number));
    let [x, y] = section.read("at", Item::point)?.unwrap_or_default();
    let angle = (angle?.unwrap_or(0.0) - incidence?.unwrap_or(0.0)).to_radians();
    let placement = Affine::rotate_about(angle, pivot)
        .then_scale(scale?.unwrap_or(1.0) * chord?.unwrap_or(1.0))
        .then_translate(Vec2::new(x, y));

    // A side or the domain may also be named by having a table `[boundary.NAME]` of its own.
    let with_table = |name: &str| {
        let found = boundaries.iter().find(|boundary| boundary.name.eq_ignore_ascii_case(name));
        found.map(|boundary| boundary.name.clone())
    };
    let rest = match section.read("rest", Item::name)? {
        None if is_domain(name) => with_table(name).unwrap_or(DEFAULT.into()),
        rest => rest.unwrap_or(name.into()),
    };
    let mut sides = [const { None }; 4];
    for (side, side_key) in sides.iter_mut().zip(SIDES) {
        *side = section
            .read(side_key, Item::name)?
            .or(with_table(side_key).filter(|_| is_domain(name) && key == "box"));
    }
    for axis in section.read("periodic", read_axes)?.unwrap_or_default() {
        if let Some(named) = (2 * axis..2 * axis + 2).find(|&side| sides[side].is_some()) {
            let cause = format!("joins the side `{}`, which has a boundary too", SIDES[named]);
            return Err(section.refuse(
                "periodic",
                &cause,
                "a periodic side takes no name and no condition",
            ));
        }
        sides[2 * axis..][..2].clone_from_slice(&periodic_names(axis).map(Some));
    }
    let part =
        Part { origin: section.origin.clone(), name: name.into(), figure, placement, sides, rest };
    let names = part.boundaries();
    let missing =
        (0..4).find(|&side| part.sides[side].as_ref().is_some_and(|name| !names.contains(name)));
    missing.map_or(Ok(part), |side| {
        let cause = format!("`{name}` has no straight edge along its {} side", SIDES[side]);
        Err(section
            .origin
            .refuse(cause, "name the edges in a `polygon`, or all of them with `rest`"))
    })
}

fn read_axes(item: Item) -> Result<Vec<usize>> {
    let items = if let Value::List(_) = item.value {
        item.list("\"x\", \"y\" or both")?
    } else {
        vec![item]
    };
    let mut axes = items
        .into_iter()
        .map(|axis| axis.word(&[("x", 0), ("y", 1)]))
        .collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

/// The domain's boundaries in lower case, each of which must have a condition.
fn check_conditions(domain: &Part, problem: &Problem) -> Result<Vec<String>> {
    let periodic = [0, 1].map(periodic_names);
    let known: HashMap<_, _> =
        problem.boundaries.iter().map(|b| (b.name.to_lowercase(), b.name.as_str())).collect();
    let mut names = domain.boundaries_above(problem.is_axisymmetric);
    // Whether a drawing has unnamed edges is known only once it is read.
    let may_be_absent = |name: &String| {
        name == DEFAULT
            && !known.contains_key(DEFAULT)
            && !matches!(domain.figure, Figure::Curves(_))
    };
    names.retain(|name| !periodic.as_flattened().contains(name) && !may_be_absent(name));
    match names.iter().find(|name| !known.contains_key(&name.to_lowercase())) {
        Some(name) if name == DEFAULT => Err(domain
            .origin
            .refuse("the domain has edges with no name", "name them with `rest = \"NAME\"`")),
        Some(name) => {
            let cause = format!("the domain's edge `{name}` has no condition");
            Err(domain.origin.refuse(
                cause,
                format!("add a table [boundary.{name}], or check the spelling of both"),
            ))
        }
        None => Ok(names.iter().map(|name| name.to_lowercase()).collect()),
    }
}

/// The `stem`, with a number after it if a boundary has that name.
fn free_name(stem: &str, problem: &Problem) -> String {
    let is_free =
        |name: &String| problem.boundaries.iter().all(|b| !b.name.eq_ignore_ascii_case(name));
    [stem.into()]
        .into_iter()
        .chain((2..).map(|n| format!("{stem}-{n}")))
        .find(is_free)
        .expect("some name is free")
}

/// The pressure that bears any uniform body force on a distant `stream`, less its part `along` a direction. With a
/// constant pressure instead, the whole fluid would fall.
fn distant_pressure(
    problem: &Problem,
    stream: &[Expression; NVARS],
    along: Option<Vec2>,
) -> Expression {
    let gradient = [U, V].map(|axis| {
        let force = problem.source.as_ref().map(|source| &source[axis]);
        match force.filter(|force| {
            !force.depends_on_position()
                && !force.depends_on_state()
                && force.as_number() != Some(0.0)
        }) {
            Some(force) => (force.clone() - stream[axis].derivative(TIME)) * problem.density(),
            None => Expression::number(0.0),
        }
    });
    let dot = |[a, b]: [Expression; 2], with: Vec2| a * with.x + b * with.y;
    let [x, y] = [0, 1].map(Expression::variable);
    match along.map(Vec2::turn_90) {
        Some(across) => dot(gradient, across) * dot([x, y], across),
        None => gradient[0].clone() * x + gradient[1].clone() * y,
    }
}

/// The stream is the boundary with a velocity that is not yet `used`, and its outlet is any other.
fn open_domain(
    root: Section,
    origin: &Origin,
    problem: &mut Problem,
    used: &mut HashSet<String>,
) -> Result<Domain> {
    let moves = root.get("motion").is_some();
    if moves
        && problem.boundaries.iter().all(|boundary| used.contains(&boundary.name.to_lowercase()))
    {
        problem.boundaries.push(at_rest(
            origin,
            free_name("far", problem),
            Condition::Inflow,
            problem,
        ));
    }
    let unused = || {
        problem.boundaries.iter().filter(|boundary| !used.contains(&boundary.name.to_lowercase()))
    };
    let is_stream =
        |b: &&Boundary| matches!(b.condition, Condition::Inflow | Condition::FarField { .. });
    let (start, end) = (problem.time.start, problem.time.end);
    let stream = unused().find(is_stream).and_then(|stream| {
        let at = |step| {
            [U, V].map(|k| {
                stream.values[k].evaluate(&[
                    0.0,
                    0.0,
                    start + (end - start) * f64::from(step) / 97.0,
                ])
            })
        };
        let velocities = (0..=97).map(at).filter(|[u, v]| u.hypot(*v).is_normal());
        let fastest = velocities.max_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])));
        Some((stream, fastest.or(moves.then_some([0.0; 2]))?))
    });
    let Some((stream, velocity)) = stream else {
        return Err(origin.refuse(
            "the geometry has no `domain`, and the case no stream to put its solids in",
            "add [geometry.domain], or a stream such as `boundary.stream = { type = \"inflow\", u = 1 }`",
        ));
    };
    let (inlet, values) = (stream.name.clone(), stream.values.clone());
    let given = unused().find(|other| other.name != inlet && other.condition.sets_pressure());
    let outlet = match given.or(Some(stream).filter(|stream| stream.condition.sets_pressure())) {
        Some(outlet) => outlet.name.clone(),
        None => {
            let mut outlet =
                at_rest(origin, free_name("outlet", problem), Condition::Outflow, problem);
            if moves {
                // A moving mesh may take fluid in on any side, which needs the stream's values there.
                outlet = Boundary { name: outlet.name, condition: FAR_FIELD, ..stream.clone() };
            }
            // An outlet that stays across the stream keeps its level of 0.
            let along = Some(Vec2::from((velocity[0], velocity[1])).normalize()).filter(|_| !moves);
            outlet.values[P] = distant_pressure(problem, &values, along);
            let name = outlet.name.clone();
            problem.boundaries.push(outlet);
            name
        }
    };
    if outlet == inlet && values[P].as_number() == Some(0.0) {
        let pressure = distant_pressure(problem, &values, None);
        problem
            .boundaries
            .iter_mut()
            .filter(|far| far.name == inlet)
            .for_each(|far| far.values[P] = pressure.clone());
    }
    if problem.is_axisymmetric && velocity[1] != 0.0 {
        return Err(origin.refuse("round an axis, the stream must be along x", "remove its `v`"));
    }
    // With a body that moves, `[initial]` often only asks for the steady flow.
    let states_values = root
        .named("initial")?
        .iter()
        .any(|(key, _)| NAMES.contains(key) || key.starts_with("snapshot") || *key == "kick");
    if root.get("initial").is_none() || moves && !states_values {
        // A start from rest would first have to set all the distant fluid moving.
        problem.initial.values = values;
    }
    used.extend([&inlet, &outlet].map(|name| name.to_lowercase()));
    Ok(Domain::Open { velocity, inlet, outlet })
}
