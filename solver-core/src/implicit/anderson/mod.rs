//! The `converged` stage solver: a kept preconditioner under Anderson acceleration.
//! `docs/converged.md` explains it.

mod blocks;
mod body;
mod build;
mod coarse;
mod drive;
mod edges;
mod factors;
mod iterates;
mod levels;
mod patches;
mod preconditioner;
mod stopping;
mod unknowns;
mod vertices;

use std::collections::BTreeMap;

use body::Coupling;
use build::Build;
use iterates::Iterates;
use levels::ClosedRegion;
pub(crate) use patches::Patches;
use preconditioner::Preconditioner;
use stopping::{StoppingRule, Target, Verdict, WORST_RATE};

use super::{Accuracy, CarriedFields, Diagnosis, Stage, StageError, StageSolver};
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, PointWeights};
use crate::error::Result;
use crate::linear::anderson::DEPTH;
use crate::problem::{Boundary, Condition, LinearSolver, Precision};
use crate::state::{Iteration, StepReport};
use crate::variables::NVARS;

/// The noise floor in single precision, or with PyFR's discontinuous far field, which may admit no
/// solution. A stall below the floor is accepted with a warning, as no shorter step would help.
const NOISE_FLOOR: f64 = 1e-4;

/// The noise floor in all other runs, from double-precision round-off.
const F64_NOISE_FLOOR: f64 = 1e-10;

/// γΔt stays within the first factor of the one that the preconditioner was built for, or where that
/// matters more within the second. Long solves are slow, and amplify round-off.
const RANGE: f64 = 6.0;
const STRICT_RANGE: f64 = 3.0;

/// Above this aspect ratio, rounded factors magnify the noise of single precision.
const THIN: f32 = 20.0;

/// After a start, the pressure is solved for as if it were at most this many times √ζ U.
const WAVE_SPEEDS: f64 = 3.0;

/// A rate of convergence grows by this factor with each solve that is too short to measure it.
const RATE_AGEING: f64 = 1.5;

/// Rounding changes a scalar's update by about this many units in the last place.
const SCALAR_ROUNDING: f64 = 4.0;

#[derive(Clone, Copy)]
pub(crate) struct AndersonSettings {
    /// The r.m.s. update at which a stage is converged, relative to the flow's speed.
    pub tolerance: Option<f64>,
    pub precision: Precision,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
}

pub(crate) struct AndersonSolver {
    settings: AndersonSettings,
    weights: Field<2>,
    /// The relative rounding of the state, as those weights magnify it.
    rounding: f64,
    preconditioner: Preconditioner,
    /// For each of Anderson's slots: an update, and the state that it leads to.
    updates: Vec<Field<NVARS>>,
    candidates: Vec<Field<NVARS>>,
    /// The state from which the last iteration started.
    guess: Field<NVARS>,
    closed: Vec<ClosedRegion>,
    /// The rate of convergence of the last solve.
    rate: f64,
    /// The γΔt, the iterations and the number of the solves in this step that count for the build.
    work_of_step: Option<(f64, usize, usize)>,
    /// The speed and the pressure that this step's solves have shown. From rest, there are no others.
    scales_of_step: [f64; 2],
    /// The size of each scalar, which this step's solves may have raised.
    scalar_scales: Vec<f64>,
    /// If the flow rate is set: the preconditioner's response to a unit of the force, and its flow rate.
    response: Option<(Field<NVARS>, f64)>,
    coupling: Option<Coupling>,
}

impl AndersonSolver {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        weights: &PointWeights,
        patches: Patches,
        settings: AndersonSettings,
    ) -> Result<Self> {
        let mut preconditioner =
            Preconditioner::new(device, equations, patches, [settings.speed, settings.length])?;
        let is_thin = |aspect: &f32| *aspect > THIN;
        preconditioner.needs_all_digits = settings.precision == Precision::Single
            && equations.grouped.domain.aspect_ratios.as_flattened().iter().any(is_thin);
        Ok(Self {
            settings,
            weights: weights.for_updates(device)?,
            rounding: settings.precision.epsilon() * weights.magnification(),
            preconditioner,
            updates: device.fields(DEPTH)?,
            candidates: device.fields(DEPTH)?,
            guess: device.variables()?,
            closed: ClosedRegion::all(device, equations, weights)?,
            rate: WORST_RATE,
            work_of_step: None,
            scales_of_step: [0.0; 2],
            scalar_scales: vec![0.0; equations.width() - NVARS],
            response: equations
                .constraint
                .is_some()
                .then(|| device.variables())
                .transpose()?
                .map(|field| (field, 0.0)),
            coupling: equations
                .body
                .as_ref()
                .map(|body| Coupling::new(device, body))
                .transpose()?,
        })
    }

    fn is_direct(&self) -> bool {
        self.preconditioner.patches.solver == LinearSolver::Direct
    }

    /// The pressure that changes the velocity by 1 within the stage.
    fn pressure_per_speed(&self, equations: &Equations, stage: Stage) -> f64 {
        self.settings.length / (stage.diagonal * stage.step)
            + equations.parameters.compressibility.sqrt()
    }

    fn stopping_rule(&self, equations: &Equations, stage: Stage) -> StoppingRule {
        let jumps = |b: &Boundary| matches!(b.condition, Condition::FarField { sharp: true, .. });
        let is_noisy = self.settings.precision == Precision::Single
            || equations.grouped.boundaries.iter().any(jumps);
        let target = match (self.settings.tolerance, stage.accuracy.errors) {
            (None, Some(errors)) => Target::Error(errors),
            (tolerance, _) => Target::Update(tolerance.unwrap_or(crate::problem::STAGE_TOLERANCE)),
        };
        // A tolerance that the user gives is either met or reported.
        let rounding = self.settings.tolerance.map_or(stage.accuracy.rounding, |_| 0.0);
        // With factors for another γΔt, the rate is at best that of the scaling which corrects them.
        let built_for = self.preconditioner.build.map_or(1.0, |build| build.gamma_dt);
        let mismatch = (built_for / (stage.diagonal * stage.step)).ln().abs();
        let least_rate = (0.25 * mismatch).tanh();
        StoppingRule {
            target,
            accuracy: Accuracy {
                speed: stage.accuracy.speed.max(self.scales_of_step[0]),
                pressure: stage.accuracy.pressure.max(self.scales_of_step[1]),
                rounding,
                ..stage.accuracy
            },
            pressure_per_speed: self.pressure_per_speed(equations, stage),
            most_pressure_per_speed: match stage.planned_gamma_dt {
                None => WAVE_SPEEDS * equations.parameters.compressibility.sqrt(),
                Some(_) => f64::INFINITY,
            },
            most_speed: 2.0 * self.preconditioner.speed,
            accepts_noise: self.settings.precision == Precision::Single
                && self.settings.tolerance.is_none(),
            prefers_strong: Patches::are_whole_when_strong(equations),
            noise_floor: if is_noisy { NOISE_FLOOR } else { F64_NOISE_FLOOR },
            noise: [equations.parameters.compressibility.sqrt().recip(), 1.0]
                .map(|x| x * self.rounding),
            is_exact: self.is_direct(),
            is_strong: self.preconditioner.is_strong
                || (self.is_direct() && !self.preconditioner.is_compact),

            stall_iterations: if self.is_direct() { 20 } else { 60 },
            least_rate,
            rate: (RATE_AGEING * self.rate).max(0.5 * mismatch).clamp(1e-3, WORST_RATE),
            scalars: self.scalar_scales.clone(),
            scalar_rounding: if self.settings.tolerance.is_none() {
                SCALAR_ROUNDING * self.rounding
            } else {
                0.0
            },
            sizes: Vec::new(),
        }
    }

    /// Iterates at most `limit` times, and returns whether the stage is solved. If not, its state
    /// is the better of the last iterate and the first.
    fn iterate(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        limit: usize,
        report: &mut StepReport,
    ) -> Result<bool, StageError> {
        let was_placed = self.preconditioner.is_on_device;
        self.preconditioner.place(device, equations, &self.closed)?;
        if !self.preconditioner.is_on_device {
            return Err(StageError::Interrupted);
        }
        if !was_placed {
            self.find_response(device, equations, stage)?;
        }
        self.prepare_body(device, equations, stage)?;
        let force = equations.constraint.as_ref().map_or(0.0, |held| held.force);
        device.assign(self.guess, &[stage.state.values.term()])?;
        let (mut rule, mut iterates) = (self.stopping_rule(equations, stage), Iterates::default());
        let speed = self.preconditioner.speed;
        let units = [speed, speed * equations.parameters.compressibility.sqrt()];
        let drifts = self.closed.iter_mut().map(|region| region.drift(device, self.guess, units));
        let mut drifts = drifts.collect::<Result<Vec<f64>>>()?;
        for number in 1..=limit {
            if number % 4 == 1 && device.is_interrupted()? {
                return Err(StageError::Interrupted);
            }
            let update = self.add_update(device, equations, stage, &mut iterates)?;
            // Later candidates come from a combination, which is back at the level.
            iterates.mean_pressures[0].iter_mut().zip(drifts.drain(..)).for_each(|(m, d)| *m += d);
            let verdict = rule.judge(&update);
            report.iterations.push(Iteration { number, residual: Some(rule.relative(&update)) });
            // A zero update gives no combination, but the stage has converged.
            if verdict == Verdict::Stalled
                || !(self.combine(device, equations, stage, &iterates)?
                    || verdict == Verdict::Converged)
            {
                break;
            }
            if verdict == Verdict::HarmlessStall {
                report.note_unconverged(rule.size());
            }
            if verdict != Verdict::Continue {
                (self.rate, self.scales_of_step) =
                    (rule.rate, [rule.accuracy.speed, rule.accuracy.pressure]);
                self.scalar_scales = rule.scalars;
                self.count(stage, number);
                return Ok(true);
            }
        }
        let has_improved = rule.size() < 0.1 * rule.sizes[0];
        if !has_improved {
            device.assign_state(stage.state, &[self.guess.term()])?;
            equations.constraint.iter_mut().for_each(|held| held.force = force);
        }
        Ok(false)
    }

    /// See [`Preconditioner::renew`].
    fn renew(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        state: Field<NVARS>,
        times: [f64; 2],
    ) -> Result<()> {
        self.coupling.iter_mut().for_each(|coupling| coupling.gamma_dt = 0.0);
        self.preconditioner.renew(device, equations, state, times)
    }

    /// Notes a solve's `iterations`, unless they were planned for as the price of a start.
    fn count(&mut self, stage: Stage, iterations: usize) {
        if stage.planned_gamma_dt.is_none() {
            let (_, total, solves) = self.work_of_step.unwrap_or_default();
            self.work_of_step = Some((stage.diagonal * stage.step, total + iterations, solves + 1));
        }
    }

    /// The number of iterations beyond which a solve is better off with a new preconditioner.
    fn iteration_limit(&self, build: Build) -> usize {
        if self.is_direct() { 30 } else { (60.0 + 3.0 * build.fewest.min(60.0)) as usize }
    }
}

impl StageSolver for AndersonSolver {
    fn iterates_to_tolerance(&self) -> bool {
        true
    }

    fn set_speed(&mut self, speed: f64) {
        (self.preconditioner.speed, self.preconditioner.build) = (speed, None);
    }

    fn set_scalar_scales(&mut self, scales: Vec<f64>) {
        self.scalar_scales = scales;
    }

    /// Tries the kept preconditioner, then a new one, and then the strong sort.
    fn solve(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), StageError> {
        let was_iterative = !self.is_direct();
        let (gamma_dt, was_strong) = (stage.diagonal * stage.step, self.preconditioner.is_strong);
        self.preconditioner.update_patches(device, equations);
        self.preconditioner.follow(device, stage)?;
        // Another γΔt magnifies the noise of single precision, and upsets the viscous corrections.
        let is_strict =
            self.settings.precision == Precision::Single || self.preconditioner.is_diffusive();
        let range = if is_strict { STRICT_RANGE } else { RANGE };
        // On a fast device, the slow solves of a start cost less than a second build of the blocks.
        let is_one_build = !is_strict && !self.is_direct() && stage.planned_gamma_dt.is_some();
        let ahead = range * if is_one_build { device.speed_over_host()? } else { 1.0 };
        let is_off = |build: Build| !(range.recip()..=ahead).contains(&(build.gamma_dt / gamma_dt));
        if self.preconditioner.build.is_none_or(|build| build.is_spent() || is_off(build)) {
            let mean = self.preconditioner.mean_state;
            let planned =
                stage.planned_gamma_dt.unwrap_or(gamma_dt).clamp(gamma_dt, 0.6 * ahead * gamma_dt);
            self.renew(device, equations, mean, [stage.time, planned])?;
        }
        for attempt in 0..3 {
            let build = self.preconditioner.build.expect("it was just renewed");
            let limit = if attempt < 2 { self.iteration_limit(build) } else { usize::MAX };
            if self.iterate(device, equations, stage, limit, report)? {
                return Ok(());
            }
            if attempt < 2 {
                self.preconditioner.is_strong |= attempt == 1;
                self.preconditioner.update_patches(device, equations);
                self.preconditioner.build = None;
                self.renew(device, equations, stage.state.values, [stage.time, gamma_dt])?;
            }
        }
        // A solver that has become direct stays so, also after a restart.
        let is_strong = was_strong || (was_iterative && self.is_direct());
        (self.preconditioner.is_strong, self.preconditioner.build) = (is_strong, None);
        Err(StageError::Diverged(stage.into()))
    }

    fn end_step(&mut self) {
        self.scales_of_step = [0.0; 2];
        let is_direct = self.is_direct();
        if let (Some(build), Some(work)) =
            (&mut self.preconditioner.build, self.work_of_step.take())
        {
            build.count(work, is_direct);
        }
    }

    fn diagnose(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<Diagnosis> {
        self.preconditioner.evaluate_defect(device, equations, stage, self.preconditioner.speed)?;
        let (position, _) = equations.peak(&device.read(device.scratch)?);
        Ok(Diagnosis {
            position,
            cause: "even much shorter steps did not converge",
            remedy: "check the boundary values there, and that `--inner-tol` lies above rounding",
        })
    }

    fn carried_fields(&self) -> CarriedFields {
        let Preconditioner { linearised_state, mean_state, .. } = self.preconditioner;
        let own =
            [("linearised-state".into(), linearised_state), ("mean-state".into(), mean_state)];
        own.into_iter().chain(self.coupling.iter().flat_map(Coupling::carried_fields)).collect()
    }

    fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(self.preconditioner.build.iter().flat_map(Build::saved));
        self.coupling.iter().for_each(|coupling| coupling.save(scalars));
        scalars.insert("convergence-rate".into(), self.rate);
        scalars.insert("strong-preconditioner".into(), self.preconditioner.is_strong.into());
        let levels = self.closed.iter().enumerate();
        scalars
            .extend(levels.filter_map(|(i, region)| Some((format!("level-{i}"), region.level?))));
    }

    fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.preconditioner.build = Build::restored(scalars);
        self.coupling.iter_mut().for_each(|coupling| coupling.restore(scalars));
        self.rate = scalars.get("convergence-rate").copied().unwrap_or(WORST_RATE);
        self.preconditioner.is_strong = scalars.get("strong-preconditioner") == Some(&1.0);
        for (index, region) in self.closed.iter_mut().enumerate() {
            region.level = scalars.get(&format!("level-{index}")).copied();
        }
    }
}
