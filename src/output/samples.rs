//! Probes and lines: finds their points in the mesh, and samples the flow there.

use std::cell::OnceCell;

use solver_core::error::InputError;
use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Location, Locator, Mesh};
use solver_core::observe::Sampler;
use solver_core::variables::{GRADIENT_NAMES, NAMES};
use solver_io::case::{Line, Points, Probes};
use solver_io::mesh::read_point_set;
use solver_io::table::Cell;

use super::strings;
use crate::failure::Result;

/// Positions, each with its element and its reference coordinates there.
type LocatedPoints = Vec<([f64; 2], Location)>;

/// Finds a case's points in its mesh. The search index is built only if there are any points.
pub struct PointFinder<'a> {
    mesh: &'a Mesh,
    locator: OnceCell<Locator<'a>>,
}

impl<'a> PointFinder<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, locator: OnceCell::new() }
    }

    /// All the points of `probes`. A point outside the mesh is refused.
    pub fn probes(&self, probes: &Probes) -> Result<LocatedPoints, InputError> {
        let (origin, mesh_origin) = (&probes.table.origin, self.mesh.origin());
        let points = match &probes.points {
            Points::Listed(points) => points.clone(),
            Points::Stored(name) => read_point_set(&mesh_origin.file, name).unwrap_or_default(),
        };
        if let (Points::Stored(name), []) = (&probes.points, points.as_slice()) {
            let cause = format!("{mesh_origin} stores no set of points called `{name}`");
            return Err(origin.refuse(cause, "list the points in the case"));
        }
        let outside = |[x, y]: [f64; 2]| {
            let cause = format!("the point ({x}, {y}) lies outside {mesh_origin}");
            let (nearest, _) = self.locator().nearest([x, y]);
            let [x, y] = self.mesh.position(nearest.element, nearest.reference);
            let remedy = format!("move it into the fluid, whose nearest point is ({x:.6}, {y:.6})");
            origin.refuse(cause, remedy)
        };
        points.into_iter().map(|point| self.find(point).ok_or_else(|| outside(point))).collect()
    }

    /// The points of `line` that lie in the mesh. The others are skipped: a line may cross a body.
    pub fn line(&self, line: &Line) -> Result<LocatedPoints, InputError> {
        let ([from, to], last) = (line.ends, (line.points - 1) as f64);
        let position = |i: usize| [0, 1].map(|d| from[d] + (to[d] - from[d]) * i as f64 / last);
        let found: Vec<_> = (0..line.points).filter_map(|i| self.find(position(i))).collect();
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

/// Samples the state, and optionally its gradient, at fixed positions.
pub struct PointSampler {
    pub positions: Vec<[f64; 2]>,
    sampler: Sampler,
    with_gradients: bool,
}

impl PointSampler {
    pub fn new(flow: &Flow, points: LocatedPoints, with_gradients: bool) -> Self {
        let (positions, locations): (_, Vec<_>) = points.into_iter().unzip();
        Self { positions, sampler: Sampler::new(flow, locations), with_gradients }
    }

    /// The column names. `first_column` is the time of a probe, or the distance along a line.
    pub fn columns(&self, first_column: &str) -> Vec<String> {
        let gradients = GRADIENT_NAMES.into_iter().filter(|_| self.with_gradients);
        strings([first_column, "x", "y"].into_iter().chain(NAMES).chain(gradients))
    }

    /// A row for each point. `label` computes the first column from the point's position.
    pub fn rows(&self, flow: &mut Flow, label: impl Fn([f64; 2]) -> f64) -> Result<Vec<Cell>> {
        let mut parts = vec![self.sampler.sample(flow, Quantity::State)?];
        if self.with_gradients {
            parts.push(self.sampler.sample(flow, Quantity::Gradient)?);
        }
        let row = |(index, &[x, y]): (usize, &[f64; 2])| {
            let values = parts.iter().flat_map(move |part| part.row(index)).copied();
            [label([x, y]), x, y].into_iter().chain(values)
        };
        Ok(self.positions.iter().enumerate().flat_map(row).map(Cell::Number).collect())
    }
}
