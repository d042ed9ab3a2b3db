//! The complex arithmetic that Laplace transforms need.

use std::ops::{Add, Div, Mul, Sub};

/// The real and the imaginary part.
#[derive(Clone, Copy)]
pub struct Complex(pub f64, pub f64);

impl Complex {
    pub fn abs(self) -> f64 {
        self.0.hypot(self.1)
    }

    pub fn exp(self) -> Self {
        Self(self.1.cos(), self.1.sin()) * self.0.exp()
    }

    pub fn sqrt(self) -> Self {
        Self(0.0, self.1.atan2(self.0) / 2.0).exp() * self.abs().sqrt()
    }

    /// Does not overflow in the right half-plane.
    pub fn tanh(self) -> Self {
        let decay = (self * -2.0).exp();
        (Self::from(1.0) - decay) / (decay + 1.0)
    }
}

impl From<f64> for Complex {
    fn from(real: f64) -> Self {
        Self(real, 0.0)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl<T: Into<Complex>> $name<T> for Complex {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                $result
            }
        }
    };
}

operator!(Add, add, |a, b| Self(a.0 + b.0, a.1 + b.1));
operator!(Sub, sub, |a, b| Self(a.0 - b.0, a.1 - b.1));
operator!(Mul, mul, |a, b| Self(a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0));
operator!(Div, div, |a, b| a * Self(b.0, -b.1) * b.abs().powi(-2));
