//! The geometry and solution of an element as monomials in r and s, cheap to evaluate at any pixel.

use ndarray::{Array2, ArrayView2, aview2};
use solver_core::element::{Basis, PerShape, Shape, mode_indices};
use solver_core::linear::invert;
use solver_core::mesh::MeshField;
use solver_core::variables::NVARS;

/// How far outside its element a point may lie, so that rounding leaves no gap along a face.
const TOLERANCE: f64 = 1e-7;
/// Newton's method stops at a step below this, which leaves an error well below `TOLERANCE`.
const STEP_TOLERANCE: f64 = 1e-5;
const MAX_ITERATIONS: usize = 20;

/// Converts values at the points of a basis to the coefficients of rⁱsʲ.
struct Monomials {
    exponents: Vec<(usize, usize)>,
    matrix: Array2<f64>,
}

impl Monomials {
    fn new(basis: &Basis) -> Self {
        let (exponents, points) = (mode_indices(basis.shape(), basis.order()), basis.points());
        let powers = Array2::from_shape_fn((points.len(), points.len()), |(point, term)| {
            let ([r, s], (i, j)) = (points[point], exponents[term]);
            r.powi(i as i32) * s.powi(j as i32)
        });
        Self { exponents, matrix: invert(powers).expect("a basis determines its polynomials") }
    }

    /// Any of the `N` columns that `values` lacks is 0.
    fn fit<const N: usize>(&self, values: ArrayView2<f64>) -> Polynomial<N> {
        let term = |(weights, &(i, _)): (ndarray::ArrayView1<f64>, &(usize, usize))| {
            let coefficient =
                |k| if k < values.ncols() { weights.dot(&values.column(k)) } else { 0.0 };
            (std::array::from_fn(coefficient), i == 0)
        };
        Polynomial { terms: self.matrix.outer_iter().zip(&self.exponents).map(term).collect() }
    }
}

struct Polynomial<const N: usize> {
    /// The `N` coefficients of each rⁱsʲ, with i rising fastest, and whether i is 0.
    terms: Vec<([f64; N], bool)>,
}

impl<const N: usize> Polynomial<N> {
    /// The values, ∂/∂r and ∂/∂s, by Horner's rule.
    fn at(&self, [r, s]: [f64; 2]) -> [[f64; N]; 3] {
        let [mut value, mut d_dr, mut d_ds, mut row, mut d_row_dr] = [[0.0; N]; 5];
        for (coefficients, ends_row) in self.terms.iter().rev() {
            for k in 0..N {
                d_row_dr[k] = d_row_dr[k] * r + row[k];
                row[k] = row[k] * r + coefficients[k];
            }
            if *ends_row {
                for k in 0..N {
                    d_ds[k] = d_ds[k] * s + value[k];
                    value[k] = value[k] * s + std::mem::take(&mut row[k]);
                    d_dr[k] = d_dr[k] * s + std::mem::take(&mut d_row_dr[k]);
                }
            }
        }
        [value, d_dr, d_ds]
    }
}

/// A field of p, u and v, which gives the polynomials of any element. A field of one number is
/// taken as a pressure, with no velocity.
pub struct PolynomialField<'a> {
    field: MeshField<'a>,
    maps: PerShape<Monomials>,
    /// The cheaper maps of straight elements, through their corners.
    straight_maps: PerShape<Monomials>,
    states: PerShape<Monomials>,
}

impl<'a> PolynomialField<'a> {
    pub fn new(field: MeshField<'a>) -> Self {
        let lattice = |shape| Basis::lattice(shape, field.mesh.geometry_order_of(shape));
        let maps = PerShape::from_fn(|shape| Monomials::new(&lattice(shape)));
        let corners = |shape: Shape| {
            Basis::through(shape, 1, shape.corners().to_vec()).expect("corners are unisolvent")
        };
        let straight_maps = PerShape::from_fn(|shape| Monomials::new(&corners(shape)));
        Self {
            field,
            maps,
            straight_maps,
            states: PerShape::from_fn(|shape| Monomials::new(&field.bases[shape])),
        }
    }

    pub fn element(&self, element: usize) -> PolynomialElement {
        let (mesh, shape) = (self.field.mesh, self.field.mesh.elements()[element].shape);
        let (mut nodes, maps) = match mesh.elements()[element].curved {
            true => (mesh.element_nodes(element), &self.maps),
            false => {
                ((0..shape.faces()).map(|k| mesh.corner(element, k)).collect(), &self.straight_maps)
            }
        };
        let origin = nodes[0];
        nodes.iter_mut().for_each(|node| *node = [node[0] - origin[0], node[1] - origin[1]]);
        let map = maps[shape].fit(aview2(&nodes));
        let state = self.states[shape].fit(self.field.values.matrix(element));
        let is_affine = shape == Shape::Triangle && !mesh.elements()[element].curved;
        let affine = is_affine.then(|| Tangent::new(&map, [0.0; 2]));
        PolynomialElement { shape, origin, map, affine, state }
    }
}

/// The map from (r, s) to (x, y) of one element, and its p, u and v.
pub struct PolynomialElement {
    shape: Shape,
    /// The map gives positions relative to this node, so a mesh far from (0, 0) loses no digits.
    origin: [f64; 2],
    map: Polynomial<2>,
    /// The whole map of a straight triangle, which needs no iteration.
    affine: Option<Tangent>,
    state: Polynomial<NVARS>,
}

/// The linear approximation to a map at one reference point.
#[derive(Clone, Copy)]
struct Tangent {
    position: [f64; 2],
    /// ∇r and ∇s.
    inverse: [[f64; 2]; 2],
}

impl Tangent {
    fn new(map: &Polynomial<2>, at: [f64; 2]) -> Self {
        let [position, [x_r, y_r], [x_s, y_s]] = map.at(at);
        let scale = (x_r * y_s - x_s * y_r).recip();
        Self { position, inverse: [[y_s * scale, -x_s * scale], [-y_r * scale, x_r * scale]] }
    }

    /// The step in r and s that leads to `point`.
    fn step_to(&self, point: [f64; 2]) -> [f64; 2] {
        let [dx, dy] = [point[0] - self.position[0], point[1] - self.position[1]];
        let [[r_x, r_y], [s_x, s_y]] = self.inverse;
        [r_x * dx + r_y * dy, s_x * dx + s_y * dy]
    }
}

impl PolynomialElement {
    /// The reference point that maps to `point`, if the element holds it.
    #[inline]
    pub fn invert(&self, point: [f64; 2], guess: Option<[f64; 2]>) -> Option<[f64; 2]> {
        let point = [point[0] - self.origin[0], point[1] - self.origin[1]];
        let [r, s] = match &self.affine {
            Some(map) => map.step_to(point),
            None => self.newton(point, guess.unwrap_or(self.shape.centre()))?,
        };
        let beyond = if self.shape == Shape::Triangle { r + s } else { r.max(s) - 1.0 };
        (beyond <= TOLERANCE && r >= -1.0 - TOLERANCE && s >= -1.0 - TOLERANCE).then_some([r, s])
    }

    fn newton(&self, point: [f64; 2], mut at: [f64; 2]) -> Option<[f64; 2]> {
        for _ in 0..MAX_ITERATIONS {
            let step = Tangent::new(&self.map, at).step_to(point);
            // Far from the element its map folds over, so the iterates are clamped.
            let next = [0, 1].map(|d| (at[d] + step[d]).clamp(-1.25, 1.25));
            if (next[0] - at[0]).abs() + (next[1] - at[1]).abs() < STEP_TOLERANCE {
                return Some(next);
            }
            at = next;
        }
        None
    }

    /// p, u, v and the vorticity at a reference point.
    pub fn sample(&self, at: [f64; 2]) -> [f64; 4] {
        let map = self.affine.unwrap_or_else(|| Tangent::new(&self.map, at));
        let [[r_x, r_y], [s_x, s_y]] = map.inverse;
        let [[p, u, v], [_, u_r, v_r], [_, u_s, v_s]] = self.state.at(at);
        [p, u, v, (v_r * r_x + v_s * s_x) - (u_r * r_y + u_s * s_y)]
    }
}
