//! The dissection against the same equations, assembled into one dense matrix.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use ndarray::{Array1, Array2, aview1};

use super::{greatest, noise};
use crate::linear::Complex;
use crate::linear::dense::{DenseProduct, Entries, PANEL_ROWS};
use crate::linear::dissection::*;

/// Random element matrices on a grid that is periodic in x.
struct System {
    tree: Dissection,
    matrices: Vec<Array2<f64>>,
    dense: Array2<f64>,
    /// Whether each unknown is part of a state, and not a message.
    is_state: Vec<bool>,
}

fn system(width: usize, height: usize) -> System {
    let node = |element: usize| {
        let (i, j) = (element % width, element / width);
        let around = [(i + 1, j), (i + width - 1, j), (i, j + 1), (i, j.wrapping_sub(1))];
        let inside = around.into_iter().filter(|&(_, j)| j < height);
        let others = inside.map(|(i, j)| i % width + j * width).filter(|&other| other != element);
        Node { centre: [i as f64, j as f64], neighbours: others.collect() }
    };
    let graph: Vec<_> = (0..width * height).map(node).collect();
    let (mut unknowns, mut size) = (vec![Unknowns::default(); graph.len()], 0);
    let mut take = |count: usize| {
        size += count;
        size - count..size
    };
    for (element, node) in graph.iter().enumerate() {
        unknowns[element].inner.push(take(2 + element % 3));
        for &other in &node.neighbours {
            let message = take(1 + (element + other) % 2);
            unknowns[element].sent.push(message.clone());
            unknowns[other].received.push(message);
        }
    }
    let (mut random, mut dense, mut matrices) = (noise(6), Array2::zeros((size, size)), Vec::new());
    for Unknowns { inner, sent, received } in &unknowns {
        let [rows, columns] =
            [sent, received].map(|more| indices(inner).chain(indices(more)).collect::<Vec<_>>());
        // The large entries lie off the diagonal, so that rows must be exchanged.
        let states = inner[0].len();
        let entry = |(i, j)| 0.3 * random() + f64::from(i < states && j == (i + 1) % states) * 2.0;
        let matrix = Array2::from_shape_fn((rows.len(), columns.len()), entry);
        matrix.indexed_iter().for_each(|((i, j), x)| dense[[rows[i], columns[j]]] += x);
        indices(sent).for_each(|i| dense[[i, i]] -= 1.0);
        matrices.push(matrix);
    }
    let is_state = (0..size).map(|i| unknowns.iter().any(|u| u.inner[0].contains(&i))).collect();
    let tree = Dissection::of_parts(&mut [(0..graph.len()).collect()], &graph, &unknowns).remove(0);
    System { tree, matrices, dense, is_state }
}

const GRIDS: [(usize, usize); 4] = [(1, 1), (2, 1), (3, 4), (9, 7)];

#[test]
fn kept_factors_solve_with_a_complex_matrix_and_its_transpose_again_and_again() {
    for (width, height) in GRIDS {
        let System { tree, matrices, dense, is_state } = system(width, height);
        let (size, shift) = (dense.nrows(), Complex::new(0.2, 0.7));
        let shifted = |element: usize| {
            let mut matrix = matrices[element].mapv(Complex::from);
            (0..2 + element % 3).for_each(|state| matrix[[state, state]] -= shift);
            matrix
        };
        let factors = tree.factorise(&shifted, &false.into()).unwrap();
        let entry = |i, j| dense[[i, j]] - shift * f64::from(i == j && is_state[i]);
        let dense = Mat::from_fn(size, size, entry).partial_piv_lu();
        for (seed, transpose) in [(7, false), (7, true), (8, false), (8, true)] {
            let mut random = noise(seed);
            let given =
                Col::from_fn(size, |i| Complex::new(random(), random()) * f64::from(is_state[i]));
            let exact = if transpose { dense.solve_transpose(&given) } else { dense.solve(&given) };
            let mut found = Vec::from_iter(given.iter().copied());
            factors.solve(&mut found, transpose);
            let states = (0..size).filter(|&i| is_state[i]);
            let errors = Vec::from_iter(states.map(|i| (found[i] - exact[i]).norm()));
            assert!(greatest(&errors) < 1e-11, "{width} by {height}");
        }
    }
}

#[test]
fn a_single_solve_replaces_the_constant_term_by_the_solution() {
    for (width, height) in GRIDS {
        let System { tree, matrices, dense, .. } = system(width, height);
        let exact = Array1::from_shape_simple_fn(dense.nrows(), noise(9));
        let mut found = (-dense.dot(&exact)).to_vec();
        tree.solve_once(&|element| matrices[element].clone(), &mut found, &false.into());
        assert!(greatest(&(&exact - &aview1(&found))) < 1e-11, "{width} by {height}");
    }
}

#[test]
fn singular_equations_give_no_finite_solution() {
    let System { tree, matrices, dense, .. } = system(3, 4);
    let mut x = vec![1.0; dense.nrows()];
    let singular = |element: usize| &matrices[element] * f64::from(element != 5);
    tree.factorise(&singular, &false.into()).unwrap().solve(&mut x, false);
    assert!(!greatest(&x).is_finite());
}

fn apply(product: &DenseProduct, vector: &mut [f64]) {
    for (i, (&row, &scale)) in product.rows.iter().zip(&product.scales).enumerate() {
        let first = i / PANEL_ROWS * product.columns.len();
        let entry = |j: usize| match &product.entries {
            Entries::Compact(columns) => columns[first + j][i % PANEL_ROWS].into(),
            Entries::Full(columns) => columns[first + j][i % PANEL_ROWS],
        };
        let terms =
            product.columns.iter().enumerate().map(|(j, &at)| entry(j) * vector[at as usize]);
        let (sum, row) = (terms.sum::<f64>(), row as usize);
        vector[row] = f64::from(scale) * sum + if product.adds { vector[row] } else { 0.0 };
    }
}

#[test]
fn dense_products_solve_to_the_digits_of_their_entries() {
    for ((width, height), (compact, tolerance)) in
        GRIDS.into_iter().flat_map(|grid| [(grid, (false, 1e-11)), (grid, (true, 1e-3))])
    {
        let System { tree, matrices, dense, is_state } = system(width, height);
        let mut random = noise(10);
        let given = Array1::from_iter(is_state.iter().map(|&is| f64::from(is) * random()));
        let (solution, matrices) = (given.len(), &|element: usize| matrices[element].clone());
        let factorisation = Factorisation { matrices, solution, compact, interrupt: &false.into() };
        let mut vector = [given.to_vec(), vec![f64::NAN; solution]].concat();
        factorisation.steps(&[tree]).iter().flatten().for_each(|p| apply(p, &mut vector));
        let residual = greatest(&(dense.dot(&aview1(&vector[solution..])) - given));
        assert!(residual < tolerance, "{width} by {height}, compact {compact}: {residual}");
    }
}
