//! A SIMD vector as the core's number type.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use solver_core::backend::Scalar;
use solver_core::real::{Function, Function2, Real};

use crate::logarithm::Logarithm;

/// One number for each element of a block.
pub trait Lanes: Real + Send + Sync + 'static {
    /// pulp's token, which proves that the processor has the instruction set.
    type Simd: Simd;
    /// The number in one lane.
    type Scalar: Scalar + Pod;
    /// All lanes, as a SIMD register. A field is stored as rows of this type.
    type Packed: Pod + Send + Sync;

    /// The number of lanes.
    const COUNT: usize = size_of::<Self::Packed>() / size_of::<Self::Scalar>();

    fn new(simd: Self::Simd, packed: Self::Packed) -> Self;
    fn splat(simd: Self::Simd, scalar: Self::Scalar) -> Self;
    fn packed(self) -> Self::Packed;
    fn min_lane(self) -> f64;
}

/// The lanes of a SIMD register.
#[inline(always)]
pub fn scalars<L: Lanes>(packed: &L::Packed) -> &[L::Scalar] {
    cast_slice(std::slice::from_ref(packed))
}

/// The lanes of a SIMD register, mutably.
#[inline(always)]
pub fn scalars_mut<L: Lanes>(packed: &mut L::Packed) -> &mut [L::Scalar] {
    cast_slice_mut(std::slice::from_mut(packed))
}

/// Applies a scalar function lane by lane. Only users' formulas need it.
#[inline(never)]
fn map_lanes<L: Lanes>(
    mut packed: L::Packed,
    other: L::Packed,
    f: &dyn Fn(f64, f64) -> f64,
) -> L::Packed {
    // A function of t alone has the same arguments in all lanes, and is called once.
    let mut last = None;
    for (scalar, &other) in scalars_mut::<L>(&mut packed).iter_mut().zip(scalars::<L>(&other)) {
        let [a, b]: [f64; 2] = [(*scalar).into(), other.into()];
        let bits = [a.to_bits(), b.to_bits()];
        *scalar = match last {
            Some((known, value)) if known == bits => value,
            _ => Scalar::nearest(f(a, b)),
        };
        last = Some((bits, *scalar));
    }
    packed
}

/// Runs `work` in a function that is never inlined. All kernels then share one copy of its code,
/// which keeps their compile time down.
#[inline(never)]
pub fn vectorise_outlined<S: Simd, W: WithSimd>(simd: S, work: W) -> W::Output {
    simd.vectorize(work)
}

/// Defines `method` as one instruction of pulp, applied to `self` and the other operands.
macro_rules! instruction {
    ($method:ident($($operand:ident),*) = $instruction:ident) => {
        #[inline(always)]
        fn $method(self $(, $operand: Self)*) -> Self {
            Self::new(self.simd, self.simd.$instruction(self.packed $(, $operand.packed)*))
        }
    };
}

/// Implements `a op b` for two SIMD values. The `<f64>` form broadcasts a constant `b`.
macro_rules! operator {
    ($name:ident: $trait:ident<f64>, $method:ident) => {
        impl<S: Simd> $trait<f64> for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
    ($name:ident: $trait:ident, $($definition:tt)*) => {
        impl<S: Simd> $trait for $name<S> {
            type Output = Self;

            instruction!($($definition)*);
        }
    };
}

/// Defines the SIMD number type `name` from the names of pulp's instructions for one precision.
macro_rules! lanes {
    ($name:ident, $scalar:ty, $packed:ident, $splat:ident, $add:ident, $sub:ident, $mul:ident,
     $div:ident, $neg:ident, $mul_add:ident, $abs:ident, $sqrt:ident, $min:ident, $max:ident,
     $less:ident, $equal:ident, $select:ident, $min_lane:ident) => {
        /// A SIMD number, aligned so that a copy on the stack does not straddle cache lines.
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        pub struct $name<S: Simd> {
            simd: S,
            packed: S::$packed,
        }

        operator!($name: Add, add(other) = $add);
        operator!($name: Sub, sub(other) = $sub);
        operator!($name: Mul, mul(other) = $mul);
        operator!($name: Div, div(other) = $div);
        operator!($name: Neg, neg() = $neg);
        operator!($name: Add<f64>, add);
        operator!($name: Mul<f64>, mul);

        impl<S: Simd> Lanes for $name<S> {
            type Simd = S;
            type Scalar = $scalar;
            type Packed = S::$packed;

            #[inline(always)]
            fn new(simd: S, packed: S::$packed) -> Self {
                Self { simd, packed }
            }

            #[inline(always)]
            fn splat(simd: S, scalar: $scalar) -> Self {
                Self::new(simd, simd.$splat(scalar))
            }

            #[inline(always)]
            fn packed(self) -> S::$packed {
                self.packed
            }

            #[inline(always)]
            fn min_lane(self) -> f64 {
                self.simd.$min_lane(self.packed).into()
            }
        }

        impl<S: Simd> Real for $name<S> {
            instruction!(mul_add(factor, term) = $mul_add);
            instruction!(abs() = $abs);
            instruction!(sqrt() = $sqrt);
            instruction!(min(other) = $min);
            instruction!(max(other) = $max);

            #[inline(always)]
            fn constant(self, value: f64) -> Self {
                Self::splat(self.simd, Scalar::nearest(value))
            }

            #[inline(always)]
            fn ln(self) -> Self {
                vectorise_outlined(self.simd, Logarithm { simd: self.simd, x: self })
            }

            #[inline(always)]
            fn if_negative(self, then: Self, otherwise: Self) -> Self {
                let negative = self.simd.$less(self.packed, self.simd.$splat(0.0));
                Self::new(self.simd, self.simd.$select(negative, then.packed, otherwise.packed))
            }

            #[inline(always)]
            fn call(self, function: Function) -> Self {
                let packed = map_lanes::<Self>(self.packed, self.packed, &|x, _| x.call(function));
                Self::new(self.simd, packed)
            }

            #[inline(always)]
            fn call2(self, function: Function2, other: Self) -> Self {
                if matches!(function, Function2::Fmin | Function2::Fmax) {
                    // Instruction sets differ in their minimum of a NaN, so it is replaced first.
                    let (simd, a, b) = (self.simd, self.packed, other.packed);
                    let a = simd.$select(simd.$equal(a, a), a, b);
                    let b = simd.$select(simd.$equal(b, b), b, a);
                    let is_min = function == Function2::Fmin;
                    return Self::new(simd, if is_min { simd.$min(a, b) } else { simd.$max(a, b) });
                }
                let call = |x: f64, y| x.call2(function, y);
                let packed = map_lanes::<Self>(self.packed, other.packed, &call);
                Self::new(self.simd, packed)
            }
        }
    };
}

lanes! {
    Double, f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_f64s, div_f64s, neg_f64s,
    mul_add_e_f64s, abs_f64s, sqrt_f64s, min_f64s, max_f64s, less_than_f64s, equal_f64s, select_f64s,
    reduce_min_f64s
}

lanes! {
    Single, f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_f32s, div_f32s, neg_f32s,
    mul_add_e_f32s, abs_f32s, sqrt_f32s, min_f32s, max_f32s, less_than_f32s, equal_f32s, select_f32s,
    reduce_min_f32s
}

#[cfg(test)]
mod tests {
    use solver_core::expression::Expression;

    use super::*;

    fn assert_formulas_match_the_host<L: Lanes>(simd: L::Simd, tolerance: f64) {
        let zero = L::splat(simd, Scalar::nearest(0.0));
        for (text, formula) in Expression::each_operation() {
            for pairs in Expression::awkward_arguments().chunks(L::COUNT) {
                let arguments = [0, 1].map(|index| {
                    let mut packed = zero.packed();
                    for (lane, pair) in scalars_mut::<L>(&mut packed).iter_mut().zip(pairs) {
                        *lane = Scalar::nearest(pair[index]);
                    }
                    L::new(simd, packed)
                });
                let values = formula.evaluate(&arguments).packed();
                for (&found, pair) in scalars::<L>(&values).iter().zip(pairs) {
                    let (found, expected): (f64, _) = (found.into(), formula.evaluate(pair));
                    let is_close = (found / expected - 1.0).abs() < tolerance;
                    let is_same = is_close || format!("{found:?}") == format!("{expected:?}");
                    assert!(is_same, "{simd:?}: {text} at {pair:?} is {found}, not {expected}");
                }
            }
        }
    }

    #[test]
    fn formulas_have_the_values_of_the_host_in_each_instruction_set() {
        fn check<S: Simd>(simd: S) {
            assert_formulas_match_the_host::<Double<S>>(simd, 1e-15);
            assert_formulas_match_the_host::<Single<S>>(simd, 1e-6);
        }
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().into_iter().for_each(check);
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().into_iter().for_each(check);
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().into_iter().for_each(check);
    }
}
