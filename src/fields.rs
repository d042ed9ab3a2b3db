//! The fields of a snapshot or of a flow, on the host: to be sampled or drawn.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ndarray::Array2;
use solver_core::element::{Basis, PerShape};
use solver_core::error::{InputError, Origin};
use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Extent, Interpolant, Mesh, MeshField, Triangulation};
use solver_core::nodal::{Elements, Nodal};
use solver_core::variables::{NAMES, U, V};
use solver_io::fields::FieldKind;
use solver_io::mesh::{MeshFile, MeshOptions};
use solver_io::snapshot::Snapshot;

use crate::failure::{Failure, Result};
use crate::output::report::{snapshot_time, time_of};
use crate::run::describe::load_mesh;

/// The most points in one sampling or triangulation.
const MAX_POINTS: usize = 100_000_000;

/// The prefix of the mean of a variable, in a file of averages.
const MEAN: &str = "avg-";

/// Named fields on a mesh, or on a region of it.
pub struct Fields {
    pub(crate) origin: Origin,
    pub(crate) mesh: Arc<Mesh>,
    pub(crate) bases: PerShape<Basis>,
    /// The names of the columns of `values`.
    pub(crate) stored: Vec<String>,
    /// NaN outside the `elements`.
    pub(crate) values: Nodal,
    pub(crate) elements: Vec<u32>,
    pub(crate) kind: FieldKind,
    /// A steady flow has none.
    pub time: Option<f64>,
    interpolant: OnceLock<Interpolant>,
}

/// The mesh of a `snapshot`: the one in `file`, or else the one that it names.
pub fn mesh_of(snapshot: &Snapshot, file: Option<&Path>) -> Result<MeshFile, InputError> {
    let remedy = "name the snapshot's .pyfrm with --mesh".to_owned();
    match file {
        Some(file) => load_mesh(file, &MeshOptions::default()),
        None => snapshot.read_named_mesh().map_err(|error| InputError { remedy, ..error }),
    }
}

impl Fields {
    /// Reads a snapshot, with its own `mesh` or another copy of that.
    pub fn open(path: &Path, mesh: Option<&Path>) -> Result<Self> {
        let snapshot = Snapshot::read(path)?;
        Self::of_snapshot(&snapshot, &mesh_of(&snapshot, mesh)?)
    }

    pub(crate) fn of_snapshot(snapshot: &Snapshot, file: &MeshFile) -> Result<Self> {
        let (values, elements) = snapshot.values(file)?;
        if elements.is_empty() {
            return Err(snapshot
                .origin
                .refuse("its region holds no element", "widen the `region` in the case")
                .into());
        }
        Ok(Self {
            origin: snapshot.origin.clone(),
            mesh: snapshot.placed_mesh(file),
            bases: snapshot.bases.clone(),
            stored: snapshot.names().into(),
            values,
            elements,
            kind: snapshot.kind,
            time: snapshot_time(snapshot),
            interpolant: OnceLock::new(),
        })
    }

    pub(crate) fn of_flow(flow: &mut Flow) -> Result<Self> {
        Ok(Self {
            values: flow.read(Quantity::State, Elements::All)?,
            origin: flow.problem().origin.clone(),
            mesh: flow.placed_mesh(),
            bases: flow.bases().clone(),
            stored: flow.problem().variable_names(),
            elements: (0..flow.mesh().elements().len() as u32).collect(),
            kind: FieldKind::State,
            time: time_of(flow),
            interpolant: OnceLock::new(),
        })
    }

    /// The stored fields, and then the speed and the vorticity if there is a velocity.
    pub fn names(&self) -> Vec<String> {
        let derived =
            self.velocity().into_iter().flat_map(|_| Interpolant::DERIVED.map(String::from));
        self.stored.iter().cloned().chain(derived).collect()
    }

    /// The index among [`Self::names`] of the field that a user calls `name`. In averages, that may be its mean.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        position(&self.names(), if name.eq_ignore_ascii_case("pressure") { NAMES[0] } else { name })
    }

    /// The columns of u and v, or of their means.
    pub(crate) fn velocity(&self) -> Option<[usize; 2]> {
        Some([position(&self.stored, NAMES[U])?, position(&self.stored, NAMES[V])?])
    }

    /// The error for a field that is not there. `others` are further names that would do.
    pub(crate) fn refuse_name(&self, name: &str, others: &[&str]) -> Failure {
        let names = Vec::from_iter(
            self.names().into_iter().chain(others.iter().map(|&other| other.into())),
        );
        let needs_velocity = Interpolant::DERIVED
            .iter()
            .chain(&["streamlines", "resolution"])
            .any(|known| known.eq_ignore_ascii_case(name));
        let cause = if needs_velocity {
            format!("`{name}` needs a flow, with u and v or their means")
        } else {
            format!("it holds no {name}")
        };
        self.origin.refuse(cause, format!("use one of: {}", names.join(", "))).into()
    }

    /// The bounding box of the elements that hold the fields.
    pub fn extent(&self) -> Extent {
        Extent::around(
            self.elements.iter().flat_map(|&element| self.mesh.element_nodes(element as usize)),
        )
    }

    /// A row for each of the `points`, with a column for each of [`Self::names`]. Outside the fluid it is NaN.
    pub fn sample(&self, points: &[[f64; 2]]) -> Array2<f64> {
        self.interpolant().sample(points)
    }

    /// The fields on linear triangles, with each side of an element cut into `divisions` parts. The default
    /// is the order of the solution or of the geometry, whichever is higher.
    pub fn triangulate(&self, divisions: Option<usize>) -> Result<Triangulation> {
        let shape = self.mesh.elements()[0].shape;
        let divisions =
            divisions.unwrap_or(self.bases[shape].order().max(self.mesh.geometry_order_of(shape)));
        check_counts(&[divisions, divisions, self.elements.len()])?;
        Ok(self.interpolant().triangulate(divisions))
    }

    pub(crate) fn with_values<'a>(&'a self, values: &'a Nodal) -> MeshField<'a> {
        MeshField { mesh: &self.mesh, bases: &self.bases, values }
    }

    fn interpolant(&self) -> &Interpolant {
        let on = || (self.mesh.clone(), self.elements.clone());
        self.interpolant
            .get_or_init(|| Interpolant::new(on(), &self.bases, &self.values, self.velocity()))
    }
}

/// Letter case counts only where it tells two `names` apart.
fn position(names: &[String], name: &str) -> Option<usize> {
    let find = |name: &str| {
        let exact = names.iter().position(|other| other == name);
        exact.or_else(|| names.iter().position(|other| other.eq_ignore_ascii_case(name)))
    };
    find(name).or_else(|| find(&format!("{MEAN}{name}")))
}

/// Refuses `counts` of points along several directions that make too many, or none.
fn check_counts(counts: &[usize]) -> Result<()> {
    let total = counts.iter().fold(1_usize, |total, &count| total.saturating_mul(count));
    if !(1..=MAX_POINTS).contains(&total) {
        return Err(Failure::usage(
            format!("that makes {total} points"),
            format!("ask for 1 to {MAX_POINTS}"),
        ));
    }
    Ok(())
}

/// The number at `index` of `count` that are evenly spaced between two `ends`, and meet them exactly.
fn spaced([from, to]: [f64; 2], count: usize, index: usize) -> f64 {
    match index + 1 == count && index > 0 {
        true => to,
        false => from + (to - from) * index as f64 / (count - 1).max(1) as f64,
    }
}

/// `count` evenly spaced points from one of the `ends` to the other, and their distances from the first.
pub fn line_points([from, to]: [[f64; 2]; 2], count: usize) -> Result<(Vec<[f64; 2]>, Vec<f64>)> {
    check_counts(&[count])?;
    let length = (to[0] - from[0]).hypot(to[1] - from[1]);
    Ok((0..count)
        .map(|i| {
            ([0, 1].map(|d| spaced([from[d], to[d]], count, i)), spaced([0.0, length], count, i))
        })
        .unzip())
}

/// The points of a grid that fills `extent`, with x changing fastest.
pub fn grid_points(
    Extent { min, max }: Extent,
    counts @ [columns, rows]: [usize; 2],
) -> Result<Vec<[f64; 2]>> {
    check_counts(&counts)?;
    let point = |index: usize| {
        [
            spaced([min[0], max[0]], columns, index % columns),
            spaced([min[1], max[1]], rows, index / columns),
        ]
    };
    Ok((0..columns * rows).map(point).collect())
}
