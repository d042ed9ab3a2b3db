//! A vectorised natural logarithm, as far-field boundaries evaluate several logarithms per point.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use pulp::{Simd, WithSimd};
use solver_core::backend::Scalar;

use crate::lanes::{Lanes, scalars, scalars_mut};

pub struct Logarithm<L: Lanes> {
    pub simd: L::Simd,
    pub x: L,
}

impl<L: Lanes> WithSimd for Logarithm<L> {
    type Output = L;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> L {
        let Self { simd, x } = self;
        let (mut mantissas, mut exponents) = (x.packed(), x.packed());
        for lane in 0..L::COUNT {
            // x = 2^e m with m in [√½, √2). An f64 has 52 mantissa bits and an exponent bias of
            // 1023. To convert e to a float, OR it into the bits of 2⁵² (0x433 << 52) and subtract.
            let bits = Into::<f64>::into(scalars::<L>(&mantissas)[lane]).to_bits();
            let biased = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
            let mantissa = f64::from_bits(bits.wrapping_sub(biased.wrapping_sub(1023) << 52));
            let exponent = f64::from_bits(0x433 << 52 | biased) - ((1u64 << 52) + 1023) as f64;
            scalars_mut::<L>(&mut mantissas)[lane] = Scalar::nearest(mantissa);
            scalars_mut::<L>(&mut exponents)[lane] = Scalar::nearest(exponent);
        }
        // ln m = 2 artanh z. The series, truncated after z²¹, is accurate to rounding.
        let m = L::new(simd, mantissas);
        let z = (m + -1.0) / (m + 1.0);
        let mut series = x.constant(2.0 / 21.0);
        for k in (0..10).rev() {
            series = series.mul_add(z * z, x.constant(2.0 / (2 * k + 1) as f64));
        }
        // Adding x × 0 turns the result into NaN if x is not finite.
        let value = series.mul_add(z, L::new(simd, exponents) * LN_2) + x * 0.0;
        (-x).if_negative(value, x.if_negative(x.constant(f64::NAN), x.constant(f64::NEG_INFINITY)))
    }
}

#[cfg(test)]
mod tests {
    use solver_core::real::Real;

    use super::*;
    use crate::lanes::Double;

    #[test]
    fn the_logarithm_matches_the_library() {
        let ln = |x: f64| Double::splat(pulp::Scalar::new(), x).ln().min_lane();
        for x in (-3000..3000).map(|i| 1.07f64.powi(i)).chain([1.0 + 1e-9, FRAC_1_SQRT_2]) {
            assert!((ln(x) - x.ln()).abs() <= 5e-16 * x.ln().abs(), "{x}: {}", ln(x));
        }
        assert!(ln(-1.0).is_nan());
        assert_eq!(ln(0.0), f64::NEG_INFINITY);
    }
}
