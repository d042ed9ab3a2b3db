//! Runs the dense pipeline, with one launch for each of its steps.

use bytemuck::{Pod, cast_slice};
use solver_core::backend::{DensePipeline, PANEL_ROWS, PanelTables, Scalar};

use crate::Result;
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

/// The greatest size of a work-group, up to that of a GPU, that fits the device.
pub fn group_size(info: &DeviceInfo) -> usize {
    let in_memory = (info.local_memory as usize / size_of::<[f64; PANEL_ROWS]>()).saturating_sub(1);
    let size = GPU_GROUP_SIZE.min(info.max_group_size).min(in_memory);
    if size < PANEL_ROWS { 1 } else { 1 << size.ilog2() }
}

/// The kernels' source, for entries that are `compact` or else of the device's widest type.
pub fn source(compact: bool, info: &DeviceInfo, group_size: usize) -> String {
    let widest = if info.double { "double" } else { "float" };
    let (entry, number) = if compact { ("short", "float") } else { (widest, widest) };
    format!(
        "typedef {entry}8 entry8;\ntypedef {number} number;\ntypedef {number}8 number8;\n\
         #define WIDEN convert_{number}8\n#define GROUP {group_size}\n\
         #define ALIGNMENT {ALIGNMENT}\n{}",
        include_str!("dense.cl")
    )
}

#[derive(Default)]
pub struct Dense {
    /// Kernel objects that are free for the next pipeline, with their program and name.
    spare: Vec<(Program, &'static str, Kernel)>,
    /// Those in use, each with its number of work-groups.
    launches: Vec<((Program, &'static str, Kernel), usize)>,
    group_size: usize,
    memory: Option<Buffer>,
}

impl Dense {
    /// Drops the pipeline.
    pub fn clear(&mut self, device: &mut Device) -> Result<()> {
        self.spare.extend(self.launches.drain(..).map(|(kernel, _)| kernel));
        self.memory.take().map_or(Ok(()), |buffer| device.free(buffer))
    }

    /// Places `pipeline`, which acts on `field`, after [`Self::clear`]. `program` is of [`source`].
    pub fn place<F: Scalar + Pod>(
        &mut self,
        device: &mut Device,
        (program, group_size): (Program, usize),
        (pipeline, tables): (&DensePipeline, &PanelTables),
        field: Buffer,
    ) -> Result<()> {
        let (info, PanelTables { offsets, steps, panels, rows, scales, columns, .. }) =
            (device.info(), tables);
        let capacity = info.compute_units * ITEMS_PER_COMPUTE_UNIT;
        let entries = match pipeline.compact {
            true => entries(pipeline, DensePipeline::copy_compact),
            false if info.double => entries(pipeline, DensePipeline::copy_full::<f64>),
            false => entries(pipeline, DensePipeline::copy_full::<f32>),
        };
        // In the order of `Starts` in the source, after the vector.
        let arrays: [&[u8]; 6] = [
            cast_slice(offsets),
            cast_slice(panels),
            cast_slice(rows),
            cast_slice(scales),
            cast_slice(columns),
            cast_slice(&entries),
        ];
        let (mut starts, mut end) = (vec![0], 2 * pipeline.solution * size_of::<f64>());
        for array in arrays {
            starts.push(end.div_ceil(ALIGNMENT) as u32);
            end = end.next_multiple_of(ALIGNMENT) + array.len();
        }
        let memory = *self.memory.insert(device.buffer(end)?);
        for (array, &start) in arrays.into_iter().zip(&starts[1..]) {
            device.write(memory, start as usize * ALIGNMENT, array)?;
        }

        let copy = |scatters| {
            let numbers =
                [offsets.len(), field.start() / size_of::<F>(), pipeline.solution, scatters];
            ("dense_copy", Some(field), numbers, offsets.len())
        };
        let products = steps.iter().map(|step| {
            let items = items_per_panel(&panels[step.clone()], capacity).min(group_size);
            ("dense_step", None, [step.start, step.end, items, 0], step.len() * items)
        });
        self.group_size = group_size;
        for (name, field, numbers, items) in [copy(0)].into_iter().chain(products).chain([copy(1)])
        {
            let kernel =
                match self.spare.iter().position(|spare| (spare.0, spare.1) == (program, name)) {
                    Some(index) => self.spare.swap_remove(index).2,
                    None => device.kernel(program, name)?,
                };
            self.launches.push(((program, name, kernel), items.div_ceil(group_size)));
            device.set_buffers(kernel, 0, &[memory])?;
            device.set_scalar(kernel, 1, &starts)?;
            device.set_buffers(kernel, 2, field.as_slice())?;
            device.set_scalar(
                kernel,
                2 + field.as_slice().len(),
                &numbers.map(|number| number as u32),
            )?;
        }
        Ok(())
    }

    pub fn launch(&self, device: &mut Device) -> Result<()> {
        self.launches
            .iter()
            .try_for_each(|&((.., kernel), groups)| device.launch(kernel, groups, self.group_size))
    }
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
