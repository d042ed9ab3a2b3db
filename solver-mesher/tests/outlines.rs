//! Seeded outlines, each of which must give a sound mesh of the right area or a clear refusal.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use kurbo::{Affine, CubicBez, Point, Vec2};
use solver_core::element::{Basis, Family, Shape};
use solver_core::error::{InputError, Origin};
use solver_core::expression::{Constants, Expression};
use solver_core::mesh::{BuildOptions, Mesh};
use solver_mesher::{Curve, Edge, Loop, Outline, Settings, Sizes, periodic_names};

const SETTINGS: Settings =
    Settings { order: 5, longest_edge: 0.4, deviation: 1e-6, max_triangles: 200_000 };

fn named(name: &str, curves: Vec<Curve>, placement: Affine) -> Loop {
    let edge = |curve: Curve| Edge { curve: curve.placed(placement), name: name.into() };
    Loop {
        origin: Origin::file("case.toml"),
        name: name.into(),
        edges: curves.into_iter().map(edge).collect(),
    }
}

fn polygon(points: &[(f64, f64)]) -> Vec<Curve> {
    (0..points.len())
        .map(|k| Curve::line(points[k].into(), points[(k + 1) % points.len()].into()))
        .collect()
}

fn square(half: f64) -> Vec<Curve> {
    polygon(&[(-half, -half), (half, -half), (half, half), (-half, half)])
}

fn circle(name: &str, x: f64, radius: f64) -> Loop {
    named(
        name,
        vec![Curve::unit_arc([0.0, TAU])],
        Affine::scale(radius).then_translate(Vec2::new(x, 0.0)),
    )
}

fn formula(x: &str, y: &str, to: f64) -> Curve {
    Curve::formula(
        [x, y].map(|text| Expression::parse(text, &["s"], &Constants::default()).unwrap()),
        [0.0, to],
    )
}

fn mesh(
    domain: &Loop,
    solids: &[Loop],
    sizes: Sizes,
    settings: &Settings,
) -> Result<Mesh, InputError> {
    let raw = Outline::new(domain, solids)?.mesh(sizes, settings)?;
    let (mesh, warnings) =
        raw.build(&BuildOptions { has_exact_edges: true, ..BuildOptions::default() }).unwrap();
    assert_eq!(warnings, []);
    Ok(mesh)
}

/// The area of the curved triangles.
fn area(mesh: &Mesh) -> f64 {
    let basis = Basis::new(Shape::Triangle, 10, Family::usual(Shape::Triangle, 10)).unwrap();
    let weights = basis.weights();
    let of_element = |element: usize| {
        let jacobians = basis
            .points()
            .iter()
            .map(|&at| mesh.tangents(element, at))
            .map(|[r, s]| r[0] * s[1] - r[1] * s[0]);
        jacobians.zip(&weights).map(|(jacobian, weight)| jacobian * weight).sum::<f64>()
    };
    (0..mesh.elements().len()).map(of_element).sum()
}

/// The area in a loop, from many chords and Richardson's extrapolation.
fn enclosed(one: &Loop) -> f64 {
    let origin = one.edges[0].curve.at(0.0);
    let with = |steps: u32| {
        let of_edge = |Edge { curve, .. }: &Edge| {
            let at = |step: u32| curve.at(f64::from(step) / f64::from(steps)) - origin;
            (0..steps).map(|step| 0.5 * at(step).cross(at(step + 1))).sum::<f64>()
        };
        one.edges.iter().map(of_edge).sum::<f64>()
    };
    ((4.0 * with(4096) - with(2048)) / 3.0).abs()
}

fn log_uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(rng.f64())
}

/// A shape of about unit radius, and whether it is sure not to cross itself.
fn shape(rng: &mut Rng) -> (Vec<Curve>, bool) {
    let (count, roughness) = (rng.usize(3..30), rng.f64());
    let mut star = Vec::new();
    for k in 0..count {
        let (angle, radius) =
            (TAU * (k as f64 + 0.45 * rng.f64()) / count as f64, 1.0 - 0.9 * roughness * rng.f64());
        star.push((radius * angle.cos(), radius * angle.sin()));
    }
    let point = |k: usize| Point::from(star[k % count]);
    match rng.u32(0..9) {
        0 => (polygon(&star), true),
        1 => (
            vec![
                Curve::unit_arc([0.0, TAU])
                    .placed(Affine::scale_non_uniform(1.0, log_uniform(rng, 0.003, 1.0))),
            ],
            true,
        ),
        2 => (
            Curve::naca(
                f64::from(rng.u32(0..10)) / 100.0,
                f64::from(rng.u32(2..8)) / 10.0,
                f64::from(rng.u32(1..30)) / 100.0,
            ),
            true,
        ),
        3 => {
            let arc = |k| {
                let through = point(k).midpoint(point(k + 1))
                    + (point(k + 1) - point(k)).turn_90() * (0.6 * rng.f64() - 0.3);
                Curve::arc_through(point(k), through, point(k + 1)).unwrap()
            };
            ((0..count).map(arc).collect(), false)
        }
        4 => {
            let handle = |k: usize| (point(k + 1) - point(k + count - 1)) / 6.0;
            let piece = |k| {
                CubicBez::new(
                    point(k),
                    point(k) + handle(k),
                    point(k + 1) - handle(k + 1),
                    point(k + 1),
                )
            };
            (vec![Curve::cubics((0..count).map(piece).collect())], false)
        }
        5 => {
            let lobes = [format!("cos({}*s)", count / 3), format!("abs(sin({}*s))", count / 6 + 1)];
            let radius = format!("(0.7 + {}*{})", 0.3 * roughness, lobes[rng.usize(0..2)]);
            (vec![formula(&format!("{radius}*cos(s)"), &format!("{radius}*sin(s)"), TAU)], true)
        }
        6 => (
            polygon(&[(-0.9, 0.0), (0.9, 0.0), (0.9 * rng.f64(), log_uniform(rng, 0.02, 0.4))]),
            true,
        ),
        7 => (
            square(0.7)
                .into_iter()
                .map(|side| side.placed(Affine::scale_non_uniform(1.0, 0.01 + roughness.powi(3))))
                .collect(),
            true,
        ),
        // Points on a coarse grid in any order: crossings, overlaps, repeats and straight angles.
        _ => (
            polygon(&Vec::from_iter(
                (0..rng.usize(3..7))
                    .map(|_| (f64::from(rng.i32(-2..3)) / 3.0, f64::from(rng.i32(-2..3)) / 3.0)),
            )),
            false,
        ),
    }
}

/// Returns whether the outline of this `seed` was meshed.
fn check(seed: u64) -> bool {
    let rng = &mut Rng::with_seed(seed);
    let unit = log_uniform(rng, 1e-7, 1e5);
    let world = Affine::rotate(rng.f64() * TAU * f64::from(rng.u32(0..2)))
        .then_translate(Vec2::new(log_uniform(rng, 0.01, 1e3), 0.0))
        .then_scale(unit);
    let (mut solids, (first, mut is_sound)) = (Vec::new(), shape(rng));
    let domain = match rng.u32(0..5) {
        0 => named("domain", first, world),
        1 => {
            let gap = log_uniform(rng, 1e-5, 0.3);
            solids.extend([(0.0, 1.0), (1.5 + gap, 0.5)].map(|(x, radius)| {
                named("solid", vec![circle("", x, radius).edges.remove(0).curve], world)
            }));
            is_sound = true;
            named("domain", square(2.0 + gap + log_uniform(rng, 1e-5, 10.0)), world)
        }
        2 => {
            let (second, size) = (shape(rng).0, log_uniform(rng, 0.01, 1.0));
            let place = Affine::rotate(rng.f64() * TAU)
                .then_scale(size)
                .then_translate(Vec2::new(2.0 * rng.f64(), rng.f64()));
            solids.extend([named("one", first, world), named("other", second, world * place)]);
            is_sound = false;
            named("domain", square(2.5), world)
        }
        kind => {
            solids.push(named("solid", first, world));
            let mut domain = named("domain", square(log_uniform(rng, 1.1, 3e3)), world);
            let [[left, right], [bottom, top]] = [0, 1].map(periodic_names);
            domain
                .edges
                .iter_mut()
                .zip([bottom, right, top, left])
                .filter(|_| kind == 3)
                .for_each(|(edge, name)| edge.name = name);
            domain
        }
    };
    let mut sizes = Sizes::new(0.5 + 0.4 * rng.f64(), []);
    let corners = solids.iter().flat_map(|solid| &solid.edges).take(rng.usize(0..4));
    corners.for_each(|edge| sizes.limit(edge.curve.at(0.0), unit * log_uniform(rng, 1e-7, 0.1)));
    match mesh(&domain, &solids, sizes, &Settings { order: rng.usize(3..8), ..SETTINGS }) {
        Ok(mesh) => {
            let expected = enclosed(&domain) - solids.iter().map(enclosed).sum::<f64>();
            let error = (area(&mesh) - expected).abs();
            assert!(
                error < 3e-5 * unit * unit + 1e-11 * expected,
                "seed {seed}: the area is off by {:e}",
                error / (unit * unit)
            );
            assert!(mesh.worst_quality().1 > 1e-3, "seed {seed}: {:?}", mesh.worst_quality());
            assert_eq!(mesh.regions().len(), 1, "seed {seed}");
            true
        }
        Err(error) => {
            let faults = [
                "crosses or touches",
                "lies inside",
                "lies outside",
                "encloses no area",
                "cusp",
                "has a size of 0",
            ];
            assert!(
                !is_sound && faults.iter().any(|fault| error.cause.contains(fault)),
                "seed {seed}: {error}"
            );
            false
        }
    }
}

fn check_all(seeds: std::ops::Range<u64>) {
    let (count, meshed) =
        (seeds.end - seeds.start, seeds.filter(|&seed| check(seed)).count() as u64);
    println!("{meshed} of {count} outlines were meshed, and the others refused");
    assert!((count / 2..count).contains(&meshed));
}

#[test]
fn seeded_outlines_give_a_mesh_or_a_refusal() {
    check_all(0..200);
}

#[test]
#[ignore = "part of the long suite"]
fn two_thousand_more_do() {
    check_all(200..2200);
}

#[test]
fn the_area_of_a_ring_converges_faster_than_the_order() {
    for order in 2..=6 {
        let [coarse, fine] = [0.3, 0.15].map(|longest_edge| {
            let settings = Settings { order, longest_edge, deviation: 1.0, ..SETTINGS };
            let ring = mesh(
                &named("box", square(2.0), Affine::IDENTITY),
                &[circle("hole", 0.0, 1.0)],
                Sizes::new(0.7, []),
                &settings,
            )
            .unwrap();
            let edges = ring.boundary_faces(ring.boundary("hole").unwrap()).count() as f64;
            [edges, (area(&ring) - (16.0 - PI)).abs()]
        });
        let rate = (coarse[1] / fine[1]).ln() / (fine[0] / coarse[0]).ln();
        assert!(rate > order as f64 + 0.7, "order {order}: {rate} from {coarse:?} and {fine:?}");
    }
}

#[test]
fn triangles_have_their_sizes_and_good_angles_even_at_a_graded_corner() {
    let mut sizes = Sizes::new(
        0.9,
        [(-3.0, -3.0), (3.0, -3.0), (3.0, 3.0), (-3.0, 3.0)].map(|at| (at.into(), 0.1)),
    );
    sizes.limit(Point::new(1.0, 1.0), 1e-7);
    let [domain, solid] = [3.0, 1.0].map(|half| named("wall", square(half), Affine::IDENTITY));
    let mesh = mesh(&domain, &[solid], sizes, &SETTINGS).unwrap();
    let equilateral = 32.0 / (0.25 * 3f64.sqrt() * 0.01);
    assert!(
        (0.8..1.3).contains(&(mesh.elements().len() as f64 / equilateral)),
        "{}",
        mesh.elements().len()
    );
    assert!(
        mesh.worst_quality().1 > 18f64.to_radians().sin() / 60f64.to_radians().sin(),
        "{:?}",
        mesh.worst_quality()
    );
    let shortest = mesh
        .nodes()
        .iter()
        .map(|[x, y]| (x - 1.0).hypot(y - 1.0))
        .filter(|&r| r > 0.0)
        .fold(1.0, f64::min);
    assert!((1e-8..1e-7).contains(&shortest), "{shortest}");
}

#[test]
fn a_narrow_gap_gets_edges_of_its_own_width() {
    let domain = named("box", square(4.0), Affine::IDENTITY);
    let mesh = mesh(
        &domain,
        &[circle("a", -1.0005, 1.0), circle("b", 1.0005, 1.0)],
        Sizes::new(0.7, []),
        &SETTINGS,
    )
    .unwrap();
    let ends = mesh
        .boundary_faces(mesh.boundary("a").unwrap())
        .map(|face| mesh.face_nodes(face).map(|node| mesh.nodes()[node as usize][1]));
    let lengths = ends.map(|[from, to]| (to - from).abs());
    assert!((5e-4..2e-3).contains(&lengths.filter(|&length| length > 1e-9).fold(1.0, f64::min)));
    assert!(mesh.elements().len() < 1000, "{}", mesh.elements().len());
}

#[test]
fn a_faulty_outline_is_refused_with_the_place() {
    let solid = |curves| vec![named("solid", curves, Affine::IDENTITY)];
    let cusp = vec![
        Curve::unit_arc([0.0, 0.5 * PI]),
        Curve::line((0.0, 1.0).into(), (1.0, 1.0).into()),
        Curve::line((1.0, 1.0).into(), (1.0, 0.0).into()),
    ];
    let refusal = |domain: &Loop, solids: &[Loop]| {
        mesh(domain, solids, Sizes::new(0.7, []), &SETTINGS).unwrap_err().cause
    };
    assert!(refusal(&solid(cusp)[0], &[]).starts_with("`solid` "));
    for (solids, expected) in [
        (
            solid(polygon(&[(0.0, 0.0), (2.0, 2.0), (2.0, 0.0), (0.0, 2.0)])),
            "`solid` crosses or touches itself at (1, 1)",
        ),
        (vec![circle("a", 0.0, 1.0), circle("b", 2.0, 1.0)], "`b` crosses or touches `a` at (1, "),
        (vec![circle("a", 3.0, 1.0)], "`a` crosses or touches the domain's boundary at (4, "),
        (vec![circle("a", 0.0, 2.0), circle("b", 0.0, 1.0)], "`b` lies inside `a`, at (1, 0)"),
        (vec![circle("a", 9.0, 1.0)], "`a` lies outside the domain, at (10, 0)"),
        (solid(vec![formula("cos(s)", "sin(s)", PI)]), "`solid` is not closed: it ends at (-1, 0)"),
        (solid(vec![formula("cos(s)", "sqrt(sin(s))", TAU)]), "`solid` is not finite at (-1, "),
        (
            solid(vec![formula("cos(s)", "sin(s) + floor(s/3)", TAU)]),
            "`solid` jumps at (-0.989992, 0.14112)",
        ),
        (solid(vec![formula("cos(s)", "sin(1e9*s)", TAU)]), "`solid` winds too much"),
    ] {
        let cause = refusal(&named("domain", square(4.0), Affine::IDENTITY), &solids);
        assert!(cause.starts_with(expected), "{cause}");
    }
    let cause = refusal(&circle("domain", 0.0, 1.0 + 1e-5), &[circle("a", 0.0, 1.0)]);
    assert!(cause.starts_with("the mesh needs over 200000 triangles"), "{cause}");
}
