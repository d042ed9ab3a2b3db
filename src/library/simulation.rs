//! A flow that a program can step, control and read.

use std::fmt::Display;

use solver_core::flow::{Flow, Quantity, Start};
use solver_core::nodal::Elements;
use solver_core::observe::FixedSampler;
use solver_core::problem::Boundary;
use solver_core::variables::{NAMES, P, U, V};
use solver_io::mesh::{MeshFile, read_mesh_for};

use super::settling::Settling;
use super::{Backend, Case, Error, RunCounters};
use crate::failure::Failure;
use crate::hardware::ChooseHardware;
use crate::output::{ForceRecord, GaugeRecord};
use crate::run::stability::initial_state;

/// A case that is being solved. Dropping the simulation releases the device.
pub struct Simulation {
    pub(super) case: solver_io::case::Case,
    pub(crate) flow: Flow,
    /// In a run, all the case's forces. In a library call, only the forces that were asked for.
    pub(crate) forces: Vec<ForceRecord>,
    pub(crate) gauges: GaugeRecord,
    pub(crate) counters: RunCounters,
    pub(crate) settling: Settling,
    warnings: Vec<String>,
}

/// Force coefficients, with the reference values of the case.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forces {
    /// The drag: along x, unless the case gives `forces.NAME.angle`.
    pub cd: f64,
    /// The lift, 90° anticlockwise from the drag.
    pub cl: f64,
    /// The anticlockwise moment.
    pub cm: f64,
}

/// The flow at a point.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The point's x and y.
    pub position: [f64; 2],
    /// The pressure, which is p/ρ unless the case gives `fluid.density`.
    pub p: f64,
    /// The velocity along x.
    pub u: f64,
    /// The velocity along y.
    pub v: f64,
}

impl Simulation {
    /// Reads the mesh, and sets the case up at its initial state.
    pub fn new(case: &Case, backend: Backend) -> Result<Self, Error> {
        let (case, path) = (&case.settings, &case.mesh);
        let set_up = || {
            let (mesh, precision) = (read_mesh_for(path, case)?, case.problem.precision);
            let start = initial_state(case, &mesh, None)?;
            let backend = backend.choose(&case.device, precision)?.open(precision)?;
            Self::set_up(case, &mesh, backend, start)
        };
        set_up().map_err(Error::new)
    }

    pub(crate) fn set_up(
        case: &solver_io::case::Case,
        mesh: &MeshFile,
        backend: Box<dyn solver_core::backend::Backend>,
        start: Start,
    ) -> Result<Self, Failure> {
        Ok(Self::of_flow(case, mesh, Flow::new(mesh.mesh.clone(), &case.problem, backend, start)?))
    }

    pub(super) fn of_flow(case: &solver_io::case::Case, mesh: &MeshFile, flow: Flow) -> Self {
        let (forces, counters, settling) = Default::default();
        Self {
            case: case.clone(),
            gauges: GaugeRecord::new(case, &flow),
            flow,
            forces,
            counters,
            settling,
            warnings: mesh.all_warnings(case),
        }
    }

    /// Adds the gauges and all the forces of the case, at the end of a step, to their histories.
    pub(super) fn record_histories(&mut self) -> Result<(), Failure> {
        self.gauges.record(&mut self.flow)?;
        for spec in &self.case.outputs.forces {
            if !self.forces.iter().any(|record| record.spec.name == spec.name) {
                self.forces.push(ForceRecord::new(spec, &self.flow)?);
            }
        }
        self.forces.iter_mut().try_for_each(|record| record.record(&mut self.flow))
    }

    /// Takes one time step, unless the simulation is finished. A steady solve is a single step.
    pub fn step(&mut self) -> Result<(), Error> {
        if self.is_finished() {
            Ok(())
        } else {
            self.step_observed(&mut [], f64::INFINITY).map(drop).map_err(Error::new)
        }
    }

    /// Steps to the case's end.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.run(&mut []).map(drop).map_err(Error::new)
    }

    /// Whether the case's end time, or its steady state, is reached.
    pub fn is_finished(&self) -> bool {
        self.flow.finished()
    }

    /// The time of the current state.
    pub fn time(&self) -> f64 {
        self.flow.time()
    }

    /// The number of steps so far that did not reach the inner solver's tolerance.
    pub fn unconverged_steps(&self) -> u64 {
        self.counters.unconverged.unwrap_or_default().steps
    }

    /// The warnings about the case and the mesh, which the command would print.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The forces that the case calls `name`: a table `[forces.NAME]`, or a wall without one.
    pub fn forces(&mut self, name: &str) -> Result<Forces, Error> {
        let [cd, cl, cm, ..] = self.measure_forces(name)?.latest;
        Ok(Forces { cd, cl, cm })
    }

    pub(super) fn measure_forces(&mut self, name: &str) -> Result<&ForceRecord, Error> {
        let spec = self.find_named("forces", name, &self.case.outputs.forces, |spec| &spec.name)?;
        let index = self.forces.iter().take_while(|record| record.spec.name != spec.name).count();
        if index == self.forces.len() {
            let record = ForceRecord::new(spec, &self.flow);
            self.forces.push(record.map_err(Error::new)?);
        }
        self.forces[index].measure(&mut self.flow).map_err(Error::new)?;
        Ok(&self.forces[index])
    }

    /// The flow at each of `points`, or `None` outside the mesh. One call with many points is
    /// cheaper than a call for each.
    pub fn sample(&mut self, points: &[[f64; 2]]) -> Result<Vec<Option<Sample>>, Error> {
        let values = FixedSampler::new(points.into())
            .sample(&mut self.flow, Quantity::State)
            .map_err(Error::new)?;
        let samples = points.iter().zip(values.outer_iter()).map(|(&position, row)| {
            (!row[P].is_nan()).then(|| Sample { position, p: row[P], u: row[U], v: row[V] })
        });
        Ok(samples.collect())
    }

    /// The flow at all solution points, in an order that depends only on the mesh and the case.
    pub fn field(&mut self) -> Result<Vec<Sample>, Error> {
        let state = self.flow.read(Quantity::State, Elements::All).map_err(Error::new)?;
        let (mesh, bases) = (&self.flow.placed_mesh(), self.flow.bases());
        let positions = mesh.elements().iter().enumerate().flat_map(|(index, element)| {
            bases[element.shape].points().iter().map(move |&at| mesh.position(index, at))
        });
        let samples = positions.zip(state.values().chunks(state.width()));
        Ok(samples
            .map(|(position, row)| Sample { position, p: row[P], u: row[U], v: row[V] })
            .collect())
    }

    /// Gives `variable` (`p`, `u` or `v`) a new value on `boundary`, from the next step on. As in
    /// the case file, the value is a number or an expression in `x`, `y`, `t` and the constants.
    ///
    /// The flow may have to jump to the new value, so the next step starts the time scheme again.
    pub fn set_boundary(
        &mut self,
        boundary: &str,
        variable: &str,
        value: impl Display,
    ) -> Result<(), Error> {
        let variable = self.find_named("variable", variable, &NAMES, |name| name)?;
        let mut boundaries = self.flow.boundaries().to_vec();
        self.change(&mut boundaries, boundary, &[(variable, value.to_string())])?;
        self.flow.set_boundaries(boundaries, self.flow.time()).map_err(Error::new)?;
        Ok(())
    }

    /// Gives each key of the boundary with this `name` its new value, among the `boundaries`.
    pub(super) fn change(
        &self,
        boundaries: &mut [Boundary],
        name: &str,
        values: &[(&str, String)],
    ) -> Result<(), Error> {
        let mut changed =
            self.find_named("boundary", name, boundaries, |boundary| &boundary.name)?.clone();
        values
            .iter()
            .try_for_each(|(key, value)| self.case.change_boundary(&mut changed, key, value))
            .map_err(Error::new)?;
        boundaries
            .iter_mut()
            .filter(|boundary| boundary.name == changed.name)
            .for_each(|boundary| boundary.clone_from(&changed));
        Ok(())
    }

    /// The item that has `name`, in any letter case. `kind` names the items in the error.
    pub(super) fn find_named<'a, T>(
        &self,
        kind: &str,
        name: &str,
        items: &'a [T],
        name_of: impl Fn(&T) -> &str,
    ) -> Result<&'a T, Error> {
        let found = items.iter().find(|item| name_of(item).to_lowercase() == name.to_lowercase());
        found.ok_or_else(|| {
            let names: Vec<_> = items.iter().map(name_of).collect();
            let cause = format!("it has no {kind} `{name}`");
            let remedy = match names.is_empty() {
                true => format!("add a table [{kind}.{name}] to the case"),
                false => format!("use one of: {}", names.join(", ")),
            };
            Error::new(self.flow.problem().origin.refuse(cause, remedy))
        })
    }
}
