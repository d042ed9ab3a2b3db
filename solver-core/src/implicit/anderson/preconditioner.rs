//! The parts of an iteration that are kept over many steps: the factors of patches, and for the
//! iterative solver the element blocks and the coarse correction.

use super::blocks::{Blocks, DAMPING};
use super::build::Build;
use super::coarse::chord;
use super::factors::factorise;
use super::levels::ClosedRegion;
use super::patches::{Patches, diffusive_above};
use crate::backend::{Field, OperatorId};
use crate::device::Device;
use crate::element::PerShape;
use crate::equations::{Equations, Parameters};
use crate::error::Result;
use crate::implicit::Stage;
use crate::kernel::Precondition;
use crate::problem::LinearSolver;
use crate::variables::{NVARS, P, U};

/// The fluxes are not differentiable at uniform flow, so R is linearised at q + U × this.
const LINEARISATION_OFFSET: [f64; NVARS] = [0.0, 3e-5, 7e-5];

/// The running mean looks back over solves whose γΔt add up to this many L/U.
const MEAN_TIME: f64 = 1.0;

/// The same for the rates of a mesh that moves. Factors for one phase of an oscillation would stall at the opposite one.
const MEAN_MOTION_TIME: f64 = 10.0;

/// In a short step a pressure wave crosses less than this fraction of an element. The penalty on
/// jumps then outweighs the other terms by more than 16 bits resolve.
const SHORT_STEP: f64 = 1e-3;

/// The γΔt of a build, and the units in which its matrices are dimensionless.
pub(super) struct Units {
    pub gamma_dt: f64,
    /// The unit of each variable over that of the velocity.
    ratios: Vec<f64>,
    pub time: f64,
}

impl Units {
    pub fn of(&self, variable: usize) -> f64 {
        self.ratios[variable]
    }
}

/// The coarse solution, with its prolongation to each variable that it corrects.
pub(super) type CoarseSolution = (Field<1>, Vec<PerShape<OperatorId>>);

pub(super) struct Preconditioner {
    pub patches: Patches,
    blocks: Option<Blocks>,
    /// The state at which R was linearised, kept so that a restart builds the same again.
    pub linearised_state: Field<NVARS>,
    /// A running mean of the state. Factors of the mean flow serve all phases of an oscillation.
    pub mean_state: Field<NVARS>,
    pub build: Option<Build>,
    /// Whether the device holds what `build` describes; false just after a restart.
    pub is_on_device: bool,
    /// Whether the factors have all digits, and the iterative solver has patches everywhere.
    pub is_strong: bool,
    has_strong_patches: bool,
    /// Whether the factors on the device are rounded to 16 bits.
    pub is_compact: bool,
    /// Whether rounded factors would magnify the noise of single precision, as they do in thin cells.
    pub needs_all_digits: bool,
    /// The flow's reference speed and length.
    pub speed: f64,
    length: f64,
    longest_side: f64,
}

impl Preconditioner {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        patches: Patches,
        [speed, length]: [f64; 2],
    ) -> Result<Self> {
        let sides = equations.grouped.mesh.faces().map(|face| chord(&equations.grouped, face));
        let diffusive = equations.parameters.viscosity > diffusive_above(equations, speed);
        let is_iterative = patches.solver == LinearSolver::Iterative;
        Ok(Self {
            blocks: is_iterative.then(|| Blocks::new(device, equations, diffusive)).transpose()?,
            linearised_state: device.variables()?,
            mean_state: device.variables()?,
            build: None,
            is_on_device: false,
            is_strong: false,
            has_strong_patches: false,
            is_compact: true,
            needs_all_digits: false,
            patches,
            speed,
            length,
            longest_side: sides.fold(0.0, f64::max),
        })
    }

    /// Whether it has the iterative solver's viscous corrections.
    pub fn is_diffusive(&self) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.coarse().diffusive)
    }

    fn units(&self, equations: &Equations, gamma_dt: f64) -> Units {
        let speed = equations.parameters.compressibility.sqrt();
        let mut ratios = equations.scalars.units(0.0, self.speed);
        ratios[P] = speed;
        Units { gamma_dt, ratios, time: gamma_dt.min(self.length / speed) }
    }

    /// Evaluates the stage's defect, and leaves it in the scratch field after any element blocks.
    /// Returns the factors that turn the result into each variable. `speed` is a rough
    /// size of the velocity, which keeps the numbers in the range of single precision.
    pub fn evaluate_defect(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        speed: f64,
    ) -> Result<Vec<f64>> {
        equations.first_pass(device, stage.state, stage.time, device.scratch)?;
        self.finish_defect(device, equations, stage, speed)
    }

    /// The factor by which the rows of the momentum are divided in a `stage`. Inertia has changed by the ratio of the
    /// steps since the build, and the other terms not at all. The geometric mean halves the worst error of the two.
    pub fn mismatch(&self, stage: Stage) -> f64 {
        self.build.map_or(1.0, |build| (build.gamma_dt / (stage.diagonal * stage.step)).sqrt())
    }

    /// [`Self::evaluate_defect`], from the divergence in the scratch field.
    pub fn finish_defect(
        &self,
        device: &mut Device,
        equations: &Equations,
        stage: Stage,
        speed: f64,
    ) -> Result<Vec<f64>> {
        let (gamma_dt, mismatch) = (stage.diagonal * stage.step, self.mismatch(stage));
        let units = self.units(equations, self.build.map_or(gamma_dt, |build| build.gamma_dt));
        let second_pass = self.second_pass(device, stage.state.values, stage.forcing);
        let Parameters { compressibility, viscosity, .. } = equations.parameters;
        let mut factors = Vec::from_iter(units.ratios.iter().map(|ratio| ratio * speed));
        let scales = [units.time / factors[P], units.time / (factors[U] * mismatch)];
        let damping = if self.blocks.is_some() { DAMPING } else { 1.0 };
        let of_scalars = Vec::from_iter(
            factors[NVARS..].iter().map(|factor| damping * units.time / (factor * mismatch)),
        );
        let inverses = [stage.diagonal, stage.step, compressibility, viscosity].map(f64::recip);
        device.launch(
            second_pass,
            &[&inverses[..2], &scales, &inverses[2..], &[gamma_dt * viscosity], &of_scalars]
                .concat(),
        )?;
        factors[P] *= mismatch;
        Ok(factors)
    }

    fn second_pass(
        &self,
        device: &Device,
        state: Field<NVARS>,
        forcing: Field<NVARS>,
    ) -> Precondition {
        let blocks = self.blocks.as_ref().map(Blocks::for_kernel);
        Precondition { level: device.level.clone(), state, forcing, work: device.scratch, blocks }
    }

    /// Applies the factors to the scratch field, and solves for any coarse correction.
    pub fn solve(&self, device: &mut Device) -> Result<()> {
        device.backend.launch_dense_pipeline()?;
        if self.blocks.is_some() { device.backend.launch_pipeline() } else { Ok(()) }
    }

    pub fn coarse_solution(&self) -> Option<CoarseSolution> {
        let coarse = self.blocks.as_ref()?.coarse();
        Some((coarse.solution, coarse.prolongations.clone()))
    }

    /// Adds the stage's state to the running mean, or starts that anew if there is no build.
    pub fn follow(&self, device: &mut Device, stage: Stage) -> Result<()> {
        let (q, mean) = (stage.state.values, self.mean_state);
        let weight = stage.diagonal * stage.step * self.speed / (MEAN_TIME * self.length);
        match self.build.is_some() && weight < 1.0 {
            true => device.assign(mean, &[q.term() * weight, mean.term() * (1.0 - weight)]),
            false => device.assign(mean, &[q.term()]),
        }
    }

    /// Linearises at `state` and `time`, for stages with this γΔt. [`Self::place`] does the work.
    pub fn renew(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        state: Field<NVARS>,
        [time, gamma_dt]: [f64; 2],
    ) -> Result<()> {
        equations.boundary_values.linearised = equations.boundary_values.boundaries.clone();
        // On a mesh that moves, the factors age as fast whatever their γΔt.
        let last = self.build.map(|mut last| {
            if equations.level.moves && last.is_spent() {
                last.gamma_dt = gamma_dt;
            }
            last
        });
        let build = Build::new(time, gamma_dt, last, device.speed_over_host()?);
        (self.build, self.is_on_device) = (Some(build), false);
        device.assign(self.linearised_state, &[state.term()])
    }

    /// Makes the iterative solver's patches those that `is_strong` asks for.
    pub fn update_patches(&mut self, device: &mut Device, equations: &Equations) {
        if self.blocks.is_some()
            && std::mem::replace(&mut self.has_strong_patches, self.is_strong) != self.is_strong
        {
            self.patches = Patches::iterative(device, equations, self.is_strong, self.speed);
        }
        // Beside one patch that is the whole mesh, the coarse correction would only magnify rounding.
        self.blocks.take_if(|_| self.patches.solver == LinearSolver::Direct);
    }

    /// Puts what `build` describes on the device, unless it is there.
    pub fn place(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        closed: &[ClosedRegion],
    ) -> Result<()> {
        let Some(Build { time, gamma_dt, .. }) = self.build.filter(|_| !self.is_on_device) else {
            return Ok(());
        };

        let (units, speed) = (self.units(equations, gamma_dt), self.speed);
        let is_short = gamma_dt * units.of(P) < SHORT_STEP * self.longest_side;
        self.is_compact = !(self.is_strong || is_short || self.needs_all_digits);
        if let Some(blocks) = &mut self.blocks {
            blocks.choose(
                device,
                equations,
                equations.parameters.viscosity > diffusive_above(equations, speed),
                is_short,
            )?;
        }
        // Now that the type of any blocks is known, a backend can compile their kernel meanwhile.
        device.prepare(self.second_pass(device, self.linearised_state, self.mean_state).into())?;
        let regions = equations.grouped.closed_regions.iter().zip(closed);
        let pins = regions.filter(|(elements, _)| self.patches.groups[0].joins(elements));
        let pins: Vec<_> = pins.map(|(_, region)| region.pin).collect();

        // In a very long step, even that offset would carry a scalar far.
        let offset_speed =
            if equations.width() > NVARS { speed.min(self.length / gamma_dt) } else { speed };
        let mut q = device.backend.read_with_halo(self.linearised_state.0)?;
        for point in q.values_mut().chunks_exact_mut(equations.width()) {
            point
                .iter_mut()
                .zip(LINEARISATION_OFFSET)
                .for_each(|(x, offset)| *x += offset * offset_speed);
        }
        // A restart builds the same again, so the boundary values are those of the build's time.
        let values = &mut equations.boundary_values;
        let stage_times = std::mem::take(&mut values.velocity_times);
        let formulas = std::mem::replace(&mut values.boundaries, values.linearised.clone());
        equations.body_state = device.body(self.linearised_state);
        equations.mean_motion_time =
            if self.is_strong { 0.0 } else { MEAN_MOTION_TIME * self.length / speed };
        let jacobian = equations.linearise(device, q, time)?;
        if let Some(blocks) = &self.blocks {
            blocks.place(device, &jacobian, &self.patches.groups[0], &units, speed)?;
        }
        let pipeline =
            factorise(device, &jacobian, &self.patches.groups, (&units, &pins), self.is_compact);
        (equations.boundary_values.velocity_times, equations.boundary_values.boundaries) =
            (stage_times, formulas);
        equations.mean_motion_time = 0.0;
        self.is_on_device = !device.is_interrupted()?;
        if self.is_on_device { device.backend.set_dense_pipeline(pipeline) } else { Ok(()) }
    }
}
