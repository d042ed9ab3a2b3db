//! Interval arithmetic: bounds on a formula over a whole range of its arguments.
//!
//! Samples can miss a pulse, and bounds cannot. The bounds may be too wide, but shrink with the
//! range. Rounding is ignored.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::real::{Function, Function2, Real};

/// The numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
    /// False if the formula may have a jump, a kink or a pole in the range.
    pub is_smooth: bool,
}

const UNBOUNDED: Interval =
    Interval { low: f64::NEG_INFINITY, high: f64::INFINITY, is_smooth: false };

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        Self::between(value, value)
    }
}

impl Interval {
    /// The range of an argument.
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, is_smooth: true }
    }

    /// Whether it holds just one number.
    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    fn holds(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// Whether it holds `first` plus some multiple of `period`.
    fn holds_any(self, first: f64, period: f64) -> bool {
        first + ((self.low - first) / period).ceil() * period <= self.high
    }

    fn around(values: &[f64], is_smooth: bool) -> Self {
        if values.iter().any(|value| value.is_nan()) {
            return UNBOUNDED;
        }
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
        Self { low, high, is_smooth }
    }

    /// For a `function` that is monotonic on each side of 0, and smooth except perhaps at `kinks`.
    fn image(self, function: impl Fn(f64) -> f64, kinks: &[f64]) -> Self {
        let middle = if self.holds(0.0) { 0.0 } else { self.low };
        let has_kink = !self.is_point() && kinks.iter().any(|&kink| self.holds(kink));
        Self::around(&[self.low, middle, self.high].map(function), self.is_smooth && !has_kink)
    }

    /// For a `function` that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let [a, b] = [self.low, self.high].map(|x| [other.low, other.high].map(|y| function(x, y)));
        Self::around([a, b].as_flattened(), self.is_smooth && other.is_smooth)
    }

    fn sin(self) -> Self {
        let ends = Self::around(&[self.low.sin(), self.high.sin()], self.is_smooth);
        let low = if self.holds_any(-FRAC_PI_2, TAU) { -1.0 } else { ends.low };
        let high = if self.holds_any(FRAC_PI_2, TAU) { 1.0 } else { ends.high };
        Self { low, high, ..self }
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sums = [self.low + other.low, self.high + other.high];
        Self::around(&sums, self.is_smooth && other.is_smooth)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }
}

impl Div for Interval {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        if other.holds(0.0) { UNBOUNDED } else { self.corners(other, |a, b| a / b) }
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }
}

impl Add<f64> for Interval {
    type Output = Self;

    fn add(self, other: f64) -> Self {
        self + Self::from(other)
    }
}

impl Mul<f64> for Interval {
    type Output = Self;

    fn mul(self, other: f64) -> Self {
        self * Self::from(other)
    }
}

impl Real for Interval {
    fn constant(self, value: f64) -> Self {
        value.into()
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    fn abs(self) -> Self {
        self.image(f64::abs, &[0.0])
    }

    fn sqrt(self) -> Self {
        self.image(|x| x.max(0.0).sqrt(), &[0.0])
    }

    fn ln(self) -> Self {
        self.image(|x| x.max(0.0).ln(), &[0.0])
    }

    fn min(self, other: Self) -> Self {
        -Real::max(-self, -other)
    }

    fn max(self, other: Self) -> Self {
        if self.low > other.high || (self.is_point() && self == other) {
            self
        } else if other.low > self.high {
            other
        } else {
            Self { is_smooth: false, ..self.corners(other, f64::max) }
        }
    }

    fn if_negative(self, then: Self, otherwise: Self) -> Self {
        match (self.low < 0.0, self.high < 0.0) {
            (true, true) => then,
            (false, _) => otherwise,
            _ => Self::around(&[then.low, then.high, otherwise.low, otherwise.high], false),
        }
    }

    fn call(self, function: Function) -> Self {
        use Function::*;
        let plain = |x: f64| x.call(function);
        match function {
            _ if self.is_point() => plain(self.low).into(),
            Sin => self.sin(),
            Cos => (self + FRAC_PI_2).sin(),
            Tan if self.holds_any(FRAC_PI_2, PI) => UNBOUNDED,
            Log10 => self.image(|x| plain(x.max(0.0)), &[0.0]),
            Asin | Acos => self.image(|x| plain(x.clamp(-1.0, 1.0)), &[-1.0, 1.0]),
            Floor | Ceil => {
                let ends = [self.low, self.high].map(plain);
                Self::around(&ends, ends[0] == ends[1])
            }
            Tan | Exp | Atan | Sinh | Cosh | Tanh => self.image(plain, &[]),
        }
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        let plain = |a: f64, b| a.call2(function, b);
        match function {
            Function2::Pow if other.is_point() => self.image(|x| plain(x, other.low), &[0.0]),
            Function2::Pow => self.corners(other, plain),
            Function2::Atan2
                if self.holds(0.0)
                    && other.low <= 0.0
                    && !(self.is_point() && other.is_point()) =>
            {
                Self::around(&[-PI, PI], false)
            }
            Function2::Atan2 => self.corners(other, plain),
        }
    }
}
