//! The parts of an iteration that are kept over many steps: the inverted element blocks, and the
//! coarse correction.

use std::collections::btree_map::{BTreeMap, Entry};

use super::AndersonSettings;
use super::coarse::CoarseCorrection;
use crate::backend::{Field, FieldId, FieldSize, MatrixType};
use crate::device::Device;
use crate::equations::{Equations, Parameters};
use crate::error::Result;
use crate::implicit::Stage;
use crate::kernel::Precondition;
use crate::linear::blocks::scaled_inverse;
use crate::variables::{NVARS, Variable};

/// The damping of the block-Jacobi update.
const DAMPING: f64 = 0.7;

/// The preconditioner is rebuilt once γΔt has changed by this factor.
const STEP_RANGE: f64 = 1.3;

/// Building the preconditioner costs about as much as this many iterations.
const ITERATIONS_FOR_A_BUILD: f64 = 400.0;

/// The fluxes are not differentiable at uniform flow, so R is linearised at q + U × this.
const LINEARISATION_OFFSET: [f64; NVARS] = [0.0, 3e-5, 7e-5];

/// In a short step a pressure wave crosses less than this fraction of an element. The penalty on
/// jumps then outweighs the rest of a block by more than bfloat16 resolves, so blocks need f32, as
/// in diffusive flow.
const SHORT_STEP: f64 = 1e-3;

/// The time and the γΔt for which the preconditioner was built, and iteration counts since then.
#[derive(Clone, Copy)]
pub(super) struct Build {
    time: f64,
    gamma_dt: f64,
    /// The fewest iterations that a step has taken.
    fewest: f64,
    /// The number of iterations beyond 1.2 × `fewest`, summed over the steps.
    excess: f64,
}

impl Build {
    /// The names of the four numbers in a checkpoint, where "span" means γΔt.
    const NAMES: [&str; 4] =
        ["linearised-time", "linearised-span", "fewest-iterations", "excess-iterations"];

    pub fn saved(&self) -> impl Iterator<Item = (String, f64)> {
        let values = [self.time, self.gamma_dt, self.fewest, self.excess];
        Self::NAMES.map(String::from).into_iter().zip(values)
    }

    pub fn restored(scalars: &BTreeMap<String, f64>) -> Option<Self> {
        let [time, gamma_dt, fewest, excess] = Self::NAMES.map(|name| scalars.get(name).copied());
        Some(Self { time: time?, gamma_dt: gamma_dt?, fewest: fewest?, excess: excess? })
    }
}

pub(super) struct Preconditioner {
    pub coarse: CoarseCorrection,
    /// The state at which R was linearised, kept so that a restart rebuilds the same blocks.
    pub linearised_state: Field<NVARS>,
    pub build: Option<Build>,
    /// Whether the device holds the blocks and pipeline of `build`; false just after a restart.
    is_on_device: bool,
    /// The inverse blocks, and their field in each scalar type that a build has needed.
    blocks: FieldId,
    blocks_by_type: BTreeMap<MatrixType, FieldId>,
    /// The units in which the blocks are dimensionless.
    speed: f64,
    time_scale: f64,
}

impl Preconditioner {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        settings: AndersonSettings,
    ) -> Result<Self> {
        let coarse = CoarseCorrection::new(device, equations, settings.speed)?;
        let entry_type = if coarse.diffusive { MatrixType::F32 } else { MatrixType::Bf16 };
        let blocks = allocate_blocks(device, entry_type)?;
        Ok(Self {
            linearised_state: device.field()?,
            build: None,
            is_on_device: false,
            blocks,
            blocks_by_type: [(entry_type, blocks)].into(),
            speed: settings.speed,
            time_scale: settings.length / settings.speed,
            coarse,
        })
    }

    /// Evaluates the stage's defect. Writes the block-Jacobi update to the scratch field, and the
    /// coarse correction's right-hand side to `coarse.rhs`.
    pub fn apply_blocks(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<()> {
        equations.first_pass(device, stage.state, stage.time, device.scratch)?;
        let second_pass = Precondition {
            level: equations.level.clone(),
            state: stage.state.values,
            forcing: stage.forcing,
            work: device.scratch,
            blocks: self.blocks,
            speed: self.speed,
            time_scale: self.time_scale,
            to_coarse: self.coarse.restriction,
            diffusive: self.coarse.diffusive,
            coarse: self.coarse.rhs,
        };
        let Parameters { compressibility, viscosity, .. } = equations.parameters;
        let parameters = [stage.diagonal, stage.step, compressibility.recip(), viscosity.recip()];
        device.launch(second_pass, &parameters)
    }

    /// Builds the preconditioner at the stage's state, unless the last build can be reused.
    pub fn refresh(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<()> {
        let gamma_dt = stage.diagonal * stage.step;
        let is_reusable = |build: &Build| {
            build.excess < ITERATIONS_FOR_A_BUILD
                && (gamma_dt / build.gamma_dt).ln().abs() < STEP_RANGE.ln()
        };
        let build = match self.build.filter(is_reusable) {
            Some(_) if self.is_on_device => return Ok(()),
            Some(build) => build,
            None => {
                device.copy_via_host(self.linearised_state, stage.state.values)?;
                Build { time: stage.time, gamma_dt, fewest: f64::MAX, excess: 0.0 }
            }
        };
        self.write_blocks(device, equations, build)?;
        device.backend.set_pipeline(&mut || self.coarse.pipeline(equations, build.gamma_dt))?;
        (self.build, self.is_on_device) = (Some(build), true);
        Ok(())
    }

    /// Inverts the diagonal blocks of M/(γΔt) − J.
    fn write_blocks(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        build: Build,
    ) -> Result<()> {
        let wave_travel = build.gamma_dt * equations.parameters.compressibility.sqrt();
        let is_short = wave_travel < SHORT_STEP * self.coarse.longest_side;
        let entry_type =
            if self.coarse.diffusive || is_short { MatrixType::F32 } else { MatrixType::Bf16 };
        if let Entry::Vacant(entry) = self.blocks_by_type.entry(entry_type) {
            entry.insert(allocate_blocks(device, entry_type)?);
        }
        self.blocks = self.blocks_by_type[&entry_type];
        let mut q = device.backend.read_with_halo(self.linearised_state.0)?;
        let offsets = LINEARISATION_OFFSET.iter().cycle();
        q.values_mut().iter_mut().zip(offsets).for_each(|(x, offset)| *x += offset * self.speed);
        let jacobian = equations.linearise(device, q, build.time)?;
        device.backend.write(self.blocks, &|element, inverse| {
            let mut block = -jacobian.block(element);
            for (row, entry) in block.diag_mut().iter_mut().enumerate() {
                *entry += Variable::at(row).mass() / build.gamma_dt;
            }
            let unit = |row| Variable::at(row).relative_scale(self.speed);
            scaled_inverse(block, unit, self.time_scale, DAMPING, inverse);
        })
    }

    /// Records a step's number of `iterations`, from which `refresh` decides when to rebuild.
    pub fn count_step(&mut self, iterations: usize) {
        if let Some(build) = &mut self.build {
            build.fewest = build.fewest.min(iterations as f64);
            // Up to 20 % above the fewest is normal scatter.
            build.excess += (iterations as f64 - 1.2 * build.fewest).max(0.0);
        }
    }
}

fn allocate_blocks(device: &mut Device, entry_type: MatrixType) -> Result<FieldId> {
    let points = device.level.kinds.iter().map(|kind| (NVARS * kind.points).pow(2)).collect();
    device.backend.allocate(FieldSize { width: 1, points, matrix_type: Some(entry_type) })
}
