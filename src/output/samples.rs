//! Probes and lines: finds their points in the mesh, and samples the flow there.

use std::cell::OnceCell;

use solver_core::error::InputError;
use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Locator, Mesh};
use solver_core::observe::FixedSampler;
use solver_core::variables::gradient_names;
use solver_io::case::{Line, Points, Probes};
use solver_io::mesh::read_point_set;
use solver_io::table::Cell;

use super::strings;
use crate::console::count;
use crate::failure::Result;

/// The most probes that an error lists.
const MAX_LISTED: usize = 50;

type Positions = Vec<[f64; 2]>;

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
    pub fn probes(&self, probes: &Probes) -> Result<Positions, InputError> {
        self.all_probes(std::slice::from_ref(probes))
    }

    /// The points of all `sets`. One error lists those that lie outside the mesh.
    pub fn all_probes(&self, sets: &[Probes]) -> Result<Positions, InputError> {
        let (mut found, mut outside) = (Vec::new(), Vec::new());
        for probes in sets {
            for (point, number) in self.points_of(probes)?.into_iter().zip(1..) {
                match self.locator().locate(point) {
                    Some(_) => found.push(point),
                    None => outside.push((probes, number, point)),
                }
            }
        }
        let Some((first, ..)) = outside.first() else { return Ok(found) };
        let verb = if outside.len() == 1 { "lies" } else { "lie" };
        let mut cause =
            format!("{} {verb} outside {}:", count(outside.len(), "probe"), self.mesh.origin());
        for &(Probes { name, .. }, number, point) in outside.iter().take(MAX_LISTED) {
            let (nearest, _) = self.locator().nearest(point);
            let nearest = self.mesh.position(nearest.element, nearest.reference);
            let [point, nearest] = [point, nearest].map(|at| self.mesh.format_point(at));
            cause += &format!(
                "\n    point {number} of `{name}`, {point}; the fluid is nearest at {nearest}"
            );
        }
        if outside.len() > MAX_LISTED {
            cause += &format!("\n    and {} more", outside.len() - MAX_LISTED);
        }
        Err(first.table.origin.refuse(cause, "move each into the fluid, or remove it"))
    }

    fn points_of(&self, probes: &Probes) -> Result<Vec<[f64; 2]>, InputError> {
        let mesh_origin = self.mesh.origin();
        match &probes.points {
            Points::Listed(points) => Ok(points.clone()),
            Points::Stored(name) => {
                let points = read_point_set(&mesh_origin.file, name).ok();
                points.filter(|points| !points.is_empty()).ok_or_else(|| {
                    let cause = format!("{mesh_origin} stores no set of points called `{name}`");
                    probes.table.origin.refuse(cause, "list the points in the case")
                })
            }
        }
    }

    /// The points of `line`, of which some must lie in the mesh. It may cross a body.
    pub fn line(&self, line: &Line) -> Result<Positions, InputError> {
        let ([from, to], last) = (line.ends, (line.points - 1) as f64);
        let position = |i: usize| [0, 1].map(|d| from[d] + (to[d] - from[d]) * i as f64 / last);
        let found = Vec::from_iter((0..line.points).map(position));
        if !found.iter().any(|&point| self.locator().locate(point).is_some()) {
            let cause = format!("no point of the line lies in {}", self.mesh.origin());
            return Err(line.origin.refuse(cause, "move its ends, so that it crosses the fluid"));
        }
        Ok(found)
    }

    fn locator(&self) -> &Locator<'a> {
        self.locator.get_or_init(|| Locator::new(self.mesh))
    }
}

/// Samples the state, and optionally its gradient, at fixed positions.
pub struct PointSampler {
    sampler: FixedSampler,
    variables: Vec<String>,
    with_gradients: bool,
}

impl PointSampler {
    pub fn new(flow: &Flow, points: Positions, with_gradients: bool) -> Self {
        Self {
            sampler: FixedSampler::new(points),
            variables: flow.problem().variable_names(),
            with_gradients,
        }
    }

    pub fn positions(&self) -> &[[f64; 2]] {
        &self.sampler.positions
    }

    /// The column names. `first_column` is the time of a probe, or the distance along a line.
    pub fn columns(&self, first_column: &str) -> Vec<String> {
        let gradients =
            if self.with_gradients { gradient_names(&self.variables) } else { Vec::new() };
        [strings([first_column, "x", "y"]), self.variables.clone(), gradients].concat()
    }

    /// A row for each point. `label` computes the first column from the point's position. A point outside the fluid
    /// has a row of NaN if it `keeps_all`, and else none.
    pub fn rows(
        &self,
        flow: &mut Flow,
        label: impl Fn([f64; 2]) -> f64,
        keeps_all: bool,
    ) -> Result<Vec<Cell>> {
        let mut parts = vec![self.sampler.sample(flow, Quantity::State)?];
        if self.with_gradients {
            parts.push(self.sampler.sample(flow, Quantity::Gradient)?);
        }
        let row = |(index, &[x, y]): (usize, &[f64; 2])| {
            let values = parts.iter().flat_map(move |part| part.row(index)).copied();
            [label([x, y]), x, y].into_iter().chain(values)
        };
        let kept = self
            .positions()
            .iter()
            .enumerate()
            .filter(|&(index, _)| keeps_all || !parts[0][[index, 0]].is_nan());
        Ok(kept.flat_map(row).map(Cell::Number).collect())
    }
}
