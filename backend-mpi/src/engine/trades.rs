//! The launches for which neighbours trade numbers.

use solver_core::backend::{Field, KernelId, Zone};

use super::Engine;
use crate::chain::{self, Hand};
use crate::messages;

impl Engine {
    /// Works on the interior while the faces of the cut are on their way, and then on the edge.
    pub(super) fn launch_with_halos(&mut self, kernel: KernelId, parameters: &[f64]) {
        let (share, fields) = (self.share(), &self.kernels[kernel.0].reach);
        let (mut routes, mut cuts, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for &field in fields {
            let per_face = self.sizes[field.0].rows(0) / share.whole.faces[0];
            routes.extend(share.neighbours.iter().map(|&(rank, faces)| (rank, faces * per_face)));
            let length = share.neighbours.iter().map(|&(_, faces)| faces * per_face).sum();
            cuts.extend(
                self.own.part(|own| own.read_cut(field)).unwrap_or_else(|| vec![0.0; length]),
            );
            lengths.push(length);
        }
        let halos = trade(&routes, &cuts, &routes, || {
            self.own.part(|own| own.launch_on(Zone::Interior, kernel, parameters));
        });
        let mut rest = &halos[..];
        for (&field, length) in fields.iter().zip(lengths) {
            self.own.part(|own| own.write_halo(field, &rest[..length]));
            rest = &rest[length..];
        }
        self.own.part(|own| own.launch_on(Zone::Edge, kernel, parameters));
    }

    /// Makes this rank's chain from its `hand`.
    pub(super) fn take_up(&mut self, hand: Hand, ends: [Field<1>; 2]) {
        let (chain, timetable) = chain::assemble(hand, ends);
        self.own.call(|own| own.set_chain(chain));
        self.timetable = timetable;
    }

    pub(super) fn launch_chain_with_halts(&mut self) {
        let mut done = 0;
        for halt in &self.timetable.halts {
            self.own.part(|own| own.launch_steps(done..halt.steps));
            let sent = self.own.part(|own| own.read_entries(halt.sent.clone()));
            let sent = sent.unwrap_or_else(|| vec![0.0; halt.sent.len()]);
            let arrived = trade(&halt.outgoing, &sent, &halt.incoming, || ());
            self.own.part(|own| own.write_entries(halt.sent.end, &arrived));
            done = halt.steps;
        }
        self.own.part(|own| own.launch_steps(done..self.timetable.steps));
    }
}

/// Sends stretches of `sent` and returns those that arrive. A route is a rank and a length.
fn trade(
    outgoing: &[(usize, usize)],
    mut sent: &[f64],
    incoming: &[(usize, usize)],
    meanwhile: impl FnOnce(),
) -> Vec<f64> {
    let mut arrived = vec![0.0; incoming.iter().map(|&(_, length)| length).sum()];
    let (mut room, fits) = (&mut arrived[..], "the routes add up");
    messages::trade(
        outgoing.iter().map(|&(rank, length)| (rank, sent.split_off(..length).expect(fits))),
        incoming.iter().map(|&(rank, length)| (rank, room.split_off_mut(..length).expect(fits))),
        meanwhile,
    );
    arrived
}
