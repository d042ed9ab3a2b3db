//! Runs the dense pipeline, with one launch for each of its steps, or for each buffer that holds
//! a part of a step.

use std::mem;
use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use solver_core::backend::{DensePipeline, PANEL_ROWS, PanelTables, Scalar};

use crate::Result;
use crate::parts::cut;
use crate::runtime::{Buffer, Device, DeviceInfo, Kernel, Program};

/// The work-items of a group on a GPU. A CPU gets one, and so no barrier.
const GPU_GROUP_SIZE: usize = 128;

/// About how many columns of a panel each work-item sums, and the fewest if the device has room.
const COLUMNS_PER_ITEM: usize = 8;
const LEAST_COLUMNS_PER_ITEM: usize = 4;

/// About how many work-items a compute unit runs at once.
const ITEMS_PER_COMPUTE_UNIT: usize = 1024;

/// Each array starts at a multiple of this many bytes.
const ALIGNMENT: usize = 256;

/// The number of arrays in `Starts`, in the source.
const ARRAYS: usize = 7;

/// The greatest size of a work-group, up to that of a GPU, that fits the device.
pub fn group_size(info: &DeviceInfo) -> usize {
    let in_memory = (info.local_memory as usize / size_of::<[f64; PANEL_ROWS]>()).saturating_sub(1);
    let size = GPU_GROUP_SIZE.min(info.max_group_size).min(in_memory);
    if size < PANEL_ROWS { 1 } else { 1 << size.ilog2() }
}

/// The kernels' source, for entries that are `compact` or else of the device's widest type.
pub fn source(compact: bool, is_cut: bool, info: &DeviceInfo, group_size: usize) -> String {
    let widest = if info.double { "double" } else { "float" };
    let (entry, number) = if compact { ("short", "float") } else { (widest, widest) };
    format!(
        "typedef {entry}8 entry8;\ntypedef {number} number;\ntypedef {number}8 number8;\n\
         #define WIDEN convert_{number}8\n#define GROUP {group_size}\n\
         #define ALIGNMENT {ALIGNMENT}\n#define IS_CUT {}\n{}",
        u8::from(is_cut),
        include_str!("dense.cl")
    )
}

/// The ranges of panels that get a buffer each, unless one buffer can hold the whole pipeline.
pub fn cuts(
    device: &Device,
    pipeline: &DensePipeline,
    tables: &PanelTables,
) -> Option<Vec<Range<usize>>> {
    let (column_bytes, panels) = (column_bytes(pipeline, device.info()), &tables.panels);
    // Stored columns are counted in 32 bits, and each array may be padded.
    let limit = device.max_buffer().min(u32::MAX as usize * column_bytes);
    let limit = limit.saturating_sub(ARRAYS * ALIGNMENT);
    let per_panel = size_of::<([u32; 4], [u32; PANEL_ROWS], [f32; PANEL_ROWS])>();
    let of_all = panels.len() * per_panel
        + pipeline.stored_columns() * column_bytes
        + size_of_val(&tables.columns[..]);
    if vector_bytes(pipeline) + size_of_val(&tables.offsets[..]) + of_all <= limit {
        return None;
    }
    // At worst, a panel shares its list of columns with no other.
    let mut starts = vec![0];
    for &[_, _, count, _] in panels {
        let bytes = per_panel + count as usize * (column_bytes + size_of::<u32>());
        starts.push(starts[starts.len() - 1] + bytes);
    }
    Some(cut(panels.len(), limit, |panel| starts[panel]))
}

#[derive(Default)]
pub struct Dense {
    /// Kernel objects that are free for the next pipeline, with their program and name.
    spare: Vec<(Program, &'static str, Kernel)>,
    /// Those in use, each with its number of work-groups.
    launches: Vec<((Program, &'static str, Kernel), usize)>,
    group_size: usize,
    buffers: Vec<Buffer>,
}

impl Dense {
    /// Drops the pipeline.
    pub fn clear(&mut self, device: &mut Device) -> Result<()> {
        self.spare.extend(self.launches.drain(..).map(|(kernel, _)| kernel));
        self.buffers.drain(..).try_for_each(|buffer| device.free(buffer))
    }

    /// Places `pipeline`, which acts on `field`, after [`Self::clear`]. `program` is of [`source`].
    pub fn place<F: Scalar + Pod>(
        &mut self,
        device: &mut Device,
        (program, group_size): (Program, usize),
        (pipeline, tables, cuts): (&DensePipeline, &PanelTables, Option<Vec<Range<usize>>>),
        field: Buffer,
    ) -> Result<()> {
        let (info, PanelTables { offsets, steps, panels, .. }) = (device.info(), tables);
        let (capacity, column_bytes) =
            (info.compute_units * ITEMS_PER_COMPUTE_UNIT, column_bytes(pipeline, info));
        let entries = match pipeline.compact {
            true => entries(pipeline, DensePipeline::copy_compact),
            false if info.double => entries(pipeline, DensePipeline::copy_full::<f64>),
            false => entries(pipeline, DensePipeline::copy_full::<f32>),
        };
        let (mut entries, is_cut) = (cast_slice::<_, u8>(&entries), cuts.is_some());
        // The first buffer starts with the vector and the offsets.
        let (mut vector, mut gathered) = (vector_bytes(pipeline), cast_slice(offsets));
        let mut parts = Vec::new();
        let no_panels = is_cut.then_some(0..0);
        for range in no_panels.into_iter().chain(cuts.unwrap_or(vec![0..panels.len(); 1])) {
            let (own, stored, columns) = renumbered(&panels[range.clone()]);
            let arrays = [
                mem::take(&mut gathered),
                cast_slice(&own),
                cast_slice(&tables.rows[range.clone()]),
                cast_slice(&tables.scales[range.clone()]),
                cast_slice(&tables.columns[columns]),
                entries.split_off(..stored * column_bytes).expect("each panel has its entries"),
            ];
            parts.push((self.upload(device, mem::take(&mut vector), arrays)?, range));
        }

        let first = parts[0].0;
        let copy = |scatters| {
            let numbers =
                [offsets.len(), field.start() / size_of::<F>(), pipeline.solution, scatters];
            ("dense_copy", first, Some(field), numbers, offsets.len())
        };
        let products = steps.iter().flat_map(|step| {
            let items = items_per_panel(&panels[step.clone()], capacity).min(group_size);
            parts.iter().filter_map(move |(memory, held)| {
                let shared = step.start.max(held.start)..step.end.min(held.end);
                (!shared.is_empty()).then(|| {
                    let numbers = [shared.start - held.start, shared.end - held.start, items, 0];
                    let vector = is_cut.then_some(first.0);
                    ("dense_step", *memory, vector, numbers, shared.len() * items)
                })
            })
        });
        self.group_size = group_size;
        let launches = [copy(0)].into_iter().chain(products).chain([copy(1)]);
        for (name, (memory, starts), second, numbers, items) in launches {
            let kernel =
                match self.spare.iter().position(|spare| (spare.0, spare.1) == (program, name)) {
                    Some(index) => self.spare.swap_remove(index).2,
                    None => device.kernel(program, name)?,
                };
            self.launches.push(((program, name, kernel), items.div_ceil(group_size)));
            device.set_buffers(kernel, 0, &[memory])?;
            device.set_scalar(kernel, 1, &starts)?;
            device.set_buffers(kernel, 2, second.as_slice())?;
            device.set_scalar(
                kernel,
                2 + second.as_slice().len(),
                &numbers.map(|number| number as u32),
            )?;
        }
        Ok(())
    }

    /// A buffer with room for a `vector` of this many bytes, followed by the other `arrays` of
    /// `Starts` in the source. Returns their starts too.
    fn upload(
        &mut self,
        device: &mut Device,
        vector: usize,
        arrays: [&[u8]; ARRAYS - 1],
    ) -> Result<(Buffer, [u32; ARRAYS])> {
        let (mut starts, mut end) = ([0; ARRAYS], vector);
        for (array, start) in arrays.iter().zip(&mut starts[1..]) {
            *start = end.div_ceil(ALIGNMENT) as u32;
            end = end.next_multiple_of(ALIGNMENT) + array.len();
        }
        let memory = device.buffer(end)?;
        self.buffers.push(memory);
        for (array, &start) in arrays.into_iter().zip(&starts[1..]) {
            device.write(memory, start as usize * ALIGNMENT, array)?;
        }
        Ok((memory, starts))
    }

    pub fn launch(&self, device: &mut Device) -> Result<()> {
        self.launches
            .iter()
            .try_for_each(|&((.., kernel), groups)| device.launch(kernel, groups, self.group_size))
    }
}

fn vector_bytes(pipeline: &DensePipeline) -> usize {
    2 * pipeline.solution * size_of::<f64>()
}

/// The bytes of one column of a panel.
fn column_bytes(pipeline: &DensePipeline, info: &DeviceInfo) -> usize {
    match pipeline.compact {
        true => size_of::<[i16; PANEL_ROWS]>(),
        false if info.double => size_of::<[f64; PANEL_ROWS]>(),
        false => size_of::<[f32; PANEL_ROWS]>(),
    }
}

/// Consecutive `panels` with indices that count from the first of them, the number of columns that
/// they store, and the part of [`PanelTables::columns`] that they read.
fn renumbered(panels: &[[u32; 4]]) -> (Vec<[u32; 4]>, usize, Range<usize>) {
    let first = panels.first().map_or(0, |&[_, column, ..]| column);
    let (mut own, mut stored, mut end) = (Vec::with_capacity(panels.len()), 0, first);
    for &[_, column, count, adds] in panels {
        own.push([stored, column - first, count, adds]);
        (stored, end) = (stored + count, column + count);
    }
    (own, stored as usize, first as usize..end as usize)
}

/// The work-items for each of a step's `panels`, on a device that runs `capacity` of them at once.
fn items_per_panel(panels: &[[u32; 4]], capacity: usize) -> usize {
    let columns = || panels.iter().map(|&[_, _, count, _]| count as usize);
    let usual = columns().sum::<usize>() / (panels.len() * COLUMNS_PER_ITEM);
    let for_longest = columns().max().unwrap_or(0).div_ceil(LEAST_COLUMNS_PER_ITEM);
    usual.max(for_longest.min(capacity / (2 * panels.len()))).max(PANEL_ROWS).next_power_of_two()
}

/// The bytes of all panels' entries, in words that are aligned for any type.
fn entries<E: Pod>(
    pipeline: &DensePipeline,
    copy: impl Fn(&DensePipeline, &mut [[E; PANEL_ROWS]]),
) -> Vec<u64> {
    let mut words =
        vec![0; pipeline.stored_columns() * size_of::<[E; PANEL_ROWS]>() / size_of::<u64>()];
    copy(pipeline, bytemuck::cast_slice_mut(&mut words));
    words
}
