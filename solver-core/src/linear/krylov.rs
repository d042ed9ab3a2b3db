//! Ruhe's rational Krylov method for the eigenvalues of A x = λ x, from solves with A − s I.
//!
//! With one shift s it is Arnoldi's method on (A − s I)⁻¹. The basis V outlives a change of shift, as
//! all steps together satisfy A V H = V (I + H S), where S holds each step's shift.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, MatRef};
use rayon::prelude::*;

use super::{Complex, Scalar, add_product};

/// The basis is stored in slabs of this many rows, which fit a cache and are shared among threads.
const SLAB_ROWS: usize = 512;

/// A step that leaves less than this share of its vector has found an invariant subspace.
const BREAKDOWN: f64 = 1e-13;

/// An orthonormal basis, and what each step gave.
pub struct Krylov<T> {
    /// Each slab holds its part of one vector after another.
    slabs: Vec<Vec<T>>,
    newest: Vec<T>,
    /// Each step's shift, and its column of H.
    steps: Vec<(T, Vec<T>)>,
    is_exhausted: bool,
}

/// An approximate eigenvalue.
#[derive(Clone, Debug)]
pub struct Ritz {
    /// λ.
    pub value: Complex,
    /// ‖A x − λ x‖, for a vector x of length 1.
    pub residual: f64,
    /// The coefficients of x in the basis. The first is its product with the starting vector.
    pub coefficients: Col<Complex>,
}

impl<T: Scalar> Krylov<T> {
    /// A basis that holds the direction of `start` alone.
    pub fn new(start: Vec<T>) -> Self {
        let slabs = vec![Vec::new(); start.len().div_ceil(SLAB_ROWS)];
        let mut krylov = Self { slabs, newest: Vec::new(), steps: Vec::new(), is_exhausted: false };
        krylov.push(start);
        krylov
    }

    /// The number of steps so far.
    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Whether the basis spans an invariant subspace, and so can grow no more.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Adds a vector, unless the basis is exhausted. `solve` applies (A − `shift` I)⁻¹.
    pub fn step(&mut self, shift: T, solve: impl FnOnce(&[T]) -> Vec<T>) {
        if self.is_exhausted {
            return;
        }
        let mut vector = solve(&self.newest);
        let (size, length) = (self.steps.len() + 1, norm(&vector));
        // Classical Gram-Schmidt, twice. Each sweep subtracts the last products and takes the next.
        let (mut column, mut negated) = (vec![T::from(0.0); size], None::<Vec<T>>);
        for takes_products in [true, true, false] {
            let sweep = |(slab, part): (&Vec<T>, &mut [T])| {
                let basis = MatRef::from_column_major_slice(slab, part.len(), size);
                let mut products = vec![T::from(0.0); size];
                negated.iter().for_each(|negated| add_product(part, basis, negated));
                if takes_products {
                    add_product(&mut products, basis.adjoint(), part);
                }
                products
            };
            let of_slabs: Vec<_> =
                self.slabs.par_iter().zip(vector.par_chunks_mut(SLAB_ROWS)).map(sweep).collect();
            let mut sums = vec![T::from(0.0); size];
            of_slabs
                .iter()
                .for_each(|terms| sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += term));
            column.iter_mut().zip(&sums).for_each(|(total, &sum)| *total += sum);
            negated = Some(sums.into_iter().map(|sum| -sum).collect());
        }
        let rest = self.push(vector);
        self.is_exhausted = !rest.is_finite() || rest <= BREAKDOWN * length;
        column.push(T::from(rest));
        self.steps.push((shift, column));
    }

    /// Appends the direction of `vector`, and returns its length.
    fn push(&mut self, mut vector: Vec<T>) -> f64 {
        let length = norm(&vector);
        let factor = T::from(if length > 0.0 { length.recip() } else { 0.0 });
        vector.iter_mut().for_each(|x| *x *= factor);
        self.slabs
            .iter_mut()
            .zip(vector.chunks(SLAB_ROWS))
            .for_each(|(slab, part)| slab.extend(part));
        self.newest = vector;
        length
    }

    /// The Ritz values of the last shift's inverse. There are none if a solve was not finite.
    pub fn ritz(&self) -> Vec<Ritz> {
        let (size, Some(&(last, _))) = (self.steps.len(), self.steps.last()) else {
            return Vec::new();
        };
        let h = Mat::from_fn(size + 1, size, |i, j| {
            self.steps[j].1.get(i).copied().unwrap_or(T::from(0.0))
        });
        let identity = |i, j| T::from(f64::from(i == j));
        let b =
            Mat::from_fn(size, size, |i, j| identity(i, j) + h[(i, j)] * (self.steps[j].0 - last));
        // (A − s I)⁻¹ V = V H B⁻¹, for the last shift s.
        let projected = h * b.partial_piv_lu().inverse();
        let square = projected.get(..size, ..);
        let Some(Ok(eigen)) = projected.is_all_finite().then(|| square.eigen()) else {
            return Vec::new();
        };
        let images =
            Mat::<Complex>::from_fn(size + 1, size, |i, j| projected[(i, j)].into()) * eigen.U();
        let ritz = |j: usize| {
            let (inverse, image) = (eigen.S()[j], images.col(j));
            let length = image.norm_l2();
            Ritz {
                value: last.into() + inverse.inv(),
                residual: image[size].norm() / (length * inverse.norm()),
                coefficients: image.iter().map(|x| x / length).collect(),
            }
        };
        (0..size).map(ritz).filter(|ritz| ritz.value.is_finite()).collect()
    }

    /// The greatest product that the start can have with a left eigenvector of length 1 for this `value`.
    ///
    /// That product fixes those with all later vectors, whose squares sum to 1 at most.
    pub fn greatest_overlap(&self, value: Complex) -> f64 {
        let (mut products, mut length) = (vec![Complex::ONE], 1f64);
        for (step, (shift, column)) in self.steps.iter().enumerate() {
            let known: Complex =
                products.iter().zip(column).map(|(product, &h)| product * h.into()).sum();
            let next =
                (products[step] / (value - (*shift).into()) - known) / column[step + 1].into();
            length = length.hypot(next.norm());
            if !length.is_finite() {
                return 0.0;
            }
            products.push(next);
        }
        length.recip()
    }

    /// Gives the share of a Ritz vector's squared length that lies in the `chosen` entries.
    pub fn share_of(&self, chosen: &[bool]) -> impl Fn(&Ritz) -> f64 + use<T> {
        let size = self.steps.len() + 1;
        // Of the other entries, which are the fewer.
        let gram = |(slab, chosen): (&Vec<T>, &[bool])| {
            let rows = Vec::from_iter((0..chosen.len()).filter(|&row| !chosen[row]));
            let part = Mat::from_fn(rows.len(), size, |i, j| slab[rows[i] + j * chosen.len()]);
            part.adjoint() * &part
        };
        let mut sum = Mat::<T>::zeros(size, size);
        self.slabs
            .iter()
            .zip(chosen.chunks(SLAB_ROWS))
            .filter(|(_, chosen)| chosen.contains(&false))
            .for_each(|slab| sum += gram(slab));
        let sum = Mat::<Complex>::from_fn(size, size, |i, j| sum[(i, j)].into());
        move |ritz| 1.0 - (ritz.coefficients.adjoint() * (&sum * &ritz.coefficients)).re
    }

    /// The vector of a `ritz` value.
    pub fn vector(&self, ritz: &Ritz) -> Vec<Complex> {
        let of_slab = |slab: &Vec<T>| {
            let mut sums = vec![Complex::ZERO; slab.len() / (self.steps.len() + 1)];
            for (part, coefficient) in slab.chunks(sums.len()).zip(ritz.coefficients.iter()) {
                sums.iter_mut().zip(part).for_each(|(sum, &x)| *sum += coefficient * x.into());
            }
            sums
        };
        self.slabs.par_iter().flat_map_iter(of_slab).collect()
    }
}

pub(crate) fn norm<T: Scalar>(vector: &[T]) -> f64 {
    faer::ColRef::from_slice(vector).norm_l2()
}
