//! Rows of the state at given positions, for probes and lines.

use std::cell::OnceCell;

use solver_core::error::{BackendError, InputError};
use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Location, Locator, Mesh};
use solver_core::observe::Sampler;
use solver_io::case::{Line, Points, Probes};
use solver_io::mesh::read_point_set;
use solver_io::table::Cell;

use super::{GRADIENT_NAMES, NAMES, names};

/// Positions, each with its place in the mesh.
type Found = Vec<([f64; 2], Location)>;

/// Finds the points of a case in its mesh. Its index is built only if there are any.
pub struct Finder<'a> {
    mesh: &'a Mesh,
    locator: OnceCell<Locator<'a>>,
}

impl<'a> Finder<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, locator: OnceCell::new() }
    }

    /// All the points of `probes`; one outside the mesh is refused.
    pub fn probes(&self, probes: &Probes) -> Result<Found, InputError> {
        let (origin, file) = (&probes.table.origin, self.mesh.origin());
        let points = match &probes.points {
            Points::Listed(points) => points.clone(),
            Points::Stored(name) => {
                let stored = read_point_set(&file.file, name).ok().filter(|own| !own.is_empty());
                stored.ok_or_else(|| {
                    let cause = format!("{file} stores no set of points called `{name}`");
                    origin.refuse(cause, "list the points in the case")
                })?
            }
        };
        let outside = |[x, y]: [f64; 2]| {
            let (nearest, _) = self.locator().nearest([x, y]);
            let [near_x, near_y] = self.mesh.position(nearest.element, nearest.reference);
            origin.refuse(
                format!("the point ({x}, {y}) lies outside {file}"),
                format!(
                    "move it into the fluid, whose nearest point is ({near_x:.6}, {near_y:.6})"
                ),
            )
        };
        points.into_iter().map(|point| self.find(point).ok_or_else(|| outside(point))).collect()
    }

    /// The points of `line` that lie in the mesh, so that it may cross a body.
    pub fn line(&self, line: &Line) -> Result<Found, InputError> {
        let ([from, to], last) = (line.ends, (line.points - 1) as f64);
        let position = |i: usize| [0, 1].map(|d| from[d] + (to[d] - from[d]) * i as f64 / last);
        let found: Found = (0..line.points).filter_map(|i| self.find(position(i))).collect();
        if found.is_empty() {
            let cause = format!("no point of the line lies in {}", self.mesh.origin());
            return Err(line.origin.refuse(cause, "move its ends, so that it crosses the fluid"));
        }
        Ok(found)
    }

    fn find(&self, point: [f64; 2]) -> Option<([f64; 2], Location)> {
        Some((point, self.locator().locate(point)?))
    }

    fn locator(&self) -> &Locator<'a> {
        self.locator.get_or_init(|| Locator::new(self.mesh))
    }
}

/// Positions in the mesh, and what is taken there.
pub struct Samples {
    pub positions: Vec<[f64; 2]>,
    sampler: Sampler,
    gradients: bool,
}

impl Samples {
    /// Of the state and perhaps its `gradients`, at the points that were `found`.
    pub fn new(flow: &Flow, found: Found, gradients: bool) -> Self {
        let (positions, locations): (_, Vec<_>) = found.into_iter().unzip();
        Self { positions, sampler: Sampler::new(flow, locations), gradients }
    }

    /// The names of the columns, of which the caller fills the `first`.
    pub fn columns(&self, first: &str) -> Vec<String> {
        let gradients = GRADIENT_NAMES.into_iter().filter(|_| self.gradients);
        names([first, "x", "y"].into_iter().chain(NAMES).chain(gradients))
    }

    /// A row for each point, which starts with what `first` makes of its position.
    pub fn rows(
        &self,
        flow: &mut Flow,
        first: impl Fn([f64; 2]) -> f64,
    ) -> Result<Vec<Cell>, BackendError> {
        let mut parts = vec![self.sampler.sample(flow, Quantity::State)?];
        if self.gradients {
            parts.push(self.sampler.sample(flow, Quantity::Gradient)?);
        }
        let row = |(index, &[x, y]): (usize, &[f64; 2])| {
            let values = parts.iter().flat_map(move |part| part.row(index)).copied();
            [first([x, y]), x, y].into_iter().chain(values)
        };
        Ok(self.positions.iter().enumerate().flat_map(row).map(Cell::Number).collect())
    }
}
