//! The patches of elements whose equations the preconditioner factorises together.
//!
//! The direct solver has one patch, the whole mesh. The iterative solver needs patches where cells are
//! thin, as viscosity couples such a cell so strongly to those above and below it that element blocks
//! fail. Should it still stall, it covers the whole mesh with patches. Scalars have no coarse correction, so their
//! patches are large where they diffuse fast, and are otherwise single cells or lines of thin ones.

use std::collections::BTreeMap;

use super::coarse::chord;
use crate::backend::Domain;
use crate::device::Device;
use crate::equations::{Equations, Sparsity};
use crate::error::FlowError;
use crate::linear::components::Components;
use crate::problem::LinearSolver;
use crate::variables::{NVARS, P, U, V};

/// By default, a mesh is factorised whole if the factors have at most this many entries. Larger
/// factors take 600 MB, and longer to build than the iterative solver takes for hundreds of steps.
const MAX_DIRECT_ENTRIES: u64 = 300_000_000;

/// The most bytes that an entry of the factors takes, with all digits: on the device, and on the host
/// while they are built. By default a mesh is factorised whole only if there is room for both.
const DEVICE_BYTES_PER_ENTRY: u64 = 8;
const HOST_BYTES_PER_ENTRY: u64 = 10;

/// The elements whose factors stand for those of a large mesh, which is slow to dissect.
const SAMPLE_ELEMENTS: usize = 512;

/// A group of elements with aspect ratios above the first number becomes a patch if one of them
/// exceeds the second.
const THIN: f32 = 2.0;
const VERY_THIN: f32 = 5.0;

/// The most elements in a patch of the iterative solver, so that its cost is linear in the mesh.
const MAX_ELEMENTS: usize = 512;

pub(crate) struct Patches {
    pub solver: LinearSolver,
    /// Those of each group of variables, of which the flow's is the first.
    pub groups: Vec<Sparsity>,
}

impl Patches {
    /// The patches of the `requested` solver, or else of the one that suits the mesh and the memory.
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        requested: Option<LinearSolver>,
        speed: f64,
    ) -> Result<Self, FlowError> {
        let has_ranks = device.backend.communicator().is_some();
        let memory = device.backend.memory();
        let suits = |entries: u64| {
            entries <= MAX_DIRECT_ENTRIES
                && memory.has_room(entries * DEVICE_BYTES_PER_ENTRY, entries * HOST_BYTES_PER_ENTRY)
        };
        let whole = || {
            let groups = equations
                .scalars
                .groups
                .iter()
                .map(|variables| Sparsity::whole(equations, variables));
            Self { solver: LinearSolver::Direct, groups: groups.collect() }
        };
        let direct = match requested {
            Some(LinearSolver::Direct) if has_ranks => {
                let cause = "the direct solver runs on one rank only";
                let remedy = "run on one rank, or leave `inner.solver` out";
                return Err(equations.grouped.origin.refuse(cause, remedy).into());
            }
            Some(LinearSolver::Direct) => Some(whole()),
            None if !has_ranks && suits(least_entries(equations)) => {
                Some(whole()).filter(|patches| suits(patches.entries()))
            }
            _ => None,
        };
        Ok(direct.unwrap_or_else(|| Self::iterative(device, equations, false, speed)))
    }

    /// Patches of this rank's thin elements, or of all its elements if `everywhere`, in a flow of this `speed`.
    pub fn iterative(
        device: &mut Device,
        equations: &Equations,
        everywhere: bool,
        speed: f64,
    ) -> Self {
        let domain = &*equations.grouped.domain;
        let mut is_owned = vec![true; domain.kind_of.len()];
        if let Some(ranks) = device.backend.communicator() {
            is_owned.fill(false);
            ranks.owned_elements().iter().for_each(|&element| is_owned[element as usize] = true);
        }
        let aspect = |element: usize| domain.aspect_ratios[element].into_iter().fold(0.0, f32::max);
        let is_candidate =
            |element: usize| is_owned[element] && (everywhere || aspect(element) > THIN);
        let mut patches = agglomerate(domain, MAX_ELEMENTS, is_candidate);
        patches.retain(|patch| {
            (patch.len() > 1 || (everywhere && equations.width() > NVARS))
                && (everywhere || patch.iter().any(|&element| aspect(element) > VERY_THIN))
        });
        let is_whole = everywhere && patches.iter().any(|patch| patch.len() == is_owned.len());
        let solver = if is_whole { LinearSolver::Direct } else { LinearSolver::Iterative };
        if everywhere {
            let of_group =
                |variables: &Vec<usize>| Sparsity::new(equations, variables, patches.clone());
            return Self {
                solver,
                groups: equations.scalars.groups.iter().map(of_group).collect(),
            };
        }
        let diffusive = diffusive_above(equations, speed);
        let mut groups = vec![Sparsity::new(equations, &[P, U, V], patches)];
        for scalar in equations.scalars.carried.iter() {
            let is_diffusive = scalar.transport.diffusivity > diffusive;
            let patches =
                agglomerate(domain, if is_diffusive { MAX_ELEMENTS } else { 1 }, |element| {
                    is_owned[element]
                });
            groups.push(Sparsity::new(equations, &[NVARS + scalar.index], patches));
        }
        Self { solver, groups }
    }

    /// Whether one patch can hold the whole mesh.
    pub fn are_whole_when_strong(equations: &Equations) -> bool {
        equations.grouped.mesh.elements().len() <= MAX_ELEMENTS
    }

    /// The number of entries of the factors.
    pub fn entries(&self) -> u64 {
        self.groups.iter().flat_map(|group| &group.trees).map(|tree| tree.product_entries()).sum()
    }
}

/// The viscosity or the diffusivity above which the Péclet number of the shortest side is below 2.
pub(super) fn diffusive_above(Equations { grouped, .. }: &Equations, speed: f64) -> f64 {
    0.5 * speed * grouped.mesh.faces().map(|face| chord(grouped, face)).fold(f64::MAX, f64::min)
}

/// About the least number of entries in the factors of the whole mesh. Those of a compact part have
/// fewer for each element, as its separators are shorter.
fn least_entries(equations: &Equations) -> u64 {
    let Domain { kinds, kind_of, .. } = &*equations.grouped.domain;
    let largest_kind = kinds.iter().max_by_key(|elements| elements.len()).expect("there are kinds");
    if largest_kind.len() < 16 * SAMPLE_ELEMENTS {
        return 0;
    }
    let sample = largest_kind[..SAMPLE_ELEMENTS].iter().map(|&element| element as usize).collect();
    let entries = Sparsity::new(equations, &equations.scalars.groups[0], vec![sample]).trees[0]
        .product_entries();
    entries * kind_of.len() as u64 / SAMPLE_ELEMENTS as u64
}

/// Joins the candidates into compact groups that cut the weakest couplings. Lines across thin cells
/// form first. Groups then double in size, round by round, as far as `most` elements.
fn agglomerate(
    domain: &Domain,
    most: usize,
    is_candidate: impl Fn(usize) -> bool,
) -> Vec<Vec<usize>> {
    let mut links = Vec::new();
    for (element, partners) in domain.partners.iter().enumerate().filter(|&(e, _)| is_candidate(e))
    {
        for (partner, aspect) in partners.iter().zip(domain.aspect_ratios[element]) {
            let other = partner.map(|face| face.element as usize);
            links.extend(
                other.filter(|&other| is_candidate(other)).map(|other| ([element, other], aspect)),
            );
        }
    }
    let mut groups = Components::new(domain.partners.len());
    links.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let strong = links.iter().take_while(|&&(_, aspect)| aspect > THIN);
    strong.for_each(|&(pair, _)| groups.join_up_to(MAX_ELEMENTS, pair));
    for round in 1..=most.ilog2() {
        let mut between = BTreeMap::new();
        for (pair, aspect) in links {
            let [a, b] = pair.map(|element| groups.find(element));
            if a != b {
                *between.entry([a.min(b), a.max(b)]).or_insert(0.0) += aspect;
            }
        }
        links = between.into_iter().collect();
        links.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        links.iter().for_each(|&(pair, _)| groups.join_up_to(1 << round, pair));
    }
    let mut sets = groups.into_sets();
    sets.retain(|set| is_candidate(set[0]));
    sets
}
