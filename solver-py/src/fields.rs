//! Fields, and their figures.

use std::ffi::OsString;
use std::path::PathBuf;

use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use solver::bindings::{self, Extent, Triangulation};

use crate::gil::detach;
use crate::{exception, on_threads, rows};

type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;

pub fn matrix<T: numpy::Element, const N: usize>(py: Python, rows: Vec<[T; N]>) -> Matrix<T> {
    Array2::from(rows).into_pyarray(py)
}

#[pyfunction]
pub fn line_points(
    py: Python,
    ends: [[f64; 2]; 2],
    count: usize,
) -> PyResult<(Matrix, Bound<PyArray1<f64>>)> {
    let (points, distances) = bindings::line_points(ends, count).map_err(exception)?;
    Ok((matrix(py, points), distances.into_pyarray(py)))
}

#[pyfunction]
pub fn grid_points(py: Python, view: [f64; 4], counts: [usize; 2]) -> PyResult<Matrix> {
    let [x0, x1, y0, y1] = view;
    Ok(matrix(
        py,
        bindings::grid_points(Extent { min: [x0, y0], max: [x1, y1] }, counts)
            .map_err(exception)?,
    ))
}

#[pyclass(frozen, module = "solver._native")]
pub struct Fields(pub bindings::Fields);

#[pymethods]
impl Fields {
    #[new]
    fn new(py: Python, path: PathBuf, mesh: Option<PathBuf>) -> PyResult<Self> {
        on_threads(py, || bindings::Fields::open(&path, mesh.as_deref())).map(Self)
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn time(&self) -> Option<f64> {
        self.0.time
    }

    fn extent(&self) -> (f64, f64, f64, f64) {
        let Extent { min: [x0, y0], max: [x1, y1] } = self.0.extent();
        (x0, x1, y0, y1)
    }

    fn sample<'py>(&self, py: Python<'py>, points: PyReadonlyArray2<f64>) -> PyResult<Matrix<'py>> {
        let points = rows(&points)?;
        Ok(on_threads(py, || Ok(self.0.sample(&points)))?.into_pyarray(py))
    }

    fn triangulate<'py>(
        &self,
        py: Python<'py>,
        divisions: Option<usize>,
    ) -> PyResult<(Matrix<'py>, Matrix<'py, usize>, Matrix<'py>)> {
        let Triangulation { points, triangles, values } =
            on_threads(py, || self.0.triangulate(divisions))?;
        Ok((matrix(py, points), matrix(py, triangles), values.into_pyarray(py)))
    }

    fn draw(&self, py: Python, words: Vec<OsString>) -> PyResult<Figure> {
        on_threads(py, || bindings::Figure::draw(&self.0, words)).map(Figure)
    }
}

#[pyclass(frozen, module = "solver._native")]
pub struct Figure(bindings::Figure);

#[pymethods]
impl Figure {
    fn levels(&self) -> Vec<f64> {
        self.0.levels.clone()
    }

    fn png(&self, py: Python) -> Vec<u8> {
        detach(py, || self.0.picture.png())
    }

    fn save(&self, py: Python, file: PathBuf) -> PyResult<()> {
        detach(py, || self.0.save(&file)).map_err(exception)
    }
}
