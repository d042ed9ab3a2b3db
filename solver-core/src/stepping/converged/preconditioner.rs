//! The frozen parts of an iteration: the inverted element blocks and the pressure correction.

use super::coarse::Coarse;
use crate::backend::{Field, FieldId, FieldSize};
use crate::element::invert;
use crate::error::BackendError;
use crate::kernel::Units;
use crate::linearisation::Linearisation;
use crate::problem::Coefficients;
use crate::stepping::{Stage, System};

/// The damping of the block-Jacobi update.
const DAMPING: f64 = 0.7;

/// A build is kept for steps within this factor of its own.
const STEP_RANGE: f64 = 1.3;

/// A build costs about as much as this many iterations.
const ITERATIONS_FOR_A_BUILD: f64 = 400.0;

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
    pub blocks: FieldId,
    pub units: Units,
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
        let Coefficients { speed, length, .. } = system.coefficients;
        let corrections = Coarse::new(system);
        let (level, backend) = (&system.level, &mut *system.backend);
        let points = level.stencils.iter().map(|own| (3 * own.points).pow(2)).collect();
        let mut coarse = || level.field_on(backend, |stencil| corrections.size(stencil.shape));
        Ok(Self {
            coarse: [coarse()?, coarse()?],
            blocks: backend.allocate(FieldSize { width: 1, points, narrow: true })?,
            state: level.field(backend)?,
            units: Units { speed, time: length / speed },
            corrections,
            record: None,
            built: false,
        })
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
        let linearisation = Linearisation::new(system, state, record.time)?;
        system.backend.write(self.blocks, &|element, values| {
            let mut block = -linearisation.block(element);
            let velocities =
                block.diag_mut().into_iter().enumerate().filter(|(row, _)| row % 3 != 0);
            velocities.for_each(|(_, entry)| *entry += record.span.recip());
            // A block without an inverse makes the iteration fail, at that element.
            values.fill(f64::NAN);
            let unit = |index: usize| if index.is_multiple_of(3) { self.units.speed } else { 1.0 };
            let inverse = invert(block);
            for (own, ((row, column), x)) in
                values.iter_mut().zip(inverse.iter().flat_map(|own| own.indexed_iter()))
            {
                *own = DAMPING * x * unit(column) / (unit(row) * self.units.time);
            }
        })?;
        drop(linearisation);
        let follows = system.backend.follows();
        if let Some(team) = system.backend.team().filter(|_| follows) {
            team.receive_chain(self.coarse)?;
        } else {
            let chain = self.corrections.chain(system, record.span, self.coarse);
            system.backend.set_chain(chain)?;
        }
        (self.record, self.built) = (Some(record), true);
        system.set_time(stage.time)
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
