//! `solver._native`, the compiled part of the Python package. It only converts arguments and
//! results; `python/solver` has the interface and its documentation.
//!
//! Whatever takes time runs without the GIL.

mod call;
mod fields;
mod gil;
mod simulation;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gil::detach;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use solver::bindings::{self, Failure, MeshArrays, Pool, Shape};

/// Rust's exit status after a panic.
const PANICKED: u8 = 101;

pyo3::import_exception!(solver._errors, InputError);
pyo3::import_exception!(solver._errors, DivergenceError);
pyo3::import_exception!(solver._errors, DeviceError);

fn exception(Failure { status, message }: Failure) -> PyErr {
    match status {
        bindings::Status::BadInput => InputError::new_err(message),
        bindings::Status::Diverged => DivergenceError::new_err(message),
        bindings::Status::Stopped => pyo3::exceptions::PyKeyboardInterrupt::new_err(message),
        _ => DeviceError::new_err(message),
    }
}

/// After a panic, the device must still be released.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` on all CPUs.
fn on_threads<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    detach(py, || Pool::new(None)?.run(work)).map_err(exception)
}

/// The rows of an array of `N` columns, which Python may change once the GIL is released.
fn rows<const N: usize>(array: &PyReadonlyArray2<f64>) -> PyResult<Vec<[f64; N]>> {
    Ok(array.as_slice()?.as_chunks().0.to_vec())
}

#[pyfunction]
fn main(py: Python, words: Vec<OsString>) -> u8 {
    detach(py, || std::panic::catch_unwind(|| bindings::main(words)).unwrap_or(PANICKED))
}

#[pyfunction]
fn write_example(name: &str, folder: PathBuf) -> PyResult<Vec<PathBuf>> {
    bindings::write_example(name, &folder).map_err(exception)
}

#[pyfunction]
fn last_snapshot(folder: PathBuf) -> PyResult<PathBuf> {
    bindings::last_snapshot(&folder).map_err(exception)
}

#[pyfunction]
fn mesh_of(snapshot: PathBuf) -> PyResult<PathBuf> {
    bindings::mesh_of(&snapshot).map_err(exception)
}

#[pyfunction]
fn write_mesh(
    py: Python,
    file: PathBuf,
    points: PyReadonlyArray2<f64>,
    triangles: PyReadonlyArray2<i64>,
    quadrilaterals: PyReadonlyArray2<i64>,
    boundaries: Vec<(String, PyReadonlyArray2<i64>)>,
) -> PyResult<()> {
    let cells = [
        (Shape::Triangle, triangles.as_array()),
        (Shape::Quadrilateral, quadrilaterals.as_array()),
    ];
    let cells = cells.into_iter().filter(|(_, rows)| !rows.is_empty());
    let boundaries = boundaries.iter().map(|(name, edges)| (name.clone(), edges.as_array()));
    let arrays = MeshArrays {
        points: &rows(&points)?,
        cells: cells.collect(),
        boundaries: boundaries.collect(),
    };
    on_threads(py, || bindings::write_mesh(&arrays, &file))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::call::Call;
    #[pymodule_export]
    use super::fields::{Fields, Figure, grid_points, line_points};
    #[pymodule_export]
    use super::gil::begin_exit;
    #[pymodule_export]
    use super::simulation::{Simulation, State};
    #[pymodule_export]
    use super::{last_snapshot, main, mesh_of, write_example, write_mesh};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
