// The kernels of the dense pipeline. One buffer holds all arrays, as each buffer argument slows a
// launch. `starts` gives where each begins, in units of ALIGNMENT bytes.
typedef struct { uint vector, offsets, panels, rows, scales, columns, entries, rounds; } Starts;
#define ARRAY(type, name) ((__global type *)(memory + (size_t)starts.name * ALIGNMENT))

// The columns whose loads a work-item has in flight at once.
#define BATCH 4

#if GROUP > 1
#define BARRIER(fence) barrier(fence)
#else
#define BARRIER(fence)
#endif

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

// A work-group multiplies the panels from `round.s0` on, as far as `round.s1`. Each has `round.s2`
// work-items, which share its columns and add their sums in a fixed order.
void multiply(__global char *memory, Starts starts, uint4 round, __local number *sums)
{
    const uint id = get_local_id(0), items = round.s2, in_panel = id & (items - 1);
    const uint index = min(round.s0 + id / items, round.s1 - 1);
    const bool is_panel = round.s0 + id / items < round.s1;
    const uint4 panel = ARRAY(uint4, panels)[index];
    __global const entry8 *entries = ARRAY(entry8, entries) + panel.s0;
    __global const uint *columns = ARRAY(uint, columns) + panel.s1;
    __global number *vector = ARRAY(number, vector);
    const uint count = is_panel ? panel.s2 : 0, first_row = 8 * index + in_panel % 8;

    // A launch is bound by the latency of its loads, so those for the ending are started now.
    uint target = ARRAY(uint, rows)[first_row];
    float scale = ARRAY(float, scales)[first_row];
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
    const number parts[8] = {sum.s0, sum.s1, sum.s2, sum.s3, sum.s4, sum.s5, sum.s6, sum.s7};
    for (uint row = 0; row < 8; row++)
        sums[row * (GROUP + 1) + id] = parts[row];
    BARRIER(CLK_LOCAL_MEM_FENCE);

    #pragma unroll 1
    for (uint row = in_panel; row < 8 && is_panel; row += items) {
        if (row != in_panel) {
            target = ARRAY(uint, rows)[8 * index + row];
            scale = ARRAY(float, scales)[8 * index + row];
        }
        if (target == UINT_MAX)
            break;
        const number before = panel.s3 ? vector[target] : 0;
        number total = 0;
        #pragma unroll 8
        for (uint k = 0; k < items; k++)
            total += sums[row * (GROUP + 1) + id - in_panel + k];
        vector[target] = before + total * scale;
    }
}

// One step, whose panels the work-groups share.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_step(__global char *memory, Starts starts, uint4 step)
{
    __local number sums[8 * (GROUP + 1)];
    step.s0 += get_group_id(0) * (GROUP / step.s2);
    multiply(memory, starts, step, sums);
}

// Several steps, of which each work-group takes one independent part. Its first round is the one
// at its own index after `first`, and each round names the next.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_parts(__global char *memory, Starts starts, uint4 first)
{
    __local number sums[8 * (GROUP + 1)];
    uint4 round = ARRAY(uint4, rounds)[first.s0 + get_group_id(0)];
    #pragma unroll 1
    while (round.s2 > 0) {
        const uint4 next = ARRAY(uint4, rounds)[round.s3];
        multiply(memory, starts, round, sums);
        BARRIER(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        round = next;
    }
}
