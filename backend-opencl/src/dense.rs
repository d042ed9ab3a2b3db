//! Runs the dense pipeline, with one launch for each of its steps.

use bytemuck::Pod;
use solver_core::backend::{DensePipeline, PANEL_ROWS, PanelTables, Scalar};

use crate::Result;
use crate::runtime::{Buffer, Device, DeviceInfo, Kernel, Program};

/// The work-items of a group on a GPU. A CPU gets one, and so no barrier.
pub const GPU_GROUP_SIZE: usize = 128;

/// About how many columns of a panel each work-item sums.
const COLUMNS_PER_ITEM: usize = 6;

/// `panel_items` work-items share the columns of a panel, and add their sums in a fixed order.
const SOURCE: &str = "
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_copy(__global const uint *offsets, __global real *field, __global number *vector,
    uint count, uint field_start, uint solution, uint scatters)
{
    const uint entry = get_global_id(0);
    if (entry < count && scatters)
        field[field_start + offsets[entry]] = vector[solution + entry];
    else if (entry < count)
        vector[entry] = field[field_start + offsets[entry]];
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_product(__global const uint *restrict tables, __global const entry8 *restrict entries,
    __global number *vector, uint all_panels, uint first_panel, uint end_panel, uint panel_items)
{
    __global const uint *rows = tables + 4 * all_panels, *scales = rows + 8 * all_panels;
    __global const uint *columns = scales + 8 * all_panels;
    __local number sums[8 * (GROUP + 1)];
    const uint id = get_local_id(0), in_panel = id % panel_items;
    const uint index = first_panel + get_global_id(0) / panel_items;
    const uint4 panel = index < end_panel ? vload4(index, tables) : (uint4)(0);
    number8 sum = 0;
    #pragma unroll 4
    for (uint k = in_panel; k < panel.s2; k += panel_items)
        sum += WIDEN(entries[panel.s0 + k]) * vector[columns[panel.s1 + k]];
    const number parts[8] = {sum.s0, sum.s1, sum.s2, sum.s3, sum.s4, sum.s5, sum.s6, sum.s7};
    for (uint row = 0; row < 8; row++)
        sums[row * (GROUP + 1) + id] = parts[row];
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (uint row = in_panel; row < 8 && index < end_panel; row += panel_items) {
        const uint target = rows[8 * index + row];
        number total = 0;
        for (uint k = 0; k < panel_items; k++)
            total += sums[row * (GROUP + 1) + id - in_panel + k];
        if (target != UINT_MAX)
            vector[target] = (panel.s3 ? vector[target] : 0) + total * as_float(scales[8 * index + row]);
    }
}
";

/// The kernels' source, for entries that are `compact` or else of the device's widest type.
pub fn source(compact: bool, info: &DeviceInfo, group_size: usize) -> String {
    let widest = if info.double { "double" } else { "float" };
    let (entry, number) = if compact { ("short", "float") } else { (widest, widest) };
    format!(
        "typedef {entry}8 entry8;\ntypedef {number} number;\ntypedef {number}8 number8;\n\
         #define WIDEN convert_{number}8\n#define GROUP {group_size}\n{SOURCE}"
    )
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
        (pipeline, tables): (&DensePipeline, &PanelTables),
        field: Buffer,
    ) -> Result<()> {
        let PanelTables { offsets, steps, panels, rows, scales, columns } = tables;
        let (entries, number_bytes) = match pipeline.compact {
            true => (upload(device, pipeline, DensePipeline::copy_compact)?, size_of::<f32>()),
            false if device.info().double => {
                (upload(device, pipeline, DensePipeline::copy_full::<f64>)?, size_of::<f64>())
            }
            false => (upload(device, pipeline, DensePipeline::copy_full::<f32>)?, size_of::<f32>()),
        };
        // One buffer for all tables, as each buffer argument slows a launch.
        let joined =
            [panels.as_flattened(), rows.as_flattened(), bytemuck::cast_slice(scales), columns]
                .concat();
        let (joined, gathered) = (device.upload(&joined)?, device.upload(offsets)?);
        let vector = device.buffer(2 * pipeline.solution * number_bytes)?;
        (self.buffers, self.group_size) = (vec![entries, joined, gathered, vector], group_size);

        let copy = |scatters| {
            let numbers =
                [offsets.len(), field.start() / size_of::<F>(), pipeline.solution, scatters];
            ("dense_copy", [gathered, field, vector], numbers, offsets.len())
        };
        let products = steps.iter().map(|step| {
            let all_columns: usize =
                panels[step.clone()].iter().map(|&[_, _, count, _]| count as usize).sum();
            let items = (all_columns / (step.len() * COLUMNS_PER_ITEM))
                .next_power_of_two()
                .max(PANEL_ROWS)
                .min(group_size);
            (
                "dense_product",
                [joined, entries, vector],
                [panels.len(), step.start, step.end, items],
                step.len() * items,
            )
        });
        for (name, buffers, numbers, items) in
            [copy(0)].into_iter().chain(products).chain([copy(1)])
        {
            let kernel =
                match self.spare.iter().position(|spare| (spare.0, spare.1) == (program, name)) {
                    Some(index) => self.spare.swap_remove(index).2,
                    None => device.kernel(program, name)?,
                };
            self.launches.push(((program, name, kernel), items.div_ceil(group_size)));
            device.set_buffers(kernel, 0, &buffers)?;
            device.set_uints(kernel, buffers.len(), &numbers)?;
        }
        Ok(())
    }

    pub fn launch(&self, device: &mut Device) -> Result<()> {
        self.launches
            .iter()
            .try_for_each(|&((.., kernel), groups)| device.launch(kernel, groups, self.group_size))
    }
}

fn upload<E: Pod + Default>(
    device: &mut Device,
    pipeline: &DensePipeline,
    copy: impl Fn(&DensePipeline, &mut [[E; PANEL_ROWS]]),
) -> Result<Buffer> {
    let mut entries = bytemuck::zeroed_vec(pipeline.stored_columns());
    copy(pipeline, &mut entries);
    device.upload(&entries)
}
