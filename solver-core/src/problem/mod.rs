//! What is to be solved, and how: the part of a case that decides the answer.
//!
//! TOML and INI cases both parse into a [`Problem`]. Dimensional defaults scale with the reference
//! speed and length, so that the same flow in other units gives the same coefficients.

mod axis;
mod balance;
mod blowing;
mod body;
mod drive;
pub(crate) mod given;
mod hydrostatic;
mod inlet;
mod inner;
mod motion;
mod path;
mod reduction;
mod scalar;
mod scales;
mod slip;
mod tables;

pub use axis::depth;
pub(crate) use axis::is_on_axis;

pub use balance::{mean_on, sampled_times, supply_through};
pub use drive::{Drive, Period};
pub use hydrostatic::LinearPressure;
pub use inner::{
    Inner, InnerMethod, LinearSolver, LocalControl, Multigrid, PseudoScheme, PseudoTime,
    ResidualNorm,
};
pub use motion::{ANGLE, COORDINATES, Coordinate, Frame, Motion, Spring, lever};
pub use reduction::{Offsets, Reduction};
pub use scalar::{MAX_SCALARS, Scalar, ScalarCondition};
pub use scales::{Scales, StatedScales};
pub(crate) use scales::{length as reference_length, wall_points};

use crate::element::{Family, LineQuadrature, PerShape, Rule};
use crate::error::{InputError, Origin};
use crate::expression::{Expression, SPACE_AND_TIME};
use crate::mesh::{Across, Face, Mesh};
pub use crate::physics::Condition;
use crate::variables::{NAMES, NVARS, gradient_names};

/// The highest polynomial order, which is PyFR's on quadrilaterals.
pub const MAX_ORDER: usize = 13;

/// The default tolerance of the converged solver, for a scheme that has no rule of its own.
pub const STAGE_TOLERANCE: f64 = 1e-6;

/// A flow problem, apart from its mesh.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The case file.
    pub origin: Origin,
    /// The kinematic viscosity ν, or 0 for inviscid flow.
    pub viscosity: f64,
    /// The density ρ. With it, pressures and forces are in the case's own units, and not divided by ρ.
    pub density: Option<f64>,
    /// The artificial compressibility ζ.
    pub compressibility: Option<f64>,
    /// The reference speed and length, where the case states them.
    pub scales: StatedScales,
    /// The discretisation in space.
    pub space: Space,
    /// The discretisation in time.
    pub time: Time,
    /// How each implicit stage is solved.
    pub inner: Inner,
    /// The state at the start.
    pub initial: Initial,
    /// Sources for p, u and v, in all of [`Problem::source_variables`].
    pub source: Option<[Expression; NVARS]>,
    /// The transported scalars, which follow p, u and v in a state.
    pub scalars: Vec<Scalar>,
    /// A set flow rate through a periodic domain.
    pub drive: Option<Drive>,
    /// The rigid motion of the mesh.
    pub motion: Option<Motion>,
    /// Whether the flow is one round an axis, without swirl.
    pub is_axisymmetric: bool,
    /// A condition for each of the mesh's boundaries.
    pub boundaries: Vec<Boundary>,
    /// A modal filter between steps.
    pub filter: Option<Filter>,
    /// The arithmetic.
    pub precision: Precision,
}

impl Problem {
    /// The problem with all that depends on `mesh` worked out and checked.
    pub fn on_mesh(&self, mesh: &Mesh) -> Result<Self, InputError> {
        self.check_axis(mesh)?;
        let mut problem = self.with_profiles(mesh)?;
        problem.mark_body(mesh).map(|()| problem)
    }

    /// The density, or 1.
    pub fn density(&self) -> f64 {
        self.density.unwrap_or(1.0)
    }

    /// The name of each variable of a state.
    pub fn variable_names(&self) -> Vec<String> {
        let of_scalars = self.scalars.iter().map(|scalar| scalar.name.clone());
        NAMES.map(String::from).into_iter().chain(of_scalars).collect()
    }

    /// The arguments of a source: x, y, t and the state.
    pub fn source_variables(&self) -> Vec<String> {
        SPACE_AND_TIME.iter().map(|&name| name.into()).chain(self.variable_names()).collect()
    }

    /// The arguments of what is integrated or averaged: those of a source, and then the state's gradient.
    pub fn observed_variables(&self) -> Vec<String> {
        [self.source_variables(), gradient_names(&self.variable_names())].concat()
    }

    /// Whether no boundary of `mesh` sets the level of the pressure.
    pub fn is_closed(&self, mesh: &Mesh) -> bool {
        self.boundaries_in(mesh).all(|(boundary, _)| !boundary.condition.sets_pressure())
    }

    /// The elements of each connected region of `mesh` in which no boundary sets that level.
    pub fn closed_regions(&self, mesh: &Mesh) -> Vec<Vec<usize>> {
        let open = self.boundaries.iter().filter(|boundary| boundary.condition.sets_pressure());
        let open = open.filter_map(|boundary| mesh.boundary(&boundary.name));
        let open: Vec<_> = open.map(|index| Across::Boundary(index as u32)).collect();
        let is_open =
            |&e: &usize| mesh.elements()[e].across().iter().any(|side| open.contains(side));
        mesh.regions().into_iter().filter(|region| !region.iter().any(is_open)).collect()
    }

    /// Whether there is a viscosity or a penalty, as in PyFR's `ac-navier-stokes`.
    pub fn has_viscous_terms(&self) -> bool {
        self.viscosity > 0.0 || self.space.penalty.is_some()
    }

    /// Whether the problem is steady rather than time-dependent.
    pub fn is_steady(&self) -> bool {
        self.time.stepping == Stepping::Steady
    }

    /// The steady problem with the boundary values and the source of this one's start, and the body held there.
    pub fn as_steady(&self) -> Self {
        let time = Time {
            end: self.time.start,
            stepping: Stepping::Steady,
            stops_when_settled: false,
            ..self.time
        };
        let inner = Inner { method: InnerMethod::Converged, tolerance: None, ..self.inner.clone() };
        let motion = self.motion.as_ref().map(|motion| motion.held(time.start));
        Self { time, inner, motion, filter: None, ..self.clone() }
    }

    /// The boundaries that have faces in `mesh`, with those faces.
    pub(crate) fn boundaries_in(
        &self,
        mesh: &Mesh,
    ) -> impl Iterator<Item = (&Boundary, Vec<Face>)> {
        self.boundaries.iter().filter_map(|boundary| {
            let faces: Vec<_> = mesh.boundary_faces(mesh.boundary(&boundary.name)?).collect();
            (!faces.is_empty()).then_some((boundary, faces))
        })
    }
}

/// The width of floating-point numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    #[default]
    Double,
}

impl Precision {
    /// The distance from 1 to the next number.
    pub fn epsilon(self) -> f64 {
        if self == Self::Single { f32::EPSILON.into() } else { f64::EPSILON }
    }

    /// The size of one floating-point number, in bytes.
    pub fn bytes(self) -> usize {
        if self == Self::Single { 4 } else { 8 }
    }
}

/// The discretisation at one order.
#[derive(Clone, Debug, PartialEq)]
pub struct Space {
    /// The polynomial degree, up to [`MAX_ORDER`].
    pub order: usize,
    /// The family of the solution points.
    pub solution_points: PerShape<Family>,
    /// The family of the flux points on a face.
    pub flux_points: Family,
    /// The bias β of the viscous fluxes towards the left side of a face.
    pub bias: f64,
    /// The LDG penalty τ on jumps across a face, in units of speed. By default, inviscid flow has none.
    pub penalty: Option<f64>,
    /// The quadrature rules for anti-aliasing of the volume flux. Here and in `face_rule`, a rule
    /// with no size gets one from [`Rule::or_for_order`] on each multigrid level.
    pub volume_rule: Option<PerShape<Rule>>,
    /// The quadrature rule that replaces the flux points, for surface-flux anti-aliasing.
    pub face_rule: Option<Rule>,
}

impl Space {
    /// The usual choices at `order`.
    pub fn new(order: usize) -> Self {
        Self {
            order,
            solution_points: PerShape::from_fn(|shape| Family::usual(shape, order)),
            flux_points: Family::GaussLegendre,
            bias: 0.5,
            penalty: None,
            volume_rule: None,
            face_rule: None,
        }
    }

    /// The same choices at another `order`. Usual solution points become that order's usual ones.
    pub fn at_order(&self, order: usize) -> Self {
        let solution_points = PerShape::from_fn(|shape| match self.solution_points[shape] {
            family if family == Family::usual(shape, self.order) => Family::usual(shape, order),
            family => family,
        });
        Self { order, solution_points, ..self.clone() }
    }

    /// The points of a face at which fluxes are taken, if the settings name a set that exists.
    pub fn face_points(&self) -> Option<LineQuadrature> {
        match self.face_rule {
            Some(rule) => rule.or_for_order(self.order).on_line(),
            None => self.flux_points.on_line(self.order + 1),
        }
    }
}

/// The interval of a run and its steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// The time of the initial state.
    pub start: f64,
    /// The end time. The length of the last step is adjusted to reach it exactly.
    pub end: f64,
    /// How the steps are chosen.
    pub stepping: Stepping,
    /// The implicit scheme.
    pub scheme: Scheme,
    /// Whether a Runge-Kutta scheme is run as in PyFR: stages take the boundary values of their own
    /// times, the start is not projected, and outputs are not interpolated.
    pub follows_pyfr: bool,
    /// The error allowed in a step, relative to the flow's r.m.s. speed.
    pub tolerance: Option<f64>,
    /// Whether the run ends as soon as its forces are steady or periodic.
    pub stops_when_settled: bool,
    /// The factor on the caps of automatic steps. A run to a tolerance lowers it from 1.
    pub cap_factor: f64,
}

/// How the length of a step is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stepping {
    /// Steps of this length. BDF divides a step where its error demands.
    Fixed(f64),
    /// Steps whose length is controlled by an error estimate.
    Adaptive,
    /// One solve for the steady state, which counts as the only step.
    Steady,
}

/// A time scheme. All but BDF are diagonally implicit Runge-Kutta schemes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Backward differentiation formulas of variable order and step.
    Bdf,
    /// One stage, order 1.
    BackwardEuler,
    /// Three stages, order 3.
    Sdirk33,
    /// Three stages, order 4.
    Sdirk43,
}

/// The state at the start.
#[derive(Clone, Debug, PartialEq)]
pub struct Initial {
    /// The place in the case file.
    pub origin: Origin,
    /// p, u and v, in x, y and t.
    pub values: [Expression; NVARS],
    /// The part of those values that is also added to a snapshot that takes their place.
    pub kick: [Expression; NVARS],
    /// For each shape, a quadrature rule for an L2 projection; `None` samples the solution points.
    pub projection: PerShape<Option<Rule>>,
}

/// A named boundary and its condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Boundary {
    /// The place in the case file.
    pub origin: Origin,
    /// Its name in the case; [`crate::mesh::Mesh::boundary`] finds it in the mesh.
    pub name: String,
    /// Its type.
    pub condition: Condition,
    /// The given p, u and v, in x, y and t. Values that the condition does not use are 0.
    pub values: [Expression; NVARS],
    /// The flow rate into the fluid, in t, from which [`Problem::on_mesh`] makes an inflow's `values`.
    pub flow_rate: Option<Expression>,
    /// The condition of each scalar.
    pub scalars: Vec<ScalarCondition>,
    /// Whether it moves with the mesh, as [`Problem::on_mesh`] finds. Its values are then relative to the body.
    pub moves: bool,
}

impl Boundary {
    /// Its formulas in x, y and t: p, u and v, and then those of the scalars.
    pub fn formulas(&self) -> impl Iterator<Item = &Expression> {
        self.values.iter().chain(self.scalars.iter().flat_map(ScalarCondition::formulas))
    }

    /// The same, mutably.
    pub(crate) fn formulas_mut(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.values
            .iter_mut()
            .chain(self.scalars.iter_mut().flat_map(ScalarCondition::formulas_mut))
    }
}

/// An exponential filter on the modes of the solution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filter {
    /// The number of steps between applications of the filter.
    pub every: u64,
    /// The highest mode is scaled by exp(−strength).
    pub strength: f64,
    /// Modes are scaled by exp(−strength·η^power), with η from 0 at `cutoff` to 1 at the top mode.
    pub power: i32,
    /// Modes of a lower total degree are not damped.
    pub cutoff: i32,
}
