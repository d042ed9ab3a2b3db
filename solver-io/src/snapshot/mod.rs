//! Snapshots and averages, as `.pyfrs` files.

mod checksums;
mod compare;
mod history;
mod read;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

pub use compare::{Comparison, Difference};
use solver_core::element::{Basis, PerShape, Shape};
use solver_core::error::Origin;
use solver_core::expression::Expression;
use solver_core::flow::{BodyState, Checkpoint, Start};
use solver_core::mesh::{Mesh, MeshField};
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::{Frame, Initial, Problem};
use solver_core::variables::{NAMES, NVARS, P};
pub use write::{SnapshotMetadata, write_snapshot};

use crate::Result;
use crate::case::Case;
use crate::fields::{FieldKind, Fields};
use crate::mesh::{MeshFile, MeshOptions, read_mesh};
use history::History;

/// The number of elements read or written at once, which bounds the memory for transposing them.
const ELEMENTS_PER_SLAB: usize = 4096;

/// The keys in `stats` that say where a moving mesh is, and how it moves.
const MOTION_KEYS: [&str; 8] =
    ["pivot-x", "pivot-y", "x", "y", "radians", "x-rate", "y-rate", "radians-rate"];

const BLOWN_UP: &str = "its state is not finite, so its run had blown up";

/// The contents of a `.pyfrs` file.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The file.
    pub origin: Origin,
    /// Whether the fields are a state or averages.
    pub kind: FieldKind,
    /// The time of the fields.
    pub time: f64,
    /// The [`MeshFile::uuid`] of the snapshot's mesh.
    pub mesh_uuid: String,
    /// The path of that mesh from the current folder. PyFR's snapshots have none.
    pub mesh_path: Option<PathBuf>,
    /// The case as given, or else PyFR's `config`, for [`crate::case::Case::from_stored`].
    pub case: String,
    /// The polynomial bases of the stored fields.
    pub bases: PerShape<Basis>,
    /// Where the mesh is and how it moves, if it does. Vectors are always stored in the fixed axes.
    pub frame: Option<Frame>,
    /// The density, if the pressure is not divided by it.
    density: Option<f64>,
    names: Vec<String>,
    rows: PerShape<Rows>,
    /// The quadrilaterals' values, then the triangles'.
    values: Nodal,
    history: History,
}

/// The elements of one shape that a snapshot holds.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Rows {
    /// Their indices among the mesh's elements of that shape.
    indices: Vec<u32>,
    /// Whether the file lists the indices. If not, it holds all elements of the shape, or none.
    is_region: bool,
}

/// PyFR's name of the HDF5 group that holds fields of this `kind`.
fn prefix(kind: FieldKind) -> &'static str {
    match kind {
        FieldKind::State => "soln",
        FieldKind::Averages => "tavg",
    }
}

/// The initial state of a fresh run on `mesh`: the `case`'s formulas, or its `start_from` snapshot.
pub fn initial_state(case: &Case, mesh: &MeshFile) -> Result<Start> {
    let Some(from) = &case.start_from else { return Ok(Start::Initial) };
    let snapshot = Snapshot::read(&from.snapshot)?;
    let named_mesh = snapshot.mesh_path.as_ref().filter(|_| snapshot.mesh_uuid != mesh.uuid);
    let path = from.mesh.as_ref().or(named_mesh);
    let source = path.map(|path| read_mesh(path, &MeshOptions::default())).transpose()?;
    let source = source.as_ref().unwrap_or(mesh);
    snapshot.initial_state_on(source, &mesh.mesh, &case.problem).map(Start::Saved)
}

impl Snapshot {
    /// Reads the mesh that the snapshot names.
    pub fn read_named_mesh(&self) -> Result<MeshFile> {
        let unnamed = || self.origin.refuse("the snapshot names no mesh", "give its mesh too");
        read_mesh(self.mesh_path.as_ref().ok_or_else(unnamed)?, &MeshOptions::default())
    }

    /// The mesh in its `file`, where the snapshot has it.
    pub fn placed_mesh(&self, file: &MeshFile) -> Arc<Mesh> {
        file.mesh.placed(&self.frame.unwrap_or_default().pose)
    }

    /// The state of its body, if the mesh moves.
    pub fn body(&self) -> Option<BodyState> {
        self.frame.as_ref().map(Frame::body)
    }

    /// The snapshot's fields. Fails unless the snapshot belongs to the mesh in `file`.
    pub fn fields<'a>(&'a self, file: &'a MeshFile) -> Result<Fields<'a>> {
        let elements = self.elements(file)?;
        let (elements, bases, names) = (Elements::Only(&elements), &self.bases, self.names.clone());
        let fields = Fields::averages(&file.mesh, bases, elements, self.time, names, &self.values);
        Ok(Fields { kind: self.kind, density: self.density, frame: self.frame, ..fields })
    }

    /// The checkpoint from which `problem` resumes on the snapshot's mesh. If the solution points
    /// differ, the state is interpolated and the history's fields are dropped.
    pub fn into_checkpoint(mut self, file: &MeshFile, problem: &Problem) -> Result<Checkpoint> {
        let (saved, bases) = (self.state(file)?, bases_of(problem)?);
        let field = MeshField { mesh: &file.mesh, bases: &self.bases, values: &saved };
        let state =
            self.fitted_to(problem, field.resample(&bases), (&file.mesh, &bases), self.time)?;
        let is_converted =
            self.variables() != problem.variable_names() || self.density != problem.density;
        let mut shapes = Shape::ALL.into_iter().filter(|&s| !file.mesh.elements_of(s).is_empty());
        if is_converted || shapes.any(|shape| bases[shape].points() != self.bases[shape].points()) {
            self.history.fields.clear();
        }
        // The rates of a body that was driven carry over to springs that now take its place.
        let (body, History { steps, scalars, fields, output_state, .. }) =
            (self.body(), self.history);
        Ok(Checkpoint { time: self.time, steps, state, scalars, fields, output_state }
            .with_body(body))
    }

    /// Interpolates the snapshot from its mesh, `source`, to `mesh`, as `problem`'s initial state.
    pub fn initial_state_on(
        &self,
        source: &MeshFile,
        mesh: &Mesh,
        problem: &Problem,
    ) -> Result<Checkpoint> {
        let mut state = self.state_on(source, mesh, problem, problem.time.start)?;
        add_kick(&mut state, mesh, &bases_of(problem)?, problem)?;
        let body = problem
            .motion
            .as_ref()
            .zip(self.body())
            .map(|(motion, body)| motion.released_from(body));
        Ok(Checkpoint::fresh(problem.time.start, state).with_body(body))
    }

    /// Interpolates the snapshot from its mesh, `source`, to `mesh`, as `problem`'s state at `time`.
    pub fn state_on(
        &self,
        source: &MeshFile,
        mesh: &Mesh,
        problem: &Problem,
        time: f64,
    ) -> Result<Nodal> {
        let (saved, bases) = (self.state(source)?, bases_of(problem)?);
        let field = MeshField { mesh: &source.mesh, bases: &self.bases, values: &saved };
        self.fitted_to(problem, field.on(mesh, &bases), (mesh, &bases), time)
    }

    /// The names of the variables of [`Self::state`].
    pub fn variables(&self) -> Vec<String> {
        let scalars = self
            .names
            .iter()
            .filter(|name| !NAMES.contains(&name.as_str()) && !name.starts_with("grad_"));
        NAMES.map(String::from).into_iter().chain(scalars.cloned()).collect()
    }

    /// A `saved` state of this snapshot's variables, with those of `problem` and in its units. A scalar that the
    /// snapshot lacks gets its initial values at `time`.
    fn fitted_to(
        &self,
        problem: &Problem,
        saved: Nodal,
        on: (&Mesh, &PerShape<Basis>),
        time: f64,
    ) -> Result<Nodal> {
        let (known, names, factor) = (
            self.variables(),
            problem.variable_names(),
            problem.density() / self.density.unwrap_or(1.0),
        );
        let columns =
            Vec::from_iter(names.iter().map(|name| known.iter().position(|other| other == name)));
        let mut state = Nodal::zeros(
            names.len(),
            (0..saved.elements()).map(|element| saved.matrix(element).nrows()),
        );
        for (to, from) in
            state.values_mut().chunks_mut(names.len()).zip(saved.values().chunks(known.len()))
        {
            to.iter_mut()
                .zip(&columns)
                .for_each(|(value, column)| *value = column.map_or(0.0, |column| from[column]));
            to[P] *= factor;
        }
        for index in (0..problem.scalars.len()).filter(|index| columns[NVARS + index].is_none()) {
            set_initial_scalar(&mut state, on, problem, index, time)?;
        }
        Ok(state)
    }

    /// The index in the mesh of each of the snapshot's elements.
    fn elements(&self, file: &MeshFile) -> Result<Vec<u32>> {
        let mut elements = Vec::new();
        for shape in Shape::ALL {
            let (rows, range) = (&self.rows[shape], file.mesh.elements_of(shape));
            let fits = match rows.is_region {
                true => rows.indices.iter().all(|&row| (row as usize) < range.len()),
                false => [0, range.len()].contains(&rows.indices.len()),
            };
            if !fits || self.mesh_uuid != file.uuid {
                let cause = format!("the snapshot is for another mesh than {}", file.mesh.origin());
                let remedy = match &self.mesh_path {
                    Some(path) => format!("give its own mesh, {}", path.display()),
                    None => "give the .pyfrm that PyFR ran on, and not the .msh file".into(),
                };
                return Err(self.origin.refuse(cause, remedy));
            }
            elements.extend(rows.indices.iter().map(|&row| range.start as u32 + row));
        }
        Ok(elements)
    }

    /// p, u, v and any scalars on the whole mesh.
    pub fn state(&self, file: &MeshFile) -> Result<Nodal> {
        let elements = self.elements(file)?;
        let shapes = file.mesh.elements().iter().map(|element| element.shape);
        let points = shapes.map(|shape| self.bases[shape].points().len());
        let refuse = |cause: &str, remedy: &str| Err(self.origin.refuse(cause, remedy));
        let remedy = "use an intact snapshot of the whole state";
        let (variables, width) = (self.variables(), self.variables().len());
        let state = if let Some(exact) = &self.history.state {
            let sizes = (0..exact.elements()).map(|element| exact.element(element).len());
            if exact.width() != width || !sizes.eq(points.map(|points| points * width)) {
                return refuse("its stored state does not fit its mesh", remedy);
            }
            exact.clone()
        } else {
            let Some(columns) =
                variables.iter().map(|name| self.column(name)).collect::<Option<Vec<_>>>()
            else {
                return refuse(
                    &format!("it holds {}, and not p, u and v", self.names.join(", ")),
                    "give a snapshot of the state",
                );
            };
            if !elements.iter().copied().eq(0..file.mesh.elements().len() as u32) {
                return refuse(
                    "it holds only a region of the mesh",
                    "give a snapshot of the whole mesh",
                );
            }
            let mut state = Nodal::zeros(width, points);
            let saved = self.values.values().chunks(self.names.len());
            for (to, from) in state.values_mut().chunks_mut(width).zip(saved) {
                to.iter_mut().zip(&columns).for_each(|(value, &column)| *value = from[column]);
            }
            state
        };
        if !state.values().iter().all(|value| value.is_finite()) {
            return refuse(BLOWN_UP, remedy);
        }
        Ok(state)
    }

    /// The names of the stored fields.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// All stored fields on the whole mesh, and the elements that the snapshot holds. The others have NaN.
    pub fn values(&self, file: &MeshFile) -> Result<(Nodal, Vec<u32>)> {
        if self.kind == FieldKind::State
            && !self.values.values().iter().all(|value| value.is_finite())
        {
            return Err(self.origin.refuse(BLOWN_UP, "use an earlier snapshot"));
        }
        let (elements, shapes) =
            (self.elements(file)?, file.mesh.elements().iter().map(|element| element.shape));
        let mut values =
            Nodal::zeros(self.names.len(), shapes.map(|shape| self.bases[shape].points().len()));
        values.values_mut().fill(f64::NAN);
        for (row, &element) in elements.iter().enumerate() {
            values.element_mut(element as usize).copy_from_slice(self.values.element(row));
        }
        Ok((values, elements))
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|field| field == name)
    }
}

/// Adds the formulas of `initial.kick` to a `state`.
pub fn add_kick(
    state: &mut Nodal,
    mesh: &Mesh,
    bases: &PerShape<Basis>,
    problem: &Problem,
) -> Result<()> {
    let Initial { kick, origin, .. } = &problem.initial;
    let kicks = kick.iter().enumerate().filter(|(_, formula)| formula.as_number() != Some(0.0));
    for (variable, formula) in kicks {
        let key = format!("initial.kick.{}", NAMES[variable]);
        add_formula(state, (mesh, bases), variable, (formula, problem.time.start), (origin, &key))?;
    }
    Ok(())
}

/// Gives the scalar at `index` of a `state` its initial values at `time`.
pub fn set_initial_scalar(
    state: &mut Nodal,
    on: (&Mesh, &PerShape<Basis>),
    problem: &Problem,
    index: usize,
    time: f64,
) -> Result<()> {
    let (scalar, width) = (&problem.scalars[index], state.width());
    state.values_mut().iter_mut().skip(NVARS + index).step_by(width).for_each(|value| *value = 0.0);
    let (formula, key) = (
        scalar.initial.clone().unwrap_or(Expression::number(scalar.reference)),
        format!("scalar.{}.initial", scalar.name),
    );
    add_formula(state, on, NVARS + index, (&formula, time), (&scalar.origin, &key))
}

/// Adds a `formula` at a `time` to one `variable`. The case gives it under a `key`.
fn add_formula(
    state: &mut Nodal,
    (mesh, bases): (&Mesh, &PerShape<Basis>),
    variable: usize,
    (formula, time): (&Expression, f64),
    (origin, key): (&Origin, &str),
) -> Result<()> {
    let width = state.width();
    for (index, element) in mesh.elements().iter().enumerate() {
        let points = bases[element.shape].points().iter().map(|&at| mesh.position(index, at));
        for (values, [x, y]) in state.element_mut(index).chunks_mut(width).zip(points) {
            values[variable] += formula.evaluate(&[x, y, time]);
            if !values[variable].is_finite() {
                let cause = format!("`{key}` is not finite in {}", mesh.describe(index));
                return Err(
                    origin.refuse(cause, "look for a division by 0, or the root of a negative")
                );
            }
        }
    }
    Ok(())
}

/// The polynomial bases of the solution of `problem`.
pub fn bases_of(problem: &Problem) -> Result<PerShape<Basis>> {
    PerShape::try_from_fn(|shape| {
        let (order, family) = (problem.space.order, problem.space.solution_points[shape]);
        Basis::new(shape, order, family).ok_or_else(|| {
            let cause = format!("there are no {} points of order {order}", family.name());
            problem.origin.refuse(cause, "choose other solution points")
        })
    })
}
