//! The flow's reference speed U and length L, and the settings that default from them.

use super::{Problem, Stepping};
use crate::mesh::plane::cross;
use crate::mesh::{Extent, Mesh};
use crate::physics::Parameters;
use crate::variables::{NVARS, VARIABLES};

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
    /// The pseudo-step Δτ.
    pub pseudo_step: f64,
    /// The residual tolerance of the pseudo-time iteration, for p, u and v.
    pub pseudo_tolerance: [f64; NVARS],
}

/// The numbers of times and of places at which a case's formulas are sampled.
const SAMPLED_TIMES: usize = 32;
const SAMPLED_PLACES: usize = 2000;

/// The defaults of ζ/U², τ/U, a far field's ζ/U², and pseudo-time's tolerance over U²/L.
const COMPRESSIBILITY: f64 = 2.5;
const PENALTY: f64 = 0.1;
const FAR_FIELD_COMPRESSIBILITY: f64 = 180.0;
const PSEUDO_TOLERANCE: f64 = 1e-4;

impl Scales {
    /// The scales of `problem` on `mesh`.
    pub fn new(mesh: &Mesh, problem: &Problem) -> Self {
        let length = length(mesh, problem);
        let speed = speed(mesh, problem, length);
        let compressibility = problem.compressibility.unwrap_or(COMPRESSIBILITY * speed * speed);
        let settings = &problem.inner.pseudo_time;
        let acceleration = speed * speed / length;
        Self {
            speed,
            length,
            compressibility,
            penalty: problem.space.penalty.unwrap_or(PENALTY * speed),
            far_field_compressibility: FAR_FIELD_COMPRESSIBILITY * speed * speed,
            pseudo_step: (settings.step)
                .unwrap_or_else(|| stable_pseudo_step(mesh, problem, speed, compressibility)),
            pseudo_tolerance: (settings.tolerance).unwrap_or(
                VARIABLES.map(|v| PSEUDO_TOLERANCE * v.relative_scale(speed) * acceleration),
            ),
        }
    }

    /// The parameters θ of the equations of a fluid with this `viscosity`.
    pub fn parameters(&self, viscosity: f64) -> Parameters<f64> {
        let Self { compressibility, far_field_compressibility, .. } = *self;
        let penalty = if viscosity > 0.0 { self.penalty } else { 0.0 };
        Parameters { viscosity, compressibility, penalty, far_field_compressibility }
    }
}

/// The size of the smallest wall, or the domain's narrower side if that is less.
fn length(mesh: &Mesh, problem: &Problem) -> f64 {
    let walls = problem.boundaries_in(mesh).filter(|(boundary, _)| boundary.condition.is_wall());
    let sizes = walls.map(|(_, faces)| {
        let ends = faces.iter().flat_map(|&face| mesh.face_ends(face));
        let [width, height] = Extent::around(ends).size();
        width.max(height)
    });
    sizes.chain(mesh.extent().size()).fold(f64::INFINITY, f64::min)
}

/// Sample times spread over the whole run. The first is the start time.
pub(super) fn sampled_times(problem: &Problem) -> Vec<f64> {
    let (start, end) = (problem.time.start, problem.time.end);
    // Multiples of the golden ratio avoid aliasing with periodic forcing.
    let time = |i: usize| start + (i as f64 * 0.618033988749895).fract() * (end - start);
    (0..if end > start { SAMPLED_TIMES } else { 1 }).map(time).collect()
}

/// The greatest speed that is prescribed, or driven by body forces or pressures; else ν/L, or 1.
fn speed(mesh: &Mesh, problem: &Problem, length: f64) -> f64 {
    let (start, times) = (problem.time.start, sampled_times(problem));
    let (mut speed, mut force, mut pressures) = (0.0f64, 0.0f64, Vec::new());

    for (boundary, faces) in problem.boundaries_in(mesh) {
        for face in faces.iter().step_by(faces.len() / SAMPLED_PLACES + 1) {
            let element = face.element as usize;
            let middle = mesh.elements()[element].shape.on_face(face.number.into(), 0.0);
            let [x, y] = mesh.position(element, middle);
            for &t in &times {
                let [p, u, v] = boundary.values.each_ref().map(|value| value.evaluate(&[x, y, t]));
                speed = speed.max(u.hypot(v));
                pressures.extend(boundary.condition.sets_pressure().then_some(p));
            }
        }
    }
    // An odd stride, so that it does not pick the same triangle of each split cell.
    let elements = mesh.elements().len();
    for [x, y] in (0..elements).step_by((elements / SAMPLED_PLACES) | 1).map(|e| mesh.centre(e)) {
        let [p, u, v] =
            problem.initial.values.each_ref().map(|value| value.evaluate(&[x, y, start]));
        speed = speed.max(u.hypot(v));
        for (formulas, &t) in
            problem.source.iter().flat_map(|source| times.iter().map(move |t| (source, t)))
        {
            let [_, f_x, f_y] = formulas.each_ref().map(|f| f.evaluate(&[x, y, t, p, u, v]));
            force = force.max(f_x.hypot(f_y));
        }
    }

    let bounds =
        [f64::max, f64::min].map(|pick| pressures.iter().copied().reduce(pick).unwrap_or(0.0));
    let head = (bounds[0] - bounds[1]).max(force * length);
    // The speed that this pressure head drives is limited by inertia, or by Poiseuille's law.
    let driven = head.sqrt().min(head * length / (8.0 * problem.viscosity));
    let candidates = [speed.max(driven), problem.viscosity / length];
    candidates.into_iter().find(|speed| speed.is_normal()).unwrap_or(1.0)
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
