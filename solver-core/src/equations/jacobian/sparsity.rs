//! The unknowns of the Jacobian's linear systems: the elements' states, and then the face unknowns
//! between elements.

use std::ops::Range;

use crate::equations::Equations;
use crate::linear::dissection::{Dissection, Node, Unknowns};
use crate::mesh::Face;
use crate::nodal::Nodal;
use crate::variables::{NVARS, U, V};

/// The unknowns that an element sends across a face: the trace, and optionally the viscous flux.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaceUnknowns {
    pub face: Face,
    pub has_viscous_flux: bool,
}

/// The numbering of the unknowns, and the order in which they are eliminated.
pub(crate) struct Sparsity {
    pub(super) elements: Vec<Unknowns>,
    unknowns: usize,
    pub(super) tree: Dissection,
}

impl Equations {
    /// The face unknowns that an element sends, and those that it receives. A periodic face that
    /// joins an element to itself has no face unknowns.
    pub(super) fn face_unknowns(&self, element: usize) -> (Vec<FaceUnknowns>, Vec<FaceUnknowns>) {
        let data = |face, partner| {
            let side = if self.grouped.is_left(face, partner) { 1.0 } else { -1.0 };
            // With a bias of ±½, only one side has a part in the common viscous flux.
            let has_viscous_flux = self.level.viscous && side * self.level.space.bias != -0.5;
            FaceUnknowns { face, has_viscous_flux }
        };
        let pairs =
            (0..).zip(self.grouped.domain.partners[element]).filter_map(|(number, partner)| {
                let face = Face { element: element as u32, number };
                partner.filter(|other| other.element != face.element).map(|other| (face, other))
            });
        pairs.map(|(face, partner)| (data(face, partner), data(partner, face))).unzip()
    }

    /// The peak host memory of [`super::Jacobian::solve_once`], in bytes.
    pub(crate) fn bytes_for_one_solve(&self) -> u64 {
        let Sparsity { unknowns, tree, .. } = self.sparsity();
        (tree.peak_entries() + *unknowns as u64) * size_of::<f64>() as u64
    }

    pub(super) fn sparsity(&self) -> &Sparsity {
        self.sparsity.get_or_init(|| Sparsity::new(self))
    }
}

impl Sparsity {
    /// Runs `work` on `states` padded with zeros for the face unknowns, and returns the new states.
    pub(super) fn on_vector(&self, states: &Nodal, work: impl FnOnce(&mut [f64])) -> Nodal {
        let (mut vector, mut result) = (states.values().to_vec(), states.clone());
        vector.resize(self.unknowns, 0.0);
        work(&mut vector);
        result.values_mut().copy_from_slice(&vector[..states.values().len()]);
        result
    }

    fn new(equations: &Equations) -> Self {
        let mut unknowns = 0;
        let mut take = |count: usize| {
            unknowns += count;
            unknowns - count..unknowns
        };
        let states: Vec<_> = equations.points().map(|points| take(NVARS * points)).collect();
        let faces: Vec<_> = (0..states.len()).map(|e| equations.face_unknowns(e)).collect();
        let mut of_faces = vec![<[Range<usize>; 4]>::default(); states.len()];
        for &FaceUnknowns { face, has_viscous_flux } in faces.iter().flat_map(|(sent, _)| sent) {
            let per_point = NVARS + if has_viscous_flux { [U, V].len() } else { 0 };
            of_faces[face.element as usize][usize::from(face.number)] =
                take(per_point * equations.level.points_per_face);
        }
        let (mut elements, mut graph) = (Vec::new(), Vec::new());
        for (element, ((sent, received), state)) in faces.iter().zip(states).enumerate() {
            let neighbours = received.iter().map(|from| from.face.element as usize).collect();
            graph.push(Node { centre: equations.grouped.mesh.centre(element), neighbours });
            let range = |&FaceUnknowns { face, .. }| {
                of_faces[face.element as usize][usize::from(face.number)].clone()
            };
            let [sent, received] = [sent, received].map(|list| list.iter().map(range).collect());
            elements.push(Unknowns { inner: vec![state], sent, received });
        }
        Self { tree: Dissection::new(&graph, &elements), elements, unknowns }
    }
}
