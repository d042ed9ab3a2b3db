//! Finds a mode that is roughly known, with a shift beside its eigenvalue, and then its adjoint.

use faer::Scale;

use super::{Disturbances, Inverse, Mode, Sensitivity};
use crate::error::FlowError;
use crate::linear::krylov::{Krylov, Ritz};
use crate::linear::{Complex, Scalar};

const MAX_STEPS: usize = 60;

/// The shift lies this share of the eigenvalue to its right, where fewer others are.
const OFFSET: f64 = 0.005;
/// Eigenvalues within this share of the guess count as equally near it.
const NEAR: f64 = 0.03;

/// A mode, as [`Disturbances::follow`] has found it.
pub struct Followed {
    /// The mode, with its pressure.
    pub mode: Mode,
    /// The cosine of the angle from the guess to the plane of this mode and any twin. A symmetry makes
    /// eigenvalues double, and each mesh splits such a pair in its own way.
    pub likeness: f64,
    /// Its adjoint, if that was asked for and has converged.
    pub sensitivity: Option<Sensitivity>,
}

struct Converged {
    ritz: Ritz,
    /// The Ritz value next to it.
    nearest: Option<Ritz>,
    /// Its whole state.
    state: Vec<Complex>,
}

impl Disturbances<'_> {
    /// The mode that is most like the `guess`, if it converges. A guess that has no shape gives the nearest.
    pub fn follow(&self, guess: &Mode, with_adjoint: bool) -> Result<Option<Followed>, FlowError> {
        match guess.eigenvalue.im == 0.0 {
            true => self.follow_in::<f64>(guess, with_adjoint),
            false => self.follow_in::<Complex>(guess, with_adjoint),
        }
    }

    fn follow_in<T: Scalar>(
        &self,
        guess: &Mode,
        with_adjoint: bool,
    ) -> Result<Option<Followed>, FlowError> {
        let size = self.rates.size_of(guess.eigenvalue);
        let inverse = self.inverse(T::nearest(guess.eigenvalue + OFFSET * size))?;
        let shape = Vec::from_iter(guess.values().map(T::nearest));
        let start = if shape.is_empty() { inverse.noise() } else { self.vector_of(&shape) };
        let likeness =
            |ritz: &Ritz| if shape.is_empty() { 1.0 } else { ritz.coefficients[0].norm() };
        let merit =
            |ritz: &Ritz| likeness(ritz) / ((ritz.value - guess.eigenvalue).norm() + NEAR * size);
        let Some(Converged { ritz, nearest, state }) = inverse.converge(start, false, merit)?
        else {
            return Ok(None);
        };
        let is_twin =
            |other: &Ritz| (other.value - ritz.value).norm() + other.residual < NEAR * size;
        let twin = nearest.filter(is_twin).map_or(0.0, |twin| {
            let own = &ritz.coefficients;
            let across = &twin.coefficients - own * Scale(own.adjoint() * &twin.coefficients);
            across[0].norm() / across.norm_l2()
        });
        let mode = self.mode(ritz.value, &state);
        let mut sensitivity = None;
        if with_adjoint {
            // No adjoint is orthogonal to its own mode.
            let areas = self
                .weights
                .volumes
                .values()
                .iter()
                .flat_map(|&area| std::iter::repeat_n(area, self.zeros.width()))
                .chain(std::iter::repeat(0.0));
            let start = Vec::from_iter(
                mode.values().zip(areas).map(|(x, area)| T::nearest(x.conj() * area)),
            );
            let nearness = |other: &Ritz| -(other.value - ritz.value).norm();
            let found = inverse.converge(self.vector_of(&start), true, nearness)?;
            sensitivity = found.map(|Converged { ritz: left, state, .. }| {
                let left = self.mode(left.value, &state);
                Sensitivity::new(
                    &mode,
                    &left,
                    self.equations,
                    (&self.weights.volumes, self.masses()),
                )
            });
        }
        Ok(Some(Followed { mode, likeness: likeness(&ritz).hypot(twin), sensitivity }))
    }
}

impl<T: Scalar> Inverse<'_, T> {
    /// Arnoldi's method, until the Ritz value of the greatest `merit` has converged.
    fn converge(
        &self,
        start: Vec<T>,
        transpose: bool,
        merit: impl Fn(&Ritz) -> f64,
    ) -> Result<Option<Converged>, FlowError> {
        let mut krylov = Krylov::new(start);
        // An eigenvalue may be a thousand times as sensitive as its residual, and these steps are cheap.
        let tolerance = 1e-3 * self.of.rates.tolerance();
        for step in 1..=MAX_STEPS {
            self.of.check_interrupt()?;
            krylov.step(self.shift, |vector| self.apply(vector, transpose));
            let mut others = krylov.ritz();
            others.retain(|ritz| !self.of.rates.is_symmetry(ritz));
            others.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
            let Some(best) = others.pop() else { break };
            if best.residual < tolerance
                || step == MAX_STEPS && best.residual < self.of.rates.tolerance()
            {
                // One more solve restores the pressure.
                let vector = krylov.vector(&best);
                let solved = |factor: Complex| {
                    let part = Vec::from_iter(vector.iter().map(|x| T::nearest(x / factor)));
                    self.state(&part, transpose).into_iter().map(move |x| factor * x.into())
                };
                let mut state = Vec::from_iter(solved(Complex::ONE));
                if T::IS_REAL && best.value.im != 0.0 {
                    state.iter_mut().zip(solved(Complex::I)).for_each(|(sum, term)| *sum += term);
                }
                let distance = |other: &Ritz| (other.value - best.value).norm();
                let nearest = others.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
                return Ok(Some(Converged { ritz: best, nearest, state }));
            }
        }
        Ok(None)
    }
}
