// The kernels of the dense pipeline. One buffer holds all arrays, as each buffer argument slows a
// launch. `starts` gives where each begins, in units of ALIGNMENT bytes. If that buffer would be too
// large, the pipeline IS_CUT: the vector and `offsets` then have one, and each range of panels another.
typedef struct { uint vector, offsets, panels, rows, scales, columns, entries; } Starts;
#define ARRAY(type, name) ((__global type *)(memory + (size_t)starts.name * ALIGNMENT))

// The columns whose loads a work-item has in flight at once.
#define BATCH 4

// The rows of a panel that one work-item stores. A group has one work-item, or at least eight.
#define ROWS (GROUP > 1 ? 1 : 8)

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_copy(__global char *memory, Starts starts, __global real *field, uint4 numbers)
{
    const uint count = numbers.s0, field_start = numbers.s1, solution = numbers.s2;
    const uint scatters = numbers.s3, entry = get_global_id(0);
    if (entry < count) {
        __global real *value = field + field_start + ARRAY(uint, offsets)[entry];
        if (scatters)
            *value = ARRAY(number, vector)[solution + entry];
        else
            ARRAY(number, vector)[entry] = *value;
    }
}

// Multiplies the panels from `step.s0` up to `step.s1`. Each has `step.s2` work-items, which share its
// columns and add their sums in a fixed order.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_step(__global char *memory, Starts starts,
#if IS_CUT
    __global number *vector,
#endif
    uint4 step)
{
    __local number sums[8][GROUP + 1];
    const uint id = get_local_id(0), items = step.s2, in_panel = id & (items - 1);
    const uint wanted = step.s0 + (uint)get_global_id(0) / items, index = min(wanted, step.s1 - 1);
    const uint4 panel = ARRAY(uint4, panels)[index];
    __global const entry8 *entries = ARRAY(entry8, entries) + panel.s0;
    __global const uint *columns = ARRAY(uint, columns) + panel.s1;
#if !IS_CUT
    __global number *vector = ARRAY(number, vector);
#endif
    const uint count = wanted == index ? panel.s2 : 0;

    // A launch is bound by the latency of its loads, so those for the ending start now.
    uint target[ROWS];
    number before[ROWS], scale[ROWS];
    for (uint k = 0; k < ROWS; k++) {
        const bool has_row = wanted == index && in_panel < 8;
        target[k] = has_row ? ARRAY(uint, rows)[8 * index + in_panel + k] : UINT_MAX;
        scale[k] = has_row ? ARRAY(float, scales)[8 * index + in_panel + k] : 0;
        before[k] = panel.s3 && target[k] != UINT_MAX ? vector[target[k]] : 0;
    }
    number8 sum = 0;
    #pragma unroll 1
    for (uint first = in_panel; first < count; first += BATCH * items) {
        entry8 column[BATCH];
        number factor[BATCH];
        #pragma unroll
        for (uint k = 0; k < BATCH; k++) {
            const uint at = min(first + k * items, count - 1);
            column[k] = entries[at];
            factor[k] = vector[columns[at]];
        }
        #pragma unroll
        for (uint k = 0; k < BATCH; k++)
            sum += WIDEN(column[k]) * (first + k * items < count ? factor[k] : 0);
    }
    number totals[8] = {sum.s0, sum.s1, sum.s2, sum.s3, sum.s4, sum.s5, sum.s6, sum.s7};
#if GROUP > 1
    // First each work-item adds eight sums of one row, and then the first eight add those.
    for (uint row = 0; row < 8; row++)
        sums[row][id] = totals[row];
    barrier(CLK_LOCAL_MEM_FENCE);
    __local number *own = &sums[id % 8][id - id % 8];
    totals[0] = ((own[0] + own[1]) + (own[2] + own[3])) + ((own[4] + own[5]) + (own[6] + own[7]));
    own[0] = totals[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll 4
    for (uint k = 8; k < (in_panel < 8 ? items : 0); k += 8)
        totals[0] += own[k];
#endif
    for (uint k = 0; k < ROWS; k++)
        if (target[k] != UINT_MAX)
            vector[target[k]] = before[k] + totals[k] * scale[k];
}
