//! The fuzz targets. On any bytes, a parser must end without a panic and accept only valid input.
//!
//! The parsers are compiled from solver-io's sources, as linking that crate would build HDF5 again.

#[path = "../../solver-io/src/outline/aerofoil/mod.rs"]
mod aerofoil;
#[path = "../../solver-io/src/case/mod.rs"]
pub mod case;
#[path = "../../solver-io/src/curve.rs"]
#[expect(dead_code, reason = "no target reads or writes a file")]
mod curve;
#[path = "../../solver-io/src/files.rs"]
#[expect(dead_code, reason = "no target reads or writes a file")]
mod files;
#[path = "../../solver-io/src/mesh/gmsh/mod.rs"]
#[expect(unused_imports, dead_code, reason = "it exports to the rest of solver-io")]
mod gmsh;
#[path = "../../solver-io/src/outline/svg/mod.rs"]
mod svg;

use std::path::Path;

use case::{Case, Format};
use solver_core::error::Origin;
use solver_core::expression::{Constants, Expression, FLOW_VARIABLES};
use solver_core::mesh::BuildOptions;
use solver_mesher::{Curve, Edge, Loop, MAX_PIECES, Outline, Settings, Sizes};

/// The alias that the modules expect at the root of their crate.
type Result<T, E = solver_core::error::InputError> = std::result::Result<T, E>;

/// Parses a Gmsh file and builds its mesh.
pub fn msh(bytes: &[u8]) {
    let raw = gmsh::parse(bytes, &Origin::file("fuzz.msh"));
    if let Ok((mesh, _)) = raw.and_then(|raw| raw.build(&BuildOptions::default())) {
        assert!(!mesh.elements().is_empty());
    }
}

/// Parses an INI case and converts it to TOML.
pub fn ini(bytes: &[u8]) {
    converts(bytes, Format::Ini);
}

/// Parses a TOML case and writes it again.
pub fn toml(bytes: &[u8]) {
    converts(bytes, Format::Toml);
}

fn converts(bytes: &[u8], format: Format) {
    let read = |text: &str, format| Case::parse(text, format, Path::new("fuzz"), &[]);
    if let Ok(case) = read(&String::from_utf8_lossy(bytes), format) {
        let converted = read(&case.to_toml(), Format::Toml).expect("a converted case is valid");
        assert_eq!(converted.problem.space, case.problem.space);
        assert_eq!(converted.problem.inner, case.problem.inner);
        assert_eq!(converted.to_toml(), case.to_toml());
    }
}

/// Parses an expression, evaluates it, and prints it again.
pub fn expression(bytes: &[u8]) {
    let constants = Constants::from([("A".to_owned(), -2.0), ("ac-zeta".to_owned(), 2.5)]);
    let parse = |text: &str| Expression::parse(text, &FLOW_VARIABLES, &constants);
    if let Ok(expression) = parse(&String::from_utf8_lossy(bytes)) {
        std::hint::black_box(expression.evaluate(&[0.5, -1.5, 0.0, 1e200, 1.0, 2.0]));
        match parse(&expression.to_text(&FLOW_VARIABLES)) {
            Ok(again) => assert_eq!(again, expression),
            // Printing may add brackets.
            Err(error) => assert!(error.cause.contains("nested"), "{error:?}"),
        }
    }
}

/// Parses a table of two columns.
pub fn csv(bytes: &[u8]) {
    if let Ok(rows) = curve::parse(bytes, &Origin::file("fuzz.csv")) {
        assert!(rows.len() > 1 && rows.is_sorted_by(|a, b| a[0] <= b[0]));
    }
}

/// Parses an aerofoil's coordinates, and meshes the shape.
pub fn aerofoil(bytes: &[u8]) {
    if let Ok(curves) = aerofoil::parse(bytes, &Origin::file("fuzz.dat")) {
        assert_loop(&curves);
        fill(curves);
    }
}

/// Parses a whole drawing, and one part of it, and meshes them.
pub fn svg(bytes: &[u8]) {
    for id in [None, Some("a")] {
        let loops = svg::parse(bytes, &Origin::file("fuzz.svg"), id).unwrap_or_default();
        loops.iter().for_each(|curves| assert_loop(curves));
        loops.into_iter().take(2).for_each(fill);
    }
}

/// Meshes the inside of a loop, unless that is refused.
fn fill(curves: Vec<Curve>) {
    let edges = curves.into_iter().map(|curve| Edge { curve, name: "wall".into() }).collect();
    let domain = Loop { origin: Origin::file("fuzz"), name: "domain".into(), edges };
    let settings = Settings { order: 3, longest_edge: 0.4, deviation: 1e-2, max_triangles: 300 };
    let made =
        Outline::new(&domain, &[]).and_then(|outline| outline.mesh(Sizes::new(0.9, []), &settings));
    if let Ok(mesh) = made {
        mesh.build(&BuildOptions::default()).expect("the mesher's triangles are sound");
    }
}

fn assert_loop(curves: &[Curve]) {
    assert!((1..=MAX_PIECES).contains(&curves.iter().map(Curve::pieces).sum()));
    let points = || curves.iter().flat_map(|curve| [0.0, 0.3, 0.7, 1.0].map(|t| curve.at(t)));
    assert!(points().all(|point| point.is_finite()));
    let scale = points().map(|point| point.to_vec2().hypot()).fold(1.0, f64::max);
    for (curve, next) in curves.iter().zip(curves.iter().cycle().skip(1)) {
        assert!(curve.at(1.0).distance(next.at(0.0)) <= 1e-8 * scale, "{curve:?} to {next:?}");
    }
}
