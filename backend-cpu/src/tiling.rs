//! Temporal tiling: runs several launches on one patch of a large mesh while the patch is in cache.
//!
//! A block may run a launch once it and its neighbours have run the previous launch. So with each
//! launch a patch loses the blocks that border on later patches, and gains those that earlier
//! patches lost. Blocks that would depend on another thread are left over, and run untiled.

use std::collections::VecDeque;

use solver_core::backend::Layout;

/// The maximum number of launches in a tile.
const MAX_DEPTH: usize = 20;

/// The blocks to run in each of several consecutive launches.
type Tile = Vec<Vec<u32>>;

pub struct Tiling {
    /// For each thread, its tiles in order.
    pub tiles: Vec<Vec<Tile>>,
    /// For each launch, the blocks that are in no tile. The first launch's list is empty.
    pub leftover: Tile,
}

impl Tiling {
    /// Splits the blocks into `patches` patches for each of `threads` threads.
    pub fn new(neighbours: &[Vec<u32>], threads: usize, patches: usize) -> Self {
        let mut labels = vec![0; neighbours.len()];
        let mut blocks: Vec<u32> = (0..neighbours.len() as u32).collect();
        bisect(neighbours, &mut blocks, threads * patches, &mut labels);
        let mut tile_of: Vec<_> = labels.into_iter().map(Some).collect();

        let (mut tiles, mut leftover) = (vec![vec![Tile::new(); patches]; threads], Tile::new());
        // Tiles grow by one launch at a time, while they still hold over half of the blocks.
        while leftover.len() < MAX_DEPTH && 2 * tile_of.iter().flatten().count() > tile_of.len() {
            let launch = leftover.len();
            let all_tiles = tiles.iter_mut().flatten().chain([&mut leftover]);
            all_tiles.for_each(|tile| tile.push(Vec::new()));
            for (block, &tile) in (0..).zip(&tile_of) {
                let tile = tile.map_or(&mut leftover, |t| &mut tiles[t / patches][t % patches]);
                tile[launch].push(block);
            }
            // A block moves to the latest tile among its neighbours, if all are on its thread.
            let next = |(&tile, neighbours): (&Option<usize>, &Vec<u32>)| {
                neighbours.iter().try_fold(tile?, |latest, &other| {
                    let other = tile_of[other as usize]?;
                    (other / patches == latest / patches).then_some(latest.max(other))
                })
            };
            tile_of = tile_of.iter().zip(neighbours).map(next).collect();
        }
        Self { tiles, leftover }
    }

    /// The number of launches in each tile.
    pub fn depth(&self) -> usize {
        self.leftover.len()
    }
}

/// For each block, the other blocks with which it shares a face.
pub fn neighbours(layout: &Layout) -> Vec<Vec<u32>> {
    let mut neighbours = vec![Vec::new(); layout.blocks()];
    for (element, partners) in layout.domain().partners.iter().enumerate() {
        let block = layout.block_of(element);
        for other in partners.iter().flatten().map(|face| layout.block_of(face.element as usize)) {
            if other != block && !neighbours[block].contains(&(other as u32)) {
                neighbours[block].push(other as u32);
            }
        }
    }
    neighbours
}

/// Splits `blocks` into compact `parts` by recursive bisection. On entry they share a label that no
/// other block has; the parts get consecutive labels from that one up.
fn bisect(neighbours: &[Vec<u32>], blocks: &mut [u32], parts: usize, labels: &mut [usize]) {
    if parts < 2 || blocks.is_empty() {
        return;
    }
    // The first breadth-first search finds a pseudo-peripheral block, from which the second starts.
    sort_by_distance(neighbours, blocks, labels);
    blocks.reverse();
    sort_by_distance(neighbours, blocks, labels);
    let (near, far) = blocks.split_at_mut(blocks.len() * (parts / 2) / parts);
    far.iter().for_each(|&block| labels[block as usize] += parts / 2);
    bisect(neighbours, near, parts / 2, labels);
    bisect(neighbours, far, parts - parts / 2, labels);
}

/// Sorts `blocks` in breadth-first order from `blocks[0]`.
fn sort_by_distance(neighbours: &[Vec<u32>], blocks: &mut [u32], labels: &mut [usize]) {
    const FOUND: usize = usize::MAX;
    let (label, mut sorted) = (labels[blocks[0] as usize], Vec::new());
    for &seed in &*blocks {
        let mut front = VecDeque::from([seed]);
        while let Some(block) = front.pop_front() {
            if labels[block as usize] == label {
                labels[block as usize] = FOUND;
                sorted.push(block);
                front.extend(&neighbours[block as usize]);
            }
        }
    }
    sorted.iter().for_each(|&block| labels[block as usize] = label);
    blocks.copy_from_slice(&sorted);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A periodic grid of `n` by `n` blocks.
    fn torus(n: u32) -> Vec<Vec<u32>> {
        let around = |b: u32| {
            [(1, 0), (n - 1, 0), (0, 1), (0, n - 1)].map(|(i, j)| (b + i) % n + (b / n + j) % n * n)
        };
        (0..n * n).map(|block| around(block).to_vec()).collect()
    }

    #[test]
    fn each_block_runs_each_launch_once_in_step_with_its_neighbours() {
        for (n, threads, patches) in [(40, 1, 7), (61, 3, 5), (5, 2, 20)] {
            let (neighbours, mut done) = (torus(n), vec![0; (n * n) as usize]);
            let tiling = Tiling::new(&neighbours, threads, patches);
            assert!(n < 10 || tiling.depth() > 2, "{}", tiling.depth());
            let run = |tile: &Tile, done: &mut [usize]| {
                for (launch, blocks) in tile.iter().enumerate() {
                    for block in blocks.iter().map(|&block| block as usize) {
                        assert_eq!(done[block], launch);
                        let in_step = |&b: &u32| (launch..=launch + 1).contains(&done[b as usize]);
                        assert!(neighbours[block].iter().all(in_step));
                        done[block] += 1;
                    }
                }
            };
            for tiles in &tiling.tiles {
                // A thread's tiles must work both before and after those of the other threads.
                let mut done_if_first = vec![0; done.len()];
                tiles.iter().for_each(|tile| run(tile, &mut done_if_first));
                tiles.iter().for_each(|tile| run(tile, &mut done));
            }
            run(&tiling.leftover, &mut done);
            assert!(done.iter().all(|&launches| launches == tiling.depth()));
        }
    }
}
