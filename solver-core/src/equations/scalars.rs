//! The scalars as the equations hold them, and the groups of variables that are solved for together.

use std::sync::Arc;

use crate::kernel::Carried;
use crate::mesh::Mesh;
use crate::physics::Transport;
use crate::problem::given::GivenValues;
use crate::problem::{Problem, Scales, reference_length};
use crate::variables::NVARS;

/// The penalty on a scalar's jumps that diffusion needs, in κ/L.
const DIFFUSIVE_PENALTY: f64 = 10.0;

#[derive(Clone)]
pub(crate) struct Scalars {
    pub carried: Arc<[Carried]>,
    /// A rough size of each one's differences.
    pub sizes: Vec<f64>,
    /// The indices of the variables of each group. The first group is the flow with the scalars that a source
    /// reads. Each other scalar is a group, on which no other depends.
    pub groups: Vec<Vec<usize>>,
}

impl Default for Scalars {
    fn default() -> Self {
        Self { carried: [].into(), sizes: Vec::new(), groups: vec![(0..NVARS).collect()] }
    }
}

impl Scalars {
    pub fn new(mesh: &Mesh, problem: &Problem) -> Self {
        let mut scalars = Self::default();
        if problem.scalars.is_empty() {
            return scalars;
        }
        let (length, speed) =
            (reference_length(mesh, problem), Scales::starting_speed(mesh, problem, None));
        scalars.sizes =
            GivenValues::new(mesh, problem, length).scalar_sizes(problem.time.start, speed);
        let diffusivities = problem.scalars.iter().map(|scalar| scalar.diffusivity);
        let transports = diffusivities.map(|diffusivity| Transport {
            diffusivity,
            penalty: DIFFUSIVE_PENALTY * diffusivity / length,
        });
        scalars.carried =
            transports.enumerate().map(|(index, transport)| Carried { index, transport }).collect();
        for index in 0..problem.scalars.len() {
            match problem.is_coupled(index) {
                true => scalars.groups[0].push(NVARS + index),
                false => scalars.groups.push(vec![NVARS + index]),
            }
        }
        scalars
    }

    /// Those among some `variables`.
    pub fn among(&self, variables: &[usize]) -> impl Iterator<Item = Carried> {
        variables.iter().filter_map(|variable| Some(self.carried[variable.checked_sub(NVARS)?]))
    }

    /// The least diffusivity among some `variables`, or infinity.
    pub fn least_diffusivity(&self, variables: &[usize]) -> f64 {
        self.among(variables)
            .map(|scalar| scalar.transport.diffusivity)
            .fold(f64::INFINITY, f64::min)
    }

    /// The unit of each variable over that of the velocity, where a `pressure` and a `speed` are typical.
    pub fn units(&self, pressure: f64, speed: f64) -> Vec<f64> {
        [pressure / speed, 1.0, 1.0]
            .into_iter()
            .chain(self.sizes.iter().map(|size| size / speed))
            .collect()
    }
}
