//! Helpers that set a flow up on any backend, and compare fields.

use std::path::Path;
use std::sync::Arc;

use backend_opencl::{DeviceInfo, Devices, GroupShape};
use solver_core::backend::Backend;
use solver_core::flow::{Flow, Quantity, Start};
use solver_core::mesh::Mesh;
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::{Precision, Problem};
use solver_core::variables::NVARS;
use solver_io::case::{Case, Format};

/// The hardware on which a flow runs.
#[derive(Clone, Copy, Debug)]
pub enum Hardware {
    Cpu {
        threads: usize,
    },
    /// `max_buffer` lowers the device's largest allocation.
    OpenCl {
        platform: &'static str,
        shape: Option<GroupShape>,
        max_buffer: u64,
    },
}

pub const POCL_PLATFORM: &str = "Portable Computing Language";

pub const CPU: Hardware = Hardware::Cpu { threads: 1 };
pub const POCL: Hardware =
    Hardware::OpenCl { platform: POCL_PLATFORM, shape: None, max_buffer: u64::MAX };

/// The work-group shapes of a GPU on a small mesh, on a large mesh, and there with AMD's wavefronts.
/// Each field gets its own buffer, or an access past its end would land unseen in the next field.
pub const NARROW: Option<GroupShape> = shape(16, 1, 32);
pub const WIDE: Option<GroupShape> = shape(32, 3, 32);
pub const WAVEFRONT: Option<GroupShape> = shape(64, 3, 64);

pub const fn shape(lanes: usize, points_per_item: usize, warp: usize) -> Option<GroupShape> {
    Some(GroupShape { lanes, points_per_item, warp, pooled: false })
}

/// For each function that takes a [`Hardware`], makes one test on each backend.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn cpu() {
                super::$test(crate::flows::CPU);
            }

            #[test]
            fn opencl() {
                super::$test(crate::flows::POCL);
            }
        }
    )*};
}

/// The problem of a TOML `case`, with each of `changes` applied as a `--set`.
pub fn problem(case: &str, changes: &[&str]) -> Problem {
    let changes: Vec<_> = changes.iter().map(|&change| change.to_owned()).collect();
    let case = Case::parse(case, Format::Toml, Path::new("case.toml"), &changes);
    case.unwrap_or_else(|error| panic!("{error}")).problem
}

impl Hardware {
    pub fn open(self, precision: Precision) -> Box<dyn Backend> {
        match self {
            Self::Cpu { threads } => backend_cpu::open(threads, precision),
            Self::OpenCl { platform, shape, max_buffer } => {
                let devices = Devices::list().unwrap();
                let info = devices.choose(&platform.into(), precision).unwrap().clone();
                let info = DeviceInfo { max_buffer: max_buffer.min(info.max_buffer), ..info };
                backend_opencl::open(devices.open(&info).unwrap(), precision, shape)
            }
        }
    }

    /// A flow in its initial state.
    pub fn start(self, mesh: &Arc<Mesh>, problem: &Problem) -> Flow {
        let flow = Flow::new(mesh.clone(), problem, self.open(problem.precision), Start::Initial);
        flow.unwrap_or_else(|error| panic!("{self:?}: {error}"))
    }

    /// A flow at its end time.
    pub fn finish(self, mesh: &Arc<Mesh>, problem: &Problem) -> Flow {
        let mut flow = self.start(mesh, problem);
        while !flow.finished() {
            flow.step(problem.time.end).unwrap_or_else(|error| panic!("{self:?}: {error}"));
        }
        flow
    }
}

pub fn read(flow: &mut Flow, quantity: Quantity) -> Nodal {
    flow.read(quantity, Elements::All).unwrap()
}

/// `value` at each solution point.
pub fn sample(flow: &Flow, value: impl Fn([f64; 2]) -> [f64; NVARS]) -> Nodal {
    let mesh = flow.mesh();
    let points = |element: usize| flow.bases()[mesh.elements()[element].shape].points();
    let mut values =
        Nodal::zeros(NVARS, (0..mesh.elements().len()).map(|element| points(element).len()));
    for (element, element_values) in values.elements_mut().into_iter().enumerate() {
        let (slots, _) = element_values.as_chunks_mut();
        for (&point, slot) in points(element).iter().zip(slots) {
            *slot = value(mesh.position(element, point));
        }
    }
    values
}

/// The greatest magnitude, or a NaN if there is one.
pub fn max_magnitude(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}

/// max |found − expected| / max |expected|.
pub fn relative_difference(found: &Nodal, expected: &Nodal) -> f64 {
    let (found, expected) = (found.values(), expected.values());
    assert_eq!(found.len(), expected.len());
    max_magnitude(found.iter().zip(expected).map(|(a, b)| a - b))
        / max_magnitude(expected.iter().copied())
}

/// Asserts a bound on an `error`, which `--nocapture` shows.
#[track_caller]
pub fn assert_within(error: f64, tolerance: f64, label: impl std::fmt::Display) {
    println!("{label}: {error:.1e}");
    assert!(error <= tolerance, "{label}: {error:.2e} exceeds {tolerance:e}");
}
