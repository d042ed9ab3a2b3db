//! A simulation in a control loop. It is the Python package's, and no part of the library's interface.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ndarray::Array2;
use solver_core::error::Warning;
use solver_core::flow::{Flow, Quantity, SavedFlow, has_reached};
use solver_core::observe::FixedSampler;
use solver_core::problem::{Boundary, Condition, Stepping};
use solver_io::case::{Case, Number};
use solver_io::mesh::MeshFile;

use super::{Error, Simulation};
use crate::console;
use crate::failure::{Failure, Result};
use crate::fields::Fields;
use crate::hardware::Hardware;
use crate::job::Options;
use crate::output::{FORCE_COLUMNS, GaugeMeter, PointFinder};
use crate::pool::Pool;
use crate::run::stability::initial_state;
use crate::run::{describe, first_warnings};

/// A duration may differ from a whole number of fixed steps by this share of one.
const STEP_TOLERANCE: f64 = 1e-7;

/// The sets of points whose weights are kept.
const MAX_SAMPLERS: usize = 8;

/// A simulation whose boundary values follow a program.
pub struct Steered {
    simulation: Simulation,
    mesh: MeshFile,
    hardware: Hardware,
    /// The threads on which to call its methods.
    pub pool: Arc<Pool>,
    /// The values that the next step is to lead to.
    pending: Option<Vec<Boundary>>,
    /// The time to which it is advancing. Without one, it takes a single step.
    goal: Option<f64>,
    /// The points that were last sampled, newest last.
    samplers: Vec<FixedSampler>,
    /// The warnings that the caller has yet to take.
    pub warnings: Vec<String>,
    /// Of a closed region's balance, and of a far field.
    has_warned: [bool; 2],
    /// It is made when it is first needed, and fitted again to new boundary values.
    meter: Option<GaugeMeter>,
    has_new_values: bool,
}

/// A state of a [`Steered`] simulation, with its boundary values.
pub struct Saved {
    flow: SavedFlow,
    pending: Option<Vec<Boundary>>,
    /// The mesh's identifier, and the case.
    source: [String; 2],
}

impl Saved {
    /// The time of the state.
    pub fn time(&self) -> f64 {
        self.flow.time()
    }
}

/// Warns of new `boundaries` that change the stream of a far field in time.
fn warn_of_far_field(flow: &Flow, boundaries: &[Boundary]) -> Option<Warning> {
    let is_changed = |(now, later): &(&Boundary, &Boundary)| {
        matches!(now.condition, Condition::FarField { .. }) && now.values != later.values
    };
    let (far, _) = flow
        .boundaries()
        .iter()
        .zip(boundaries)
        .find(is_changed)
        .filter(|_| !flow.problem().is_steady())?;
    let cause = format!(
        "the far field `{}` takes up a new stream only gradually, at a rate that depends on `scales.speed`",
        far.name
    );
    Some(far.origin.warn(cause, "to impose the stream, make the boundary an `inflow`"))
}

impl Steered {
    pub(crate) fn new(
        case: &Case,
        mesh: &Path,
        options: &Options,
        pool: Arc<Pool>,
    ) -> Result<Self> {
        let ((mesh, case), precision) =
            (describe::read_mesh_of(case, mesh)?, case.problem.precision);
        let start = initial_state(&case, &mesh, Some(options))?;
        let hardware = options.hardware.choose(&case.device, precision)?;
        console::say(format!("running on {}: {}", hardware.backend_name(), hardware.device_name()));
        let simulation = Simulation::set_up(&case, &mesh, hardware.open(precision)?, start)?;
        let (pending, goal, samplers, warnings, has_warned, meter, has_new_values) =
            Default::default();
        Ok(Self {
            simulation,
            mesh,
            hardware,
            pool,
            pending,
            goal,
            samplers,
            warnings,
            has_warned,
            meter,
            has_new_values,
        })
    }

    /// The time of the state.
    pub fn time(&self) -> f64 {
        self.simulation.time()
    }

    /// Whether the end is reached. A steady flow with new boundary values has yet to be solved.
    pub fn is_finished(&self) -> bool {
        self.simulation.is_finished()
            && !(self.simulation.case.problem.is_steady() && self.pending.is_some())
    }

    /// The backend and the device.
    pub fn hardware(&self) -> [String; 2] {
        [self.hardware.backend_name().into(), self.hardware.device_name()]
    }

    /// The flag that, while it is set, makes a step give up.
    pub fn interrupt(&self) -> Arc<AtomicBool> {
        self.simulation.flow.interrupt()
    }

    /// Notes new `values` of a boundary's keys, for the next step.
    pub fn set_boundary(&mut self, name: &str, values: &[(&str, String)]) -> Result<()> {
        let mut boundaries =
            self.pending.as_deref().unwrap_or(self.simulation.flow.boundaries()).to_vec();
        self.simulation.change(&mut boundaries, name, values).map_err(|Error(failure)| failure)?;
        self.pending = Some(boundaries);
        Ok(())
    }

    /// Prepares to advance by a `duration`, or else by a step. New values are reached in the first step, or with
    /// a `ramp` at the end.
    pub fn plan(&mut self, duration: Option<f64>, ramp: bool) -> Result<()> {
        let goal = duration.map(|duration| self.goal_after(duration)).transpose()?;
        let (is_finished, flow) = (self.is_finished(), &mut self.simulation.flow);
        let now = flow.time();
        if is_finished && !flow.problem().is_steady() {
            let cause = format!("the simulation has ended, at t = {now}");
            return Err(Failure::usage(
                cause,
                "give the case a later `time.end` and no `time.stop`, or restore a saved state",
            ));
        }
        self.goal = goal;
        flow.limit_steps(duration.unwrap_or(f64::MAX));
        let Some(boundaries) = self.pending.take() else { return Ok(()) };
        let time = flow.problem().time;
        let until = match duration {
            Some(duration) if ramp && duration.is_finite() => now + duration,
            // A ramp would make the result depend on the steps that the solver happens to choose.
            Some(_) if time.stepping == Stepping::Adaptive => now,
            _ => (now + flow.next_step()).min(time.end),
        };
        let doubts =
            [flow.check_balance(&boundaries, until)?, warn_of_far_field(flow, &boundaries)];
        for (warning, is_known) in doubts.into_iter().zip(&mut self.has_warned) {
            self.warnings.extend(
                warning
                    .filter(|_| !std::mem::replace(is_known, true))
                    .map(|warning| warning.to_string()),
            );
        }
        (self.goal, self.has_new_values) = (goal.or((until > now).then_some(until)), true);
        if time.stepping != Stepping::Steady {
            return Ok(flow.set_boundaries(boundaries, until)?);
        }
        let changed =
            flow.with_boundaries(boundaries, self.hardware.open(flow.problem().precision)?)?;
        self.replace(changed)
    }

    fn replace(&mut self, flow: Flow) -> Result<()> {
        let new = Simulation::of_flow(&self.simulation.case, &self.mesh, flow);
        Ok(std::mem::replace(&mut self.simulation, new).flow.close()?)
    }

    fn goal_after(&self, duration: f64) -> Result<f64> {
        let time = self.simulation.case.problem.time;
        let (cause, remedy) = match time.stepping {
            Stepping::Steady => ("a steady flow takes no time".into(), "solve it with one step"),
            _ if duration.is_nan() || duration <= 0.0 => {
                (format!("the duration is {duration}"), "give one above 0")
            }
            _ if self.time() + duration >= time.end => return Ok(time.end),
            Stepping::Fixed(step)
                if (duration / step - (duration / step).round().max(1.0)).abs()
                    > STEP_TOLERANCE =>
            {
                (
                    format!("{duration} is not a whole number of steps of {step}"),
                    "change one of the two, or leave `time.step` out",
                )
            }
            _ => return Ok(self.time() + duration),
        };
        Err(Failure::usage(cause, remedy))
    }

    /// Takes a step of what is planned, and returns whether more are to come.
    pub fn step(&mut self) -> Result<bool> {
        if self.simulation.is_finished() {
            return Ok(false);
        }
        // Fixed steps meet the goal by themselves, and would take its rounding for an output between two of them.
        let is_adaptive = self.simulation.case.problem.time.stepping == Stepping::Adaptive;
        let (before, by) =
            (self.time(), self.goal.filter(|_| is_adaptive).unwrap_or(f64::INFINITY));
        let report = self.simulation.step_observed(&mut [], by)?;
        self.warnings.extend(first_warnings(&self.simulation, &report));
        Ok(self.goal.is_some_and(|goal| !has_reached(self.time(), [before, goal]))
            && !self.simulation.is_finished())
    }

    /// The columns of the table of the forces with this `name`.
    pub fn forces(&mut self, name: &str) -> Result<Vec<(&'static str, f64)>> {
        let record = self.simulation.measure_forces(name).map_err(|Error(failure)| failure)?;
        Ok(FORCE_COLUMNS.iter().copied().zip(record.latest).collect())
    }

    /// The numbers that are read from the boundaries, each with its path in the summary. One that is undefined is NaN.
    pub fn boundary_values(&mut self) -> Result<Vec<(Vec<String>, f64)>> {
        let Simulation { flow, case, .. } = &mut self.simulation;
        let has_changed = std::mem::take(&mut self.has_new_values);
        // In time a passage keeps its direction, as it does in a run whose flow swings both ways.
        let is_stale = |meter: &mut GaugeMeter| {
            has_changed && (meter.passage.is_none() || case.problem.is_steady())
        };
        let stale = self.meter.take_if(is_stale).filter(|meter| meter.passage.is_some());
        let meter = self.meter.get_or_insert_with(|| {
            let mut now = case.clone();
            now.problem.boundaries = flow.boundaries().into();
            let new = GaugeMeter::new(&now, flow);
            // A fluid at rest shows no passage.
            stale.filter(|_| new.passage.is_none()).unwrap_or(new)
        });
        if has_changed {
            meter.fit_nusselt_scales(flow);
        }
        let readings = meter.read(flow)?;
        let path = |number: &Number| {
            number.path().into_iter().map(String::from).chain([number.measure.key()]).collect()
        };
        Ok(meter
            .numbers
            .iter()
            .zip(readings)
            .map(|(number, reading)| (path(number), reading.value))
            .collect())
    }

    /// The points of the case's probes with this `name`.
    pub fn probe_points(&self, name: &str) -> Result<Vec<[f64; 2]>> {
        let probes = &self.simulation.case.outputs.probes;
        let probes = self
            .simulation
            .find_named("probes", name, probes, |probes| &probes.name)
            .map_err(|Error(failure)| failure)?;
        Ok(PointFinder::new(&self.mesh.mesh).probes(probes)?)
    }

    /// The names of the columns of [`Self::sample`].
    pub fn variables(&self) -> Vec<String> {
        self.simulation.case.problem.variable_names()
    }

    /// A row for each of the `points`, which is NaN outside the fluid.
    pub fn sample(&mut self, points: &[[f64; 2]]) -> Result<Array2<f64>> {
        let flow = &mut self.simulation.flow;
        let known = self
            .samplers
            .iter()
            .position(|set| set.positions == points)
            .map(|index| self.samplers.remove(index));
        let set = known.unwrap_or_else(|| FixedSampler::new(points.into()));
        let values = set.sample(flow, Quantity::State)?;
        self.samplers.drain(..self.samplers.len().saturating_sub(MAX_SAMPLERS - 1));
        self.samplers.push(set);
        Ok(values)
    }

    /// A copy of the state.
    pub fn fields(&mut self) -> Result<Fields> {
        Fields::of_flow(&mut self.simulation.flow)
    }

    fn source(&self) -> [String; 2] {
        [self.mesh.uuid.clone(), self.simulation.case.to_toml()]
    }

    /// All that the next steps depend on.
    pub fn save(&mut self) -> Result<Saved> {
        Ok(Saved {
            flow: self.simulation.flow.save()?,
            pending: self.pending.clone(),
            source: self.source(),
        })
    }

    /// Goes back to a `saved` state. The flow is set up anew, so that nothing of its later steps is left.
    pub fn restore(&mut self, saved: &Saved) -> Result<()> {
        if saved.source != self.source() {
            let remedy =
                "restore it into a simulation of the same case, or start from `initial.snapshot`";
            return Err(Failure::usage("this state is of another case or mesh", remedy));
        }
        let case = &self.simulation.case;
        let backend = self.hardware.open(case.problem.precision)?;
        let flow = Flow::restore(self.mesh.mesh.clone(), &case.problem, backend, &saved.flow)?;
        (self.pending, self.meter) = (saved.pending.clone(), None);
        self.replace(flow)
    }

    /// Releases the device.
    pub fn close(self) -> Result<()> {
        Ok(self.simulation.flow.close()?)
    }
}
