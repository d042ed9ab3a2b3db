//! One rank's subdomain, and its interface with the others.

use std::sync::Arc;

use solver_core::backend::Domain;
use solver_core::mesh::Face;

pub struct LocalMesh {
    pub global: Arc<Domain>,
    /// The rank of each element of the global mesh.
    pub owners: Vec<u32>,
    /// The global indices of this rank's elements, ascending: the local-to-global map.
    pub elements: Vec<u32>,
    /// The neighbouring ranks, each with the number of shared faces, in the order of the interface.
    pub neighbours: Vec<(usize, usize)>,
}

impl LocalMesh {
    /// The subdomain of `rank`, and the domain that its local backend takes.
    pub fn new(global: Arc<Domain>, owners: Vec<u32>, rank: usize) -> (Self, Domain) {
        let owner = |element: u32| owners[element as usize] as usize;
        let elements: Vec<u32> = (0..owners.len() as u32).filter(|&e| owner(e) == rank).collect();
        let index = |element: u32| elements.binary_search(&element).ok().map(|index| index as u32);
        let local = |face: Face| index(face.element).map(|element| Face { element, ..face });

        let (mut shared, mut on_interface) = (Vec::new(), vec![false; elements.len()]);
        for (local, &element) in (0..).zip(&elements) {
            for (number, partner) in (0..).zip(global.partners[element as usize]) {
                if let Some(partner) = partner.filter(|face| owner(face.element) != rank) {
                    // Both sides sort their common faces by the smaller face of each pair.
                    let key = partner.min(Face { element, number });
                    shared.push((owner(partner.element), key, Face { element: local, number }));
                    on_interface[local as usize] = true;
                }
            }
        }
        shared.sort_unstable();
        let ranks: Vec<usize> = shared.iter().map(|&(rank, ..)| rank).collect();
        let neighbours = ranks.chunk_by(usize::eq).map(|same| (same[0], same.len())).collect();

        let interface_first = |kind: &Vec<u32>| {
            let mut local: Vec<_> = kind.iter().filter_map(|&element| index(element)).collect();
            local.sort_by_key(|&element| !on_interface[element as usize]);
            local
        };
        let partners = |&element: &u32| global.partners[element as usize].map(|face| local(face?));
        let domain = Domain {
            kinds: global.kinds.iter().map(interface_first).collect(),
            faces: global.faces.clone(),
            kind_of: elements.iter().map(|&element| global.kind_of[element as usize]).collect(),
            partners: elements.iter().map(partners).collect(),
            aspect_ratios: elements.iter().map(|&e| global.aspect_ratios[e as usize]).collect(),
            interface: shared.into_iter().map(|(.., face)| face).collect(),
            ..*global
        };
        (Self { global, owners, elements, neighbours }, domain)
    }

    pub fn kind(&self, element: usize) -> usize {
        self.global.kind_of[element].into()
    }

    /// The index of an owned element in [`LocalMesh::elements`].
    pub fn local_index(&self, element: u32) -> u32 {
        self.elements.binary_search(&element).expect("only the owner is asked") as u32
    }

    /// The elements of each rank, ascending.
    pub fn elements_by_rank(&self) -> Vec<Vec<u32>> {
        let mut lists = vec![Vec::new(); crate::messages::ranks()];
        (0..).zip(&self.owners).for_each(|(element, &rank)| lists[rank as usize].push(element));
        lists
    }

    /// Whether each element of the global mesh is in the residual's stencil: in this subdomain, or
    /// in its two layers of face neighbours.
    pub fn within_stencil(&self) -> Vec<bool> {
        let (mut reached, mut front) = (vec![false; self.owners.len()], self.elements.clone());
        front.iter().for_each(|&element| reached[element as usize] = true);
        for _ in 0..2 {
            let faces = front.iter().flat_map(|&e| self.global.partners[e as usize]).flatten();
            let is_new = |&other: &u32| !std::mem::replace(&mut reached[other as usize], true);
            front = faces.map(|face| face.element).filter(is_new).collect();
        }
        reached
    }
}
