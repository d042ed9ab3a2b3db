//! A simulation that any thread may call, one at a time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use solver::bindings::{Failure, Saved, Steered};

use crate::fields::{Fields, matrix};
use crate::gil::detach;
use crate::{exception, lock, rows};

#[pyclass(frozen, module = "solver._native")]
pub struct Simulation {
    /// `None` once it is closed. It is locked only without the GIL, so that a wait blocks no other thread.
    steered: Mutex<Option<Steered>>,
    interrupt: Mutex<Arc<AtomicBool>>,
    /// The process whose threads and device it uses.
    owner: u32,
}

#[pyclass(frozen, module = "solver._native")]
pub struct State(Saved);

#[pymethods]
impl State {
    fn time(&self) -> f64 {
        self.0.time()
    }
}

impl From<Steered> for Simulation {
    fn from(steered: Steered) -> Self {
        Self {
            interrupt: steered.interrupt().into(),
            steered: Some(steered).into(),
            owner: std::process::id(),
        }
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if self.is_forked() {
            // The device and the threads are the parent's.
            std::mem::forget(self.steered.get_mut().unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}

impl Simulation {
    fn is_forked(&self) -> bool {
        self.owner != std::process::id()
    }

    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Steered) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        let locked = || {
            if self.is_forked() {
                return Err(Failure::usage(
                    "this simulation belongs to another process",
                    "make one in each process",
                ));
            }
            let mut guard = lock(&self.steered);
            let steered = guard
                .as_mut()
                .ok_or_else(|| Failure::usage("the simulation is closed", "make a new one"))?;
            steered.pool.clone().run(|| work(steered))
        };
        detach(py, locked).map_err(exception)
    }
}

#[pymethods]
impl Simulation {
    fn time(&self, py: Python) -> PyResult<f64> {
        self.with(py, |steered| Ok(steered.time()))
    }

    fn is_finished(&self, py: Python) -> PyResult<bool> {
        self.with(py, |steered| Ok(steered.is_finished()))
    }

    fn hardware(&self, py: Python) -> PyResult<[String; 2]> {
        self.with(py, |steered| Ok(steered.hardware()))
    }

    fn variables(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |steered| Ok(steered.variables()))
    }

    fn set_boundary(&self, py: Python, name: &str, values: Vec<(String, String)>) -> PyResult<()> {
        let values =
            Vec::from_iter(values.iter().map(|(key, value)| (key.as_str(), value.clone())));
        self.with(py, |steered| steered.set_boundary(name, &values))
    }

    fn plan(&self, py: Python, duration: Option<f64>, ramp: bool) -> PyResult<()> {
        self.with(py, |steered| {
            let planned = steered.plan(duration, ramp);
            // A new flow, as after `restore`, has a new flag.
            *lock(&self.interrupt) = steered.interrupt();
            steered.interrupt().store(false, Ordering::Relaxed);
            planned
        })
    }

    /// Returns whether more steps are to come, and any new warnings.
    fn step(&self, py: Python) -> PyResult<(bool, Vec<String>)> {
        self.with(py, |steered| Ok((steered.step()?, std::mem::take(&mut steered.warnings))))
    }

    /// Makes the steps of the present plan give up.
    fn stop(&self) {
        lock(&self.interrupt).store(true, Ordering::Relaxed);
    }

    fn forces(&self, py: Python, name: &str) -> PyResult<Vec<(&'static str, f64)>> {
        self.with(py, |steered| steered.forces(name))
    }

    fn boundary_values(&self, py: Python) -> PyResult<Vec<(Vec<String>, f64)>> {
        self.with(py, Steered::boundary_values)
    }

    fn probe_points<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(matrix(py, self.with(py, |steered| steered.probe_points(name))?))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        points: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let points = rows(&points)?;
        Ok(self.with(py, |steered| steered.sample(&points))?.into_pyarray(py))
    }

    fn fields(&self, py: Python) -> PyResult<Fields> {
        self.with(py, Steered::fields).map(Fields)
    }

    fn save(&self, py: Python) -> PyResult<State> {
        self.with(py, Steered::save).map(State)
    }

    fn restore(&self, py: Python, state: &State) -> PyResult<()> {
        self.with(py, |steered| steered.restore(&state.0))
    }

    /// Stops any step, waits for it, and releases the device.
    fn close(&self, py: Python) -> PyResult<()> {
        if self.is_forked() {
            return Ok(());
        }
        self.stop();
        detach(py, || lock(&self.steered).take().map_or(Ok(()), Steered::close)).map_err(exception)
    }
}
