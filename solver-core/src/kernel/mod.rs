//! The kernels: all the work that a device does, written once for every machine.
//!
//! A residual takes two passes, because elements exchange face data twice. [`Fluxes`] does all
//! that needs the neighbours' states. Then a kernel that starts from [`SecondPass`] adds the
//! neighbours' viscous fluxes and uses the result at once.

mod combine;
mod faces;
mod fluxes;
mod frame;
mod gradient;
mod norms;
mod preconditioner;
mod pseudo;
mod residual;
mod scalars;
mod source;

pub(crate) use combine::{Combine, Term};
use fluxes::ARGUMENTS;
pub(crate) use fluxes::{Arguments, Fluxes};
pub(crate) use frame::MeshVelocity;
pub(crate) use gradient::Gradient;
pub(crate) use norms::{IntegrateVelocity, Norms};
pub(crate) use preconditioner::{BlockJacobi, CompleteUpdate, Precondition};
pub(crate) use pseudo::{
    Defect, FIT_DEGREE, Polynomial, PseudoChange, PseudoParameters, PseudoStage, Registers,
    Restrict, StepController,
};
pub(crate) use residual::{SecondPass, StoreResidual};
pub(crate) use scalars::Carried;
pub(crate) use source::{Coefficient, EvaluateSource, Formula, Source, SourceTerm};

use crate::backend::{ElementKernel, KernelVisitor, Machine, Reduction};

macro_rules! kernels {
    ($($name:ident),*) => {
        #[derive(Clone, PartialEq)]
        enum Any {
            $($name($name)),*
        }

        $(impl From<$name> for Kernel {
            fn from(kernel: $name) -> Self {
                Self(Any::$name(kernel))
            }
        })*

        impl Kernel {
            /// The names of all kernel types.
            pub const NAMES: &[&str] = &[$($name::NAME),*];

            /// Hands the kernel to `visitor` as its concrete type, so that each is monomorphised.
            pub fn visit<V: KernelVisitor>(&self, visitor: V) -> V::Output {
                match &self.0 {
                    $(Any::$name(kernel) => visitor.visit(kernel)),*
                }
            }

            /// The kernel's name in profiles and device code.
            pub fn name(&self) -> &'static str {
                match &self.0 {
                    $(Any::$name(_) => $name::NAME),*
                }
            }

            /// The polynomial order at which the kernel works.
            pub fn order(&self) -> usize {
                match &self.0 {
                    $(Any::$name(kernel) => kernel.level.space.order),*
                }
            }

            /// The totals that the kernel forms over all elements.
            pub fn totals(&self) -> Vec<Reduction> {
                match &self.0 {
                    $(Any::$name(kernel) => kernel.totals()),*
                }
            }
        }
    };
}

/// Any of the core's kernels, bound to its fields.
#[derive(Clone, PartialEq)]
pub struct Kernel(Any);

kernels!(
    Fluxes,
    StoreResidual,
    PseudoStage,
    Restrict,
    Combine,
    Gradient,
    EvaluateSource,
    Precondition,
    CompleteUpdate,
    Norms,
    IntegrateVelocity
);

/// The first `N` parameters of the launch.
#[inline(always)]
fn parameters<M: Machine, const N: usize>(m: &mut M) -> [M::Real; N] {
    let mut values = [m.parameter(0); N];
    for (index, value) in values.iter_mut().enumerate().skip(1) {
        *value = m.parameter(index);
    }
    values
}
