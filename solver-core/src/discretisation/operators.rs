//! The small matrices of flux reconstruction, with the correction that recovers nodal DG.

use std::collections::HashMap;

use ndarray::{Array1, Array2, s};

use crate::backend::{Backend, OperatorId};
use crate::element::{Basis, Family, LineQuadrature, PerShape, Quadrature, Shape, lagrange};
use crate::error::Result;
use crate::problem::Space;

/// A reference element with the point sets of one order.
#[derive(Clone, Debug)]
pub(crate) struct ReferenceElement {
    pub basis: Basis,
    /// Face after face, each anticlockwise.
    pub face_points: Vec<[f64; 2]>,
    /// The quadrature rule for anti-aliasing the volume flux; `None` to use the solution points.
    pub volume_rule: Option<Quadrature>,
    face_mass: Array2<f64>,
}

pub(crate) type Matrices = HashMap<OperatorId, Vec<Array2<f64>>>;

/// A shape's operators on a backend.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operators {
    /// E: from the solution points to the face points.
    pub trace: OperatorId,
    /// L: from fluxes at the face points to their divergence at the solution points.
    pub lift: OperatorId,
    /// From the solution and the common face values to the corrected ∂/∂r and ∂/∂s.
    pub gradient: [OperatorId; 2],
    /// From the fluxes along r and s and the common flux to the corrected divergence.
    pub divergence: OperatorId,
    /// From the solution points to the points of the volume rule.
    pub to_volume_points: Option<OperatorId>,
}

impl ReferenceElement {
    /// None if `space` names a point set or a rule that does not exist.
    pub fn new(shape: Shape, space: &Space) -> Option<Self> {
        let line = space.face_points()?;
        let on_face = |face| line.points.iter().map(move |&along| shape.on_face(face, along));
        Some(Self {
            basis: Basis::new(shape, space.order, space.solution_points[shape])?,
            face_points: (0..shape.faces()).flat_map(on_face).collect(),
            volume_rule: match space.volume_rule {
                Some(rules) => Some(rules[shape].or_for_order(space.order).on(shape)?),
                None => None,
            },
            face_mass: match space.face_rule {
                Some(_) => Array2::from_diag(&Array1::from(line.weights)),
                None => exact_mass(&line)?,
            },
        })
    }

    pub fn points_per_face(&self) -> usize {
        self.face_mass.nrows()
    }

    /// The points at which the volume flux is taken.
    pub fn volume_points(&self) -> &[[f64; 2]] {
        self.volume_rule.as_ref().map_or(self.basis.points(), |rule| &rule.points)
    }

    /// Forms the operators, uploads them to `backend`, and keeps copies in `matrices`.
    pub fn upload_operators(
        &self,
        backend: &mut dyn Backend,
        matrices: &mut Matrices,
    ) -> Result<Operators> {
        let (basis, per_face) = (&self.basis, self.points_per_face());
        let trace = basis.interpolation(&self.face_points);
        let mut lift = basis.inverse_mass().dot(&trace.t());
        for face in 0..basis.shape().faces() {
            let mut columns = lift.slice_mut(s![.., face * per_face..(face + 1) * per_face]);
            let weighted = columns.dot(&self.face_mass);
            columns.assign(&weighted);
        }

        // D q + L n̂ (q* − E q) for the common value q*, with the terms in q gathered.
        let derivatives = basis.derivatives(basis.points());
        let [d_dr, d_ds] = [0, 1].map(|d| {
            let normal = |point: usize| basis.shape().normal(point / per_face)[d];
            let lifted = &lift * &Array1::from_shape_fn(self.face_points.len(), normal);
            [&derivatives[d] - &lifted.dot(&trace), lifted]
        });
        let projected = |weak: &Array2<f64>| match &self.volume_rule {
            Some(rule) => weak.dot(&basis.projection(rule)),
            None => weak.clone(),
        };
        let [along_r, along_s] = [&d_dr, &d_ds].map(|[on_values, _]| projected(on_values));
        let mut upload = |parts: &[Array2<f64>]| {
            let parts = drop_round_off(parts.to_vec());
            backend.operator(&parts).inspect(|&id| _ = matrices.insert(id, parts))
        };
        Ok(Operators {
            divergence: upload(&[along_r, along_s, lift.clone()])?,
            gradient: [upload(&d_dr)?, upload(&d_ds)?],
            trace: upload(&[trace])?,
            lift: upload(&[lift])?,
            to_volume_points: match &self.volume_rule {
                Some(rule) => Some(upload(&[basis.interpolation(&rule.points)])?),
                None => None,
            },
        })
    }
}

/// The mass matrix of the Lagrange polynomials through the points of `line`.
fn exact_mass(line: &LineQuadrature) -> Option<Array2<f64>> {
    let nodes = &line.points;
    let gauss = Family::GaussLegendre.on_line(nodes.len())?;
    let lagrange = lagrange(nodes, &gauss.points);
    Some((&lagrange.t() * &Array1::from(gauss.weights)).dot(&lagrange))
}

/// Clears the rounding noise that hides the tensor-product structure of a quadrilateral's matrices.
fn drop_round_off(mut parts: Vec<Array2<f64>>) -> Vec<Array2<f64>> {
    let largest = parts.iter().flatten().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    parts.iter_mut().flatten().filter(|x| x.abs() < 1e-13 * largest).for_each(|x| *x = 0.0);
    parts
}

/// Uploads one matrix for each shape.
pub(crate) fn per_shape_operator(
    backend: &mut dyn Backend,
    matrix: impl Fn(Shape) -> Array2<f64>,
) -> Result<PerShape<OperatorId>> {
    PerShape::try_from_fn(|shape| backend.operator(&drop_round_off(vec![matrix(shape)])))
}
