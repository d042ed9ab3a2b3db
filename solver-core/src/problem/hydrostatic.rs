//! The part of the pressure that moves no fluid: its level, and the weight of a uniform force.
//!
//! This part can be millions of times the rest. It would swamp tolerances and rounding, and curved
//! cells do not balance it exactly. So it is taken off before discretising, and added to outputs.

use super::given::{sampled_centres, with_scalars};
use super::{Boundary, InnerMethod, Problem};
use crate::expression::{Expression, FLOW_VARIABLES};
use crate::mesh::plane::{cross, dot, minus};
use crate::mesh::{Mesh, Pose};
use crate::variables::{P, U, V};

/// p₀(t) + **g**(t)·(**x** − **x**₀).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hydrostatic {
    level: Expression,
    force: [Expression; 2],
    origin: [f64; 2],
}

/// A hydrostatic pressure at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinearPressure {
    /// Its value at `origin`.
    pub level: f64,
    /// Its gradient.
    pub gradient: [f64; 2],
    /// A point of the domain.
    pub origin: [f64; 2],
}

impl LinearPressure {
    /// Its value at `position`.
    pub fn at(&self, position: [f64; 2]) -> f64 {
        self.level + dot(self.gradient, minus(position, self.origin))
    }

    /// Whether it is zero everywhere.
    pub fn is_zero(&self) -> bool {
        self.level == 0.0 && self.gradient == [0.0; 2]
    }
}

impl Hydrostatic {
    /// Splits `problem` into its hydrostatic pressure and the problem for the rest.
    pub fn split(mesh: &Mesh, problem: &Problem) -> (Self, Problem) {
        let zero = || Expression::number(0.0);
        let mut split = Self { level: zero(), force: [zero(), zero()], origin: mesh.centroid() };
        let mut reduced = problem.clone();
        // Pseudo-time repeats PyFR's iterations, which depend on the whole pressure.
        let uses_pressure =
            problem.sources().iter().flatten().any(|formula| formula.uses_variable(P));
        if problem.inner.method == InnerMethod::PseudoTime || uses_pressure {
            return (split, reduced);
        }
        if let Some(source) = &mut reduced.source {
            let uniform = [U, V].map(|axis| uniform_part(mesh, problem, &source[axis]));
            split.force = across_periods(mesh, uniform);
            for (axis, force) in [U, V].into_iter().zip(&split.force) {
                source[axis] = source[axis].clone() - force.clone();
            }
        }
        reduced.source.take_if(|source| {
            source.iter().all(|f| f.as_number() == Some(0.0)) && split.varies_in_space()
        });

        let mut open = problem.boundaries_in(mesh).filter(|(b, _)| b.condition.sets_pressure());
        let (given, position) = match open.next() {
            Some((boundary, faces)) => (boundary.values[P].clone(), mesh.on_face(faces[0], 0.0)),
            None => {
                let initial = problem.initial.values[P].fixing(2, problem.time.start);
                // A number is the mean. A formula may have no value at the centroid, as inside a body.
                let position = initial.as_number().map_or(mesh.centre(0), |_| split.origin);
                (initial, position)
            }
        };
        let level = (given - split.formula()).fixing(0, position[0]).fixing(1, position[1]);
        if level.as_number().is_none_or(f64::is_finite) {
            split.level = level;
        }
        if split.level.as_number() == Some(0.0) && !split.varies_in_space() {
            return (split, reduced);
        }
        reduced.boundaries = split.taken_off(reduced.boundaries);
        // A uniform initial pressure says no more than the level, and would be a poor first guess.
        let initial = &mut reduced.initial.values[P];
        *initial =
            initial.as_number().map_or_else(|| initial.clone() - split.formula(), |_| zero());
        (split, reduced)
    }

    /// The `boundaries`, with this pressure taken off theirs.
    pub fn taken_off(&self, mut boundaries: Vec<Boundary>) -> Vec<Boundary> {
        for boundary in boundaries.iter_mut().filter(|boundary| boundary.condition.sets_pressure())
        {
            boundary.values[P] = boundary.values[P].clone() - self.formula();
        }
        boundaries
    }

    /// The pressure at `time`, in the axes of a mesh with this `pose`.
    pub fn at(&self, time: f64, pose: &Pose) -> LinearPressure {
        // A formula such as sin(t)/t has no value at the very start, where no step uses it.
        let value = |formula: &Expression| {
            Some(formula.evaluate(&[0.0, 0.0, time])).filter(|x| x.is_finite()).unwrap_or(0.0)
        };
        let gradient = pose.to_mesh(self.force.each_ref().map(value));
        LinearPressure { level: value(&self.level), gradient, origin: pose.point_at(self.origin) }
    }

    fn varies_in_space(&self) -> bool {
        self.force.iter().any(|component| component.as_number() != Some(0.0))
    }

    fn formula(&self) -> Expression {
        let term = |axis: usize| {
            let arm = Expression::variable(axis) - Expression::number(self.origin[axis]);
            self.force[axis].clone() * arm
        };
        self.level.clone() + term(0) + term(1)
    }
}

/// All of a force that is the same everywhere. Of any other, its median if that outweighs the rest.
fn uniform_part(mesh: &Mesh, problem: &Problem, formula: &Expression) -> Expression {
    if !(formula.depends_on_position() || formula.depends_on_state()) {
        return formula.clone();
    }
    let formula = with_scalars(formula, &vec![0.0; problem.scalars.len()]);
    let mut arguments = [0.0; FLOW_VARIABLES.len()];
    let at = |[x, y]: [f64; 2]| {
        arguments[..3].copy_from_slice(&[x, y, problem.time.start]);
        formula.evaluate(&arguments)
    };
    let mut values: Vec<f64> = sampled_centres(mesh).map(at).collect();
    values.sort_by(f64::total_cmp);
    let (median, spread) = (values[values.len() / 2], values[values.len() - 1] - values[0]);
    // A drag such as σ (1 − u) has a large value at rest that is no weight: test it along a motion.
    let moved = formula.evaluate(&[
        mesh.centroid()[0],
        mesh.centroid()[1],
        problem.time.start,
        0.0,
        1.0,
        1.0,
    ]);
    let is_weight = median.abs() > spread && (moved - median).abs() < 0.5 * median.abs();
    Expression::number(if is_weight { median } else { 0.0 })
}

/// The part of a `force` that a periodic pressure can balance.
fn across_periods(mesh: &Mesh, force: [Expression; 2]) -> [Expression; 2] {
    const ROUND_OFF: f64 = 1e-9;
    let direction = |faces: [_; 2]| {
        let [x, y] = minus(mesh.on_face(faces[1], 0.0), mesh.on_face(faces[0], 0.0));
        [x, y].map(|part| if part.abs() < ROUND_OFF * x.hypot(y) { 0.0 } else { part / x.hypot(y) })
    };
    // One pair of sides may hold several translations, as those from Gmsh's `$Periodic` do.
    let pairs = mesh.periodic().iter().flat_map(|pair| &pair.faces);
    let periods: Vec<_> = pairs.copied().map(direction).collect();
    let Some(&[x, y]) = periods.first() else { return force };
    let is_parallel = periods.iter().all(|&other| cross([x, y], other).abs() < ROUND_OFF);
    let normal = if is_parallel { [-y, x] } else { [0.0; 2] }.map(Expression::number);
    let [f_x, f_y] = force;
    let along_normal = f_x * normal[0].clone() + f_y * normal[1].clone();
    normal.map(|component| component * along_normal.clone())
}
