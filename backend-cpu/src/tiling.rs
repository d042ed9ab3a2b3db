//! Takes one patch of a large mesh through several launches, while it is in the cache.
//!
//! A block may run a launch once it and its neighbours have run the one before. So from launch to
//! launch a patch leaves behind the blocks that meet later patches, and takes on those that earlier
//! ones left. Blocks that would need another thread's are left over, to be run launch by launch.

use std::collections::VecDeque;

use solver_core::backend::Layout;

/// The most launches that are taken together.
const DEEPEST: usize = 20;

/// For each of some launches in a row, its blocks.
type Tile = Vec<Vec<u32>>;

pub struct Tiling {
    /// For each thread, its tiles in order.
    pub tiles: Vec<Vec<Tile>>,
    /// What is in none of them. The first launch leaves nothing.
    pub rest: Tile,
}

impl Tiling {
    /// Cuts the blocks into `patches` for each of `threads`.
    pub fn new(neighbours: &[Vec<u32>], threads: usize, patches: usize) -> Self {
        let mut labels = vec![0; neighbours.len()];
        let mut blocks: Vec<u32> = (0..neighbours.len() as u32).collect();
        bisect(neighbours, &mut blocks, threads * patches, &mut labels);
        let mut tile_of: Vec<_> = labels.into_iter().map(Some).collect();

        let (mut tiles, mut rest) = (vec![vec![Tile::new(); patches]; threads], Tile::new());
        while rest.len() < DEEPEST && 2 * tile_of.iter().flatten().count() > tile_of.len() {
            let launch = rest.len();
            tiles.iter_mut().flatten().chain([&mut rest]).for_each(|tile| tile.push(Vec::new()));
            for (block, own) in (0..).zip(&tile_of) {
                let tile = own.map_or(&mut rest, |own| &mut tiles[own / patches][own % patches]);
                tile[launch].push(block);
            }
            let next = |(own, others): (&Option<usize>, &Vec<u32>)| {
                others.iter().try_fold((*own)?, |latest, &other| {
                    let other = tile_of[other as usize]?;
                    (other / patches == latest / patches).then_some(latest.max(other))
                })
            };
            tile_of = tile_of.iter().zip(neighbours).map(next).collect();
        }
        Self { tiles, rest }
    }

    /// The most launches that it takes together.
    pub fn depth(&self) -> usize {
        self.rest.len()
    }
}

/// For each block, those that it meets.
pub fn neighbours(layout: &Layout) -> Vec<Vec<u32>> {
    let domain = layout.domain();
    let mut block_of = vec![0; domain.kind_of.len()];
    for (kind, elements) in domain.kinds.iter().enumerate() {
        for (block, elements) in layout.blocks_of(kind).zip(elements.chunks(layout.lanes())) {
            elements.iter().for_each(|&element| block_of[element as usize] = block);
        }
    }
    let mut met = vec![Vec::new(); layout.blocks()];
    for (partners, &own) in domain.partners.iter().zip(&block_of) {
        for other in partners.iter().flatten().map(|face| block_of[face.element as usize]) {
            if other != own && !met[own].contains(&(other as u32)) {
                met[own].push(other as u32);
            }
        }
    }
    met
}

/// Cuts `blocks`, which alone bear their label, into compact `parts`, labelled from theirs on.
fn bisect(neighbours: &[Vec<u32>], blocks: &mut [u32], parts: usize, labels: &mut [usize]) {
    if parts < 2 || blocks.is_empty() {
        return;
    }
    // The first search ends far from the middle, and the second starts there.
    sort_by_distance(neighbours, blocks, labels);
    blocks.reverse();
    sort_by_distance(neighbours, blocks, labels);
    let (near, far) = blocks.split_at_mut(blocks.len() * (parts / 2) / parts);
    far.iter().for_each(|&block| labels[block as usize] += parts / 2);
    bisect(neighbours, near, parts / 2, labels);
    bisect(neighbours, far, parts - parts / 2, labels);
}

/// Puts `blocks` in the order of a breadth-first search from the first.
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
                // A thread needs nothing of the others, and what they have done is no harm.
                let mut alone = vec![0; done.len()];
                tiles.iter().for_each(|tile| run(tile, &mut alone));
                tiles.iter().for_each(|tile| run(tile, &mut done));
            }
            run(&tiling.rest, &mut done);
            assert!(done.iter().all(|&launches| launches == tiling.depth()));
        }
    }
}
