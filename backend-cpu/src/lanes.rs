//! A SIMD vector as the core's number type.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use solver_core::backend::Word;
use solver_core::real::{Function, Function2, Real};

/// One number for each element of a block.
pub trait Lanes: Real + Send + Sync + 'static {
    /// The proof that the processor has the instructions.
    type Simd: Simd;
    /// One lane.
    type Word: Word + Pod;
    /// All lanes, as they are stored.
    type Row: Pod + Send + Sync;

    /// How many there are.
    const COUNT: usize = size_of::<Self::Row>() / size_of::<Self::Word>();

    fn new(simd: Self::Simd, row: Self::Row) -> Self;
    fn splat(simd: Self::Simd, word: Self::Word) -> Self;
    fn row(self) -> Self::Row;
    /// The least of the lanes.
    fn least(self) -> f64;
}

/// A row's lanes.
#[inline(always)]
pub fn words<L: Lanes>(row: &L::Row) -> &[L::Word] {
    cast_slice(std::slice::from_ref(row))
}

/// A row's lanes, to change.
#[inline(always)]
pub fn words_mut<L: Lanes>(row: &mut L::Row) -> &mut [L::Word] {
    cast_slice_mut(std::slice::from_mut(row))
}

/// Applies a scalar function lane by lane. Only users' formulas need it.
#[inline(never)]
fn each_lane<L: Lanes>(
    mut row: L::Row,
    other: L::Row,
    function: &dyn Fn(f64, f64) -> f64,
) -> L::Row {
    for (word, &other) in words_mut::<L>(&mut row).iter_mut().zip(words::<L>(&other)) {
        *word = Word::nearest(function((*word).into(), other.into()));
    }
    row
}

/// The logarithm in vector instructions, since far fields take several at each point.
struct Logarithm<L: Lanes>(L::Simd, L);

impl<L: Lanes> Logarithm<L> {
    /// Kernels share this one copy, which keeps their compile time down.
    #[inline(never)]
    fn take(self) -> L {
        self.0.vectorize(self)
    }
}

impl<L: Lanes> WithSimd for Logarithm<L> {
    type Output = L;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> L {
        logarithm(self.0, self.1)
    }
}

#[inline(always)]
fn logarithm<L: Lanes>(simd: L::Simd, x: L) -> L {
    let (mut mantissas, mut exponents) = (x.row(), x.row());
    for lane in 0..L::COUNT {
        // x = 2^e m with m in [√½, √2); e becomes a float by way of the low bits of 2⁵².
        let bits = Into::<f64>::into(words::<L>(&mantissas)[lane]).to_bits();
        let biased = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
        let mantissa = f64::from_bits(bits.wrapping_sub(biased.wrapping_sub(1023) << 52));
        let exponent = f64::from_bits(0x433 << 52 | biased) - ((1u64 << 52) + 1023) as f64;
        words_mut::<L>(&mut mantissas)[lane] = Word::nearest(mantissa);
        words_mut::<L>(&mut exponents)[lane] = Word::nearest(exponent);
    }
    // ln m = 2 artanh z, whose series reaches rounding by z²¹.
    let m = L::new(simd, mantissas);
    let z = (m + -1.0) / (m + 1.0);
    let mut series = x.constant(2.0 / 21.0);
    for k in (0..10).rev() {
        series = series.mul_add(z * z, x.constant(2.0 / (2 * k + 1) as f64));
    }
    let value = series.mul_add(z, L::new(simd, exponents) * LN_2) + x * 0.0;
    (-x).if_negative(value, x.if_negative(x.constant(f64::NAN), x.constant(f64::NEG_INFINITY)))
}

macro_rules! operator {
    ($name:ident, $trait:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $trait for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }
    };
    ($name:ident, $trait:ident, $method:ident) => {
        impl<S: Simd> $trait<f64> for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
}

macro_rules! lanes {
    ($name:ident, $word:ty, $row:ident, $splat:ident, $add:ident, $sub:ident, $mul:ident,
     $div:ident, $neg:ident, $mul_add:ident, $abs:ident, $sqrt:ident, $min:ident, $max:ident,
     $less:ident, $select:ident, $least:ident) => {
        /// Aligned, so that a copy on the stack does not straddle cache lines.
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        pub struct $name<S: Simd>(S, S::$row);

        operator!($name, Add, add, $add);
        operator!($name, Sub, sub, $sub);
        operator!($name, Mul, mul, $mul);
        operator!($name, Div, div, $div);
        operator!($name, Add, add);
        operator!($name, Mul, mul);

        impl<S: Simd> Neg for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0, self.0.$neg(self.1))
            }
        }

        impl<S: Simd> Lanes for $name<S> {
            type Simd = S;
            type Word = $word;
            type Row = S::$row;

            #[inline(always)]
            fn new(simd: S, row: S::$row) -> Self {
                Self(simd, row)
            }

            #[inline(always)]
            fn splat(simd: S, word: $word) -> Self {
                Self(simd, simd.$splat(word))
            }

            #[inline(always)]
            fn row(self) -> S::$row {
                self.1
            }

            #[inline(always)]
            fn least(self) -> f64 {
                self.0.$least(self.1).into()
            }
        }

        impl<S: Simd> Real for $name<S> {
            #[inline(always)]
            fn constant(self, value: f64) -> Self {
                Self::splat(self.0, Word::nearest(value))
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                Self(self.0, self.0.$mul_add(self.1, factor.1, term.1))
            }

            #[inline(always)]
            fn abs(self) -> Self {
                Self(self.0, self.0.$abs(self.1))
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(self.0, self.0.$sqrt(self.1))
            }

            #[inline(always)]
            fn ln(self) -> Self {
                Logarithm(self.0, self).take()
            }

            #[inline(always)]
            fn min(self, other: Self) -> Self {
                Self(self.0, self.0.$min(self.1, other.1))
            }

            #[inline(always)]
            fn max(self, other: Self) -> Self {
                Self(self.0, self.0.$max(self.1, other.1))
            }

            #[inline(always)]
            fn if_negative(self, then: Self, otherwise: Self) -> Self {
                let negative = self.0.$less(self.1, self.0.$splat(0.0));
                Self(self.0, self.0.$select(negative, then.1, otherwise.1))
            }

            #[inline(always)]
            fn call(self, function: Function) -> Self {
                Self(self.0, each_lane::<Self>(self.1, self.1, &|x, _| x.call(function)))
            }

            #[inline(always)]
            fn call2(self, function: Function2, other: Self) -> Self {
                Self(self.0, each_lane::<Self>(self.1, other.1, &|x, y| x.call2(function, y)))
            }
        }
    };
}

lanes! {
    Double, f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_f64s, div_f64s, neg_f64s,
    mul_add_e_f64s, abs_f64s, sqrt_f64s, min_f64s, max_f64s, less_than_f64s, select_f64s,
    reduce_min_f64s
}

lanes! {
    Single, f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_f32s, div_f32s, neg_f32s,
    mul_add_e_f32s, abs_f32s, sqrt_f32s, min_f32s, max_f32s, less_than_f32s, select_f32s,
    reduce_min_f32s
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_matches_the_library() {
        let ln = |x: f64| Double::splat(pulp::Scalar::new(), x).ln().least();
        for x in (-3000..3000).map(|i| 1.07f64.powi(i)).chain([1.0 + 1e-9, FRAC_1_SQRT_2]) {
            assert!((ln(x) - x.ln()).abs() <= 5e-16 * x.ln().abs(), "{x}: {}", ln(x));
        }
        assert!(ln(-1.0).is_nan());
        assert_eq!(ln(0.0), f64::NEG_INFINITY);
    }
}
