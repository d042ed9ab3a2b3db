//! Orthonormal polynomials: Legendre's on the square, Dubiner's on the triangle.

use super::Shape;

/// The orthonormal Jacobi polynomial P_n^(α, β) at `x`, by its three-term recurrence.
fn jacobi(n: usize, alpha: usize, beta: usize, x: f64) -> f64 {
    let factorial = |k: usize| (1..=k).map(|i| i as f64).product::<f64>();
    let (a, b) = (alpha as f64, beta as f64);
    let mass =
        2f64.powf(a + b + 1.0) * factorial(alpha) * factorial(beta) / factorial(alpha + beta + 1);
    let (mut previous, mut value, mut last_scale) = (0.0, mass.sqrt().recip(), 0.0);
    for k in 1..=n {
        let k = k as f64;
        let h = 2.0 * k + a + b;
        let scale = 2.0 / h * (k * (k + a) * (k + b) * (k + a + b) / (h * h - 1.0)).sqrt();
        let shift = if alpha == beta { 0.0 } else { (b * b - a * a) / (h * (h - 2.0)) };
        (previous, value) = (value, ((x - shift) * value - last_scale * previous) / scale);
        last_scale = scale;
    }
    value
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
    // The square collapses onto the triangle; at the top corner any `a` gives the same values.
    let width = 1.0 - s;
    let a = if width == 0.0 { -1.0 } else { 2.0 * (1.0 + r) / width - 1.0 };
    let ([f, df], [g, dg]) = (jacobi_with_slope(i, 0, 0, a), jacobi_with_slope(j, 2 * i + 1, 0, s));
    let power = width.powi(i as i32);
    let lower_power = if i == 0 { 0.0 } else { width.powi(i as i32 - 1) };
    let d_ds = (df * (1.0 + a) - i as f64 * f) * g * lower_power + f * dg * power;
    [f * g * power, 2.0 * df * g * lower_power, d_ds].map(|x| x * std::f64::consts::SQRT_2)
}
