//! The scales of a flow's eigenvalues, from which the shifts and the tolerances follow.

use crate::linear::Complex;
use crate::linear::krylov::Ritz;
use crate::nodal::Nodal;
use crate::variables::{U, V};

/// An eigenvalue is converged once its residual is below this share of the typical rate.
const CONVERGED: f64 = 1e-6;

/// The least angular frequency, over the least shift.
const LEAST_OSCILLATION: f64 = 3e-4;

/// No eigenvalue of a flow is this many times the greatest shift.
const INFINITE: f64 = 1e4;

/// Diffusion's rate is this many ν/L².
const DIFFUSION: f64 = 10.0;
/// The least shift, over the rate of all the walls together.
const LEAST_SHIFT: f64 = 0.2;
/// A shear layer oscillates at up to half its vorticity. That is taken as the greater of its mean, weighted by
/// itself, and its value at this quantile of the elements, which shows a small part that is finely meshed.
const QUANTILE: f64 = 0.9;
/// Viscosity damps what is faster than U²/ν over this.
const LEAST_REYNOLDS: f64 = 20.0;
/// The greatest factor between two shifts, unless that makes more shifts than this.
const SHIFT_FACTOR: f64 = 7.0;
const MAX_SHIFTS: f64 = 5.0;
/// The greatest shift serves the frequencies up to this many times itself.
const BAND: f64 = 2.0;
/// The factor between the frequencies at which a search is tested, and the least of them over the least shift.
const FREQUENCY_FACTOR: f64 = 1.02;
const LEAST_FREQUENCY: f64 = 0.1;

/// A shift, and the angular frequencies that it serves.
pub(super) struct Band {
    pub shift: f64,
    pub frequencies: Vec<f64>,
}

/// Rates, in units of 1/time.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// U/L, or the rate of diffusion if that is more.
    pub typical: f64,
    /// The least and the greatest shift.
    shifts: [f64; 2],
}

impl Rates {
    /// For a flow with this `speed`, `viscosity` and `gradient`. The `lengths` are L, and that of all walls together.
    /// The `areas` of the elements fade along a wake.
    pub(crate) fn new(
        speed: f64,
        lengths: [f64; 2],
        viscosity: f64,
        gradient: &Nodal,
        areas: &[f64],
    ) -> Self {
        let [typical, of_walls] =
            lengths.map(|length| (speed / length).max(DIFFUSION * viscosity / length.powi(2)));
        let mean_vorticity = |element: usize| {
            let points = gradient.matrix(element);
            (&points.column(2 * V) - &points.column(2 * U + 1)).abs().mean().unwrap_or(0.0)
        };
        let mut vorticities = Vec::from_iter((0..gradient.elements()).map(mean_vorticity));
        let [first, second] = [1, 2].map(|power| {
            vorticities
                .iter()
                .zip(areas)
                .map(|(vorticity, area)| area * vorticity.powi(power))
                .sum::<f64>()
        });
        vorticities.sort_by(f64::total_cmp);
        let of_shear =
            vorticities[(QUANTILE * vorticities.len() as f64) as usize].max(second / first);
        let fastest = of_shear.min(speed * speed / (LEAST_REYNOLDS * viscosity));
        Self { typical, shifts: [LEAST_SHIFT * of_walls, (fastest / BAND).max(typical)] }
    }

    /// The same rates, with shifts that also serve these angular `frequencies`.
    pub(crate) fn serving(mut self, frequencies: &[f64]) -> Self {
        self.shifts[1] = frequencies.iter().copied().fold(self.shifts[1], f64::max);
        self
    }

    /// The size against which changes of an `eigenvalue` are measured. It is not 0 where a real one crosses.
    pub fn size_of(&self, eigenvalue: Complex) -> f64 {
        eigenvalue.norm().max(0.1 * self.shifts[0])
    }

    /// How much a mode decays in its own time, or in the flow's if that is shorter.
    pub fn damping(&self, eigenvalue: Complex) -> f64 {
        -eigenvalue.re / eigenvalue.norm().max(self.typical)
    }

    /// The `eigenvalue`, with no frequency if that is so low that it only tells of a double real one.
    pub(super) fn rounded(&self, eigenvalue: Complex) -> Complex {
        let is_real = eigenvalue.im.abs() < LEAST_OSCILLATION * self.shifts[0];
        if is_real { eigenvalue.re.into() } else { eigenvalue }
    }

    /// Whether the growth rate is above what the search can tell from 0.
    pub fn grows(&self, eigenvalue: Complex) -> bool {
        eigenvalue.re > self.tolerance()
    }

    /// Whether a `ritz` value cannot be told from 0, as that of a uniform stream in a periodic domain. Such a
    /// disturbance is just another steady flow, and is left out.
    pub(super) fn is_symmetry(&self, ritz: &Ritz) -> bool {
        ritz.value.norm() < ritz.residual.clamp(1e-3 * self.tolerance(), self.tolerance())
    }

    /// Whether an `eigenvalue` is one of the pressure's infinite ones, which rounding has made finite.
    pub(super) fn is_infinite(&self, eigenvalue: Complex) -> bool {
        eigenvalue.norm() > INFINITE * self.shifts[1]
    }

    /// Whether the growth rate cannot be told from 0.
    pub fn is_neutral(&self, eigenvalue: Complex) -> bool {
        eigenvalue.re.abs() <= self.tolerance()
    }

    /// The residual of a converged eigenvalue.
    pub(super) fn tolerance(&self) -> f64 {
        CONVERGED * self.typical
    }

    /// The bands, from the highest.
    pub(super) fn bands(&self) -> impl Iterator<Item = Band> {
        let [least, greatest] = self.shifts;
        let gaps = (greatest / least).log(SHIFT_FACTOR).ceil().clamp(1.0, MAX_SHIFTS - 1.0);
        let factor = (greatest / least).powf(gaps.recip());
        (0..=gaps as i32).rev().map(move |index| {
            let shift = least * factor.powi(index);
            let bottom = shift * if index == 0 { LEAST_FREQUENCY } else { factor.powf(-0.5) };
            let top = shift * if index == gaps as i32 { BAND } else { factor.sqrt() };
            let all = std::iter::successors(Some(top), |last| Some(last / FREQUENCY_FACTOR));
            Band { shift, frequencies: all.take_while(|&frequency| frequency >= bottom).collect() }
        })
    }
}
