//! The weights of the velocities in a Krylov vector, which fall along a wake.
//!
//! They move no eigenvalue. Without them, none would converge until the starting noise had left the whole
//! wake. They must never rise along a streamline, or what the stream carries would seem to grow.

use crate::mesh::plane::{dot, minus};
use crate::mesh::{Extent, Mesh};
use crate::nodal::Nodal;
use crate::variables::{U, V};

/// At a distance d behind the walls and any backflow, in widths of the wake, the weight is (1 + d/`REACH`)^−`DECAY`.
const REACH: f64 = 0.5;
const DECAY: f64 = 3.0;
const LEAST_WEIGHT: f64 = 1e-6;
/// A wake is as wide as the walls, and this many times √(νL/U) more.
const LAYERS: f64 = 2.0;
/// The noise fades as the weight does, over this many times the size of the walls.
const NOISE_REACH: f64 = 4.0;
/// An element is near the walls within this many times their size.
const NEAR: f64 = 10.0;

/// What an element counts for.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub weight: f64,
    /// The amplitude of the starting noise.
    pub noise: f64,
    pub is_near: bool,
}

type Point = [f64; 2];

/// The place of each element, given the points of the `walls` and the length ν/U.
pub(crate) fn places(
    mesh: &Mesh,
    walls: &[Point],
    state: &Nodal,
    areas: &Nodal,
    viscous_length: f64,
) -> Vec<Place> {
    let elements = 0..mesh.elements().len();
    let flux = |element: usize| {
        [U, V].map(|variable| {
            state.matrix(element).column(variable).dot(&areas.matrix(element).column(0))
        })
    };
    let fluxes = Vec::from_iter(elements.clone().map(flux));
    let stream = direction(mesh, [0, 1].map(|d| fluxes.iter().map(|flux| flux[d]).sum()));
    let turned = Extent::around(
        walls.iter().map(|&point| [dot(point, stream), dot(point, [-stream[1], stream[0]])]),
    );
    let [length, width] = turned.size();
    let width = width + LAYERS * (viscous_length * length).sqrt();
    let backflow = elements.clone().filter(|&element| dot(fluxes[element], stream) <= 0.0);
    let end =
        backflow.map(|element| dot(mesh.centre(element), stream)).fold(turned.max[0], f64::max);
    let walls = Extent::around(walls.iter().copied());
    // `max` also turns the NaN of a flow with no stream into 0.
    let decay = |distance: f64| (1.0 + distance.max(0.0) / REACH).powf(-DECAY).max(LEAST_WEIGHT);
    let place = |element: usize| {
        let centre = mesh.centre(element);
        let [x, y] = [0, 1].map(|d| centre[d] - centre[d].clamp(walls.min[d], walls.max[d]));
        let distance = x.hypot(y) / walls.longer_side();
        Place {
            weight: decay((dot(centre, stream) - end) / width),
            noise: decay(distance / NOISE_REACH),
            is_near: distance < NEAR,
        }
    };
    elements.map(place).collect()
}

/// The direction of a `flux` across all the periods of the `mesh`, or 0 if there is none.
fn direction(mesh: &Mesh, flux: Point) -> Point {
    let periods = mesh.periodic().iter().filter_map(|pair| pair.faces.first()).map(|faces| {
        let [from, to] = faces.map(|face| mesh.on_face(face, 0.0));
        unit(minus(to, from))
    });
    let periods = Vec::from_iter(periods);
    let Some(&[x, y]) = periods.first() else { return unit(flux) };
    let across = [-y, x];
    let is_open = periods.iter().all(|&period| dot(period, across).abs() < 1e-6);
    across.map(|part| part * f64::from(is_open) * dot(flux, across).signum())
}

fn unit(vector: Point) -> Point {
    vector.map(|part| part / vector[0].hypot(vector[1]).max(f64::MIN_POSITIVE))
}
