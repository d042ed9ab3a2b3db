//! The search for the rightmost eigenvalues, with no guess.
//!
//! A real shift s > 0 favours the whole right half-plane, and most where |λ| is near s. So one Krylov basis
//! takes a few shifts in turn, which span the flow's rates. It keeps each until no mode can hide in its band.

use super::basis::Basis;
use super::rates::Band;
use super::{Disturbances, Inverse, Mode, Rates};
use crate::error::FlowError;
use crate::linear::Complex;
use crate::linear::krylov::{Krylov, Ritz};

/// The steps between looks at the basis, and the most to cover the bands.
const STEPS: usize = 10;
const MAX_STEPS: usize = 500;
/// A Ritz value surely grows if its residual is below this share of its growth rate. Modes that grow less than this
/// many times as fast then need not all be found.
const SURE: f64 = 0.01;
const BEYOND: f64 = 1.2;
/// A verdict allows this share of the frequency more, and this many times the residual of a converged mode.
const SLACK_OF_VERDICT: f64 = 0.01;
const RESIDUAL_OF_VERDICT: f64 = 100.0;
/// The most steps after that: for modes that are asked for, for others that may grow, and for the rest.
const MAX_LATER_STEPS: [usize; 3] = [120, 60, 20];
/// A later shift is changed if it is off by more than this factor.
const SHIFT_SLACK: f64 = 2.5;
/// It lies this share of a growth rate beyond its Ritz value, as a shift on that value makes the basis singular.
const CLEARANCE: f64 = 0.25;

/// The greatest residual, over its size, at which a Ritz value is heeded: if it may grow, and if not.
const HEEDED: [f64; 2] = [0.05, 2e-3];
/// How many Ritz values that may grow get a complex shift of their own, if they have not converged by then.
const MAX_FOLLOWED: usize = 3;

/// A damped mode belongs to the far wake unless it has this share of its weighted energy near the walls.
const LEAST_NEAR_SHARE: f64 = 0.5;

/// This many modes beyond those that are wanted are kept, as some may prove false.
const SPARE_MODES: usize = 4;

/// What a search is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// Whether any mode grows, and about how fast.
    Verdict,
    /// The leading mode, and whether a second one grows too.
    Growing,
    /// This many rightmost modes, damped or not.
    Leading(usize),
}

impl Wanted {
    fn count(self) -> usize {
        match self {
            Self::Verdict => 1,
            Self::Growing => 2,
            Self::Leading(count) => count.max(1),
        }
    }
}

/// What a search has found.
pub struct Spectrum {
    /// The scales of its eigenvalues.
    pub rates: Rates,
    /// The converged eigenvalues with no negative frequency, from the right.
    pub eigenvalues: Vec<Complex>,
    /// The modes of the first of them. They may lack their pressure, and be inexact far from the walls.
    pub modes: Vec<Mode>,
    /// Whether a mode may grow that has not converged.
    pub is_in_doubt: bool,
}

impl Spectrum {
    /// The mode of the least [`Rates::damping`].
    pub fn least_damped(&self) -> Option<&Mode> {
        let damping = |mode: &Mode| self.rates.damping(mode.eigenvalue);
        self.modes.iter().min_by(|a, b| damping(a).total_cmp(&damping(b)))
    }
}

impl Disturbances<'_> {
    /// Finds the eigenvalues that are `wanted`, and keeps the modes of the first few.
    pub fn search(&self, wanted: Wanted) -> Result<Spectrum, FlowError> {
        let kept = wanted.count() + SPARE_MODES;
        let (mut basis, mut inverse, is_complete) = self.cover(wanted)?;
        let mut later_steps = 0;
        let (converged, pending) = loop {
            let (converged, pending) = self.sorted(&basis.krylov, wanted);
            let is_worth_more = |may_grow: bool| {
                let kind = match wanted {
                    Wanted::Leading(_) => 0,
                    _ if may_grow => 1,
                    _ => 2,
                };
                later_steps < MAX_LATER_STEPS[kind]
            };
            let is_short = matches!(wanted, Wanted::Leading(count) if converged.len() < count);
            let shift = match pending.iter().find(|ritz| is_worth_more(may_grow(ritz))) {
                Some(next) => self.rates.size_of(next.value) + CLEARANCE * next.value.re.max(0.0),
                None if is_short && is_worth_more(false) => inverse.shift,
                None => break (converged, pending),
            };
            if (shift / inverse.shift).ln().abs() > SHIFT_SLACK.ln() {
                drop(inverse);
                inverse = self.inverse(shift)?;
            }
            basis.extend(&inverse, STEPS)?;
            later_steps += STEPS;
        };
        drop(inverse);
        let mode = |ritz: &Ritz| self.mode(ritz.value, &self.state_of(&basis.krylov.vector(ritz)));
        let modes = converged.iter().take(kept).map(mode).collect();
        let eigenvalues = converged.iter().map(|ritz| self.rates.rounded(ritz.value)).collect();
        let mut spectrum =
            Spectrum { rates: self.rates, eigenvalues, modes, is_in_doubt: !is_complete };
        let guesses = Vec::from_iter(
            pending
                .iter()
                .filter(|ritz| matches!(wanted, Wanted::Leading(_)) || may_grow(ritz))
                .take(MAX_FOLLOWED)
                .map(mode),
        );
        drop(basis);
        guesses.iter().try_for_each(|guess| self.add_followed(&mut spectrum, guess, kept))?;
        Ok(spectrum)
    }

    /// A basis that has been through all bands, its last shift, and whether it must hold each growing mode
    /// that is among the `wanted`.
    fn cover(&self, wanted: Wanted) -> Result<(Basis, Inverse<'_, f64>, bool), FlowError> {
        let mut bands = self.rates.bands().peekable();
        let mut inverse = self.inverse(bands.peek().expect("there are bands").shift)?;
        let (mut basis, mut growth, mut is_complete) = (Basis::new(&inverse), None, true);
        for Band { shift, frequencies } in bands {
            // A flow that is known to be unstable needs no shift for its damped modes.
            if wanted == Wanted::Verdict
                && growth.is_some_and(|growth| basis.covers(growth, &frequencies))
            {
                continue;
            } else if shift != inverse.shift {
                drop(inverse);
                inverse = self.inverse(shift)?;
            }
            is_complete &= loop {
                basis.extend(&inverse, STEPS)?;
                growth = self.last_growth(&basis.krylov, wanted).or(growth);
                let is_covered = basis.covers(growth.unwrap_or(0.0), &frequencies);
                if is_covered || basis.krylov.steps() >= MAX_STEPS || basis.krylov.is_exhausted() {
                    break is_covered;
                }
            };
        }
        Ok((basis, inverse, is_complete))
    }

    /// The growth rate of the last of the `wanted` modes, if they all grow and have nearly converged.
    fn last_growth(&self, krylov: &Krylov<f64>, wanted: Wanted) -> Option<f64> {
        let grows = |ritz: &Ritz| ritz.value.im >= 0.0 && surely_grows(ritz);
        let mut rates =
            Vec::from_iter(krylov.ritz().into_iter().filter(grows).map(|ritz| ritz.value));
        rates.sort_by(|a, b| b.re.total_cmp(&a.re));
        let slack = if wanted == Wanted::Verdict { SLACK_OF_VERDICT } else { 0.0 };
        rates.get(wanted.count() - 1).map(|value| BEYOND * value.re + slack * value.im)
    }

    /// The Ritz values that have converged, and those that may yet be among the `wanted`, each from the right.
    fn sorted(&self, krylov: &Krylov<f64>, wanted: Wanted) -> (Vec<Ritz>, Vec<Ritz>) {
        let is_near = Vec::from_iter(self.places.iter().map(|place| place.is_near));
        let (mut all, near_share) = (krylov.ritz(), krylov.share_of(&is_near));
        let is_heeded = |ritz: &Ritz| {
            ritz.residual < HEEDED[usize::from(!may_grow(ritz))] * self.rates.size_of(ritz.value)
        };
        all.retain(|ritz| {
            let grows = self.rates.grows(ritz.value) && ritz.residual < ritz.value.re;
            ritz.value.im >= 0.0
                && !self.rates.is_symmetry(ritz)
                && !self.rates.is_infinite(ritz.value)
                && is_heeded(ritz)
                && (grows || near_share(ritz) >= LEAST_NEAR_SHARE)
        });
        all.sort_by(|a, b| b.value.re.total_cmp(&a.value.re));
        let has_converged = |ritz: &Ritz| {
            let factor = if wanted == Wanted::Verdict && surely_grows(ritz) {
                RESIDUAL_OF_VERDICT
            } else {
                1.0
            };
            ritz.residual < factor * self.rates.tolerance()
        };
        let (converged, mut pending): (Vec<_>, Vec<_>) = all.into_iter().partition(has_converged);
        let last_wanted =
            converged.get(wanted.count() - 1).map_or(f64::NEG_INFINITY, |ritz| ritz.value.re);
        pending.retain(|ritz| ritz.value.re + ritz.residual > last_wanted);
        (converged, pending)
    }

    /// Adds the eigenvalue that a complex shift finds beside a `guess`, unless the `spectrum` has it.
    fn add_followed(
        &self,
        spectrum: &mut Spectrum,
        guess: &Mode,
        kept: usize,
    ) -> Result<(), FlowError> {
        let Some(found) = self
            .follow(guess, false)?
            .filter(|found| !self.rates.is_infinite(found.mode.eigenvalue))
        else {
            spectrum.is_in_doubt |= self.rates.grows(guess.eigenvalue);
            return Ok(());
        };
        let value = found.mode.eigenvalue;
        if spectrum
            .eigenvalues
            .iter()
            .all(|other| (other - value).norm() > 1e-3 * self.rates.size_of(value))
        {
            let place = spectrum.eigenvalues.partition_point(|other| other.re > value.re);
            spectrum.eigenvalues.insert(place, value);
            if place < kept {
                spectrum.modes.insert(place, found.mode);
                spectrum.modes.truncate(kept);
            }
        }
        Ok(())
    }
}

/// Once the bands are covered, a Ritz value is nearer to its eigenvalue than its residual says.
fn may_grow(ritz: &Ritz) -> bool {
    ritz.value.re + 0.25 * ritz.residual > 0.0
}

fn surely_grows(ritz: &Ritz) -> bool {
    ritz.residual < SURE * ritz.value.re
}
