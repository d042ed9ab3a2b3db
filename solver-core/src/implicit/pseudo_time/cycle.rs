//! The sequence of operations in one multigrid cycle.

/// One operation on the level at `depth`, which counts the orders below the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operation {
    pub kind: OperationKind,
    pub depth: usize,
    /// Whether it is the first on its level since the restriction to that level.
    pub just_restricted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OperationKind {
    /// A pseudo-step.
    Smooth,
    /// To the level below.
    Restrict,
    /// From the level below.
    Prolong,
}

/// The operations of cycle number `cycle`, counted from 0. Each visit is a depth and its mean
/// number of pseudo-steps. The cycle always ends on a pseudo-step at the top order.
pub(super) fn operations(visits: &[(usize, f64)], cycle: u64) -> Vec<Operation> {
    let mut operations = Vec::<Operation>::new();
    let mut push = |kind, depth| {
        let just_restricted =
            operations.last().is_some_and(|last| last.kind == OperationKind::Restrict);
        operations.push(Operation { kind, depth, just_restricted });
    };
    for (index, &(depth, mean)) in visits.iter().enumerate() {
        let next = visits.get(index + 1).map(|&(depth, _)| depth);
        let steps_after = |cycles: u64| (cycles as f64 * mean + 0.5) as usize;
        let steps = (steps_after(cycle + 1) - steps_after(cycle)).max(usize::from(next.is_none()));
        (0..steps).for_each(|_| push(OperationKind::Smooth, depth));
        match next {
            Some(next) if next > depth => push(OperationKind::Restrict, depth),
            Some(next) if next < depth => push(OperationKind::Prolong, next),
            _ => {}
        }
    }
    operations
}

#[cfg(test)]
mod tests {
    use super::OperationKind::{Prolong, Restrict, Smooth};
    use super::*;

    #[test]
    fn a_cycle_goes_down_and_up_and_fractional_counts_hold_on_average() {
        let visits = [(0, 1.0), (1, 0.0), (2, 1.5), (1, 0.0), (0, 0.0)];
        let listed = |cycle| {
            let all = operations(&visits, cycle).into_iter();
            all.map(|step| (step.kind, step.depth, step.just_restricted)).collect::<Vec<_>>()
        };
        let down =
            [(Smooth, 0, false), (Restrict, 0, false), (Restrict, 1, true), (Smooth, 2, true)];
        let up = [(Prolong, 1, false), (Prolong, 0, false), (Smooth, 0, false)];
        assert_eq!(listed(0), [&down[..], &[(Smooth, 2, false)], &up].concat());
        assert_eq!(listed(1), [&down[..], &up].concat());
    }
}
