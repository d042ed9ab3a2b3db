//! The frozen parts of an iteration: the inverted element blocks and the pressure correction.

use std::sync::OnceLock;

use super::coarse::Coarse;
use crate::backend::{Bf16, Field, FieldId, FieldSize, KernelId, Word};
use crate::element::invert;
use crate::error::BackendError;
use crate::kernel::{Precondition, Units};
use crate::linearisation::Linearisation;
use crate::nodal::Nodal;
use crate::problem::Scales;
use crate::stepping::{Stage, System};

/// The damping of the block-Jacobi update.
const DAMPING: f64 = 0.7;

/// A build is kept for steps within this factor of its own.
const STEP_RANGE: f64 = 1.3;

/// A build costs about as much as this many iterations.
const ITERATIONS_FOR_A_BUILD: f64 = 400.0;

/// Uniform flow lies on the kinks of the fluxes, where rounding would pick the derivative. So the
/// blocks are taken this far from the state in u and v, at unit speed.
const OFF_THE_KINKS: [f64; 2] = [3e-5, 7e-5];

/// In a short step a pressure wave crosses less than this part of an element. The penalty on jumps
/// then outweighs the rest of a block by more than its 16 bits hold.
const SHORT_STEP: f64 = 1e-3;

/// What it was built for, and how well it has done since.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub time: f64,
    /// γΔt.
    pub span: f64,
    /// The fewest iterations of a step since.
    pub fewest: f64,
    /// The iterations beyond that, summed over the steps since.
    pub excess: f64,
}

pub(super) struct Preconditioner {
    /// The second pass that applies the blocks as they were last built.
    pub kernel: KernelId,
    /// That pass for the blocks alone, and its kernel.
    pass: Precondition,
    plain: KernelId,
    /// What rounding took from the blocks, and the kernel that adds it. Made when first needed.
    remainders: Option<(FieldId, KernelId)>,
    pub corrections: Coarse,
    /// The right sides of the pressure correction, and its solutions.
    pub coarse: [Field<1>; 2],
    /// The state near which it was built.
    pub state: Field<3>,
    pub record: Option<Record>,
    /// Whether the device holds what `record` describes; not so just after a resumption.
    built: bool,
}

impl Preconditioner {
    pub fn new(system: &mut System) -> Result<Self, BackendError> {
        let Scales { speed, length, .. } = system.scales;
        let corrections = Coarse::new(system);
        let (level, backend) = (system.level.clone(), &mut *system.backend);
        let mut coarse = || level.field_on(backend, |group| corrections.size(group.shape));
        let (coarse, blocks) = ([coarse()?, coarse()?], allocate_blocks(system)?);
        let pass = Precondition {
            level,
            state: system.state,
            forcing: system.forcing,
            work: system.work,
            blocks,
            remainders: None,
            units: Units { speed, time: length / speed },
            to_coarse: corrections.restriction(system)?,
            viscous: corrections.viscous,
            coarse: coarse[0],
        };
        let plain = system.prepare(pass.clone())?;
        let mut own = Self {
            kernel: plain,
            pass,
            plain,
            remainders: None,
            corrections,
            coarse,
            state: system.field()?,
            record: None,
            built: false,
        };
        if corrections.viscous {
            own.remainders(system)?;
        }
        Ok(own)
    }

    /// Whether the blocks for γΔt = `span` need more than 16 bits.
    fn is_ill_conditioned(&self, system: &System, span: f64) -> bool {
        let travelled = span * system.scales.compressibility.sqrt();
        self.corrections.viscous || travelled < SHORT_STEP * self.corrections.longest_side
    }

    fn remainders(&mut self, system: &mut System) -> Result<(FieldId, KernelId), BackendError> {
        if let Some(made) = self.remainders {
            return Ok(made);
        }
        let field = allocate_blocks(system)?;
        let kernel =
            system.prepare(Precondition { remainders: Some(field), ..self.pass.clone() })?;
        Ok(*self.remainders.insert((field, kernel)))
    }

    /// Builds it anew near the system's state, if that is due at the start of a step.
    pub fn refresh(&mut self, system: &mut System, stage: Stage) -> Result<(), BackendError> {
        let span = stage.diagonal * stage.step;
        let serves = |own: &Record| {
            own.excess < ITERATIONS_FOR_A_BUILD && (span / own.span).ln().abs() < STEP_RANGE.ln()
        };
        let (record, state) = match self.record.filter(serves) {
            Some(_) if self.built => return Ok(()),
            Some(record) => (record, system.read_nearby(self.state.0)?),
            None => {
                let state = system.read_nearby(system.state.0)?;
                system.write(self.state, &state)?;
                (Record { time: stage.time, span, fewest: f64::MAX, excess: 0.0 }, state)
            }
        };
        self.write_blocks(system, state, record)?;
        let pipeline = self.corrections.chain(system, record.span, self.coarse);
        system.backend.set_pipeline(&mut || Ok(pipeline.clone()))?;
        (self.record, self.built) = (Some(record), true);
        system.set_time(stage.time)
    }

    fn write_blocks(
        &mut self,
        system: &mut System,
        mut state: Nodal,
        record: Record,
    ) -> Result<(), BackendError> {
        let Units { speed, time } = self.pass.units;
        let further = self
            .is_ill_conditioned(system, record.span)
            .then(|| self.remainders(system))
            .transpose()?;
        self.kernel = further.map_or(self.plain, |(_, kernel)| kernel);
        for [_, u, v] in state.values_mut().as_chunks_mut().0 {
            [*u, *v] = [*u + OFF_THE_KINKS[0] * speed, *v + OFF_THE_KINKS[1] * speed];
        }
        let remainders =
            vec![OnceLock::<Vec<Bf16>>::new(); further.map_or(0, |_| state.elements())];

        let linearisation = Linearisation::new(system, state, record.time)?;
        system.backend.write(self.pass.blocks, &|element, values| {
            let mut block = -linearisation.block(element);
            let velocities =
                block.diag_mut().into_iter().enumerate().filter(|(row, _)| row % 3 != 0);
            velocities.for_each(|(_, entry)| *entry += record.span.recip());
            let unit = |index: usize| if index.is_multiple_of(3) { speed } else { 1.0 };
            block
                .indexed_iter_mut()
                .for_each(|((row, column), x)| *x *= time * unit(column) / unit(row));
            // A block without an inverse makes the iteration fail, at that element.
            values.fill(f64::NAN);
            let inverse = invert(block);
            values.iter_mut().zip(inverse.iter().flatten()).for_each(|(own, x)| *own = DAMPING * x);
            if let Some(own) = remainders.get(element) {
                let lost = |&x: &f64| Bf16::nearest(x - f64::from(Bf16::nearest(x)));
                own.get_or_init(|| values.iter().map(lost).collect());
            }
        })?;
        let Some((field, _)) = further else { return Ok(()) };
        system.backend.write(field, &|element, values| {
            let lost = remainders[element].get().into_iter().flatten();
            values.iter_mut().zip(lost).for_each(|(own, &x)| *own = x.into());
        })
    }

    /// Notes the iterations of a whole step.
    pub fn note(&mut self, iterations: usize) {
        if let Some(record) = &mut self.record {
            record.fewest = record.fewest.min(iterations as f64);
            // A few more are the noise of the stopping rule.
            record.excess += (iterations as f64 - 1.2 * record.fewest).max(0.0);
        }
    }
}

fn allocate_blocks(system: &mut System) -> Result<FieldId, BackendError> {
    let points = system.level.groups.iter().map(|own| (3 * own.points).pow(2)).collect();
    system.backend.allocate(FieldSize { width: 1, points, bf16: true })
}
