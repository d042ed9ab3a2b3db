//! One call of a command, which one thread carries out while another follows it.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use solver::bindings::{self, Event, Status};

use crate::gil::detach;
use crate::simulation::Simulation;
use crate::{exception, lock};

#[pyclass(frozen, module = "solver._native")]
pub struct Call {
    words: Vec<OsString>,
    case: Option<String>,
    stop: Arc<AtomicBool>,
    listener: Sender<Event>,
    events: Mutex<Receiver<Event>>,
}

impl Call {
    fn request(&self) -> bindings::Call {
        let Self { words, case, stop, listener, .. } = self;
        bindings::Call {
            words: words.clone(),
            case: case.clone(),
            stop: stop.clone(),
            listener: listener.clone(),
        }
    }
}

#[pymethods]
impl Call {
    #[new]
    fn new(words: Vec<OsString>, case: Option<String>) -> Self {
        let (listener, events) = mpsc::channel();
        Self { words, case, stop: Arc::default(), listener, events: events.into() }
    }

    /// Returns whether the command has finished, and was not stopped.
    fn execute(&self, py: Python) -> PyResult<bool> {
        Ok(detach(py, || self.request().execute()).map_err(exception)? == Status::Finished)
    }

    fn simulation(&self, py: Python) -> PyResult<Simulation> {
        detach(py, || self.request().simulation()).map(Simulation::from).map_err(exception)
    }

    fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    /// What has come since the last call: texts, each with the share that is done if it tells the progress.
    fn events(&self) -> Vec<(String, Option<f64>)> {
        let convert = |event| match event {
            Event::Text(text) => (text, None),
            Event::Progress(done, line) => (line, Some(done)),
        };
        lock(&self.events).try_iter().map(convert).collect()
    }
}
