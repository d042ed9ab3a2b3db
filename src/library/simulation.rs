//! A flow that a program steps, steers and reads.

use std::fmt::Display;

use solver_core::flow::{Flow, Quantity, Start};
use solver_core::mesh::Locator;
use solver_core::nodal::Elements;
use solver_core::observe::Sampler;
use solver_core::variables::{NAMES, P, U, V};
use solver_io::mesh::{MeshFile, read_mesh_for};
use solver_io::snapshot::initial_state;

use super::{Backend, Case, Error, RunCounters};
use crate::failure::Failure;
use crate::hardware::ChooseHardware;
use crate::output::{ForceRecord, OutputState};

/// A case in the course of being solved. Dropping it releases the device.
pub struct Simulation {
    case: solver_io::case::Case,
    pub(crate) flow: Flow,
    /// The forces that a run records, or that a program has asked for since a boundary changed.
    pub(crate) forces: Vec<ForceRecord>,
    pub(crate) counters: RunCounters,
    warnings: Vec<String>,
}

/// Force coefficients, with the reference values of the case.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forces {
    /// The drag, along x.
    pub cd: f64,
    /// The lift, along y.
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
    /// The pressure over the density.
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
            let start = initial_state(case, &mesh)?.map_or(Start::Initial, Start::Saved);
            Self::set_up(
                case,
                &mesh,
                backend.choose(&case.device, precision)?.open(precision)?,
                start,
            )
        };
        set_up().map_err(Error::new)
    }

    pub(crate) fn set_up(
        case: &solver_io::case::Case,
        mesh: &MeshFile,
        backend: Box<dyn solver_core::backend::Backend>,
        start: Start,
    ) -> Result<Self, Failure> {
        let flow = Flow::new(mesh.mesh.clone(), &case.problem, backend, start)?;
        let (forces, counters) = Default::default();
        Ok(Self { case: case.clone(), flow, forces, counters, warnings: mesh.all_warnings(case) })
    }

    /// Takes one step, unless it is finished. A steady case has only one.
    pub fn step(&mut self) -> Result<(), Error> {
        if self.is_finished() { Ok(()) } else { self.step_observed(&mut []).map_err(Error::new) }
    }

    /// Steps to the case's end.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.run(&mut []).map(drop).map_err(Error::new)
    }

    /// Whether it is at the case's end.
    pub fn is_finished(&self) -> bool {
        self.flow.finished()
    }

    /// The time of its state.
    pub fn time(&self) -> f64 {
        self.flow.time()
    }

    /// The steps so far that ended short of the inner solver's tolerance.
    pub fn unconverged_steps(&self) -> u64 {
        self.counters.unconverged.unwrap_or_default().steps
    }

    /// The warnings about the case and the mesh, which the command would print.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The forces that the case calls `name`: a table `[forces.NAME]`, or a wall without one.
    pub fn forces(&mut self, name: &str) -> Result<Forces, Error> {
        let all = &self.case.outputs.forces;
        let wanted = self.named("forces", name, all, |own| &own.name)?;
        let index = match self.forces.iter().position(|own| own.wanted.name == wanted.name) {
            Some(index) => index,
            None => {
                let record = ForceRecord::new(wanted, &self.flow, &OutputState::new());
                self.forces.push(record.map_err(Error::new)?);
                self.forces.len() - 1
            }
        };
        self.forces[index].measure(&mut self.flow).map_err(Error::new)?;
        let [cd, cl, cm, ..] = *self.forces[index].latest();
        Ok(Forces { cd, cl, cm })
    }

    /// The flow at each of `points`, or `None` outside the mesh. One call for many is cheaper than
    /// many calls.
    pub fn sample(&mut self, points: &[[f64; 2]]) -> Result<Vec<Option<Sample>>, Error> {
        let locator = Locator::new(self.flow.mesh());
        let locations: Vec<_> = points.iter().map(|&point| locator.locate(point)).collect();
        let sampler = Sampler::new(&self.flow, locations.iter().flatten().copied());
        let values = sampler.sample(&mut self.flow, Quantity::State).map_err(Error::new)?;
        let mut rows = values.outer_iter();
        let samples = points.iter().zip(locations).map(|(&position, location)| {
            let row = location.and_then(|_| rows.next())?;
            Some(Sample { position, p: row[P], u: row[U], v: row[V] })
        });
        Ok(samples.collect())
    }

    /// The flow at all solution points, in an order that depends on the mesh and the case alone.
    pub fn field(&mut self) -> Result<Vec<Sample>, Error> {
        let state = self.flow.read(Quantity::State, Elements::All).map_err(Error::new)?;
        let (mesh, bases) = (self.flow.mesh(), self.flow.bases());
        let positions = mesh.elements().iter().enumerate().flat_map(|(index, element)| {
            bases[element.shape].points().iter().map(move |&at| mesh.position(index, at))
        });
        let samples = positions.zip(state.values().as_chunks().0);
        Ok(samples.map(|(position, &[p, u, v])| Sample { position, p, u, v }).collect())
    }

    /// Gives `variable` (`p`, `u` or `v`) a new value on `boundary`, from the next step on. As in
    /// the case file, that is a number or an expression in `x`, `y`, `t` and the constants.
    ///
    /// The solver's settings keep to the speed that the case had at the start.
    pub fn set_boundary(
        &mut self,
        boundary: &str,
        variable: &str,
        value: impl Display,
    ) -> Result<(), Error> {
        let variables: Vec<_> = NAMES.into_iter().enumerate().collect();
        let (column, variable) = *self.named("variable", variable, &variables, |(_, name)| name)?;
        let present =
            self.named("boundary", boundary, &self.flow.problem().boundaries, |own| &own.name)?;
        // The case's own reader checks the value, and that this type of boundary takes it.
        let key = format!("boundary.{}.{variable}", serde_json::Value::from(&*present.name));
        let case = self.case.clone().with(format!("{key}={value}")).map_err(Error::new)?;
        let mut changed = present.clone();
        let given = self.named("boundary", boundary, &case.problem.boundaries, |own| &own.name)?;
        changed.values[column] = given.values[column].clone();
        self.flow.set_boundary_values(&changed.name, changed.values);
        self.forces.clear();
        Ok(())
    }

    /// The one of `all` that has `name`, in any letter case.
    fn named<'a, T>(
        &self,
        kind: &str,
        name: &str,
        all: &'a [T],
        name_of: impl Fn(&T) -> &str,
    ) -> Result<&'a T, Error> {
        all.iter().find(|own| name_of(own).to_lowercase() == name.to_lowercase()).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(name_of).collect();
            let (cause, remedy) =
                (format!("it has no {kind} `{name}`"), format!("use one of: {}", names.join(", ")));
            Error::new(self.flow.problem().origin.refuse(cause, remedy))
        })
    }
}
