//! The linear system of a Newton update, in the states and the messages between elements.

use std::ops::Range;

use ndarray::{Array2, aview1, s};

use super::dissection::{Part, Unknowns};
use crate::linearisation::{Linearisation, Message};
use crate::mesh::Face;
use crate::nodal::Nodal;
use crate::stepping::System;

/// The pattern of the Jacobian, and the order in which it is eliminated.
pub(super) struct Jacobian {
    /// What each element sends, and what it receives.
    messages: Vec<[Vec<Message>; 2]>,
    unknowns: usize,
    whole: Part,
}

impl Jacobian {
    pub fn new(system: &System) -> Self {
        let (cells, level) = (&system.cells, &system.level);
        let message = |face, partner| {
            let side = if cells.is_left(face, partner) { 1.0 } else { -1.0 };
            Message {
                face,
                viscous: level.is_viscous() && side * system.problem.space.bias != -0.5,
            }
        };
        let of_element = |(element, partners): (u32, &[Option<Face>; 4])| {
            let pairs = (0..)
                .zip(partners)
                .filter_map(|(number, own)| Some((Face { element, number }, (*own)?)));
            // An element that is its own periodic neighbour needs no message.
            let pairs = pairs.filter(|(_, partner)| partner.element != element);
            pairs
                .map(|(face, partner)| (message(face, partner), message(partner, face)))
                .unzip()
                .into()
        };
        let messages: Vec<[Vec<Message>; 2]> =
            (0..).zip(&cells.domain.partners).map(of_element).collect();

        // The states come first, as they lie in a field.
        let mut unknowns = 0;
        let mut take = |count: usize| {
            unknowns += count;
            unknowns - count..unknowns
        };
        let points = |&kind: &u8| level.groups[usize::from(kind)].points;
        let states: Vec<_> =
            cells.domain.kind_of.iter().map(|kind| take(3 * points(kind))).collect();
        let mut runs = vec![<[Range<usize>; 4]>::default(); states.len()];
        for own in messages.iter().flat_map(|[sent, _]| sent) {
            runs[own.face.element as usize][usize::from(own.face.number)] =
                take(own.width() * level.points_per_face);
        }
        let whole = Part::new(cells, &|element| {
            let run = |own: &Message| {
                runs[own.face.element as usize][usize::from(own.face.number)].clone()
            };
            let [sent, received] =
                messages[element].each_ref().map(|own| own.iter().map(run).collect());
            Unknowns { inner: vec![states[element].clone()], sent, received }
        });
        Self { messages, unknowns, whole }
    }

    /// The most that a solve holds at once.
    pub fn bytes(&self) -> u64 {
        (self.whole.size().iter().sum::<u64>() + self.unknowns as u64) * size_of::<f64>() as u64
    }

    /// The δ for which `residual` + (∂R/∂U − S) δ = 0. S is diagonal: `shift` gives its entry
    /// for an element and a row of that.
    pub fn solve(
        &self,
        linearisation: &Linearisation,
        residual: &Nodal,
        shift: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Nodal {
        let equations = |element: usize| {
            let [sent, received] = &self.messages[element];
            let response = linearisation.response(element, sent, received);
            let residual = residual.element(element);
            let mut matrix = Array2::zeros((response.nrows(), response.ncols() + 1));
            matrix.slice_mut(s![.., ..-1]).assign(&response);
            matrix.slice_mut(s![..residual.len(), -1]).assign(&aview1(residual));
            (0..residual.len()).for_each(|i| matrix[[i, i]] -= shift(element, i));
            matrix
        };
        let (mut solution, mut update) = (vec![0.0; self.unknowns], residual.clone());
        self.whole.solve(&equations, &mut solution);
        update.values_mut().copy_from_slice(&solution[..residual.values().len()]);
        update
    }
}
