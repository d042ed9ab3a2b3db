//! Interval arithmetic: bounds on a formula over a whole range of its arguments.
//!
//! Samples can miss a pulse, and bounds cannot. The bounds may be too wide, but shrink with the
//! range. Rounding is ignored.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::curve::Curve;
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
    nan: Nan,
}

/// Where in the range a formula is NaN. The bounds are for its other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Nan {
    Nowhere,
    Possibly,
    Everywhere,
}

const UNBOUNDED: Interval =
    Interval { low: f64::NEG_INFINITY, high: f64::INFINITY, is_smooth: false, nan: Nan::Possibly };

/// Where the gamma function has its least positive value, for positive arguments.
const GAMMA_MINIMUM: f64 = 1.461_632_144_968_362_3;

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        if value.is_nan() {
            UNBOUNDED.with_nan(Nan::Everywhere)
        } else {
            Self::between(value, value)
        }
    }
}

impl Interval {
    /// The range of an argument.
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, is_smooth: true, nan: Nan::Nowhere }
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
        Self { low, high, is_smooth, nan: Nan::Nowhere }
    }

    fn with_nan(self, nan: Nan) -> Self {
        Self { nan: self.nan.max(nan), ..self }
    }

    fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// For a formula that switches between the two.
    fn hull(self, other: Self) -> Self {
        let nan = if self.nan == other.nan { self.nan } else { Nan::Possibly };
        Self::around(&[self.low, self.high, other.low, other.high], false).with_nan(nan)
    }

    /// For a monotonic `function` that is NaN outside the `domain`.
    fn image_within(self, function: impl Fn(f64) -> f64, domain @ [low, high]: [f64; 2]) -> Self {
        let nan = match (self.high < low || self.low > high, self.low < low || self.high > high) {
            (true, _) => Nan::Everywhere,
            (_, true) => Nan::Possibly,
            _ => Nan::Nowhere,
        };
        self.image(|x| function(x.clamp(low, high)), &domain).with_nan(nan)
    }

    /// The remainder after a division whose quotient is rounded by `rounding`.
    fn remainder(self, divisor: Self, rounding: Function) -> Self {
        let limit = Real::abs(divisor).high;
        let (quotient, nan) = ((self / divisor).call(rounding), self.nan.max(divisor.nan));
        if quotient.is_point() && self.is_bounded() {
            return (self - divisor * quotient).with_nan(nan);
        }
        let is_signed = rounding == Function::Trunc;
        let low = if is_signed && self.low >= 0.0 { 0.0 } else { -limit };
        let is_defined = self.is_bounded() && !divisor.holds(0.0);
        Self::around(&[low, limit], false).with_nan(if is_defined { nan } else { Nan::Possibly })
    }

    fn power(self, exponent: Self) -> Self {
        let is_whole = exponent.low.fract() == 0.0 || exponent.low.is_infinite();
        let power = match exponent.is_point() {
            true if is_whole && exponent.low < 0.0 && self.holds(0.0) => UNBOUNDED,
            true if is_whole => self.image(|x| x.powf(exponent.low), &[0.0]),
            true if self.low == f64::NEG_INFINITY => UNBOUNDED,
            true => self.image_within(|x| x.abs().powf(exponent.low), [0.0, f64::INFINITY]),
            false if self.low < 0.0 => UNBOUNDED,
            false => self.corners(exponent, f64::powf),
        };
        // NaN⁰ and 1 to the power of NaN are 1.
        let is_one = (self.nan != Nan::Nowhere && exponent.holds(0.0))
            || (exponent.nan != Nan::Nowhere && self.holds(1.0));
        let power = power.with_nan(exponent.nan);
        if is_one { power.hull(1.0.into()) } else { power }
    }

    /// For a `function` that is monotonic on each side of 0, and smooth except perhaps at `kinks`.
    fn image(self, function: impl Fn(f64) -> f64, kinks: &[f64]) -> Self {
        let middle = if self.holds(0.0) { 0.0 } else { self.low };
        let has_kink = !self.is_point() && kinks.iter().any(|&kink| self.holds(kink));
        Self::around(&[self.low, middle, self.high].map(function), self.is_smooth && !has_kink)
            .with_nan(self.nan)
    }

    /// For a `function` that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let [a, b] = [self.low, self.high].map(|x| [other.low, other.high].map(|y| function(x, y)));
        Self::around([a, b].as_flattened(), self.is_smooth && other.is_smooth)
            .with_nan(self.nan.max(other.nan))
    }

    fn sin(self) -> Self {
        let ends = Self::around(&[self.low.sin(), self.high.sin()], self.is_smooth);
        let low = if self.holds_any(-FRAC_PI_2, TAU) { -1.0 } else { ends.low };
        let high = if self.holds_any(FRAC_PI_2, TAU) { 1.0 } else { ends.high };
        Self { low, high, ..self }.with_nan(ends.nan)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.corners(other, |a, b| a + b)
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
        let product = self.corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
        let may_be_nan = |a: Self, b: Self| a.holds(0.0) && !b.is_bounded();
        match may_be_nan(self, other) || may_be_nan(other, self) {
            true => product.with_nan(Nan::Possibly),
            false => product,
        }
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
        self.image_within(f64::sqrt, [0.0, f64::INFINITY])
    }

    fn ln(self) -> Self {
        self.call(Function::Log)
    }

    fn min(self, other: Self) -> Self {
        -Real::max(-self, -other)
    }

    fn max(self, other: Self) -> Self {
        let greater = match (self.nan, other.nan) {
            (_, Nan::Everywhere) => return self,
            (Nan::Everywhere, _) => return other,
            _ if self.low > other.high || (self.is_point() && self == other) => self,
            _ if other.low > self.high => other,
            _ => Self { is_smooth: false, ..self.corners(other, f64::max) },
        };
        // Where one is NaN, the result is the other.
        let with_fallback = |all: Self, (first, second): (Self, Self)| {
            if first.nan == Nan::Possibly { all.hull(second) } else { all }
        };
        let all = [(self, other), (other, self)].into_iter().fold(greater, with_fallback);
        Self { nan: self.nan.min(other.nan), ..all }
    }

    fn if_negative(self, then: Self, otherwise: Self) -> Self {
        match self.nan {
            Nan::Everywhere => otherwise,
            Nan::Nowhere if self.low >= 0.0 => otherwise,
            Nan::Nowhere if self.high < 0.0 => then,
            _ => then.hull(otherwise),
        }
    }

    fn look_up(self, curve: &Curve) -> Self {
        let (bounds, has_kink) = curve.bounds(self.low, self.high);
        Self::around(&bounds, self.is_smooth && !has_kink).with_nan(self.nan)
    }

    fn call(self, function: Function) -> Self {
        use Function::*;
        let plain = |x: f64| x.call(function);
        let image = match function {
            _ if self.is_point() => plain(self.low).into(),
            Sin => self.sin(),
            Cos => (self + FRAC_PI_2).sin(),
            Tan if self.holds_any(FRAC_PI_2, PI) => UNBOUNDED,
            Log | Log2 | Log10 => self.image_within(plain, [0.0, f64::INFINITY]),
            Log1p => self.image_within(plain, [-1.0, f64::INFINITY]),
            Acosh => self.image_within(plain, [1.0, f64::INFINITY]),
            Asin | Acos | Atanh => self.image_within(plain, [-1.0, 1.0]),
            Floor | Ceil | Trunc | Round | Rint => {
                let ends = [self.low, self.high].map(plain);
                Self::around(&ends, ends[0] == ends[1])
            }
            Tgamma | Lgamma if self.low <= 0.0 => UNBOUNDED,
            Tgamma | Lgamma => {
                let least = GAMMA_MINIMUM.clamp(self.low, self.high);
                Self::around(&[self.low, least, self.high].map(plain), self.is_smooth)
            }
            Cbrt => self.image(plain, &[0.0]),
            Tan | Exp | Exp2 | Expm1 | Atan | Sinh | Cosh | Tanh | Asinh | Erf | Erfc => {
                self.image(plain, &[])
            }
        };
        image.with_nan(self.nan)
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        let plain = |a: f64, b| a.call2(function, b);
        let is_number = |x: Self| x.is_point() && x.nan == Nan::Nowhere;
        match function {
            _ if is_number(self) && is_number(other) => plain(self.low, other.low).into(),
            Function2::Pow => self.power(other),
            Function2::Atan2 if self.holds(0.0) && other.low <= 0.0 => {
                Self::around(&[-PI, PI], false).with_nan(self.nan.max(other.nan))
            }
            Function2::Atan2 => self.corners(other, plain),
            Function2::Fmin => Real::min(self, other),
            Function2::Fmax => Real::max(self, other),
            Function2::Fmod => self.remainder(other, Function::Trunc),
            Function2::Remainder => self.remainder(other, Function::Rint),
        }
    }
}
