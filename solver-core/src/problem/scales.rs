//! The flow's reference speed U and length L, and the settings that default from them.

use std::collections::BTreeMap;

use super::given::{GivenValues, initial_place, sampled_centres};
use super::{InnerMethod, Problem, Stepping};
use crate::linear::components::Components;
use crate::mesh::plane::cross;
use crate::mesh::{Extent, Face, Mesh};
use crate::physics::Parameters;
use crate::variables::{NVARS, VARIABLES};

/// The scales that a case states, in place of those that would follow from it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatedScales {
    /// U.
    pub speed: Option<f64>,
    /// L.
    pub length: Option<f64>,
}

/// A problem's reference scales, and the settings that default from them unless the case sets them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scales {
    /// The reference speed U.
    pub speed: f64,
    /// The reference length L.
    pub length: f64,
    /// The artificial compressibility ζ.
    pub compressibility: f64,
    /// The penalty τ at the top order.
    pub penalty: f64,
    /// The ζ of far-field boundaries that do not state one.
    pub far_field_compressibility: f64,
    /// The penalty on the jumps of any scalar.
    pub scalar_penalty: f64,
    /// The pseudo-step Δτ.
    pub pseudo_step: f64,
    /// The residual tolerance of the pseudo-time iteration, for p, u and v.
    pub pseudo_tolerance: [f64; NVARS],
}

/// A speed whose Reynolds number is below this counts as rest.
const LEAST_REYNOLDS: f64 = 1e-15;

/// U is raised once the flow is this many times as fast somewhere. Flow round a body reaches 2 U.
const OUTGROWN: f64 = 4.0;

/// The defaults of ζ/c², τ/c, a far field's ζ/U², and pseudo-time's tolerance over U²/L. c is the
/// greater of U and 10 ν/L, so that a pressure c U is of the size of the stresses at any Reynolds number.
const COMPRESSIBILITY: f64 = 2.5;
const VISCOUS_WAVE_SPEED: f64 = 10.0;
const PENALTY: f64 = 0.1;
const FAR_FIELD_COMPRESSIBILITY: f64 = 180.0;
const PSEUDO_TOLERANCE: f64 = 1e-4;

/// The penalty on a scalar's jumps, over U. It is small, as it would smear a front in still fluid.
const SCALAR_PENALTY: f64 = 0.01;

impl Scales {
    /// The scales of `problem` on `mesh`, for a flow that starts from the problem's initial values.
    pub fn new(mesh: &Mesh, problem: &Problem) -> Self {
        Self::with_speed(mesh, problem, Self::starting_speed(mesh, problem, None))
    }

    /// U for a flow that starts from the initial values, or else from a state with this greatest
    /// speed: the greatest speed that is prescribed or driven; else the least of ν and the scalars' κ over L, or 1.
    pub fn starting_speed(mesh: &Mesh, problem: &Problem, of_state: Option<f64>) -> f64 {
        let length = length(mesh, problem);
        let given = GivenValues::new(mesh, problem, length).speed_from(problem.time.start);
        let speed = match of_state {
            Some(speed) if speed > OUTGROWN * given => speed,
            Some(_) => given,
            None => {
                let initial = sampled_centres(mesh).map(|centre| initial_place(problem, centre));
                initial.map(|[.., u, v]| u.hypot(v)).fold(given, f64::max)
            }
        };
        // The far tail of a later pulse is no speed.
        let speed = if speed > LEAST_REYNOLDS * problem.viscosity / length { speed } else { 0.0 };
        let diffusivity = problem
            .scalars
            .iter()
            .map(|scalar| scalar.diffusivity)
            .fold(problem.viscosity, f64::min);
        let candidates = problem.scales.speed.into_iter().chain([speed, diffusivity / length]);
        candidates.into_iter().find(|speed| speed.is_normal()).unwrap_or(1.0)
    }

    /// U times the power of two that suits a flow whose greatest speed is `reached`, or whose given
    /// values ask for the speed `given`, if the flow has outgrown U.
    pub fn raised_speed(&self, reached: f64, given: f64) -> Option<f64> {
        let ratio = given.max(2.0 * reached / OUTGROWN) / self.speed;
        (ratio > 2.0 && ratio.is_finite()).then(|| self.speed * ratio.log2().floor().exp2())
    }

    /// U if it is near the `greatest` speed of a flow that moves, and otherwise that speed.
    pub fn typical_speed(&self, greatest: f64) -> f64 {
        let is_near = (0.5..=OUTGROWN).contains(&(greatest / self.speed));
        if is_near || greatest == 0.0 { self.speed } else { greatest }
    }

    /// The scales of `problem` on `mesh`, for the reference `speed` U.
    pub fn with_speed(mesh: &Mesh, problem: &Problem, speed: f64) -> Self {
        let length = length(mesh, problem);
        // Explicit pseudo-steps would pay for faster waves.
        let is_implicit = problem.inner.method == InnerMethod::Converged;
        let wave_speed = if is_implicit {
            speed.max(VISCOUS_WAVE_SPEED * problem.viscosity / length)
        } else {
            speed
        };
        let compressibility =
            problem.compressibility.unwrap_or(COMPRESSIBILITY * wave_speed * wave_speed);
        let default_penalty = if problem.viscosity > 0.0 { PENALTY * wave_speed } else { 0.0 };
        let settings = &problem.inner.pseudo_time;
        let acceleration = speed * speed / length;
        Self {
            speed,
            length,
            compressibility,
            penalty: problem.space.penalty.unwrap_or(default_penalty),
            far_field_compressibility: FAR_FIELD_COMPRESSIBILITY * speed * speed,
            scalar_penalty: SCALAR_PENALTY * speed,
            pseudo_step: (settings.step)
                .unwrap_or_else(|| stable_pseudo_step(mesh, problem, speed, compressibility)),
            pseudo_tolerance: (settings.tolerance).unwrap_or(
                VARIABLES.map(|v| PSEUDO_TOLERANCE * v.relative_scale(speed) * acceleration),
            ),
        }
    }

    /// The parameters θ of the equations of a fluid with this `viscosity`.
    pub fn parameters(&self, viscosity: f64) -> Parameters<f64> {
        let Self { compressibility, penalty, far_field_compressibility, scalar_penalty, .. } =
            *self;
        Parameters {
            viscosity,
            compressibility,
            penalty,
            far_field_compressibility,
            scalar_penalty,
        }
    }
}

/// The size of the smallest connected wall, or the domain's narrower side if that is less.
pub(crate) fn length(mesh: &Mesh, problem: &Problem) -> f64 {
    length_by(
        mesh,
        problem,
        |faces| Extent::around(faces.iter().flat_map(|&face| mesh.face_ends(face))),
        mesh.extent(),
    )
}

impl Problem {
    /// L as curved faces give it, and not just their nodes. A result that is scaled by it converges with the mesh.
    pub fn exact_length(&self, mesh: &Mesh) -> f64 {
        let around = |faces: &[Face]| {
            let end =
                |sign: f64| [0, 1].map(|d| sign * mesh.greatest_on(faces, |place| sign * place[d]));
            Extent { min: end(-1.0), max: end(1.0) }
        };
        let sides =
            self.boundaries_in(mesh).map(|(_, faces)| around(&faces)).chain([mesh.extent()]);
        length_by(
            mesh,
            self,
            around,
            Extent::around(sides.flat_map(|extent| [extent.min, extent.max])),
        )
    }
}

/// [`length`], from the extent `around` a wall's faces, and that of the `whole` mesh.
fn length_by(
    mesh: &Mesh,
    problem: &Problem,
    around: impl Fn(&[Face]) -> Extent,
    whole: Extent,
) -> f64 {
    let faces = wall_faces(mesh, problem);
    let (mut connected, mut face_at_node) = (Components::new(faces.len()), BTreeMap::new());
    for (index, &face) in faces.iter().enumerate() {
        for node in mesh.face_nodes(face) {
            connected.join([index, *face_at_node.entry(node).or_insert(index)]);
        }
    }
    let sizes = connected.into_sets().into_iter().map(|wall| {
        problem
            .across_axis(around(&Vec::from_iter(wall.into_iter().map(|index| faces[index]))))
            .longer_side()
    });
    let measured = || sizes.chain(problem.across_axis(whole).size()).fold(f64::INFINITY, f64::min);
    problem.scales.length.unwrap_or_else(measured)
}

/// The ends of all walls' faces, or all nodes if there are no walls.
pub(crate) fn wall_points(mesh: &Mesh, problem: &Problem) -> Vec<[f64; 2]> {
    let faces = wall_faces(mesh, problem);
    if faces.is_empty() {
        mesh.nodes().to_vec()
    } else {
        faces.into_iter().flat_map(|face| mesh.face_ends(face)).collect()
    }
}

fn wall_faces(mesh: &Mesh, problem: &Problem) -> Vec<Face> {
    let walls = problem.boundaries_in(mesh).filter(|(boundary, _)| boundary.condition.is_wall());
    walls.flat_map(|(_, faces)| faces).collect()
}

/// A pseudo-step within the explicit schemes' limits for waves, viscosity and the physical step.
fn stable_pseudo_step(mesh: &Mesh, problem: &Problem, speed: f64, compressibility: f64) -> f64 {
    let thickness = |element: usize| {
        let [r, s] = mesh.tangents(element, mesh.elements()[element].shape.centre());
        2.0 * cross(r, s) / (r[0].hypot(r[1]) + s[0].hypot(s[1]))
    };
    let thinnest = (0..mesh.elements().len()).map(thickness).fold(f64::INFINITY, f64::min);
    let order = problem.space.order as f64;
    let wavenumber = 0.5 * (order + 1.0) * (order + 2.0) / thinnest;
    // The fastest wave where the flow reaches 2U.
    let fastest_wave = 2.0 * speed + (4.0 * speed * speed + compressibility).sqrt();
    let physical = match problem.time.stepping {
        Stepping::Fixed(step) => step.recip(),
        _ => 0.0,
    };
    // The rates of waves, diffusion and the physical step add up.
    1.0 / (wavenumber * (0.5 * fastest_wave + 2.0 * problem.viscosity * wavenumber) + physical)
}
