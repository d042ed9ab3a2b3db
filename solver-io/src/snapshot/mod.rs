//! Snapshots and averages, as `.pyfrs` files.

mod compare;
mod history;
mod read;
mod write;

use std::path::PathBuf;

pub use compare::{Comparison, Difference};
use solver_core::element::{Basis, PerShape, Shape};
use solver_core::error::{InputError, Origin};
use solver_core::flow::Checkpoint;
use solver_core::mesh::{Mesh, MeshField};
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Problem;
pub use write::{Record, write_snapshot};

use crate::case::Case;
use crate::fields::{Fields, Kind, STATE};
use crate::mesh::{MeshFile, MeshOptions, read_mesh};
use history::History;

/// What a `.pyfrs` file holds.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The file.
    pub origin: Origin,
    /// Whether it is a state or averages.
    pub kind: Kind,
    /// Its time.
    pub time: f64,
    /// The [`MeshFile::uuid`] of its mesh.
    pub mesh_uuid: String,
    /// The mesh file that it names, as a path from the current folder. PyFR's name none.
    pub mesh_path: Option<PathBuf>,
    /// The case as given, or else PyFR's `config`: what [`crate::case::Case::from_stored`] reads.
    pub case: String,
    names: Vec<String>,
    bases: PerShape<Basis>,
    rows: PerShape<Rows>,
    /// The quadrilaterals' values, then the triangles'.
    values: Nodal,
    history: History,
}

/// The elements of one shape that a snapshot holds.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Rows {
    /// So many from the first: all, or none.
    First(usize),
    /// Those of a region.
    Listed(Vec<u32>),
}

impl Rows {
    fn len(&self) -> usize {
        match self {
            Rows::First(count) => *count,
            Rows::Listed(rows) => rows.len(),
        }
    }

    fn get(&self, position: usize) -> usize {
        match self {
            Rows::First(_) => position,
            Rows::Listed(rows) => rows[position] as usize,
        }
    }
}

/// The group that holds a kind of fields.
fn prefix(kind: Kind) -> &'static str {
    match kind {
        Kind::State => "soln",
        Kind::Averages => "tavg",
    }
}

/// The start of a fresh run of `case` on `mesh`, if the case takes it from a snapshot.
pub fn initial_state(case: &Case, mesh: &MeshFile) -> Result<Option<Checkpoint>, InputError> {
    let Some(from) = &case.start_from else { return Ok(None) };
    let snapshot = Snapshot::read(&from.snapshot)?;
    let named = snapshot.mesh_path.as_ref().filter(|_| snapshot.mesh_uuid != mesh.uuid);
    let own = from.mesh.as_ref().or(named).map(|path| read_mesh(path, &MeshOptions::default()));
    let own = own.transpose()?;
    snapshot.start_of(own.as_ref().unwrap_or(mesh), &mesh.mesh, &case.problem).map(Some)
}

impl Snapshot {
    /// Reads the mesh that it names.
    pub fn own_mesh(&self) -> Result<MeshFile, InputError> {
        let unnamed = || self.origin.refuse("the snapshot names no mesh", "give its mesh too");
        read_mesh(self.mesh_path.as_ref().ok_or_else(unnamed)?, &MeshOptions::default())
    }

    /// The polynomials in which it is stored.
    pub fn bases(&self) -> &PerShape<Basis> {
        &self.bases
    }

    /// Its fields, if it belongs to this mesh.
    pub fn fields<'a>(&'a self, file: &'a MeshFile) -> Result<Fields<'a>, InputError> {
        let elements = self.elements(file)?;
        let (elements, names) = (Elements::Only(&elements), self.names.clone());
        let fields =
            Fields::averages(&file.mesh, &self.bases, elements, self.time, names, &self.values);
        Ok(Fields { kind: self.kind, ..fields })
    }

    /// What a run of `problem` on the snapshot's own mesh resumes from. At other solution points
    /// the state is interpolated, and the history's fields are dropped.
    pub fn into_checkpoint(
        mut self,
        file: &MeshFile,
        problem: &Problem,
    ) -> Result<Checkpoint, InputError> {
        let (saved, bases) = (self.state(file)?, bases_of(problem)?);
        let state =
            MeshField { mesh: &file.mesh, bases: &self.bases, values: &saved }.resample(&bases);
        let moved = |shape| {
            !file.mesh.elements_of(shape).is_empty()
                && bases[shape].points() != self.bases[shape].points()
        };
        if Shape::ALL.into_iter().any(moved) {
            self.history.fields.clear();
        }
        let History { steps, numbers, fields, lists, .. } = self.history;
        Ok(Checkpoint { time: self.time, steps, state, numbers, fields, lists })
    }

    /// The state, which lies on the mesh `own`, as the start of `problem` on any `mesh`.
    pub fn start_of(
        &self,
        own: &MeshFile,
        mesh: &Mesh,
        problem: &Problem,
    ) -> Result<Checkpoint, InputError> {
        let (saved, bases) = (self.state(own)?, bases_of(problem)?);
        let field = MeshField { mesh: &own.mesh, bases: &self.bases, values: &saved };
        let same = |element| own.mesh.element_nodes(element) == mesh.element_nodes(element);
        let is_own = own.mesh.elements().len() == mesh.elements().len()
            && (0..mesh.elements().len()).all(same);
        let state = if is_own { field.resample(&bases) } else { field.transfer(mesh, &bases) };
        Ok(Checkpoint::fresh(problem.time.start, state))
    }

    /// The position in the mesh of each of its elements.
    fn elements(&self, file: &MeshFile) -> Result<Vec<u32>, InputError> {
        let mismatch = || {
            let remedy = match &self.mesh_path {
                Some(path) => format!("give its own mesh, {}", path.display()),
                None => "give the .pyfrm that PyFR ran on, and not the .msh file".into(),
            };
            self.origin.refuse(
                format!("the snapshot belongs to another mesh than {}", file.mesh.origin()),
                remedy,
            )
        };
        let mut elements = Vec::new();
        for shape in Shape::ALL {
            let (rows, range) = (&self.rows[shape], file.mesh.elements_of(shape));
            let fits = match rows {
                Rows::First(count) => [0, range.len()].contains(count),
                Rows::Listed(rows) => rows.iter().all(|&row| (row as usize) < range.len()),
            };
            if !fits || self.mesh_uuid != file.uuid {
                return Err(mismatch());
            }
            elements
                .extend((0..rows.len()).map(|position| (range.start + rows.get(position)) as u32));
        }
        Ok(elements)
    }

    /// p, u and v on the whole mesh.
    pub fn state(&self, file: &MeshFile) -> Result<Nodal, InputError> {
        let elements = self.elements(file)?;
        let points =
            || file.mesh.elements().iter().map(|element| self.bases[element.shape].points().len());
        let refuse =
            |cause: &str| Err(self.origin.refuse(cause, "use a sound snapshot of the whole state"));
        let state = if let Some(exact) = &self.history.state {
            let sizes = (0..exact.elements()).map(|element| exact.element(element).len());
            if exact.width() != STATE.len()
                || !sizes.eq(points().map(|points| points * STATE.len()))
            {
                return refuse("its stored state does not fit its mesh");
            }
            exact.clone()
        } else {
            let [Some(p), Some(u), Some(v)] = STATE.map(|name| self.column(name)) else {
                let cause = format!("it holds {}, and not p, u and v", self.names.join(", "));
                let remedy =
                    "give a snapshot of the state; `solver export` opens averages in ParaView";
                return Err(self.origin.refuse(cause, remedy));
            };
            if !elements.iter().copied().eq(0..file.mesh.elements().len() as u32) {
                let remedy =
                    "give a snapshot of the whole mesh; `solver export` opens a region in ParaView";
                return Err(self.origin.refuse("it holds only a region of the mesh", remedy));
            }
            let mut state = Nodal::zeros(STATE.len(), points());
            let saved = self.values.values().chunks(self.names.len());
            for (to, from) in state.values_mut().as_chunks_mut().0.iter_mut().zip(saved) {
                *to = [from[p], from[u], from[v]];
            }
            state
        };
        if !state.values().iter().all(|value| value.is_finite()) {
            return refuse("its state is not finite, so its run had blown up");
        }
        Ok(state)
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }
}

/// The polynomials in which `problem` stores its solution.
pub fn bases_of(problem: &Problem) -> Result<PerShape<Basis>, InputError> {
    PerShape::try_from_fn(|shape| {
        let (order, family) = (problem.space.order, problem.space.solution_points[shape]);
        Basis::new(shape, order, family).ok_or_else(|| {
            let cause = format!("there are no {} points of order {order}", family.name());
            problem.origin.refuse(cause, "choose other solution points")
        })
    })
}
