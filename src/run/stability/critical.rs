//! Finds the value of a key at which the leading mode's growth rate crosses 0.
//!
//! From a stable flow it steps on until a mode grows. It then follows that mode, and interpolates the key
//! as a function of the growth rate. A last search makes sure that no other mode grows there.

use serde::{Deserialize, Serialize};
use solver_core::flow::{Flow, Start};
use solver_core::linear::Complex;
use solver_core::stability::{Mode, Spectrum, Wanted};
use solver_io::case::Case;
use solver_io::mesh::MeshFile;

use super::search;
use super::steady::{SideFlow, carried};
use crate::console;
use crate::failure::{Failure, Result, Status};
use crate::job::Options;
use crate::run::Beginning;
use crate::run::describe::four_digits;

/// A step multiplies or divides the value by at most this.
const STEP_FACTOR: f64 = 1.4;
/// The most steps in each direction from a stable flow, the most flows for one mode, and the most modes.
const MAX_STEPS: usize = 14;
const MAX_FLOWS: usize = 30;
const MAX_MODES: usize = 5;
/// How often a step is halved if its flow cannot be solved, or its mode is lost.
const MAX_HALVINGS: usize = 4;

/// The relative distance between values whose growth rates must differ by more than their noise.
const SPACING: f64 = 0.02;
/// The least relative tolerance, and the most values in an interpolation.
const TOLERANCE: f64 = 1e-6;
const MAX_POINTS: usize = 4;
/// The error of a slope from another mesh, relative to itself.
const ERROR_OF_SLOPE: f64 = 0.1;
/// A growth rate is taken to bend within a change of the value by one part in this many.
const CURVATURE: f64 = 3.0;
/// Newton's last update, whose square is about the error that it leaves.
const NEWTON_TOLERANCE: f64 = 1e-4;

/// Where a mode starts to grow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Onset {
    pub value: f64,
    pub angular_frequency: f64,
    /// The derivatives of the growth rate and of the angular frequency by the value.
    pub slope: f64,
    frequency_slope: f64,
    /// The relative error that the interpolation leaves in the value and the frequency.
    pub error: f64,
    /// The value at which the flow is shown. For a real eigenvalue that is a little on the stable side, as
    /// Newton's matrix is singular at the onset.
    pub shown: f64,
}

impl Onset {
    /// About the eigenvalue of its mode where the flow is shown.
    fn eigenvalue(&self) -> Complex {
        Complex::new(self.slope * (self.shown - self.value), self.angular_frequency)
    }

    /// The index of this onset's mode among those of a flow near it.
    pub fn index_in(&self, spectrum: &Spectrum) -> Option<usize> {
        let own = self.eigenvalue();
        let distance = |&index: &usize| (spectrum.modes[index].eigenvalue - own).norm();
        let nearest = (0..spectrum.modes.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.filter(|index| distance(index) < 0.2 * spectrum.rates.typical.max(own.im))
    }
}

pub struct Tracker<'a> {
    pub case: &'a Case,
    pub key: &'a str,
    /// The mesh of the case at another value.
    pub mesh_of: &'a dyn Fn(&Case) -> Result<MeshFile>,
    /// Whether those meshes differ, so that their errors do.
    pub remeshes: bool,
    /// Of the value, relative to itself.
    pub tolerance: f64,
    pub options: &'a Options<'a>,
}

/// The newest flow of a search, and the value that it has. The first may belong to a run.
struct Place<'a> {
    value: f64,
    first: &'a mut Flow,
    later: Option<SideFlow>,
}

impl Place<'_> {
    fn flow(&mut self) -> &mut Flow {
        self.later.as_mut().map_or(self.first, |side| &mut side.flow)
    }
}

impl Tracker<'_> {
    pub fn case_at(&self, value: f64) -> Result<Case> {
        Ok(self.case.clone().with(format!("{}={value:e}", self.key))?)
    }

    /// The onset, from the case's own value and a `start`. Also returns the flow that was nearest to it.
    pub fn find_first(&self, start: Start) -> Result<(Onset, Beginning)> {
        let value = self.case.number(self.key)?;
        let other = self.case_at(value + SPACING * self.scale(value))?;
        let mesh = (self.mesh_of)(self.case)?;
        if self.case.differences(&other).is_empty() && (self.mesh_of)(&other)?.uuid == mesh.uuid {
            let cause = format!("`{}` does not change the flow", self.key);
            return Err(Failure::usage(
                cause,
                "name a number of the fluid, the boundaries or the geometry",
            ));
        }
        let mut side =
            SideFlow::from_start(&mesh.mesh, &self.case.problem, start, Some(self.options))?;
        let spectrum = search(&mut side.flow, Wanted::Growing)?;
        let mut place = Place { value, first: &mut side.flow, later: None };
        let found = match growing(&spectrum).next() {
            Some(_) => None,
            None => Some(self.step_until_unstable(&mut place, &spectrum)?),
        };
        let onset = self.settle(&mut place, found.as_ref().unwrap_or(&spectrum), None)?;
        Ok((onset, crate::run::Solution::of_flow(place.flow())?.into()))
    }

    /// The onset, from a `flow` at this `value` with its `spectrum`, given that of an `earlier` mesh or order.
    pub fn find_again(
        &self,
        value: f64,
        flow: &mut Flow,
        spectrum: &Spectrum,
        earlier: Onset,
    ) -> Result<Onset> {
        self.settle(&mut Place { value, first: flow, later: None }, spectrum, Some(earlier))
    }

    /// Follows modes to their onsets, until no other grows there.
    fn settle(
        &self,
        place: &mut Place,
        spectrum: &Spectrum,
        mut known: Option<Onset>,
    ) -> Result<Onset> {
        let mut newer = None;
        for round in 0..MAX_MODES {
            let spectrum: &Spectrum = newer.as_ref().unwrap_or(spectrum);
            let own = known.and_then(|onset| onset.index_in(spectrum));
            let other = growing(spectrum).find(|&index| Some(index) != own);
            let (mode, slope) = match (other, known) {
                (Some(index), _) => (spectrum.modes[index].clone(), None),
                (None, Some(onset)) if round > 0 => return Ok(onset),
                (None, Some(onset)) => {
                    let neutral = Mode::without_shape(onset.eigenvalue());
                    let slope = Complex::new(onset.slope, onset.frequency_slope);
                    (own.map_or(neutral, |index| spectrum.modes[index].clone()), Some(slope))
                }
                (None, None) => unreachable!("the first onset is sought from an unstable flow"),
            };
            let (searched_at, was_alone) = (place.value, growing(spectrum).count() <= 1);
            let mut onset = self.follow(place, mode, slope)?;
            let offset = if onset.angular_frequency == 0.0 {
                SPACING * self.scale(onset.value)
            } else {
                0.0
            };
            onset.shown = onset.value - offset.copysign(onset.slope);
            if was_alone
                && (onset.value - searched_at).abs() < SPACING * self.scale(onset.value) + offset
            {
                return Ok(onset);
            }
            (known, newer) = (Some(onset), Some(search(place.flow(), Wanted::Growing)?));
        }
        Err(self.failure(
            format!("other modes still grow at {}", four_digits(place.value)),
            "start from a stable flow",
        ))
    }

    /// The direction in which the least damped mode gains, and a value at which it may grow. With no such mode, the
    /// direction in which the Reynolds number does not fall.
    fn first_step(&self, place: &mut Place, spectrum: &Spectrum) -> Result<(f64, Option<f64>)> {
        let reynolds = |flow: &mut Flow| -> Result<f64> {
            Ok(flow.typical_speed()? * flow.scales().length / flow.problem().viscosity)
        };
        let (start, before, mode) = (place.value, reynolds(place.flow())?, spectrum.least_damped());
        let spacing = SPACING * self.scale(start);
        let next = recoverable(self.advance(place, start + spacing, mode))?.ok().flatten();
        let Some([from, to]) = mode.zip(next).map(|(a, b)| [a.eigenvalue, b.eigenvalue]) else {
            let falls = reynolds(place.flow())? < (1.0 - 0.25 * SPACING) * before;
            return Ok((if falls { -1.0 } else { 1.0 }, None));
        };
        let direction = (spectrum.rates.damping(from) - spectrum.rates.damping(to)).signum();
        // A growth rate bends, so the aim is well past the crossing of its tangent.
        let distance = (from.re / (to.re - from.re) * (place.value - start)).abs();
        let aim = start + direction * (1.3 * distance + spacing);
        Ok((direction, aim.is_finite().then_some(aim)))
    }

    /// Steps in the more likely direction, and if that finds nothing, in the other.
    fn step_until_unstable(&self, place: &mut Place, spectrum: &Spectrum) -> Result<Spectrum> {
        let start = place.value;
        self.tell(start, spectrum.modes.first().map(|mode| mode.eigenvalue));
        let (mut reached, mut ending) = ([start; 2], String::new());
        let (direction, mut first_aim) = self.first_step(place, spectrum)?;
        for direction in [direction, -direction] {
            (place.value, place.later) = (start, None);
            for _ in 0..MAX_STEPS {
                let aim = first_aim.take().unwrap_or(direction * f64::INFINITY);
                if let Err(failure) = recoverable(self.advance(place, aim, None))? {
                    ending = format!(
                        "; beyond {}: {}",
                        four_digits(place.value),
                        failure.message.lines().next().unwrap_or_default()
                    );
                    break;
                }
                reached = [reached[0].min(place.value), reached[1].max(place.value)];
                let spectrum = search(place.flow(), Wanted::Growing)?;
                if growing(&spectrum).next().is_some() {
                    return Ok(spectrum);
                }
                self.tell(place.value, spectrum.modes.first().map(|mode| mode.eigenvalue));
            }
        }
        let [least, greatest] = reached.map(four_digits);
        Err(self.failure(
            format!("the flow is stable from {least} to {greatest}{ending}"),
            "start from another value, or look for it with `solver sweep`",
        ))
    }

    /// Follows a `mode` of the flow at the `place` to its onset.
    fn follow(&self, place: &mut Place, mut mode: Mode, slope: Option<Complex>) -> Result<Onset> {
        if mode.parts[0].elements() == 0 {
            let found = place.flow().disturbances()?.follow(&mode, false)?;
            mode = found.ok_or_else(|| self.lost(place.value))?.mode;
        }
        let mut points = Vec::new();
        for _ in 0..MAX_FLOWS {
            if slope.is_none() {
                self.tell(place.value, Some(mode.eigenvalue));
            }
            points.push((place.value, mode.eigenvalue));
            let is_real = mode.eigenvalue.im == 0.0;
            let spacing = SPACING * self.scale(place.value);
            let next = match self.interpolate(&points, slope, is_real) {
                Some(onset) if onset.error <= self.tolerance.max(TOLERANCE) => return Ok(onset),
                Some(onset) if is_real || self.remeshes => {
                    // Beside a pitchfork, a mesh that is not symmetric bends the growth rate away from 0.
                    let offsets =
                        [0.0, 1.0, -1.0, 2.0, -2.0].into_iter().skip(usize::from(is_real));
                    let mut values = offsets.map(|offset| onset.value + offset * spacing);
                    let is_new = |value: &f64| {
                        points.iter().all(|(other, _)| (value - other).abs() > 0.5 * spacing)
                    };
                    let Some(value) = values.find(is_new) else { return Ok(onset) };
                    value
                }
                Some(onset) => onset.value,
                None => place.value - spacing * if self.remeshes { 3.0 } else { 1.0 },
            };
            mode = self.advance(place, next, Some(&mode))?.expect("a mode was given");
        }
        let [first, last] = [points[0].0, place.value].map(four_digits);
        let cause =
            format!("the leading growth rate does not cross 0 on the way from {first} to {last}");
        Err(self.failure(cause, "look at it with `solver sweep`"))
    }

    /// The onset by the `points` nearest to it, or by one point and a `slope`.
    fn interpolate(
        &self,
        points: &[(f64, Complex)],
        slope: Option<Complex>,
        is_real: bool,
    ) -> Option<Onset> {
        let mut nearest = points.to_vec();
        nearest.sort_by(|a, b| a.1.re.abs().total_cmp(&b.1.re.abs()));
        let (value, eigenvalue) = nearest[0];
        let is_apart = |(other, _): &&(f64, Complex)| {
            (other - value).abs() > 0.25 * SPACING * self.scale(value)
        };
        let secant = nearest
            .iter()
            .find(is_apart)
            .map(|(other, at_other)| (at_other - eigenvalue) / (other - value));
        let slope = secant.or(slope).filter(|slope| slope.re.is_normal())?;
        let step = -eigenvalue.re / slope.re;
        let linear = Onset {
            value: value + step,
            angular_frequency: if is_real { 0.0 } else { eigenvalue.im + step * slope.im },
            slope: slope.re,
            frequency_slope: slope.im,
            error: 1.0,
            shown: value,
        };
        let distance = |value: f64| (value - linear.value).abs() / self.scale(value);
        nearest.retain(|&(value, _)| {
            distance(value) < 10.0 * SPACING && (!is_real || distance(value) > 0.4 * SPACING)
        });
        nearest.truncate(MAX_POINTS);
        match nearest[..] {
            [(only, _)] if !is_real => {
                return Some(Onset { error: ERROR_OF_SLOPE * distance(only), ..linear });
            }
            [] | [_] => return Some(linear),
            _ => {}
        }
        let product: f64 = nearest.iter().map(|&(value, _)| CURVATURE * distance(value)).product();
        let error = product / CURVATURE;
        let mut onset = Onset { value: 0.0, angular_frequency: 0.0, error, ..linear };
        for (index, &(value, own)) in nearest.iter().enumerate() {
            let others = nearest.iter().enumerate().filter(|(other, _)| *other != index);
            let weight: f64 =
                others.map(|(_, (_, other))| other.re / (other.re - own.re)).product();
            (onset.value, onset.angular_frequency) =
                (onset.value + weight * value, onset.angular_frequency + weight * own.im);
        }
        // Noise can throw a polynomial anywhere.
        Some(if distance(onset.value) <= 2.0 * distance(value).max(SPACING) {
            onset
        } else {
            linear
        })
    }

    /// Moves the `place` towards a `value`, by as much as a step allows, and finds any `mode` there.
    fn advance(&self, place: &mut Place, value: f64, mode: Option<&Mode>) -> Result<Option<Mode>> {
        let (from, scale) = (place.value, self.scale(place.value));
        let is_towards_zero = (value - from) * from < 0.0;
        let longest =
            scale * if is_towards_zero { 1.0 - STEP_FACTOR.recip() } else { STEP_FACTOR - 1.0 };
        let mut step = (value - from).clamp(-longest, longest);
        let mut attempt = |value: f64| {
            let mut case = self.case_at(value)?;
            case.problem.inner.tolerance.get_or_insert(NEWTON_TOLERANCE);
            let mesh = (self.mesh_of)(&case)?.mesh;
            let mut side = SideFlow::from_flow(&mesh, &case.problem, place.flow(), self.options)?;
            let mut followed = None;
            if let Some(mode) = mode {
                let guess = carried(mode, place.flow(), &side.flow);
                followed = Some(
                    side.flow
                        .disturbances()?
                        .follow(&guess, false)?
                        .ok_or_else(|| self.lost(value))?
                        .mode,
                );
            }
            (place.value, place.later) = (value, Some(side));
            Ok(followed)
        };
        for _ in 0..MAX_HALVINGS {
            match recoverable(attempt(from + step))? {
                Ok(followed) => return Ok(followed),
                Err(_) => step *= 0.5,
            }
        }
        attempt(from + step).map_err(|failure: Failure| match failure.status {
            Status::Stopped => failure,
            _ => Failure::new(
                Status::Diverged,
                format!("at {} = {}: {failure}", self.key, four_digits(from + step)),
            ),
        })
    }

    /// The size against which changes of a `value` are measured. A key that starts at 0 has a unit of 1.
    pub fn scale(&self, value: f64) -> f64 {
        let start = self.case.number(self.key).unwrap_or(0.0);
        value.abs().max(if start == 0.0 { 1.0 } else { 0.0 })
    }

    fn tell(&self, value: f64, eigenvalue: Option<Complex>) {
        let growth = eigenvalue
            .map_or("stable".into(), |eigenvalue| format!("growth rate {:.3e}", eigenvalue.re));
        console::say(format!("{} = {}: {growth}", self.key, value as f32));
    }

    fn lost(&self, value: f64) -> Failure {
        self.failure(
            format!("the leading mode is lost at {}", four_digits(value)),
            "refine the mesh, or start nearer",
        )
    }

    fn failure(&self, cause: String, remedy: &str) -> Failure {
        Failure::with_help(
            Status::Diverged,
            format!("no critical value of `{}` was found: {cause}", self.key),
            remedy,
        )
    }
}

/// The indices of the modes that grow.
fn growing(spectrum: &Spectrum) -> impl Iterator<Item = usize> {
    (0..spectrum.modes.len())
        .filter(|&index| spectrum.rates.grows(spectrum.modes[index].eigenvalue))
}

/// Sets apart the failures that another value may not have.
fn recoverable<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(failure) if !matches!(failure.status, Status::Diverged | Status::BadInput) => {
            Err(failure)
        }
        other => Ok(other),
    }
}
