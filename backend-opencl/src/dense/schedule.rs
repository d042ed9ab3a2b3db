//! Divides the steps of a dense pipeline into launches, and their panels among work-items.
//!
//! A launch costs more than a step of small products does. The first steps and the last fall into
//! many small parts that share no entry of the vector, so one launch can take several such steps,
//! with a work-group for each part.

use std::ops::Range;

use solver_core::backend::{DensePipeline, PANEL_ROWS, PanelTables};
use solver_core::linear::components::Components;

/// About how many columns of a panel each work-item sums, and the fewest if the device has room.
const COLUMNS_PER_ITEM: usize = 8;
const LEAST_COLUMNS_PER_ITEM: usize = 4;

/// The most columns in a part, for each work-item of its group.
const PART_COLUMNS_PER_ITEM: usize = 64;

/// The first panel, the end of the panels, and the work-items for each. In a part, the last number is
/// the index of the next round. A round without work-items ends the part.
pub type Round = [u32; 4];

#[derive(Debug, PartialEq)]
pub struct Launch {
    pub kernel: &'static str,
    pub argument: [u32; 4],
    pub groups: usize,
}

pub struct Schedule<'a> {
    pipeline: &'a DensePipeline,
    tables: &'a PanelTables,
    group_size: usize,
    pub launches: Vec<Launch>,
    pub rounds: Vec<Round>,
}

/// A product, by its step and its panels.
type Product = (usize, Range<usize>);

impl<'a> Schedule<'a> {
    /// For groups of `group_size`, on a device that runs `capacity` work-items at once.
    pub fn new(
        (pipeline, tables): (&'a DensePipeline, &'a PanelTables),
        group_size: usize,
        capacity: usize,
    ) -> Self {
        let mut schedule =
            Self { pipeline, tables, group_size, launches: vec![], rounds: vec![[0; 4]] };
        let count = tables.steps.len();
        let ((first_steps, first_parts), (last_steps, last_parts)) = rayon::join(
            || schedule.parts(0..count / 2),
            || schedule.parts((count / 2..count).rev()),
        );
        schedule.add_parts(first_parts);
        for panels in &tables.steps[first_steps..count - last_steps] {
            let (mut items, longest) = (schedule.items(panels), schedule.columns(panels).max());
            while items < group_size
                && 2 * items * panels.len() <= capacity
                && longest > Some(LEAST_COLUMNS_PER_ITEM * items)
            {
                items *= 2;
            }
            schedule.launches.push(Launch {
                kernel: "dense_step",
                argument: [panels.start, panels.end, items, 0].map(|number| number as u32),
                groups: (panels.len() * items).div_ceil(group_size),
            });
        }
        schedule.add_parts(last_parts);
        schedule
    }

    fn columns(&self, panels: &Range<usize>) -> impl Iterator<Item = usize> {
        self.tables.panels[panels.clone()].iter().map(|&[_, _, count, _]| count as usize)
    }

    /// The work-items for each of `panels`: a power of two.
    fn items(&self, panels: &Range<usize>) -> usize {
        let share = self.columns(panels).sum::<usize>() / (panels.len() * COLUMNS_PER_ITEM);
        share.next_power_of_two().max(PANEL_ROWS).min(self.group_size)
    }

    /// Takes as many of `steps` as leave every part small. Returns their number, and the parts.
    fn parts(&self, steps: impl Iterator<Item = usize> + Clone) -> (usize, Vec<Vec<Product>>) {
        let mut components =
            Components::new(steps.clone().map(|s| self.pipeline.steps[s].len()).sum());
        let mut last_user = vec![u32::MAX; 2 * self.pipeline.solution];
        let (mut products, mut sizes, mut roots, mut taken) = (vec![], vec![], vec![], 0);
        for step in steps {
            let mut panel = self.tables.steps[step].start;
            for product in &self.pipeline.steps[step] {
                let (index, count) = (products.len(), product.rows.len().div_ceil(PANEL_ROWS));
                let mut joined = u32::MAX;
                for &entry in product.rows.iter().chain(&product.columns) {
                    let other = std::mem::replace(&mut last_user[entry as usize], index as u32);
                    if other != u32::MAX && std::mem::replace(&mut joined, other) != other {
                        components.join([index, other as usize]);
                    }
                }
                products.push((step, panel..panel + count));
                sizes.push(count * product.columns.len());
                panel += count;
            }
            let new_roots = Vec::from_iter((0..products.len()).map(|index| components.find(index)));
            let mut part_sizes = vec![0; products.len()];
            new_roots.iter().zip(&sizes).for_each(|(&root, size)| part_sizes[root] += size);
            if part_sizes.iter().any(|&size| size > PART_COLUMNS_PER_ITEM * self.group_size) {
                break;
            }
            (roots, taken) = (new_roots, taken + 1);
        }
        let mut parts = vec![Vec::new(); roots.len()];
        roots.into_iter().zip(products).for_each(|(root, product)| parts[root].push(product));
        parts.retain(|part| !part.is_empty());
        (taken, parts)
    }

    fn add_parts(&mut self, parts: Vec<Vec<Product>>) {
        let (first, groups) = (self.rounds.len(), parts.len());
        let mut rounds: Vec<_> = parts.into_iter().map(|part| self.rounds_of(part)).collect();
        // The longest start first, so that the short ones fill the gaps.
        rounds.sort_by_key(|part| std::cmp::Reverse(part.len()));
        self.rounds.resize(first + groups, [0; 4]);
        for (slot, part) in (first..).zip(rounds) {
            let mut next = 0;
            for (number, &[start, end, items]) in part.iter().enumerate().rev() {
                let round = [start, end, items, next].map(|number| number as u32);
                next = self.rounds.len();
                if number == 0 { self.rounds[slot] = round } else { self.rounds.push(round) }
            }
        }
        let argument = [first as u32, 0, 0, 0];
        self.launches.extend((groups > 0).then_some(Launch {
            kernel: "dense_parts",
            argument,
            groups,
        }));
    }

    fn rounds_of(&self, mut part: Vec<Product>) -> Vec<[usize; 3]> {
        part.sort_by_key(|(_, panels)| panels.start);
        let are_adjacent = |a: &Product, b: &Product| a.0 == b.0 && a.1.end == b.1.start;
        let mut rounds = Vec::new();
        for run in part.chunk_by(are_adjacent) {
            let panels = run[0].1.start..run[run.len() - 1].1.end;
            // As many work-items as let one round take all panels.
            let share =
                (self.group_size / panels.len().next_power_of_two()).clamp(1, PANEL_ROWS * 4);
            let items = share.max(PANEL_ROWS / 2).min(self.group_size);
            let starts = panels.clone().step_by(self.group_size / items);
            rounds.extend(starts.map(|start| [start, panels.end, items]));
        }
        rounds
    }
}

#[cfg(test)]
mod tests {
    use solver_core::backend::{Field, FieldId};
    use solver_core::linear::dense::{DenseProduct, Entries};

    use super::*;

    /// The launches for steps of products with one row each, which are given as that row and the columns.
    fn launches(steps: &[&[(u32, Range<u32>)]]) -> Vec<(&'static str, usize)> {
        let product = |(row, columns): &(u32, Range<u32>)| DenseProduct {
            rows: vec![*row],
            columns: columns.clone().collect(),
            adds: false,
            scales: vec![1.0],
            entries: Entries::Compact(Vec::new()),
        };
        let steps: Vec<Vec<_>> =
            steps.iter().map(|step| step.iter().map(product).collect()).collect();
        let mut tables = PanelTables::default();
        for step in &steps {
            tables.steps.push(tables.panels.len()..tables.panels.len() + step.len());
            tables.panels.extend(step.iter().map(|p| [0, 0, p.columns.len() as u32, 0]));
        }
        let field = Field(FieldId(0));
        let pipeline =
            DensePipeline { field, elements: vec![], solution: 500, compact: true, steps };
        let schedule = Schedule::new((&pipeline, &tables), 2, 2);
        schedule.launches.iter().map(|launch| (launch.kernel, launch.groups)).collect()
    }

    #[test]
    fn steps_share_a_launch_until_a_part_grows_too_large() {
        let leaves: &[_] = &[(900, 0..50), (901, 50..100), (902, 100..150), (903, 150..200)];
        let (pairs, root): (&[_], &[_]) = (&[(904, 900..902), (905, 902..904)], &[(906, 904..906)]);
        assert_eq!(
            launches(&[leaves, pairs, root, root, pairs, leaves]),
            [("dense_parts", 2), ("dense_step", 1), ("dense_step", 1), ("dense_parts", 2)]
        );
    }
}
