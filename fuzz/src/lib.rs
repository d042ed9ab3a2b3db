//! The fuzz targets. On any bytes, a parser must end without a panic and accept only valid input.
//!
//! The parsers are compiled from solver-io's sources, as linking that crate would build HDF5 again.

#[path = "../../solver-io/src/case/mod.rs"]
pub mod case;
#[path = "../../solver-io/src/mesh/gmsh/mod.rs"]
#[expect(unused_imports, reason = "it exports to the rest of solver-io")]
mod gmsh;

use std::path::Path;

use case::{Case, Format};
use solver_core::error::Origin;
use solver_core::expression::{Constants, Expression, FLOW_VARIABLES};
use solver_core::mesh::BuildOptions;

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
