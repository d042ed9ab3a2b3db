//! Builds the checked outline of a case's geometry.

use std::path::Path;

use kurbo::{Affine, Point, Vec2};
use solver_core::error::Origin;
use solver_core::problem::Condition;
use solver_mesher::{Curve, Edge, Loop, Outline};
use xxhash_rust::xxh3::Xxh3;

use super::{aerofoil, svg};
use crate::Result;
use crate::case::{Case, Domain, Figure, Geometry, Part};
use crate::files::{read_limited, unreadable};

/// An open domain reaches this many times the size of its solids, or ν/U if that is more, to each side.
const FAR: f64 = 2000.0;

/// The outline of the `geometry` of a `case`, at the case's scale.
pub fn build(case: &Case, geometry: &Geometry) -> Result<Outline> {
    let loops_of = |part| loops(part, case.mesh_scale);
    let mut solids = geometry.solids.iter().map(loops_of).collect::<Result<Vec<_>>>()?.concat();
    let domain = match &geometry.domain {
        Domain::Given(part) => {
            // The other loops of a drawing are solids in the outermost one.
            let mut all = loops_of(part)?;
            all.sort_by(|a, b| b.bounds().area().total_cmp(&a.bounds().area()));
            solids.extend(all.split_off(1));
            all.remove(0)
        }
        &Domain::Open { velocity: [u, v], ref inlet, ref outlet } => {
            let bounds =
                solids.iter().map(Loop::bounds).reduce(|a, b| a.union(b)).unwrap_or_default();
            // Round a body that moves in still fluid, no wake spreads.
            let viscous_length =
                Some(case.problem.viscosity / u.hypot(v)).filter(|length| length.is_finite());
            let (reach, mut centre) = (
                FAR * bounds.size().max_side().max(viscous_length.unwrap_or(0.0)),
                bounds.center(),
            );
            if case.problem.is_axisymmetric {
                centre.y = 0.0;
            }
            let placement = Affine::rotate(Vec2::new(u, v).atan2())
                .then_scale(reach)
                .then_translate(centre.to_vec2());
            let corners = [(1.0, -1.0), (1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0)]
                .map(|at| placement * Point::from(at));
            let edge = |k: usize| {
                let name = if k == 0 { outlet } else { inlet };
                Edge { curve: Curve::line(corners[k], corners[(k + 1) % 4]), name: name.clone() }
            };
            Loop {
                origin: solids[0].origin.clone(),
                name: "domain".into(),
                edges: (0..4).map(edge).collect(),
            }
        }
    };
    let axis =
        case.problem.boundaries.iter().find(|boundary| boundary.condition == Condition::Axis);
    match case.problem.is_axisymmetric {
        true => Outline::round_axis(&domain, &solids, axis.map(|axis| axis.name.as_str())),
        false => Outline::new(&domain, &solids),
    }
}

/// One loop, or one or more from a drawing.
fn loops(part: &Part, scale: f64) -> Result<Vec<Loop>> {
    let unnamed =
        |curves: Vec<Curve>| Vec::from_iter(curves.into_iter().map(|curve| (curve, None)));
    let loops = match &part.figure {
        Figure::Curves(curves) => vec![curves.clone()],
        Figure::Aerofoil(path) => {
            vec![unnamed(aerofoil::parse(
                &read(path, aerofoil::MAX_FILE_BYTES)?,
                &Origin::file(path),
            )?)]
        }
        Figure::Drawing(path, id) => {
            let loops =
                svg::parse(&read(path, svg::MAX_FILE_BYTES)?, &Origin::file(path), id.as_deref())?;
            loops.into_iter().map(unnamed).collect()
        }
    };
    // The sides are those of the whole drawing, and not of each loop.
    let mut edges = part.edges(&loops.concat()).into_iter();
    let scaled = |Edge { curve, name }| Edge { curve: curve.placed(Affine::scale(scale)), name };
    let build = |curves: &Vec<_>| {
        let edges = edges.by_ref().take(curves.len()).map(scaled).collect();
        Loop { origin: part.origin.clone(), name: part.name.clone(), edges }
    };
    Ok(loops.iter().map(build).collect())
}

fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    read_limited(path, limit).map_err(|cause| unreadable(path, &cause))
}

/// A hash of an `outline`'s shape and names, to seven digits. Stopped runs store it, so its definition
/// must never change.
pub fn fingerprint(outline: &Outline) -> String {
    const STEPS_PER_PIECE: usize = 16;
    let mut hash = Xxh3::new();
    for (name, curve) in outline.edges() {
        let (steps, start) = (STEPS_PER_PIECE * curve.pieces(), curve.at(0.0));
        let unit = 1e-7 * start.distance(curve.at(0.5)).max(start.distance(curve.at(1.0)));
        hash.update(format!("{name} {unit:.6e}").as_bytes());
        for Point { x, y } in (0..=steps).map(|step| curve.at(step as f64 / steps as f64)) {
            hash.update([x, y].map(|x| ((x / unit).round() as i64).to_le_bytes()).as_flattened());
        }
    }
    format!("{:016x}", hash.digest())
}
