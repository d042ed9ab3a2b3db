//! Runs the queued launches on all threads.

use super::{Engine, Launch};
use crate::lanes::Lanes;
use crate::machine::Sweep;
use crate::schedule::Schedule;
use crate::tiling::Tiling;

/// The work between two barriers of all threads.
enum Phase<'a> {
    /// One launch, on the listed blocks.
    Single(&'a Launch, &'a [u32]),
    /// Consecutive launches, run tile by tile.
    Tiled(&'a Tiling, &'a [Launch]),
}

impl<L: Lanes> Engine<L> {
    pub(super) fn flush(&mut self) {
        let (Some(resources), [_, ..]) = (&self.resources, &self.queue[..]) else { return };
        let sweep = |launch: &Launch, blocks: &[u32], thread: usize| {
            let Launch::Kernel { id, parameters, .. } = launch else { return };
            let (prepared, scratch) = (&self.kernels[id.0], &self.scratch[thread]);
            let parameters = &self.parameters[parameters.clone()];
            prepared.kernel.visit(Sweep { resources, prepared, blocks, parameters, scratch });
        };
        let phases = self.phases();
        let schedule = Schedule::new(phases.len(), self.threads);
        let work = |thread: usize| {
            schedule.work(thread, |phase, chunk| match phases[phase] {
                Phase::Single(&Launch::PipelineStep(index), _) => {
                    self.pipeline.iter().for_each(|pipeline| pipeline.run(resources, index, chunk));
                }
                Phase::Single(&Launch::DensePhase(index), _) => {
                    self.dense.iter().for_each(|dense| dense.run(resources, index, chunk));
                }
                Phase::Single(launch, list) => sweep(launch, &list[chunk.of(list.len())], thread),
                Phase::Tiled(tiling, launches) => {
                    let Some(owner) = chunk.owner_if_first() else { return };
                    for tile in &tiling.tiles[owner] {
                        for (launch, blocks) in launches.iter().zip(tile) {
                            sweep(launch, blocks, thread);
                        }
                    }
                }
            });
        };
        match &self.pool {
            Some(pool) => pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, worker| work(worker.index() + 1));
                work(0);
            }),
            None => work(0),
        }
        self.queue.clear();
        self.parameters.clear();
    }

    /// Splits the queue into phases. Only consecutive launches on the whole mesh are tiled.
    fn phases(&self) -> Vec<Phase<'_>> {
        let blocks = |launch: &Launch| match launch {
            Launch::Kernel { blocks, .. } => &self.blocks[blocks.clone()],
            Launch::PipelineStep(_) | Launch::DensePhase(_) => &[],
        };
        let covers_mesh = |launch: &Launch| blocks(launch).len() == self.blocks.len();
        let depth = self.tiling.as_ref().map_or(1, |tiling| tiling.depth().max(1));
        let runs = self.queue.chunk_by(|a, b| covers_mesh(a) && covers_mesh(b));
        let mut phases = Vec::new();
        for launches in runs.flat_map(|run| run.chunks(depth)) {
            match &self.tiling {
                Some(tiling) if launches.len() > 1 => {
                    phases.push(Phase::Tiled(tiling, launches));
                    for (launch, blocks) in launches.iter().zip(&tiling.leftover) {
                        phases.extend((!blocks.is_empty()).then(|| Phase::Single(launch, blocks)));
                    }
                }
                _ => phases.push(Phase::Single(&launches[0], blocks(&launches[0]))),
            }
        }
        phases
    }
}
