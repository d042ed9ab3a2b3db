//! Error control: the scales to which errors are relative, and the steps that a flow allows.
//!
//! `docs/converged.md` explains the choices.

use std::collections::BTreeMap;

use super::past::Past;
use super::scalars::ScalarScales;
use super::scheme::{ErrorEstimates, TimeScheme};
use super::signals::{KinkTest, MARGIN, Signals, Trial};
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Parameters, RmsNorm, Sizes};
use crate::error::Result;
use crate::implicit::Accuracy;
use crate::problem::Precision;
use crate::problem::given::GivenValues;
use crate::variables::NVARS;

/// The error estimate misses a small instability, which long steps would damp. So Δt is capped at
/// L/(11 (u_rms − 20 ν/L)), with no cap below a Reynolds number of 20, where flows are stable.
const STEPS_PER_LENGTH: f64 = 11.0;
const STABLE_REYNOLDS_NUMBER: f64 = 20.0;

/// Buoyancy can stir a fluid at rest. Its speed counts for this share in that cap, and errors are judged against at
/// least the second.
const BUOYANT_SHARE: f64 = 0.3;
const NEGLIGIBLE_OF_BUOYANT: f64 = 1e-3;

/// The cap is never below this share of the time since the start: by then a flow has shown its mind.
const CAP_OF_ELAPSED: f64 = 2e-3;

/// A start plans for steps of at most these many L/U and L²/ν, and of half a typical element.
const CONVECTIVE_START: f64 = 0.2;
const VISCOUS_START: f64 = 0.01;

/// No step is shortened below this share of those that the run's first start planned for.
const SHORTEST: f64 = 1e-6;

/// The iteration's error is held below the first share of the tolerance and the second of the last
/// step's error, so that it disturbs neither the estimates nor a flow that is nearly steady.
const INNER_OF_TOLERANCE: f64 = 0.2;
const INNER_OF_ERROR: f64 = 0.3;
const LEAST_INNER_ERROR: f64 = 1e-10;
const MAX_EXTRA_DIGITS: f64 = 2.0;

/// Digits are dear with the iterative solver, so for it a step's error counts as at least this share of
/// the step's change.
const INNER_OF_CHANGE: f64 = 1e-4;

/// Errors are judged against at least these shares of the speed that the given values ask for within
/// the horizon, and anywhere in the run. A flow that is slower still is as good as at rest.
const NEGLIGIBLE_OF_HORIZON: f64 = 1e-5;
const NEGLIGIBLE_OF_RUN: f64 = 1e-8;

/// The same share of U, where nothing drives a fluid whose scalars are solved for with it.
const NEGLIGIBLE_AT_REST: f64 = 1e-2;

/// Rounding changes a solve's result by about this many units in the last place.
const ROUNDING: f64 = 4.0;

/// The greatest errors of a step, and of its iteration, just after a start.
const LOOSEST: f64 = 0.3;
const LOOSEST_INNER: f64 = 1e-3;

/// An error δu in one step is an error δu L/Δt in the next pressure, and one of `VISCOUS_GRADIENT` ν δu/h
/// in the stress. That is held below this many times the tolerance.
const PRESSURE_OF_TOLERANCE: f64 = 10.0;
const VISCOUS_GRADIENT: f64 = 30.0;

/// An error δu in one step is an error δu/√(ν Δt) in the shear rate on a wall. That is held below this
/// many times the tolerance, which may lower the errors allowed by up to the second factor.
const SHEAR_OF_TOLERANCE: f64 = 6.0;
const LEAST_FOR_SHEAR: f64 = 0.004;

/// A weak wave on a strong stream has errors far below the tolerance, even as BDF amplifies it. So an
/// error must also be below a share of the step's change, which gives a period at least 18 automatic steps or 12
/// fixed ones, unless it is below the last share of the tolerance.
const ERROR_PER_CHANGE: [f64; 2] = [3e-3, 1.5e-2];
const LEAST_FOR_WAVES: f64 = 3e-3;

pub(crate) struct ControlSettings {
    pub has_fixed_steps: bool,
    pub is_iterative: bool,
    pub norm: RmsNorm,
    /// The r.m.s. error allowed in a step, relative to the flow's r.m.s. speed.
    pub tolerance: f64,
    pub precision: Precision,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
    /// The given values, without the hydrostatic pressure and as the case states them.
    pub reduced: GivenValues,
    pub stated: GivenValues,
    /// How far ahead the given values count towards the scales.
    pub horizon: f64,
    /// The start and the end of the run.
    pub span: [f64; 2],
    /// The size of a typical element.
    pub cell_size: f64,
    /// The least diffusivity of the scalars that act on the flow.
    pub diffusivity: f64,
    /// The greatest rough angular frequency of any springs.
    pub spring_frequency: f64,
}

pub(crate) struct ErrorControl {
    pub settings: ControlSettings,
    pub(super) signals: Signals,
    /// The size of the pressure in the case's formulas, whose rounding the reduced ones inherit.
    stated_pressure: f64,
    /// No error is judged against a speed below this.
    least_speed: f64,
    scalars: ScalarScales,
    pub past: Past,
}

/// An attempt, as measured.
pub(super) struct Measurement {
    sizes: Sizes,
    scalars: Vec<Sizes>,
    /// As multiples of the error allowed.
    pub errors: [f64; 3],
    /// The second of these, as a multiple of the tolerance alone.
    pub of_tolerance: f64,
}

impl ErrorControl {
    pub fn new(settings: ControlSettings) -> Self {
        let ControlSettings { ref stated, ref reduced, speed, length, span, .. } = settings;
        Self {
            signals: Signals::new(stated.clone(), [speed, length]),
            stated_pressure: stated.pressure_at(span[0]),
            least_speed: Self::least_speed(&settings),
            scalars: ScalarScales::new(reduced, span, speed),
            past: Past::default(),
            settings,
        }
    }

    fn least_speed(settings: &ControlSettings) -> f64 {
        match settings.reduced.greatest_speed(settings.span) {
            // The factors leave noise in the velocity of a fluid at rest while they solve for a scalar.
            0.0 if settings.diffusivity.is_finite() => NEGLIGIBLE_AT_REST * settings.speed,
            greatest => NEGLIGIBLE_OF_RUN * greatest,
        }
    }

    pub(super) fn set_given_values(&mut self, [stated, reduced]: [GivenValues; 2]) {
        let is_same_in_time = reduced.unsteady == self.settings.reduced.unsteady;
        (self.settings.stated, self.settings.reduced) = (stated, reduced);
        // These look through the whole run, which is too dear for each step of a control loop.
        if !is_same_in_time {
            self.least_speed = Self::least_speed(&self.settings);
            self.scalars.look_ahead(
                &self.settings.reduced,
                self.settings.span,
                self.settings.speed,
            );
        }
        self.set_speed(self.settings.speed);
    }

    pub(super) fn set_speed(&mut self, speed: f64) {
        (self.settings.speed, self.signals) =
            (speed, Signals::new(self.settings.stated.clone(), [speed, self.settings.length]));
    }

    /// Plans a start from `state` at `time`, with steps that grow to at most `longest`.
    pub(super) fn plan_start(
        &mut self,
        device: &mut Device,
        state: Field<NVARS>,
        theta: Parameters<f64>,
        [time, longest]: [f64; 2],
    ) -> Result<()> {
        let units = [self.settings.speed, self.settings.speed * theta.compressibility.sqrt()];
        self.past.note_sizes(self.settings.norm.measure(device, vec![state], [&[]; 4], units)?);
        let scalars = self.measure_scalars(device, &[state], [&[]; 4], time)?;
        self.scalars.note(&Vec::from_iter(scalars.iter().map(|&(sizes, _)| sizes)));
        let across_cell = 0.5 * self.settings.cell_size / self.settings.speed;
        let recent = if self.past.recent_step > 0.0 { self.past.recent_step } else { f64::MAX };
        let mut step =
            longest.min(across_cell).min(self.response_time(theta.viscosity)).min(recent);
        // The error of BDF4, over the first five steps.
        let weights = [-0.2, 1.0, -2.0, 2.0, -1.0, 0.2];
        let stencil: Vec<_> = (0..).map(|node| MARGIN + f64::from(node)).zip(weights).collect();
        for _ in 0..12 {
            let (scales, horizon) =
                (self.accuracy(theta, time, step), self.settings.horizon.max(5.0 * step));
            let trial = Trial {
                time,
                dt: step,
                is_start: true,
                stencil: &stencil,
                tolerance: 2.0 * self.settings.tolerance,
                horizon,
                scales,
                scalar_scales: &self.scalar_scales(time),
            };
            if self.signals.error(&trial) <= 1.0 {
                break;
            }
            step *= 0.5;
        }
        if self.past.shortest_step == 0.0 {
            self.past.shortest_step = SHORTEST * step;
        }
        (self.past.start_time, self.past.planned_step, self.past.last_error) = (time, step, 1.0);
        Ok(())
    }

    /// The longest step that can follow the flow's response to a change.
    pub(super) fn response_time(&self, viscosity: f64) -> f64 {
        let ControlSettings { speed, length, spring_frequency, .. } = self.settings;
        (CONVECTIVE_START * length / speed)
            .min(CONVECTIVE_START / spring_frequency)
            .min(VISCOUS_START * length.powi(2) / viscosity)
    }

    /// The r.m.s. of the speed and of each scalar after the last step.
    pub fn latest_sizes(&self) -> Vec<f64> {
        [&[self.past.rms_speed], &self.scalars.latest[..]].concat()
    }

    /// The r.m.s. of each scalar's rate of change in the last step.
    pub fn scalar_rates(&self) -> &[f64] {
        &self.scalars.rates
    }

    /// The size of each scalar, to which its errors in a step from `time` are relative.
    pub fn scalar_scales(&self, time: f64) -> Vec<f64> {
        let ControlSettings { ref reduced, horizon, speed, .. } = self.settings;
        if self.scalars.count() == 0 {
            Vec::new()
        } else {
            self.scalars.at(reduced, [time, horizon], speed)
        }
    }

    /// [`RmsNorm::measure`] for each scalar, with its scale.
    fn measure_scalars(
        &self,
        device: &mut Device,
        fields: &[Field<NVARS>],
        weights: [&[f64]; 4],
        time: f64,
    ) -> Result<Vec<(Sizes, f64)>> {
        let measure = |(index, scale): (usize, f64)| {
            let (norm, rough) = (
                RmsNorm { scalar: Some(index), ..self.settings.norm },
                if scale > 0.0 { scale } else { 1.0 },
            );
            norm.measure(device, fields.into(), weights, [rough; 2])
                .map(|sizes| (sizes, scale.max(sizes.rms_speed)))
        };
        self.scalar_scales(time).into_iter().enumerate().map(measure).collect()
    }

    /// The factor on the first step of a start. Its error has order 1, so a tight tolerance shortens it.
    pub(super) fn start_factor(&self) -> f64 {
        (self.settings.tolerance / 1e-5).sqrt().clamp(0.01, 1.0)
    }

    /// How many planned steps after the last start `time` lies.
    pub(super) fn age(&self, time: f64) -> f64 {
        (time - self.past.start_time) / self.past.planned_step
    }

    /// The tolerance of a step that ends at `time`. A sudden start has thin layers that no step
    /// resolves at first. Their errors fade, so until the first output they may be larger.
    fn tolerance_at(&self, time: f64) -> f64 {
        self.settings.tolerance.max(LOOSEST.min(self.settings.tolerance / self.age(time).powi(3)))
    }

    /// The factor on the error by which a step is rejected. That tolerance falls faster than a step can foresee, so
    /// after a break in mid-run, a step of `dt` need only meet the one at its start.
    pub(super) fn leniency(&self, time: f64, dt: f64) -> f64 {
        if self.past.start_time > self.settings.span[0] {
            self.tolerance_at(time + dt) / self.tolerance_at(time)
        } else {
            1.0
        }
    }

    /// The factor on the tolerance that keeps the shear on walls accurate.
    fn for_shear(&self, viscosity: f64, dt: f64) -> f64 {
        let Past { peak_wall_shear, peak_rms_speed, recent_step, planned_step, .. } = self.past;
        let layer =
            (viscosity * dt.max(recent_step).max(0.1 * planned_step)).sqrt() / self.settings.length;
        let factor = SHEAR_OF_TOLERANCE * layer * peak_wall_shear / peak_rms_speed;
        if factor > 0.0 { factor.clamp(LEAST_FOR_SHEAR, 1.0) } else { 1.0 }
    }

    /// A time just before the first kink within `span` that would fail the error test of a step of `dt`.
    pub(super) fn first_kink(&self, span: [f64; 2], dt: f64, viscosity: f64) -> Option<f64> {
        let (tolerance, usual_dt) = (self.settings.tolerance, self.past.shortest_step / SHORTEST);
        let least_share = LEAST_FOR_WAVES * tolerance * self.for_shear(viscosity, dt);
        self.signals.first_kink(span, KinkTest { dt, usual_dt, least_share, tolerance })
    }

    /// The shortest step from `time` that is worth a try.
    pub(super) fn shortest_step(&self, time: f64) -> f64 {
        self.past.shortest_step.max(1e3 * f64::EPSILON * time.abs())
    }

    /// The longest step from `time` that resolves the growth of an instability.
    pub(super) fn instability_cap(&self, viscosity: f64, time: f64) -> f64 {
        let stable = |viscosity: f64| STABLE_REYNOLDS_NUMBER * viscosity / self.settings.length;
        let buoyant = self.settings.reduced.buoyant_speed_at(time)
            - stable(viscosity.min(self.settings.diffusivity));
        let excess = (self.past.rms_speed - stable(viscosity)).max(BUOYANT_SHARE * buoyant);
        let cap = if excess > 0.0 {
            self.settings.length / (STEPS_PER_LENGTH * excess)
        } else {
            f64::MAX
        };
        cap.max(CAP_OF_ELAPSED * (time - self.past.start_time))
    }

    /// The error that a step of `dt` would make in the given values, as a multiple of that allowed.
    pub(super) fn error_in_given(
        &mut self,
        scheme: &dyn TimeScheme,
        scales: Accuracy,
        time: f64,
        dt: f64,
    ) -> f64 {
        let (stencil, tolerance) = (&scheme.error_stencil(dt), 2.0 * self.tolerance_at(time + dt));
        let (is_start, horizon) = (scheme.is_starting(), self.settings.horizon);
        let scalar_scales = &self.scalar_scales(time);
        self.signals.error(&Trial {
            time,
            dt,
            is_start,
            stencil,
            tolerance,
            horizon,
            scales,
            scalar_scales,
        })
    }

    /// The factor by which the given values are about to raise the flow's speed, and the least speed
    /// against which errors are judged. Without them, a flow that starts from rest would be followed
    /// to five digits while it is still next to nothing.
    fn coming_growth(&self, time: f64, dt: f64) -> [f64; 2] {
        let buoyant = NEGLIGIBLE_OF_BUOYANT * self.settings.reduced.buoyant_speed_at(time + dt);
        if self.settings.reduced.unsteady.is_empty() {
            return [1.0, buoyant];
        }
        let delays = std::iter::successors(Some(self.settings.horizon), |delay| Some(0.5 * delay));
        let delays = delays.take(12).take_while(|&delay| delay > dt);
        let ahead =
            delays.map(|delay| self.settings.reduced.speed_at(time + delay)).fold(0.0, f64::max);
        let Past { peak_given_speed, peak_rms_speed, .. } = self.past;
        let so_far =
            self.settings.reduced.speed_at(time + dt).max(peak_given_speed).max(peak_rms_speed);
        let growth = if so_far > 0.0 { (0.5 * ahead / so_far).clamp(1.0, 1e200) } else { 1.0 };
        [
            growth,
            self.least_speed
                .max(buoyant)
                .max(NEGLIGIBLE_OF_HORIZON * ahead.min(self.settings.speed)),
        ]
    }

    /// The scales of a step of `dt` from `time`, and how closely its stages are to be solved.
    pub(super) fn accuracy(&self, theta: Parameters<f64>, time: f64, dt: f64) -> Accuracy {
        let ([growth, least], past) = (self.coming_growth(time, dt), &self.past);
        let speed = least.max(growth * past.peak_rms_speed);
        let shear = (growth * past.peak_wall_shear).clamp(0.03 * speed, speed);
        let stress = shear * theta.viscosity / self.settings.length + 1e-3 * speed * speed;
        // From rest, the solver takes its scales from the first update, which is yet to grow.
        let from_rest = if past.peak_rms_speed == 0.0 { growth } else { 1.0 };
        let tolerance =
            (from_rest * self.tolerance_at(time + dt) * self.for_shear(theta.viscosity, dt))
                .min(LOOSEST_INNER.max(self.settings.tolerance));
        let pressure = stress.max(growth * past.pressure_spread);
        let for_pressure = match self.age(time + dt) > 0.5 {
            true => {
                let per_speed = self.settings.length / dt
                    + VISCOUS_GRADIENT * theta.viscosity / self.settings.cell_size;
                PRESSURE_OF_TOLERANCE * pressure / (per_speed * speed)
            }
            false => 1.0,
        };
        let per_change = f64::from(self.settings.is_iterative) * INNER_OF_CHANGE;
        let of_change = per_change * past.last_change / (tolerance * speed);
        let wanted = (INNER_OF_ERROR * past.last_error.max(of_change))
            .min(INNER_OF_TOLERANCE)
            .min(for_pressure.max(0.01))
            * tolerance
            / 10f64.powf(past.extra_digits);
        Accuracy {
            speed,
            pressure,
            rounding: self.rounding(theta, dt, past.rms_speed, past.rms_pressure),
            errors: Some([wanted.max(LEAST_INNER_ERROR), 0.3 * tolerance]),
        }
    }

    /// The velocity that rounding causes, in itself and through the pressure.
    fn rounding(&self, theta: Parameters<f64>, dt: f64, speed: f64, pressure: f64) -> f64 {
        let speed_per_pressure =
            theta.compressibility.sqrt().recip().min(5.0 * dt / self.settings.length);
        let (on_device, in_formulas) =
            (self.settings.precision.epsilon(), f64::EPSILON * self.stated_pressure);
        ROUNDING * (on_device * speed + (on_device * pressure + in_formulas) * speed_per_pressure)
    }

    pub(super) fn measure(
        &self,
        device: &mut Device,
        estimates: ErrorEstimates,
        theta: Parameters<f64>,
        [time, dt]: [f64; 2],
    ) -> Result<Measurement> {
        let [growth, least] = self.coming_growth(time, dt);
        let known = (growth * self.past.peak_rms_speed)
            .max(least)
            .max(1e-3 * self.settings.reduced.speed_at(time + dt));
        let rough = if known > 0.0 { known } else { self.settings.speed };
        let [lower, same, higher] = estimates.weights.each_ref().map(Vec::as_slice);
        let weights = [lower, same, higher, estimates.change];
        let units = [rough, rough * theta.compressibility.sqrt()];
        let scalars = self.measure_scalars(device, &estimates.fields, weights, time)?;
        let sizes = self.settings.norm.measure(device, estimates.fields, weights, units)?;
        let speed = least.max(growth * self.past.peak_rms_speed.max(sizes.rms_speed));
        let rounding = self.rounding(theta, dt, sizes.rms_speed, sizes.rms_pressure);
        let tolerance = self.tolerance_at(time + dt) * self.for_shear(theta.viscosity, dt);
        let allowed = tolerance * speed + 4.0 * rounding;
        let [lower, same, higher, change] = sizes.combinations;
        let for_waves = match estimates.change.is_empty() || self.age(time) < 1.0 {
            true => allowed,
            false => {
                (ERROR_PER_CHANGE[usize::from(self.settings.has_fixed_steps)] * change)
                    .max(LEAST_FOR_WAVES * tolerance * speed)
                    + 4.0 * rounding
            }
        };
        let [allowed, least] = [allowed, allowed.min(for_waves)].map(|x| x.max(f64::MIN_POSITIVE));
        let (mut errors, mut of_tolerance) =
            ([lower, same, higher].map(|error| error / least), same / allowed);
        for (sizes, scale) in &scalars {
            let allowed = ((tolerance + 4.0 * ROUNDING * self.settings.precision.epsilon())
                * scale)
                .max(f64::MIN_POSITIVE);
            // `total_cmp` keeps a NaN, which fails the step.
            let worse = |so_far: f64, error: f64| {
                std::cmp::max_by(so_far.abs(), (error / allowed).abs(), f64::total_cmp)
            };
            errors = std::array::from_fn(|order| worse(errors[order], sizes.combinations[order]));
            of_tolerance = worse(of_tolerance, sizes.combinations[1]);
        }
        Ok(Measurement {
            sizes,
            scalars: scalars.iter().map(|&(sizes, _)| sizes).collect(),
            errors,
            of_tolerance,
        })
    }

    /// Takes note that a step from `time` failed its test. Errors that the iteration left may be to blame.
    pub(super) fn note_rejection(&mut self, time: f64) {
        if self.age(time) > 2.0 {
            self.past.extra_digits = MAX_EXTRA_DIGITS.min(self.past.extra_digits + 0.5);
        }
    }

    /// Takes note of an accepted step of `dt` that ended at `time`.
    pub(super) fn note_step(&mut self, measurement: &Measurement, time: f64, dt: f64) {
        self.past.note_sizes(measurement.sizes);
        self.scalars.note(&measurement.scalars);
        self.scalars.rates = measurement
            .scalars
            .iter()
            .map(|Sizes { combinations: [.., change], .. }| change / dt)
            .collect();
        // The short steps of a start say nothing of those that the flow allows.
        let memory = if self.age(time) < 10.0 { 1.0 } else { 0.9 };
        let past = &mut self.past;
        past.extra_digits *= 0.95;
        [.., past.last_change] = measurement.sizes.combinations;
        past.peak_given_speed = past.peak_given_speed.max(self.settings.reduced.speed_at(time));
        (past.last_error, past.recent_step) =
            (measurement.of_tolerance, dt.max(memory * past.recent_step));
    }

    pub(super) fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        self.past.save(scalars);
        self.scalars.save(scalars);
        self.signals.save(scalars);
    }

    pub(super) fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.past.restore(scalars);
        self.scalars.restore(scalars);
        self.signals.restore(scalars);
    }
}
