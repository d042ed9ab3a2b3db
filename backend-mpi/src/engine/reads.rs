//! Brings elements of a field from the ranks that hold them to those that ask.

use solver_core::backend::FieldId;
use solver_core::error::BackendError;
use solver_core::nodal::{Elements, Nodal};

use super::Engine;
use crate::messages;

impl Engine {
    /// The `wanted` elements in order, with an empty one for each gap. All ranks call it together,
    /// each with its own wishes.
    pub(super) fn fetch(
        &mut self,
        field: FieldId,
        wanted: &[Option<usize>],
    ) -> Result<Nodal, BackendError> {
        self.accord.check()?;
        let (share, size) = (self.share(), &self.sizes[field.0]);
        let mut wishes = vec![Vec::new(); messages::ranks()];
        for &element in wanted.iter().flatten() {
            wishes[share.owners[element] as usize].push(element as u32);
        }
        let asked = messages::swap(&wishes);
        let places: Vec<u32> =
            asked.iter().flatten().map(|&element| share.place(element)).collect();
        let found = self.own.call(|own| own.read(field, Elements::Only(&places)));
        self.accord.meet(&[])?;

        let found = found.expect("the meeting heard of no failure");
        let mut rest = found.values();
        let answer = |elements: &Vec<u32>| {
            let length = elements.iter().map(|&e| size.rows(share.kind(e as usize))).sum();
            rest.split_off(..length).expect("all that was asked for was read")
        };
        let answers = messages::swap(&asked.iter().map(answer).collect::<Vec<_>>());
        drop(found);

        let points = |element: &Option<usize>| element.map_or(0, |e| size.points[share.kind(e)]);
        let mut nodal = Nodal::zeros(size.width, wanted.iter().map(points));
        let mut answers: Vec<_> = answers.iter().map(|answer| answer.iter()).collect();
        for (index, element) in wanted.iter().enumerate() {
            let Some(element) = *element else { continue };
            let answer = &mut answers[share.owners[element] as usize];
            nodal.element_mut(index).iter_mut().zip(answer).for_each(|(own, &value)| *own = value);
        }
        Ok(nodal)
    }
}
