//! The launches that need a halo exchange with neighbouring ranks.

use solver_core::backend::{KernelId, Zone};

use super::Engine;
use crate::messages;

impl Engine {
    /// Overlaps the halo exchange with the interior blocks, and then runs the interface blocks.
    pub(super) fn launch_with_halo_exchange(&mut self, kernel: KernelId, parameters: &[f64]) {
        let (mesh, fields) = (self.mesh(), &self.kernels[kernel.0].halo_fields);
        let (mut routes, mut sent, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for &field in fields {
            // The number of values per face is the same for all element kinds.
            let per_face = self.sizes[field.0].rows(0) / mesh.global.faces[0];
            routes.extend(mesh.neighbours.iter().map(|&(rank, faces)| (rank, faces * per_face)));
            let length = mesh.neighbours.iter().map(|&(_, faces)| faces * per_face).sum();
            let faces = self.local.call(|backend| backend.read_interface(field));
            sent.extend(faces.unwrap_or_else(|| vec![0.0; length]));
            lengths.push(length);
        }
        let halos = exchange(&routes, &sent, &routes, || {
            self.local.call(|backend| backend.launch_on(Zone::Interior, kernel, parameters));
        });
        let mut rest = &halos[..];
        for (&field, length) in fields.iter().zip(lengths) {
            self.local.call(|backend| backend.write_halo(field, &rest[..length]));
            rest = &rest[length..];
        }
        self.local.call(|backend| backend.launch_on(Zone::Interface, kernel, parameters));
    }

    pub(super) fn launch_pipeline_with_exchanges(&mut self) {
        let mut done = 0;
        for planned in &self.schedule.exchanges {
            self.local.call(|backend| backend.launch_steps(done..planned.steps));
            let sent = self.local.call(|backend| backend.read_entries(planned.sent.clone()));
            let sent = sent.unwrap_or_else(|| vec![0.0; planned.sent.len()]);
            let received = exchange(&planned.outgoing, &sent, &planned.incoming, || ());
            self.local.call(|backend| backend.write_entries(planned.sent.end, &received));
            done = planned.steps;
        }
        self.local.call(|backend| backend.launch_steps(done..self.schedule.steps));
    }
}

/// Sends consecutive slices of `sent`, and returns those received. Each pair is (rank, length).
fn exchange(
    outgoing: &[(usize, usize)],
    mut sent: &[f64],
    incoming: &[(usize, usize)],
    overlapped_work: impl FnOnce(),
) -> Vec<f64> {
    let mut received = vec![0.0; incoming.iter().map(|&(_, length)| length).sum()];
    const ADDS_UP: &str = "the routes add up";
    let mut rest = &mut received[..];
    messages::exchange(
        outgoing.iter().map(|&(rank, length)| (rank, sent.split_off(..length).expect(ADDS_UP))),
        incoming.iter().map(|&(rank, length)| (rank, rest.split_off_mut(..length).expect(ADDS_UP))),
        overlapped_work,
    );
    received
}
