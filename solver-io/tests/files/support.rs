//! The stored files, exact fields and assertions that the tests share.

use std::fs;
use std::path::{Path, PathBuf};

use solver_core::element::{Basis, PerShape};
use solver_core::error::InputError;
use solver_core::mesh::{Across, BuildOptions, Face, Mesh};
use solver_core::nodal::Nodal;
use solver_core::problem::Space;
use solver_core::variables::NVARS;
use solver_io::mesh::{MeshFile, MeshOptions, read_mesh};

/// The boundaries of `post.geo`.
pub const ALL_BOUNDARIES: &[&str] = &["inlet", "outlet", "bottom", "top", "post"];
/// The boundaries that remain when the bottom and the top are periodic.
pub const WITHOUT_PERIODIC: &[&str] = &["inlet", "outlet", "post"];

/// The numbers of elements in the mesh of `post.geo`.
pub const QUADRILATERALS: usize = 8;
pub const TRIANGLES: usize = 28;
pub const ELEMENTS: usize = QUADRILATERALS + TRIANGLES;

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/data").join(name)
}

pub fn text(name: &str) -> String {
    fs::read_to_string(data(name)).unwrap()
}

pub fn options(boundaries: &[&str]) -> MeshOptions {
    let boundaries = Some(boundaries.iter().map(|&name| name.to_owned()).collect());
    MeshOptions { build: BuildOptions { boundaries, ..BuildOptions::default() }, scale: 1.0 }
}

pub fn read(name: &str, boundaries: &[&str]) -> MeshFile {
    read_mesh(&data(name), &options(boundaries)).unwrap_or_else(|error| panic!("{error}"))
}

pub fn read_bytes(bytes: impl AsRef<[u8]>, boundaries: &[&str]) -> Result<MeshFile, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read_mesh(file.path(), &options(boundaries))
}

/// Each face's geometry and what lies across it, in a form that is independent of numbering.
pub fn face_signatures(mesh: &Mesh) -> Vec<String> {
    let geometry = |Face { element, number }| {
        let shape = mesh.elements()[element as usize].shape;
        let at =
            [shape.centre(), shape.on_face(number.into(), -1.0), shape.on_face(number.into(), 0.3)];
        // Rounds to 1e-6. The offset keeps round coordinates away from a rounding boundary.
        at.map(|at| mesh.position(element as usize, at).map(|x| (x * 1e6 + 0.123).floor()))
    };
    let mut signatures = Vec::new();
    for (element, index) in mesh.elements().iter().zip(0..) {
        for (across, number) in element.across().iter().zip(0..) {
            let across = match *across {
                Across::Face(other) => format!("{:?}", geometry(other)),
                Across::Boundary(boundary) => mesh.boundaries()[boundary as usize].to_lowercase(),
            };
            let face = geometry(Face { element: index, number });
            signatures.push(format!("{face:?} {} {across}", element.curved));
        }
    }
    signatures.sort();
    signatures
}

/// The state that every stored snapshot holds. Its vorticity is 3.
pub fn exact([x, y]: [f64; 2]) -> [f64; NVARS] {
    [1.0 + x - y, 2.0 * y - x, 5.0 * x + y]
}

pub fn bases(order: usize) -> PerShape<Basis> {
    PerShape::from_fn(|shape| {
        Basis::new(shape, order, Space::new(order).solution_points[shape]).unwrap()
    })
}

/// `values` at the solution points of some `elements`.
pub fn sample<const N: usize>(
    mesh: &Mesh,
    bases: &PerShape<Basis>,
    elements: impl Iterator<Item = usize> + Clone,
    values: impl Fn([f64; 2]) -> [f64; N],
) -> Nodal {
    let points = |element: usize| bases[mesh.elements()[element].shape].points();
    let mut nodal = Nodal::zeros(N, elements.clone().map(|element| points(element).len()));
    let positions = elements.flat_map(|e| points(e).iter().map(move |&at| mesh.position(e, at)));
    nodal.values_mut().copy_from_slice(&positions.flat_map(values).collect::<Vec<f64>>());
    nodal
}

pub fn exact_state(mesh: &Mesh, order: usize) -> Nodal {
    sample(mesh, &bases(order), 0..mesh.elements().len(), exact)
}

#[track_caller]
pub fn assert_contains(message: &impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "not all of {parts:?} in: {message}");
}

/// The variables of a flow without scalars.
pub fn names() -> Vec<String> {
    solver_core::variables::NAMES.map(String::from).into()
}
