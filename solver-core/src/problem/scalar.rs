//! Transported scalars, such as a temperature or a dye: ∂T/∂t + **u**·∇T = κ ∇²T + source.

use super::given::bound_over;
use super::{Boundary, Condition, Problem, mean_on};
use crate::error::{Origin, Warning};
use crate::expression::{Expression, FIRST_VARIABLE};
use crate::mesh::{Across, Face, Mesh};
use crate::physics::Exchange;
use crate::range::hull;
use crate::variables::{NVARS, U, V};

/// The most scalars in a case. Each adds arguments to a kernel, and devices limit those.
pub const MAX_SCALARS: usize = 32;

/// A scalar that the flow carries.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// The place in the case file.
    pub origin: Origin,
    /// Its name in formulas and outputs.
    pub name: String,
    /// κ, which is above 0.
    pub diffusivity: f64,
    /// Its value at the start, in x, y and t. The default is `reference`, and for a steady flow the
    /// boundaries' value that is nearest to that.
    pub initial: Option<Expression>,
    /// Its source, in all of [`Problem::source_variables`].
    pub source: Expression,
    /// The fluid is accelerated by (T − `reference`) times this.
    pub buoyancy: [f64; 2],
    /// The value at which the fluid has no buoyancy.
    pub reference: f64,
}

/// What a boundary does to a scalar. The formulas are in x, y and t.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ScalarCondition {
    /// The case says nothing, so there is no diffusive flux.
    #[default]
    Unstated,
    /// The scalar has this value.
    Value(Expression),
    /// The diffusive flux into the fluid is `flux` + h (`ambient` − T).
    Flux {
        /// The given part.
        flux: Expression,
        /// The transfer coefficient h, and the ambient value.
        transfer: Option<[Expression; 2]>,
    },
}

impl ScalarCondition {
    /// The value that the scalar has on the boundary, or is drawn towards.
    pub fn value(&self) -> Option<&Expression> {
        match self {
            Self::Value(value) | Self::Flux { transfer: Some([_, value]), .. } => Some(value),
            _ => None,
        }
    }

    /// All its formulas.
    pub fn formulas(&self) -> Vec<&Expression> {
        match self {
            Self::Unstated => Vec::new(),
            Self::Value(value) => vec![value],
            Self::Flux { flux, transfer } => {
                [flux].into_iter().chain(transfer.iter().flatten()).collect()
            }
        }
    }

    pub(super) fn formulas_mut(&mut self) -> Vec<&mut Expression> {
        match self {
            Self::Unstated => Vec::new(),
            Self::Value(value) => vec![value],
            Self::Flux { flux, transfer } => {
                [flux].into_iter().chain(transfer.iter_mut().flatten()).collect()
            }
        }
    }

    /// Whether it fixes the scalar's level.
    fn sets_level(&self) -> bool {
        let is_off =
            matches!(self, Self::Flux { transfer: Some([h, _]), .. } if h.as_number() == Some(0.0));
        self.value().is_some() && !is_off
    }

    /// The least and the greatest value that it gives on these `faces` within a `span` of time, if it fixes the level.
    pub(crate) fn range_on(&self, mesh: &Mesh, faces: &[Face], span: [f64; 2]) -> Option<[f64; 2]> {
        let formula = self.value().filter(|_| self.sets_level())?;
        let (faces, bounds) = (
            if formula.depends_on_position() { faces } else { faces.get(..1)? },
            |[x, y]: [f64; 2]| bound_over(formula, &[x, y, 0.0, 0.0, 0.0, 0.0], span),
        );
        Some([
            -mesh.greatest_on(faces, |place| -bounds(place).low),
            mesh.greatest_on(faces, |place| bounds(place).high),
        ])
    }

    /// The same condition for the scalar less a `level`.
    pub(super) fn less(mut self, level: f64) -> Self {
        if let Self::Value(value) | Self::Flux { transfer: Some([_, value]), .. } = &mut self {
            *value = value.clone() - Expression::number(level);
        }
        self
    }

    /// Its numbers at a point, where each formula has the value that `evaluate` gives.
    pub(crate) fn exchange(&self, evaluate: impl Fn(&Expression) -> f64) -> Exchange<f64> {
        match self {
            Self::Unstated => Exchange::default(),
            Self::Value(value) => {
                Exchange { is_fixed: 1.0, value: evaluate(value), ..Exchange::default() }
            }
            Self::Flux { flux, transfer } => {
                let [transfer, value] =
                    transfer.as_ref().map_or([0.0; 2], |pair| pair.each_ref().map(&evaluate));
                Exchange { is_fixed: 0.0, value, flux: evaluate(flux), transfer }
            }
        }
    }
}

impl Problem {
    /// The source of each variable, with the buoyancy, unless there is none at all.
    pub(crate) fn sources(&self) -> Option<Vec<Expression>> {
        let zero = Expression::number(0.0);
        let mut all = self.source.clone().map_or(vec![zero.clone(); NVARS], Vec::from);
        for (index, scalar) in self.scalars.iter().enumerate() {
            let excess = Expression::variable(FIRST_VARIABLE + NVARS + index)
                - Expression::number(scalar.reference);
            for (axis, part) in [U, V].into_iter().zip(scalar.buoyancy) {
                all[axis] = all[axis].clone() + excess.clone() * part;
            }
            all.push(scalar.source.clone());
        }
        (self.source.is_some() || all.iter().any(|formula| *formula != zero)).then_some(all)
    }

    /// Whether a source or the buoyancy reads the scalar at `index`. If not, it is passive, and is solved for alone.
    pub fn is_coupled(&self, index: usize) -> bool {
        self.sources().iter().flatten().any(|formula| formula.uses_variable(NVARS + index))
    }

    /// The elements of each connected region of `mesh` in which nothing fixes the level of the scalar at `index`.
    pub(crate) fn insulated_regions(&self, mesh: &Mesh, index: usize) -> Vec<Vec<usize>> {
        let fixing = self.boundaries.iter().filter(|boundary| boundary.scalars[index].sets_level());
        let fixing =
            Vec::from_iter(fixing.filter_map(|boundary| {
                Some(Across::Boundary(mesh.boundary(&boundary.name)? as u32))
            }));
        let is_fixed = |&element: &usize| {
            mesh.elements()[element].across().iter().any(|side| fixing.contains(side))
        };
        let mut regions = mesh.regions();
        regions.retain(|region| {
            !self.scalars[index].source.uses_variable(NVARS + index) && !region.iter().any(is_fixed)
        });
        regions
    }

    /// The least and the greatest value that boundaries give the scalar at `index` within a span of time, if any does.
    pub fn given_range(&self, mesh: &Mesh, index: usize, span: [f64; 2]) -> Option<[f64; 2]> {
        let ranges = self
            .boundaries_in(mesh)
            .filter_map(|(boundary, faces)| boundary.scalars[index].range_on(mesh, &faces, span));
        ranges.reduce(hull)
    }

    /// How long the level of the scalar at `index` may take to settle, if no boundary gives its value: the time of its
    /// transfer through the boundaries, or the whole run if only a reaction fixes it. Otherwise 0.
    pub(crate) fn time_of_level(&self, mesh: &Mesh, index: usize) -> f64 {
        let mut conductance = 0.0;
        for (boundary, _) in self.boundaries_in(mesh) {
            match &boundary.scalars[index] {
                ScalarCondition::Value(_) => return 0.0,
                ScalarCondition::Flux { transfer: Some([coefficient, _]), .. } => {
                    conductance +=
                        mean_on(mesh, self, boundary, coefficient).iter().product::<f64>()
                }
                _ => {}
            }
        }
        let (run, reacts) = (
            self.time.end - self.time.start,
            self.scalars[index].source.uses_variable(NVARS + index),
        );
        if conductance > 0.0 || reacts { run.min(self.volume(mesh) / conductance) } else { 0.0 }
    }

    /// A warning for each inlet that does not say how much of a scalar it brings.
    pub fn warn_of_unstated_inlets(&self, mesh: &Mesh) -> Vec<Warning> {
        let is_inlet = |boundary: &&Boundary| {
            matches!(
                boundary.condition,
                Condition::Inflow | Condition::FixedVelocity | Condition::FarField { .. }
            )
        };
        let mut warnings = Vec::new();
        for inlet in self.boundaries_in(mesh).map(|(boundary, _)| boundary).filter(is_inlet) {
            for (Scalar { name, .. }, condition) in self.scalars.iter().zip(&inlet.scalars) {
                warnings.extend((*condition == ScalarCondition::Unstated).then(|| inlet.origin.warn(
                    format!("`{}` gives no `{name}`, so fluid that enters there takes the value just inside", inlet.name),
                    format!("say what enters, as in `{name} = 0`; if that is meant, write `{name} = {{ flux = 0 }}`"),
                )));
            }
        }
        warnings
    }
}
