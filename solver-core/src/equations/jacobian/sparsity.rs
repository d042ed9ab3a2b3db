//! The unknowns of the Jacobian's linear systems: the elements' states, and then the face unknowns
//! between elements.

use std::ops::Range;

use super::derivatives::viscous_columns;
use crate::equations::Equations;
use crate::linear::dissection::{Dissection, Node, Unknowns, indices};
use crate::mesh::Face;

/// With less penalty than this share of √ζ, the common flux does not determine the trace well.
const LEAST_PENALTY: f64 = 0.01;

/// The unknowns that an element sends across a face: the trace, and optionally the viscous flux.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaceUnknowns {
    pub face: Face,
    pub has_viscous_flux: bool,
}

/// The numbering of the unknowns of some patches of elements, and their order of elimination.
/// Patches are not coupled to each other.
pub(crate) struct Sparsity {
    /// The variables that are unknown, by their indices in a state.
    pub variables: Vec<usize>,
    /// The number of the elements' unknowns, which come first.
    pub states: usize,
    /// The patches' elements, in the order in which their states are numbered.
    pub members: Vec<usize>,
    /// By the element's index in the mesh.
    pub(super) elements: Vec<Unknowns>,
    pub(super) patch_of: Vec<Option<u32>>,
    pub unknowns: usize,
    pub trees: Vec<Dissection>,
    /// Whether a viscous flux is folded into the trace beside it; see [`super::Jacobian::fold`].
    pub(super) folds: bool,
}

impl Equations {
    /// The face unknowns that an element sends, and those that it receives, across each of its faces.
    /// A periodic face that joins an element to itself has no face unknowns.
    pub(super) fn face_unknowns(&self, element: usize) -> impl Iterator<Item = [FaceUnknowns; 2]> {
        let data = |face, partner| {
            let side = if self.grouped.is_left(face, partner) { 1.0 } else { -1.0 };
            // With a bias of ±½, only one side has a part in the common viscous flux.
            let has_viscous_flux = self.level.viscous && side * self.level.space.bias != -0.5;
            FaceUnknowns { face, has_viscous_flux }
        };
        (0..).zip(self.grouped.domain.partners[element]).filter_map(move |(number, partner)| {
            let face = Face { element: element as u32, number };
            let partner = partner.filter(|other| other.element != face.element)?;
            Some([data(face, partner), data(partner, face)])
        })
    }

    /// The peak host memory of [`super::Jacobian::solve_once`], in bytes.
    pub(crate) fn bytes_for_one_solve(&self) -> u64 {
        let Sparsity { unknowns, trees, .. } = self.sparsity(0);
        (trees[0].peak_entries() + *unknowns as u64) * size_of::<f64>() as u64
    }

    /// The bytes of an [`super::AssembledJacobian`], and those of its real factors.
    pub(crate) fn bytes_for_kept_factors(&self) -> [u64; 2] {
        let Sparsity { elements, trees, .. } = self.sparsity(0);
        let entries = |Unknowns { inner, sent, received }: &Unknowns| {
            let [inner, sent, received] =
                [inner, sent, received].map(|ranges| indices(ranges).count() as u64);
            (inner + sent) * (inner + received)
        };
        [elements.iter().map(entries).sum(), trees[0].product_entries()]
            .map(|count: u64| count * size_of::<f64>() as u64)
    }

    /// The sparsity of a `group` of variables on the whole mesh.
    pub(super) fn sparsity(&self, group: usize) -> &Sparsity {
        let all = || {
            self.scalars.groups.iter().map(|variables| Sparsity::whole(self, variables)).collect()
        };
        &self.sparsities.get_or_init(all)[group]
    }
}

impl Sparsity {
    /// With the whole mesh as one patch.
    pub fn whole(equations: &Equations, variables: &[usize]) -> Self {
        Self::new(equations, variables, vec![(0..equations.points().count()).collect()])
    }

    pub fn new(equations: &Equations, variables: &[usize], mut patches: Vec<Vec<usize>>) -> Self {
        let (members, points) = (patches.concat(), Vec::from_iter(equations.points()));
        let mut patch_of = vec![None; points.len()];
        for (index, patch) in (0..).zip(&patches) {
            patch.iter().for_each(|&element| patch_of[element] = Some(index));
        }
        let theta = equations.parameters;
        let folds = equations.level.space.bias.abs() == 0.5
            && theta.penalty >= LEAST_PENALTY * theta.compressibility.sqrt();
        let (elements, trees) = (Vec::new(), Vec::new());
        let (width, diffusing) = (variables.len(), viscous_columns(variables).len());
        let states = members.iter().map(|&element| width * points[element]).sum();
        let sparsity = Self {
            variables: variables.into(),
            states,
            members,
            elements,
            patch_of,
            unknowns: 0,
            trees,
            folds,
        };

        let mut unknowns = 0;
        let mut take = |count: usize| {
            unknowns += count;
            unknowns - count..unknowns
        };
        let mut elements = vec![Unknowns::default(); points.len()];
        for &element in &sparsity.members {
            elements[element].inner.push(take(width * points[element]));
        }
        let mut of_faces = vec![<[Range<usize>; 4]>::default(); points.len()];
        for &element in &sparsity.members {
            for [sent, _] in sparsity.couplings(equations, element) {
                let viscous = if sent.has_viscous_flux && !folds { diffusing } else { 0 };
                of_faces[element][usize::from(sent.face.number)] =
                    take((width + viscous) * equations.level.points_per_face);
            }
        }
        // Centres are rounded, so that the mesh's units do not break ties between them.
        let extent = equations.grouped.mesh.extent();
        let grain = 1e-8 * extent.size()[0].hypot(extent.size()[1]);
        let mut graph = vec![Node::default(); points.len()];
        for &element in &sparsity.members {
            let range =
                |face: Face| of_faces[face.element as usize][usize::from(face.number)].clone();
            let centre = equations.grouped.mesh.centre(element);
            graph[element].centre = [0, 1].map(|d| ((centre[d] - extent.min[d]) / grain).round());
            for [sent, received] in sparsity.couplings(equations, element) {
                graph[element].neighbours.push(received.face.element as usize);
                elements[element].sent.push(range(sent.face));
                elements[element].received.push(range(received.face));
            }
        }
        let trees = Dissection::of_parts(&mut patches, &graph, &elements);
        Self { elements, unknowns, trees, ..sparsity }
    }

    /// Whether `element` is in a patch.
    pub fn contains(&self, element: usize) -> bool {
        self.patch_of[element].is_some()
    }

    /// Whether all `elements` are in one and the same patch.
    pub fn joins(&self, elements: &[usize]) -> bool {
        let first = self.patch_of[elements[0]];
        first.is_some() && elements.iter().all(|&element| self.patch_of[element] == first)
    }

    /// The face unknowns that an element sends to, and receives from, others of its patch.
    pub(super) fn couplings(
        &self,
        equations: &Equations,
        element: usize,
    ) -> impl Iterator<Item = [FaceUnknowns; 2]> {
        let all = equations.face_unknowns(element);
        all.filter(move |[_, received]| self.joins(&[element, received.face.element as usize]))
    }

    /// Runs `work` on the variables of `states`, which have `width` at each point, padded with zeros for the face
    /// unknowns. Puts the result in their place, and zeros in that of the other variables.
    pub(super) fn on_vector<T: Copy + From<f64>>(
        &self,
        states: &mut [T],
        width: usize,
        work: impl FnOnce(&mut [T]),
    ) {
        let mut vector = Vec::with_capacity(self.unknowns);
        vector.extend(
            states
                .chunks_exact(width)
                .flat_map(|point| self.variables.iter().map(|&variable| point[variable])),
        );
        vector.resize(self.unknowns, T::from(0.0));
        work(&mut vector);
        states.fill(T::from(0.0));
        for (point, values) in
            states.chunks_exact_mut(width).zip(vector.chunks_exact(self.variables.len()))
        {
            self.variables
                .iter()
                .zip(values)
                .for_each(|(&variable, &value)| point[variable] = value);
        }
    }

    /// The element, the point and the variable of a `row` of an element's state.
    pub(super) fn entry(&self, element: usize, row: usize) -> [usize; 3] {
        [element, row / self.variables.len(), self.variables[row % self.variables.len()]]
    }
}
