//! Generates the code that reduces a kernel's totals over its work-group.

use solver_core::backend::Reduction;

use super::{Argument, Writer};

/// The most local memory that the reductions may take, in scalars.
const MAX_SCALARS: usize = 3072;

/// The declarations of each work-item's totals.
pub(super) fn declarations(reductions: &[Reduction]) -> String {
    (0..reductions.len()).map(|j| format!("real total{j} = 0;\n")).collect()
}

/// The code that follows the branches of all `kinds`. It reduces in a fixed order, and without the
/// padding lanes.
pub(super) fn reduction(writer: &mut Writer, reductions: &[Reduction], kinds: usize) -> String {
    if reductions.is_empty() {
        return String::new();
    }
    writer.argument(Argument::ElementCounts);
    writer.argument(Argument::Totals);
    let (lanes, count, group) = (writer.lanes, reductions.len(), writer.lanes * writer.items);
    writer.line(format!("bool is_element = block * {lanes} + lane < counts.s0;"));
    for kind in 1..kinds {
        let start = format!("ends.s{}", kind - 1);
        let test = format!("(block - {start}) * {lanes} + lane < counts.s{kind}");
        writer.line(format!("is_element = block < {start} ? is_element : {test};"));
    }
    // The odd pitch avoids bank conflicts between the work-items that do the reducing.
    let pitch = group + 1;
    let per_round = (MAX_SCALARS / pitch).clamp(1, group);
    for (first, round) in (0..).step_by(per_round).zip(reductions.chunks(per_round)) {
        if writer.local_scalars > 0 {
            writer.barrier();
        }
        writer.reserve(round.len() * pitch);
        for j in 0..round.len() {
            writer.line(format!(
                "staged[{} + id] = is_element ? total{} : 0;",
                j * pitch,
                first + j
            ));
        }
        let maxima = (0..round.len()).filter(|&j| round[j] == Reduction::Max);
        let is_max: String = maxima.map(|j| format!(" || id == {j}")).collect();
        writer.barrier();
        // Unrolled in full, this loop would take longer to compile than the rest of most kernels.
        writer.line(format!(
            "if (id < {}) {{\n  wide sum = 0, greatest = 0;\n  \
             #pragma unroll 8\n  for (uint k = 0; k < {group}; k++) {{\n    \
             const wide term = staged[id * {pitch} + k];\n    \
             sum += term;\n    greatest = term > greatest ? term : greatest;\n  }}\n  \
             totals[block * {count} + {first} + id] = false{is_max} ? greatest : sum;\n}}",
            round.len(),
        ));
    }
    writer.take_statements().into_iter().map(|statement| statement.text).collect()
}
