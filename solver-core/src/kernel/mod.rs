//! The kernels: all the work that a device does, written once for every machine.
//!
//! A residual takes two passes, because elements exchange face data twice. [`Fluxes`] does all
//! that needs the neighbours' states. Then a kernel that starts from [`Rate`] adds the
//! neighbours' viscous fluxes and uses the result at once.

mod combine;
mod converged;
mod faces;
mod fluxes;
mod gradient;
mod pseudo;
mod rate;
mod source;

pub(crate) use combine::Combine;
pub(crate) use converged::{Collect, Energy, Precondition, Units};
pub(crate) use fluxes::Fluxes;
pub(crate) use gradient::Gradient;
pub(crate) use pseudo::{
    Controller, Defect, Measure, PseudoParameters, PseudoStage, Registers, Restrict,
};
pub(crate) use rate::{Rate, StoreRate};
pub(crate) use source::{EvaluateSource, Source};

use crate::backend::{ElementKernel, KernelVisitor, Reduction};

macro_rules! kernels {
    ($($name:ident),*) => {
        enum Any {
            $($name(Box<$name>)),*
        }

        $(impl From<$name> for Kernel {
            fn from(kernel: $name) -> Self {
                Self(Any::$name(Box::new(kernel)))
            }
        })*

        impl Kernel {
            /// The names of all kinds of kernel.
            pub const NAMES: &[&str] = &[$($name::NAME),*];

            /// Hands the kernel to `visitor` as its own type, so that each is compiled apart.
            pub fn visit<V: KernelVisitor>(&self, visitor: V) -> V::Output {
                match &self.0 {
                    $(Any::$name(kernel) => visitor.visit(&**kernel)),*
                }
            }

            /// What profiles and device code call it.
            pub fn name(&self) -> &'static str {
                match &self.0 {
                    $(Any::$name(_) => $name::NAME),*
                }
            }

            /// The order of the elements that it works on.
            pub fn order(&self) -> usize {
                match &self.0 {
                    $(Any::$name(kernel) => kernel.level.order),*
                }
            }

            /// The totals that it forms over all elements.
            pub fn totals(&self) -> Vec<Reduction> {
                match &self.0 {
                    $(Any::$name(kernel) => kernel.totals()),*
                }
            }
        }
    };
}

/// Any of the core's kernels, bound to its fields.
pub struct Kernel(Any);

kernels!(
    Fluxes,
    StoreRate,
    PseudoStage,
    Restrict,
    Combine,
    Gradient,
    EvaluateSource,
    Precondition,
    Collect,
    Energy
);
