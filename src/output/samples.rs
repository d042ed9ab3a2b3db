//! Rows of the state at given positions, for probes and lines.

use solver_core::error::{BackendError, InputError, Origin};
use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Locator, Mesh};
use solver_core::observe::Sampler;
use solver_io::case::{Points, Probes};
use solver_io::mesh::read_point_set;
use solver_io::table::Cell;

use super::{GRADIENTS, VARIABLES, names};

/// Positions in the mesh, and what is taken there.
pub struct Samples {
    positions: Vec<[f64; 2]>,
    sampler: Sampler,
    gradients: bool,
}

impl Samples {
    /// At `positions`, of which one outside the mesh is refused.
    pub fn at_all(
        flow: &Flow,
        positions: &[[f64; 2]],
        gradients: bool,
        origin: &Origin,
    ) -> Result<Self, InputError> {
        let samples = Self::at_those_inside(flow, positions, gradients);
        let inside = samples.positions.iter().zip(positions).take_while(|(a, b)| a == b).count();
        let Some(&[x, y]) = positions.get(inside) else { return Ok(samples) };
        let (nearest, _) = Locator::new(flow.mesh()).nearest([x, y]);
        let [near_x, near_y] = flow.mesh().position(nearest.element, nearest.reference);
        Err(origin.refuse(
            format!("the point ({x}, {y}) lies outside {}", flow.mesh().origin()),
            format!("move it into the fluid, whose nearest point is ({near_x:.6}, {near_y:.6})"),
        ))
    }

    /// At those of `positions` that lie in the mesh.
    pub fn at_those_inside(flow: &Flow, positions: &[[f64; 2]], gradients: bool) -> Self {
        let locator = Locator::new(flow.mesh());
        let (positions, locations): (_, Vec<_>) =
            positions.iter().filter_map(|&own| Some((own, locator.locate(own)?))).unzip();
        Self { positions, sampler: Sampler::new(flow, locations), gradients }
    }

    /// Whether it has no point.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// The names of the columns, of which the caller fills the `first`.
    pub fn columns(&self, first: &str) -> Vec<String> {
        let gradients = GRADIENTS.into_iter().filter(|_| self.gradients);
        names([first, "x", "y"].into_iter().chain(VARIABLES).chain(gradients))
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

/// Where `probes` stand: as the case lists them, or as the `.pyfrm` stores them.
pub fn probe_points(probes: &Probes, mesh: &Mesh) -> Result<Vec<[f64; 2]>, InputError> {
    match &probes.points {
        Points::Listed(points) => Ok(points.clone()),
        Points::Stored(name) => read_point_set(&mesh.origin().file, name).map_err(|_| {
            probes.table.origin.refuse(
                format!("{} stores no set of points called `{name}`", mesh.origin()),
                "list the points, as in [(0.5, 0.0), (1.0, 0.0)]",
            )
        }),
    }
}
