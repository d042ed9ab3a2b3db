//! Runs the launches that wait.

use super::{Engine, Launch, Prepared};
use crate::lanes::Lanes;
use crate::machine::Sweep;
use crate::schedule::Schedule;

/// What the threads finish together before they go on.
enum Stage<'a> {
    /// A launch, on these of its blocks.
    Single(&'a Launch, &'a [u32]),
    /// The tiles of some launches in a row.
    Tiled(&'a [Launch]),
}

impl<L: Lanes> Engine<L> {
    pub(super) fn flush(&mut self) {
        let Some(resources) = self.resources.as_ref().filter(|_| !self.queue.is_empty()) else {
            return;
        };
        let sweep = |launch: &Launch, blocks: &[u32], thread: usize| {
            let Launch::Kernel(id, parameters, _) = launch else { return };
            let Prepared { kernel, reductions, plans, totals } = &self.kernels[id.0];
            let (parameters, scratch) =
                (&self.parameters[parameters.clone()], &self.scratch[thread]);
            kernel.visit(Sweep {
                resources,
                blocks,
                parameters,
                scratch,
                reductions,
                plans,
                totals,
            });
        };
        let stages = self.stages();
        let schedule = Schedule::new(stages.len(), self.threads);
        let work = |thread: usize| {
            schedule.work(thread, |stage, piece| match stages[stage] {
                Stage::Single(&Launch::PipelineStep(index), _) => {
                    self.pipeline.iter().for_each(|pipeline| pipeline.run(resources, index, piece));
                }
                Stage::Single(launch, blocks) => {
                    sweep(launch, &blocks[piece.of(blocks.len())], thread)
                }
                Stage::Tiled(launches) => {
                    let Some((tiling, owner)) = self.tiling.as_ref().zip(piece.leads()) else {
                        return;
                    };
                    for (launch, blocks) in
                        tiling.tiles[owner].iter().flat_map(|tile| launches.iter().zip(tile))
                    {
                        sweep(launch, blocks, thread);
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

    fn stages(&self) -> Vec<Stage<'_>> {
        let blocks = |launch: &Launch| match launch {
            Launch::Kernel(_, _, own) => &self.blocks[own.clone()],
            Launch::PipelineStep(_) => &[],
        };
        let whole = |launch: &Launch| blocks(launch).len() == self.blocks.len();
        let depth = self.tiling.as_ref().map_or(1, |own| own.depth().max(1));
        let mut stages = Vec::new();
        for launches in
            self.queue.chunk_by(|a, b| whole(a) && whole(b)).flat_map(|run| run.chunks(depth))
        {
            match &self.tiling {
                Some(tiling) if launches.len() > 1 => {
                    stages.push(Stage::Tiled(launches));
                    let rest = launches.iter().zip(&tiling.rest).filter(|(_, own)| !own.is_empty());
                    stages.extend(rest.map(|(launch, blocks)| Stage::Single(launch, blocks)));
                }
                _ => stages.push(Stage::Single(&launches[0], blocks(&launches[0]))),
            }
        }
        stages
    }
}
