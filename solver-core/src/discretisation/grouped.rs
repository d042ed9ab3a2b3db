//! The mesh with its boundary conditions, and its elements grouped into kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::Array2;

use super::ReferenceElement;
use crate::backend::Domain;
use crate::element::{Basis, MetricSampler, PerShape, Shape};
use crate::error::{InputError, Origin};
use crate::mesh::{Across, Element, Face, Mesh};
use crate::problem::{Boundary, Condition, InnerMethod, Motion, Problem, Space, depth};
use crate::variables::NVARS;

/// Elements that share one code path in a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub shape: Shape,
    /// Whether their metric is constant. Round an axis it never is, as it is weighted by the radius.
    pub affine: bool,
    /// The conditions on their boundary faces; none for interior elements.
    pub conditions: Vec<Condition>,
}

/// The part of the discretisation that all p-multigrid levels share.
pub(crate) struct GroupedMesh {
    pub mesh: Arc<Mesh>,
    /// The case file, for error messages.
    pub origin: Origin,
    /// The case's entry for each of the mesh's boundaries.
    pub boundaries: Arc<[Boundary]>,
    /// The elements of each connected region in which no boundary sets the level of the pressure.
    pub closed_regions: Vec<Vec<usize>>,
    /// The number of transported scalars.
    pub scalars: usize,
    pub motion: Option<Motion>,
    pub is_axisymmetric: bool,
    pub kinds: Vec<Kind>,
    pub domain: Arc<Domain>,
}

impl GroupedMesh {
    pub fn new(mesh: Arc<Mesh>, problem: &Problem) -> Result<Self, InputError> {
        let boundaries = conditions_of(&mesh, problem)?;
        let mut groups = BTreeMap::<_, Vec<u32>>::new();
        for element in spatial_order(&mesh) {
            let index = element as usize;
            let on_boundary = first_boundary_face(&mesh, index).is_some();
            let key = (
                mesh.elements()[index].shape,
                !problem.is_axisymmetric && is_affine(&mesh, index),
                !on_boundary,
            );
            groups.entry(key).or_default().push(element);
        }

        let mut kinds = Vec::new();
        let mut kind_of = vec![0; mesh.elements().len()];
        for (&(shape, affine, _), elements) in &mut groups {
            // Sorting by boundary face lets a SIMD block skip the boundary code on its other faces.
            elements.sort_by_cached_key(|&element| first_boundary_face(&mesh, element as usize));
            let mut conditions = Vec::new();
            for &element in &*elements {
                kind_of[element as usize] = kinds.len() as u8;
                for across in mesh.elements()[element as usize].across() {
                    if let &Across::Boundary(index) = across
                        && !conditions.contains(&boundaries[index as usize].condition)
                    {
                        conditions.push(boundaries[index as usize].condition);
                    }
                }
            }
            kinds.push(Kind { shape, affine, conditions });
        }
        let partners = mesh.elements().iter().map(|element| {
            std::array::from_fn(|face| match element.across().get(face) {
                Some(&Across::Face(partner)) => Some(partner),
                _ => None,
            })
        });
        let inputs = kinds.iter().map(|kind| product_inputs(kind.shape, &problem.used_space()));
        let domain = Domain {
            kinds: groups.into_values().collect(),
            faces: kinds.iter().map(|kind| kind.shape.faces()).collect(),
            kind_of,
            partners: partners.collect(),
            aspect_ratios: (0..mesh.elements().len())
                .map(|e| mesh.aspect_ratios(e).map(|x| x as f32))
                .collect(),
            interface: Vec::new(),
            product_inputs: inputs.max().unwrap_or(0),
            is_bound_by_residuals: problem.inner.method == InnerMethod::PseudoTime,
        };
        let (origin, closed_regions) = (problem.origin.clone(), problem.closed_regions(&mesh));
        let scalars = problem.scalars.len();
        Ok(Self {
            mesh,
            origin,
            boundaries,
            closed_regions,
            scalars,
            motion: problem.motion.clone(),
            is_axisymmetric: problem.is_axisymmetric,
            kinds,
            domain: Arc::new(domain),
        })
    }

    /// The condition of the mesh's boundary at `index`.
    pub fn condition(&self, index: u32) -> Condition {
        self.boundaries[index as usize].condition
    }

    /// The [`depth`] of the flow at the centre of an `element`.
    pub fn depth(&self, element: usize) -> f64 {
        if self.is_axisymmetric { depth(true, self.mesh.centre(element)[1]) } else { 1.0 }
    }

    pub fn kind(&self, element: usize) -> &Kind {
        &self.kinds[usize::from(self.domain.kind_of[element])]
    }

    /// Whether `face` is the left side of the pair. The rule is PyFR's, and uses the mesh's
    /// numbering as read, so that results do not depend on later renumbering.
    pub fn is_left(&self, face: Face, partner: Face) -> bool {
        let key = |Face { element, number }| {
            let Element { shape, curved, .. } = self.mesh.elements()[element as usize];
            (shape, number, !curved, element)
        };
        key(face) < key(partner)
    }

    /// Caches `make(shape, geometry order)` for lookup by element.
    pub fn per_geometry<T>(&self, make: impl Fn(Shape, usize) -> T) -> PerGeometry<T> {
        let made = PerShape::from_fn(|shape| make(shape, self.mesh.geometry_order_of(shape)));
        PerGeometry { mesh: self.mesh.clone(), made }
    }

    /// The matrices that take an element's nodes to the positions of its shape's `points`.
    pub fn positions(&self, points: impl Fn(Shape) -> Vec<[f64; 2]>) -> PerGeometry<Array2<f64>> {
        self.per_geometry(|shape, order| Basis::lattice(shape, order).interpolation(&points(shape)))
    }

    /// The same in the geometry of the metric, which has the order of the `references`. A radius from the true geometry
    /// would disagree with the metric, and cost an order beside the axis.
    pub fn metric_positions(
        &self,
        references: &PerShape<ReferenceElement>,
        points: impl Fn(&ReferenceElement) -> &[[f64; 2]],
    ) -> PerGeometry<Array2<f64>> {
        self.per_geometry(|shape, order| {
            MetricSampler::positions(
                shape,
                order,
                references[shape].basis.order(),
                points(&references[shape]),
            )
        })
    }
}

/// One value for each shape, at the mesh's geometry order for that shape.
pub(crate) struct PerGeometry<T> {
    mesh: Arc<Mesh>,
    made: PerShape<T>,
}

impl<T> PerGeometry<T> {
    pub fn of(&self, element: usize) -> &T {
        &self.made[self.mesh.elements()[element].shape]
    }
}

impl PerGeometry<Array2<f64>> {
    /// The position of each point of an element.
    pub fn points(&self, element: usize) -> impl Iterator<Item = [f64; 2]> {
        let numbers = self.mesh.node_indices(element);
        self.of(element).outer_iter().map(move |weights| {
            weights.iter().zip(numbers).fold([0.0; 2], |sum, (weight, &node)| {
                [0, 1].map(|d| sum[d] + weight * self.mesh.nodes()[node as usize][d])
            })
        })
    }
}

fn conditions_of(mesh: &Mesh, problem: &Problem) -> Result<Arc<[Boundary]>, InputError> {
    let condition = |(index, name): (usize, &String)| {
        let found = problem.boundaries.iter().find(|b| mesh.boundary(&b.name) == Some(index));
        found.cloned().ok_or_else(|| {
            let cause = format!("the mesh's boundary `{name}` has no condition");
            problem.origin.refuse(cause, "give each boundary a section with a type")
        })
    };
    mesh.boundaries().iter().enumerate().map(condition).collect()
}

/// [`Domain::product_inputs`]. A divergence reads two fluxes in the volume and one on the faces,
/// and a restriction reads three states.
fn product_inputs(shape: Shape, space: &Space) -> usize {
    ReferenceElement::new(shape, space).map_or(0, |reference| {
        let divergence = 2 * reference.volume_points().len() + reference.face_points.len();
        NVARS * divergence.max(3 * reference.basis.points().len())
    })
}

fn first_boundary_face(mesh: &Mesh, element: usize) -> Option<usize> {
    mesh.elements()[element].across().iter().position(|side| matches!(side, Across::Boundary(_)))
}

/// Whether an element is a straight triangle, or a parallelogram to rounding.
fn is_affine(mesh: &Mesh, element: usize) -> bool {
    let Element { shape, curved, .. } = mesh.elements()[element];
    if curved || shape == Shape::Triangle {
        return !curved;
    }
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| mesh.corner(element, index));
    let side = |to: [f64; 2]| (to[0] - a[0]).hypot(to[1] - a[1]);
    let twist = ((a[0] - b[0]) + (c[0] - d[0])).hypot((a[1] - b[1]) + (c[1] - d[1]));
    twist <= 1e-13 * side(b).min(side(d))
}

/// Orders elements by recursive coordinate bisection, so consecutive ones form compact patches.
fn spatial_order(mesh: &Mesh) -> impl Iterator<Item = u32> {
    fn bisect(points: &mut [([f64; 2], u32)]) {
        const LEAF_SIZE: usize = 8;
        if points.len() <= LEAF_SIZE {
            return points.sort_unstable_by_key(|&(_, element)| element);
        }
        let span = |d: usize| {
            let values = || points.iter().map(|(position, _)| position[d]);
            values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
        };
        let d = usize::from(span(1) >= span(0));
        let half = points.len().next_power_of_two() / 2;
        points.select_nth_unstable_by(half, |a, b| a.0[d].total_cmp(&b.0[d]).then(a.1.cmp(&b.1)));
        let (low, high) = points.split_at_mut(half);
        rayon::join(|| bisect(low), || bisect(high));
    }
    let centre = |element: usize| {
        let corners = mesh.elements()[element].shape.faces();
        [0, 1].map(|d| (0..corners).map(|c| mesh.corner(element, c)[d] / corners as f64).sum())
    };
    let mut points: Vec<_> = (0..mesh.elements().len()).map(centre).zip(0..).collect();
    bisect(&mut points);
    points.into_iter().map(|(_, element)| element)
}
