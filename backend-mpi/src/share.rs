//! One rank's share of the elements, and where it meets the others'.

use std::sync::Arc;

use solver_core::backend::Domain;
use solver_core::mesh::Face;

pub struct Share {
    pub whole: Arc<Domain>,
    /// The rank of each element of the whole.
    pub owners: Vec<u32>,
    /// This rank's elements, rising. Its own backend numbers them by their places here.
    pub elements: Vec<u32>,
    /// The ranks that it meets, each with its number of faces, in the order of the cut.
    pub neighbours: Vec<(usize, usize)>,
}

impl Share {
    /// The share of `rank`, and the domain of its own backend.
    pub fn new(whole: Arc<Domain>, owners: Vec<u32>, rank: usize) -> (Self, Domain) {
        let owner = |element: u32| owners[element as usize] as usize;
        let elements: Vec<u32> = (0..owners.len() as u32).filter(|&e| owner(e) == rank).collect();
        let place = |element: u32| elements.binary_search(&element).ok().map(|place| place as u32);
        let local = |face: Face| place(face.element).map(|element| Face { element, ..face });

        let (mut cut, mut on_edge) = (Vec::new(), vec![false; elements.len()]);
        for (own, &element) in (0..).zip(&elements) {
            for (number, partner) in (0..).zip(whole.partners[element as usize]) {
                if let Some(partner) = partner.filter(|face| owner(face.element) != rank) {
                    // Both sides sort their common faces by the same one of each pair.
                    let key = (owner(partner.element), partner.min(Face { element, number }));
                    cut.push((key, Face { element: own, number }));
                    on_edge[own as usize] = true;
                }
            }
        }
        cut.sort_unstable();
        let runs = cut.chunk_by(|a, b| a.0.0 == b.0.0);
        let neighbours = runs.map(|faces| (faces[0].0.0, faces.len())).collect();

        let edge_first = |kind: &Vec<u32>| {
            let mut own: Vec<u32> = kind.iter().filter_map(|&element| place(element)).collect();
            own.sort_by_key(|&element| !on_edge[element as usize]);
            own
        };
        let partners = |&element: &u32| whole.partners[element as usize].map(|face| local(face?));
        let domain = Domain {
            kinds: whole.kinds.iter().map(edge_first).collect(),
            faces: whole.faces.clone(),
            kind_of: elements.iter().map(|&element| whole.kind_of[element as usize]).collect(),
            partners: elements.iter().map(partners).collect(),
            cut: cut.into_iter().map(|(_, face)| face).collect(),
            ..*whole
        };
        (Self { whole, owners, elements, neighbours }, domain)
    }

    pub fn kind(&self, element: usize) -> usize {
        self.whole.kind_of[element].into()
    }

    /// The place of one of its elements in [`Share::elements`].
    pub fn place(&self, element: u32) -> u32 {
        self.elements.binary_search(&element).expect("only its owner is asked for an element")
            as u32
    }

    /// The elements of each rank, rising.
    pub fn of_each(&self, ranks: usize) -> Vec<Vec<u32>> {
        let mut lists = vec![Vec::new(); ranks];
        (0..).zip(&self.owners).for_each(|(element, &rank)| lists[rank as usize].push(element));
        lists
    }

    /// Whether each element of the whole lies within two faces of this share.
    pub fn nearby(&self) -> Vec<bool> {
        let (mut reached, mut front) = (vec![false; self.owners.len()], self.elements.clone());
        front.iter().for_each(|&element| reached[element as usize] = true);
        for _ in 0..2 {
            let faces = front.iter().flat_map(|&own| self.whole.partners[own as usize]).flatten();
            let is_new = |&other: &u32| !std::mem::replace(&mut reached[other as usize], true);
            front = faces.map(|face| face.element).filter(is_new).collect();
        }
        reached
    }
}
