//! The iterative solver's element blocks, with the coarse correction that goes with them.

use std::collections::btree_map::{BTreeMap, Entry};

use super::coarse::CoarseCorrection;
use super::preconditioner::Units;
use crate::backend::{FieldId, FieldSize, MatrixType};
use crate::device::Device;
use crate::equations::{Equations, Jacobian, Sparsity};
use crate::error::Result;
use crate::kernel::BlockJacobi;
use crate::linear::blocks::scaled_inverse;
use crate::variables::{NVARS, mass};

/// The damping of the block-Jacobi update.
pub(super) const DAMPING: f64 = 0.7;

pub(super) struct Blocks {
    /// The inverse blocks in each type, and the correction of each sort, that a build has needed.
    inverses: BTreeMap<MatrixType, FieldId>,
    corrections: BTreeMap<bool, CoarseCorrection>,
    /// The keys of those in use.
    entry_type: MatrixType,
    diffusive: bool,
}

impl Blocks {
    pub fn new(device: &mut Device, equations: &Equations, diffusive: bool) -> Result<Self> {
        let (inverses, corrections) = Default::default();
        let mut blocks = Self { inverses, corrections, entry_type: MatrixType::F32, diffusive };
        blocks.choose(device, equations, diffusive, false).map(|()| blocks)
    }

    /// Picks, and if need be allocates, the blocks and the correction. Diffusive flow and short steps
    /// need more digits than bfloat16 has.
    pub fn choose(
        &mut self,
        device: &mut Device,
        equations: &Equations,
        diffusive: bool,
        is_short: bool,
    ) -> Result<()> {
        self.diffusive = diffusive;
        self.entry_type =
            if self.diffusive || is_short { MatrixType::F32 } else { MatrixType::Bf16 };
        if let Entry::Vacant(entry) = self.inverses.entry(self.entry_type) {
            let points =
                device.level.kinds.iter().map(|kind| (NVARS * kind.points).pow(2)).collect();
            let size = FieldSize { width: 1, points, matrix_type: Some(self.entry_type) };
            entry.insert(device.backend.allocate(size)?);
        }
        if let Entry::Vacant(entry) = self.corrections.entry(self.diffusive) {
            entry.insert(CoarseCorrection::new(device, equations, self.diffusive)?);
        }
        Ok(())
    }

    pub fn coarse(&self) -> &CoarseCorrection {
        &self.corrections[&self.diffusive]
    }

    /// Their part in the kernel that preconditions.
    pub fn for_kernel(&self) -> BlockJacobi {
        let CoarseCorrection { restriction: to_coarse, diffusive, rhs: coarse, .. } =
            *self.coarse();
        BlockJacobi { inverses: self.inverses[&self.entry_type], to_coarse, diffusive, coarse }
    }

    /// Builds the blocks and the coarse correction for a flow of this `speed`, and sends them to the
    /// device.
    pub fn place(
        &self,
        device: &mut Device,
        jacobian: &Jacobian,
        patches: &Sparsity,
        units: &Units,
        speed: f64,
    ) -> Result<()> {
        let build = || self.coarse().pipeline(jacobian.equations, units.gamma_dt, speed);
        let mut built = None;
        // The correction is the work of one thread, so the others build the blocks meanwhile. Of
        // several ranks, the backend picks the one that builds it.
        rayon::in_place_scope(|scope| {
            if device.backend.communicator().is_none() {
                scope.spawn(|_| built = Some(build()));
            }
            self.write(device, jacobian, patches, units)
        })?;
        device.backend.set_pipeline(&mut || built.take().unwrap_or_else(build))
    }

    /// Inverts the diagonal blocks of M/(γΔt) − J. An element in one of the `patches` gets the
    /// damping alone, which passes its defect on to the patch's factors.
    fn write(
        &self,
        device: &mut Device,
        jacobian: &Jacobian,
        patches: &Sparsity,
        units: &Units,
    ) -> Result<()> {
        let interrupt = device.interrupt.clone();
        device.backend.write(self.inverses[&self.entry_type], &|element, inverse| {
            if patches.contains(element) || interrupt.load(std::sync::atomic::Ordering::Relaxed) {
                let diagonal = inverse.len().isqrt() + 1;
                inverse.fill(0.0);
                return inverse.iter_mut().step_by(diagonal).for_each(|entry| *entry = DAMPING);
            }
            let mut block = -jacobian.block(element);
            for (row, entry) in block.diag_mut().iter_mut().enumerate() {
                *entry += mass(row % NVARS) / units.gamma_dt;
            }
            scaled_inverse(block, |row| units.of(row % NVARS), units.time, DAMPING, inverse);
        })
    }
}
