//! Orthonormal polynomials: Legendre's on the square, Dubiner's on the triangle.

use super::Shape;

/// The constant orthonormal Jacobi polynomial P_0^(α, β).
fn first_jacobi(alpha: usize, beta: usize) -> f64 {
    let factorial = |k: usize| (1..=k).map(|i| i as f64).product::<f64>();
    let power = 2f64.powf((alpha + beta + 1) as f64);
    (power * factorial(alpha) * factorial(beta) / factorial(alpha + beta + 1)).sqrt().recip()
}

/// The shift and the scale in step `k` ≥ 1 of the three-term recurrence of P^(α, β).
fn recurrence(k: usize, alpha: usize, beta: usize) -> [f64; 2] {
    let (k, a, b) = (k as f64, alpha as f64, beta as f64);
    let h = 2.0 * k + a + b;
    let scale = 2.0 / h * (k * (k + a) * (k + b) * (k + a + b) / (h * h - 1.0)).sqrt();
    [if alpha == beta { 0.0 } else { (b * b - a * a) / (h * (h - 2.0)) }, scale]
}

/// The values at `x` of the `first` polynomial, and of those that the `steps` lead to.
fn jacobi_values(
    first: f64,
    steps: impl Iterator<Item = [f64; 2]>,
    x: f64,
) -> impl Iterator<Item = f64> {
    let (mut previous, mut value, mut last_scale) = (0.0, first, 0.0);
    std::iter::once(first).chain(steps.map(move |[shift, scale]| {
        (previous, value) = (value, ((x - shift) * value - last_scale * previous) / scale);
        last_scale = scale;
        value
    }))
}

/// The orthonormal Jacobi polynomial P_n^(α, β) at `x`.
fn jacobi(n: usize, alpha: usize, beta: usize, x: f64) -> f64 {
    let (first, steps) = (first_jacobi(alpha, beta), (1..=n).map(|k| recurrence(k, alpha, beta)));
    jacobi_values(first, steps, x).last().unwrap_or(first)
}

/// P_n^(α, β) and its derivative.
pub(super) fn jacobi_with_slope(n: usize, alpha: usize, beta: usize, x: f64) -> [f64; 2] {
    let slope = match n {
        0 => 0.0,
        _ => ((n * (n + alpha + beta + 1)) as f64).sqrt() * jacobi(n - 1, alpha + 1, beta + 1, x),
    };
    [jacobi(n, alpha, beta, x), slope]
}

/// The indices (i, j) of the modes of `order`; a mode's total degree is their sum.
pub fn mode_indices(shape: Shape, order: usize) -> Vec<(usize, usize)> {
    shape.lattice_indices(order).collect()
}

/// The indices, in the result of [`mode`], of the value, ∂/∂r and ∂/∂s.
pub(super) const VALUE: usize = 0;
pub(super) const D_DR: usize = 1;
pub(super) const D_DS: usize = 2;

/// A mode's value, ∂/∂r and ∂/∂s.
pub(super) fn mode(shape: Shape, (i, j): (usize, usize), [r, s]: [f64; 2]) -> [f64; 3] {
    if shape == Shape::Quadrilateral {
        let ([f, df], [g, dg]) = (jacobi_with_slope(i, 0, 0, r), jacobi_with_slope(j, 0, 0, s));
        return [f * g, df * g, f * dg];
    }
    let (a, width) = collapse([r, s]);
    let ([f, df], [g, dg]) = (jacobi_with_slope(i, 0, 0, a), jacobi_with_slope(j, 2 * i + 1, 0, s));
    let power = width.powi(i as i32);
    let lower_power = if i == 0 { 0.0 } else { width.powi(i as i32 - 1) };
    let d_ds = (df * (1.0 + a) - i as f64 * f) * g * lower_power + f * dg * power;
    [f * g * power, 2.0 * df * g * lower_power, d_ds].map(|x| x * std::f64::consts::SQRT_2)
}

/// The first coordinate in the square that collapses onto the triangle, and the triangle's width.
fn collapse([r, s]: [f64; 2]) -> (f64, f64) {
    let width = 1.0 - s;
    // At the top corner any coordinate gives the same values.
    (if width == 0.0 { -1.0 } else { 2.0 * (1.0 + r) / width - 1.0 }, width)
}

/// The recurrences of all the modes of one order, for their values at many points.
pub(crate) struct Modes {
    shape: Shape,
    along_r: Recurrence,
    /// For each degree along r: the recurrence along s, and the place of each mode that it gives.
    along_s: Vec<(Recurrence, Vec<usize>)>,
}

struct Recurrence {
    first: f64,
    steps: Vec<[f64; 2]>,
}

impl Recurrence {
    fn new(degree: usize, alpha: usize) -> Self {
        let steps = (1..=degree).map(|k| recurrence(k, alpha, 0)).collect();
        Self { first: first_jacobi(alpha, 0), steps }
    }

    fn values(&self, x: f64) -> impl Iterator<Item = f64> {
        jacobi_values(self.first, self.steps.iter().copied(), x)
    }
}

impl Modes {
    pub fn new(shape: Shape, order: usize) -> Self {
        let indices = mode_indices(shape, order);
        let along_s = |i: usize| {
            let places = Vec::from_iter((0..indices.len()).filter(|&k| indices[k].0 == i));
            let alpha = if shape == Shape::Triangle { 2 * i + 1 } else { 0 };
            (Recurrence::new(places.len() - 1, alpha), places)
        };
        let along_s = (0..=order).map(along_s).collect();
        Self { shape, along_r: Recurrence::new(order, 0), along_s }
    }

    /// Sets `sums` to the values `at` a point of the polynomials whose `amplitudes` have a row for each mode.
    pub fn sum(&self, at: [f64; 2], amplitudes: &[f64], sums: &mut [f64]) {
        let width = sums.len();
        sums.fill(0.0);
        self.for_each(at, |mode, value| {
            let terms = sums.iter_mut().zip(&amplitudes[mode * width..]);
            terms.for_each(|(sum, amplitude)| *sum += value * amplitude);
        });
    }

    /// Calls `visit` with each mode's place in [`mode_indices`] and its value `at` a point.
    pub fn for_each(&self, at: [f64; 2], mut visit: impl FnMut(usize, f64)) {
        let ((a, width), mut factor) = match self.shape {
            Shape::Triangle => (collapse(at), std::f64::consts::SQRT_2),
            Shape::Quadrilateral => ((at[0], 1.0), 1.0),
        };
        for (f, (along_s, places)) in self.along_r.values(a).zip(&self.along_s) {
            along_s.values(at[1]).zip(places).for_each(|(g, &place)| visit(place, factor * f * g));
            factor *= width;
        }
    }
}
