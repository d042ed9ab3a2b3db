//! The pressure correction's continuous functions of higher order, which live on the edges.
//!
//! Where a step is short against the time in which a pressure wave crosses an element, the penalty
//! on jumps outweighs all else in an element's block. The blocks then hardly move a pressure that is
//! continuous, and the linear functions of the vertices are only a small part of those.

use ndarray::{Array2, Axis};

use crate::discretisation::{Cells, corner};
use crate::element::{Basis, PerShape, Shape, invert};
use crate::mesh::{Across, Face};

/// For each face of a reference element, the functions that are 1 at one of its inner nodes and 0
/// at all other nodes of the boundary. Inside they have the least energy.
pub(super) struct EdgeFunctions {
    lattice: Basis,
    /// The values at the lattice's nodes, with a column for each function.
    values: Array2<f64>,
    /// Their stiffness matrices for the metric terms rr, rs and ss.
    stiffness: [Array2<f64>; 3],
    mass: Array2<f64>,
}

impl EdgeFunctions {
    pub fn new(shape: Shape, order: usize) -> Self {
        let order = order.max(1);
        let lattice = Basis::lattice(shape, order);
        let node = |face: usize, step: usize| {
            let place = shape.on_face(face, 2.0 * step as f64 / order as f64 - 1.0);
            lattice.interpolation(&[place]).iter().take_while(|&&value| value < 0.5).count()
        };
        let on_faces = |first| {
            (0..shape.faces())
                .flat_map(move |face| (first..order).map(move |step| node(face, step)))
        };
        let (own, boundary): (Vec<_>, Vec<_>) = (on_faces(1).collect(), on_faces(0).collect());

        let mass = invert(lattice.inverse_mass()).expect("a mass matrix is regular");
        let [by_r, by_s] = lattice.derivatives(lattice.points());
        let paired = |a: &Array2<f64>, b: &Array2<f64>| a.t().dot(&mass).dot(b);
        let whole = [
            paired(&by_r, &by_r),
            paired(&by_r, &by_s) + paired(&by_s, &by_r),
            paired(&by_s, &by_s),
        ];
        // The energy is that of an equilateral triangle or a square.
        let skew = if shape == Shape::Triangle { -0.5 } else { 0.0 };
        let mut conditions = &whole[0] + skew * &whole[1] + &whole[2];
        for node in boundary {
            conditions.row_mut(node).fill(0.0);
            conditions[[node, node]] = 1.0;
        }
        let values = invert(conditions).expect("the boundary fixes the rest").select(Axis(1), &own);

        Self {
            mass: paired(&values, &values),
            stiffness: whole.map(|own| values.t().dot(&own).dot(&values)),
            lattice,
            values,
        }
    }

    /// The functions at `points`, and their derivatives by r and s.
    pub fn at(&self, points: &[[f64; 2]]) -> [Array2<f64>; 3] {
        let [by_r, by_s] = self.lattice.derivatives(points);
        [self.lattice.interpolation(points), by_r, by_s].map(|own| own.dot(&self.values))
    }
}

/// The unknowns on a mesh's edges.
pub(super) struct Edges {
    per_edge: usize,
    /// For each element and face: its edge, and whether it runs against that.
    of_faces: Vec<[(u32, bool); 4]>,
    pub count: usize,
    /// Each edge's own block of the Laplacian, and of the mass matrix.
    pub energies: Vec<f64>,
    pub masses: Vec<f64>,
}

impl Edges {
    /// `leak` gives the weight of a boundary's mass term.
    pub fn new(cells: &Cells, order: usize, leak: impl Fn(usize, Face) -> f64) -> Self {
        let (elements, per_edge) = (cells.mesh.elements(), order.saturating_sub(1));
        let functions = PerShape::from_fn(|shape| EdgeFunctions::new(shape, order));
        let mut of_faces = vec![[(u32::MAX, false); 4]; elements.len()];
        let (mut energies, mut masses, mut count) = (Vec::new(), Vec::new(), 0);
        for element in cells.domain.kinds.iter().flatten().map(|&element| element as usize) {
            let (metric, jacobian) = metric(cells, element);
            let reference = &functions[elements[element].shape];
            for (number, across) in elements[element].across().iter().enumerate() {
                if of_faces[element][number].0 == u32::MAX {
                    of_faces[element][number].0 = count;
                    if let Across::Face(other) = across {
                        of_faces[other.element as usize][usize::from(other.number)] = (count, true);
                    }
                    count += 1;
                    energies.resize(count as usize * per_edge * per_edge, 0.0);
                    masses.resize(energies.len(), 0.0);
                }
                let own_mass = match *across {
                    Across::Boundary(index) => {
                        leak(index as usize, Face { element: element as u32, number: number as u8 })
                    }
                    Across::Face(_) => 0.0,
                };
                let unknown = |node| unknown(of_faces[element][number], per_edge, node);
                for (a, b) in (0..per_edge).flat_map(|a| (0..per_edge).map(move |b| (a, b))) {
                    let pair = [a, b].map(|node| number * per_edge + node);
                    let energy: f64 =
                        metric.iter().zip(&reference.stiffness).map(|(g, own)| g * own[pair]).sum();
                    let mass = if a == b { 2.0 * own_mass / order as f64 } else { 0.0 };
                    let entry = unknown(a) * per_edge + unknown(b) % per_edge;
                    energies[entry] += energy + mass;
                    masses[entry] += jacobian * reference.mass[pair];
                }
            }
        }
        Self { per_edge, of_faces, count: count as usize * per_edge, energies, masses }
    }

    /// The rows, columns and values of `factor` times the inverses of the edges' `blocks`.
    pub fn inverse(
        &self,
        blocks: &[f64],
        factor: f64,
    ) -> impl Iterator<Item = (usize, usize, f64)> {
        let size = self.per_edge;
        blocks.chunks_exact(size.pow(2).max(1)).enumerate().flat_map(move |(edge, block)| {
            let inverse = invert(Array2::from_shape_fn((size, size), |(a, b)| block[a * size + b]));
            let entries = inverse.into_iter().flatten().enumerate();
            entries.map(move |(k, x)| (edge * size + k / size, edge * size + k % size, factor * x))
        })
    }

    /// The unknown of each of the [`EdgeFunctions`] of an element with so many `faces`.
    pub fn unknowns(&self, element: usize, faces: usize) -> impl Iterator<Item = usize> {
        let (own, per_edge) = (self.of_faces[element], self.per_edge);
        (0..faces * per_edge).map(move |k| unknown(own[k / per_edge], per_edge, k % per_edge))
    }
}

fn unknown((edge, against): (u32, bool), per_edge: usize, node: usize) -> usize {
    edge as usize * per_edge + if against { per_edge - 1 - node } else { node }
}

/// J ∇r·∇r, J ∇r·∇s and J ∇s·∇s, and J itself, of the sides that meet at the first corner.
fn metric(cells: &Cells, element: usize) -> ([f64; 3], f64) {
    let last = cells.mesh.elements()[element].shape.faces() - 1;
    let [origin, r, s] = [0, 1, last].map(|own| corner(&cells.mesh, element, own));
    let [r, s] = [r, s].map(|end| [end[0] - origin[0], end[1] - origin[1]]);
    let area = (r[0] * s[1] - r[1] * s[0]).abs();
    let dot = |a: [f64; 2], b: [f64; 2]| (a[0] * b[0] + a[1] * b[1]) / area;
    ([dot(s, s), -dot(r, s), dot(r, r)], 0.25 * area)
}
