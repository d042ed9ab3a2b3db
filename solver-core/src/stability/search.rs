//! The search for the rightmost eigenvalues, with no guess.
//!
//! A real shift s > 0 favours the whole right half-plane, and most where |λ| is near s. So one Krylov basis
//! takes a few shifts in turn, which span the flow's rates.

use super::{CONVERGED, Disturbances, Mode};
use crate::error::FlowError;
use crate::linear::Complex;
use crate::linear::krylov::{Krylov, Ritz};
use crate::nodal::Nodal;
use crate::variables::{U, V};

pub fn env(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |t| t.parse().unwrap())
}

/// The scales of a flow's eigenvalues, in units of 1/time.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// U/L, or the rate of diffusion if that is more.
    pub typical: f64,
    /// The least and the greatest shift.
    shifts: [f64; 2],
    /// U L/ν, by the size of all the walls.
    reynolds: f64,
}

impl Rates {
    /// For a flow with this `speed`, `viscosity` and `gradient`, whose walls have the `lengths` of
    /// the smallest and of all together.
    pub(crate) fn new(speed: f64, lengths: [f64; 2], viscosity: f64, gradient: &Nodal) -> Self {
        let [typical, of_walls] =
            lengths.map(|length| (speed / length).max(10.0 * viscosity / length.powi(2)));
        let mean_vorticity = |element: usize| {
            let points = gradient.matrix(element);
            (&points.column(2 * V) - &points.column(2 * U + 1)).abs().mean().unwrap_or(0.0)
        };
        let mut vorticities = Vec::from_iter((0..gradient.elements()).map(mean_vorticity));
        vorticities.sort_by(f64::total_cmp);
        let of_shear = 0.3 * vorticities[vorticities.len() * 9 / 10];
        let greatest = of_shear.min(speed * speed / (40.0 * viscosity)).max(typical);
        Self {
            typical,
            shifts: [env("LOW", 0.2) * of_walls, greatest],
            reynolds: speed * lengths[1] / viscosity,
        }
    }

    /// The size against which changes of an `eigenvalue` are measured. It is not 0 where a real one crosses.
    pub fn size_of(&self, eigenvalue: Complex) -> f64 {
        eigenvalue.norm().max(0.1 * self.shifts[0])
    }

    /// The shifts, from the least.
    fn ladder(&self) -> impl Iterator<Item = f64> {
        let [least, greatest] = self.shifts;
        let gaps = ((greatest / least).ln() / env("GAP", 8.0).ln()).ceil().clamp(1.0, 4.0);
        (0..=gaps as usize).map(move |rung| least * (greatest / least).powf(rung as f64 / gaps))
    }
}

/// What a search has found.
pub struct Spectrum {
    /// The converged eigenvalues with no negative frequency, from the right.
    pub eigenvalues: Vec<Complex>,
    /// The modes of the first of them, without their pressure.
    pub modes: Vec<Mode>,
}

impl Disturbances<'_> {
    /// Finds the rightmost eigenvalues, and the modes of the first `count`.
    pub fn search(&self, count: usize) -> Result<Spectrum, FlowError> {
        let mut krylov = None;
        let t = std::time::Instant::now();
        eprintln!("{:?} n {}", self.rates, self.entries.len());
        let mut ladder = Vec::from_iter(self.rates.ladder());
        if let Ok(t) = std::env::var("SHIFTS") {
            ladder = t.split(',').map(|x| x.parse().unwrap()).collect();
        }
        for shift in ladder {
            let inverse = self.inverse(shift)?;
            eprintln!("shift {shift} at {:?}", t.elapsed());
            let krylov = krylov.get_or_insert_with(|| Krylov::new(inverse.noise()));
            for _ in 0..env("STEPS", 50.0) as usize {
                self.check_interrupt()?;
                krylov.step(shift, |vector| inverse.apply(vector, false));
            }
            eprintln!("steps {} at {:?}", krylov.steps(), t.elapsed());
        }
        let krylov = krylov.expect("there is a shift");
        let mut found: Vec<Ritz> = krylov.ritz();
        found.retain(|ritz| ritz.value.im >= 0.0);
        found.sort_by(|a, b| b.value.re.total_cmp(&a.value.re));
        eprintln!("ritz at {:?}", t.elapsed());
        for r in found
            .iter()
            .filter(|r| r.residual < 0.1 * self.rates.typical)
            .take(env("SHOW", 8.0) as usize)
        {
            eprintln!("  {:.6} {:.1e}", r.value, r.residual / self.rates.typical);
        }
        found.retain(|ritz| ritz.residual < CONVERGED * self.rates.typical);
        let mode = |ritz: &Ritz| self.mode(ritz.value, &self.state_of(&krylov.vector(ritz)));
        let modes = found.iter().take(count).map(mode).collect();
        Ok(Spectrum { eigenvalues: found.iter().map(|ritz| ritz.value).collect(), modes })
    }
}
