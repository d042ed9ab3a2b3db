//! Sends elements of a field from the ranks that own them to the ranks that request them.

use solver_core::backend::FieldId;
use solver_core::error::Result;
use solver_core::nodal::{Elements, Nodal};

use super::Engine;
use crate::messages;

impl Engine {
    /// The `wanted` elements in order, empty for `None`. Collective; `wanted` may differ by rank.
    pub(super) fn gather(&mut self, field: FieldId, wanted: &[Option<usize>]) -> Result<Nodal> {
        self.consensus.check()?;
        let (mesh, size) = (self.mesh(), &self.sizes[field.0]);
        let mut outgoing = vec![Vec::new(); messages::ranks()];
        for &element in wanted.iter().flatten() {
            outgoing[mesh.owners[element] as usize].push(element as u32);
        }
        let incoming = messages::all_to_all(&outgoing);
        let indices: Vec<u32> = incoming.iter().flatten().map(|&e| mesh.local_index(e)).collect();
        let found = self.local.call(|backend| backend.read(field, Elements::Only(&indices)));
        self.consensus.all_gather(&[])?;

        let found = found.expect("no rank has failed");
        let mut rest = found.values();
        let answer = |elements: &Vec<u32>| {
            let length = elements.iter().map(|&e| size.rows(mesh.kind(e as usize))).sum();
            rest.split_off(..length).expect("every requested element was read")
        };
        let answers = messages::all_to_all(&incoming.iter().map(answer).collect::<Vec<_>>());
        drop(found);

        let points = |element: &Option<usize>| element.map_or(0, |e| size.points[mesh.kind(e)]);
        let mut nodal = Nodal::zeros(size.width, wanted.iter().map(points));
        let mut answers: Vec<_> = answers.iter().map(|answer| answer.iter()).collect();
        for (index, element) in wanted.iter().enumerate() {
            let Some(element) = *element else { continue };
            let answer = &mut answers[mesh.owners[element] as usize];
            nodal.element_mut(index).iter_mut().zip(answer).for_each(|(to, &from)| *to = from);
        }
        Ok(nodal)
    }
}
