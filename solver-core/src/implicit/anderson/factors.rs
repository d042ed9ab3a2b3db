//! The factors of M/(γΔt) − J on each patch, as a device runs them.
//!
//! The groups of variables are factorised apart, and share one pipeline. Its vector holds the states of all groups,
//! and then their face unknowns.

use super::preconditioner::Units;
use crate::backend::{DensePipeline, Gathered};
use crate::device::Device;
use crate::equations::{Jacobian, Sparsity};
use crate::linear::dense::DenseProduct;
use crate::linear::dissection::Factorisation;
use crate::variables::{P, mass};

/// A pin this many times as strong as the penalty on jumps leaves its pressure all but unchanged.
const PIN: f64 = 1e6;

/// The units of the matrices, and each entry whose pressure is pinned, with its point's area.
type Scaling<'a> = (&'a Units, &'a [([usize; 3], f64)]);

pub(super) fn factorise(
    device: &Device,
    jacobian: &Jacobian,
    groups: &[Sparsity],
    scaling: Scaling,
    compact: bool,
) -> DensePipeline {
    let solution = groups.iter().map(|group| group.unknowns).sum();
    let (mut first_state, mut first_face) =
        (0, groups.iter().map(|group| group.states).sum::<usize>());
    let mut steps = Vec::<Vec<Vec<DenseProduct>>>::new();
    for group @ &Sparsity { states, unknowns, .. } in groups {
        let matrices = |element| scaled_matrix(jacobian, group, scaling, element);
        let factorisation = Factorisation {
            matrices: &matrices,
            solution: unknowns,
            compact,
            interrupt: &device.interrupt,
        };
        let renumber = |entry: &mut u32| {
            let (half, index) = (*entry as usize / unknowns, *entry as usize % unknowns);
            *entry = (half * solution
                + if index < states { first_state + index } else { first_face + index - states })
                as u32;
        };
        for (number, mut products) in factorisation.steps(&group.trees).into_iter().enumerate() {
            let entries = products
                .iter_mut()
                .flat_map(|product| product.rows.iter_mut().chain(&mut product.columns));
            entries.filter(|_| groups.len() > 1).for_each(renumber);
            steps.resize_with(steps.len().max(number + 1), Vec::new);
            steps[number].push(products);
        }
        (first_state, first_face) = (first_state + states, first_face + unknowns - states);
    }
    let parts = groups.iter().map(|group| Gathered {
        elements: group.members.clone(),
        columns: group.variables.clone(),
    });
    let steps = steps.into_iter().map(interleave).collect();
    DensePipeline { field: device.scratch, parts: parts.collect(), solution, compact, steps }
}

/// Spreads each group's products evenly over a step. A scalar's small products cost more per entry than the flow's,
/// so a thread that had them all would hold up the others.
fn interleave(groups: Vec<Vec<DenseProduct>>) -> Vec<DenseProduct> {
    let mut placed = Vec::new();
    for products in groups {
        let count = products.len() as f64;
        placed.extend((0..).map(|index| f64::from(index) / count).zip(products));
    }
    placed.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    placed.into_iter().map(|(_, product)| product).collect()
}

/// An `element`'s matrix, without dimensions.
fn scaled_matrix(
    jacobian: &Jacobian,
    group: &Sparsity,
    (units, pins): Scaling,
    element: usize,
) -> ndarray::Array2<f64> {
    let shift = |entry @ [.., variable]: [usize; 3]| {
        let pin = pins.iter().find(|(pinned, _)| *pinned == entry);
        mass(variable) / units.gamma_dt
            + pin.map_or(0.0, |(_, area)| PIN * units.of(P) / area.sqrt())
    };
    let mut matrix = jacobian.element_matrix(group, element, &shift);
    let (states, [rows, columns]) = jacobian.variables(group, element);
    let columns: Vec<_> = columns.into_iter().map(|variable| units.of(variable)).collect();
    for (index, (mut row, variable)) in matrix.outer_iter_mut().zip(rows).enumerate() {
        let factor = if index < states { -units.time } else { 1.0 } / units.of(variable);
        row.iter_mut().zip(&columns).for_each(|(entry, unit)| *entry *= factor * unit);
    }
    matrix
}
