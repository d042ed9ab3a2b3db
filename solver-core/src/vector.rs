//! A short vector of values at one point, such as a state, a velocity or a normal.
//!
//! The loops here are spelled out because a closure that is not inlined loses the instruction
//! set of the SIMD kernel that calls it.

use std::ops::{Add, Index, Mul, Sub};

use crate::real::Real;

/// `N` numbers with the arithmetic of a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vector<R, const N: usize>(pub [R; N]);

impl<R: Real, const N: usize> Vector<R, N> {
    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        let mut sum = self[0] * other[0];
        for i in 1..N {
            sum = self[i].mul_add(other[i], sum);
        }
        sum
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: R) -> Self {
        self.add_product(other, Vector([factor; N]))
    }

    /// `self + other * factors`, component by component.
    #[inline(always)]
    pub fn add_product(mut self, other: Self, factors: Self) -> Self {
        for i in 0..N {
            self.0[i] = other[i].mul_add(factors[i], self[i]);
        }
        self
    }

    /// The product, component by component.
    #[inline(always)]
    pub fn times(mut self, factors: Self) -> Self {
        for i in 0..N {
            self.0[i] = self[i] * factors[i];
        }
        self
    }

    /// `other` where `test < 0`, else `self`.
    #[inline(always)]
    pub fn replaced_if_negative(mut self, test: R, other: Self) -> Self {
        for i in 0..N {
            self.0[i] = test.if_negative(other[i], self[i]);
        }
        self
    }
}

impl<R: Real> Vector<R, 2> {
    /// The vector turned anticlockwise by the angle with this cosine and sine.
    #[inline(always)]
    pub fn turned(self, [cos, sin]: [R; 2]) -> Self {
        (self * cos).add_scaled(self.perpendicular(), sin)
    }

    /// The vector turned anticlockwise by a right angle.
    #[inline(always)]
    pub fn perpendicular(self) -> Self {
        Vector([-self[1], self[0]])
    }
}

impl<R, const N: usize> Index<usize> for Vector<R, N> {
    type Output = R;

    #[inline(always)]
    fn index(&self, index: usize) -> &R {
        &self.0[index]
    }
}

impl<R: Real, const N: usize> Add for Vector<R, N> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for i in 0..N {
            self.0[i] = self[i] + other[i];
        }
        self
    }
}

impl<R: Real, const N: usize> Sub for Vector<R, N> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        for i in 0..N {
            self.0[i] = self[i] - other[i];
        }
        self
    }
}

impl<R: Real, const N: usize> Mul<R> for Vector<R, N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        self.times(Vector([factor; N]))
    }
}
