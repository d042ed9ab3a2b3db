//! The fields and kernels of each multigrid level.

use std::collections::HashMap;
use std::sync::Arc;

use super::schemes;
use crate::backend::{Field, KernelId};
use crate::discretisation::{BoundaryValues, Level, per_shape_operator};
use crate::error::{BackendError, FlowError};
use crate::kernel::{Combine, Controller, Defect, Fluxes, PseudoStage, Registers, Restrict};
use crate::problem::Space;
use crate::stepping::System;

/// What a cycle does next. A level's depth is the number of orders that it lies below the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Move {
    /// A pseudo-step. `arriving` marks the first move on a level after coming down to it.
    Smooth { depth: usize, arriving: bool, measured: bool },
    /// From this depth to the next.
    Down { depth: usize, arriving: bool },
    /// To this depth from the next.
    Up { depth: usize },
}

/// One level.
pub(super) struct Rung {
    pub level: Arc<Level>,
    pub registers: Registers,
    /// Below the top: the state as it came down, and the boundary values.
    pub lower: Option<(Field<3>, BoundaryValues)>,
    /// U⁰ of a pseudo-step, made when first needed.
    start: Option<Field<3>>,
    /// The first passes from the state and from the work field.
    pub fluxes: [KernelId; 2],
}

/// All levels, from the top down.
pub(super) struct Ladder {
    pub rungs: Vec<Rung>,
    pub controller: Option<Controller>,
    /// For each move, its kernels other than first passes.
    kernels: HashMap<Move, Vec<KernelId>>,
}

impl Ladder {
    pub fn new(system: &mut System) -> Result<Self, FlowError> {
        let (top, settings) =
            (system.problem.space.clone(), system.problem.inner.pseudo_time.clone());
        let mut rungs = vec![Rung::new(system, None)?];
        if let Some(multigrid) = &settings.multigrid {
            let lowest = multigrid.cycle.iter().map(|&(order, _)| order).min().unwrap_or(top.order);
            for order in (lowest..top.order).rev() {
                let space = multigrid.spaces.get(&order).cloned();
                rungs.push(Rung::new(
                    system,
                    Some(space.unwrap_or(Space { order, ..top.clone() })),
                )?);
            }
        }
        let controller = match settings.control {
            Some(control) => Some(Controller {
                settings: control,
                least_step: system.scales.pseudo_step,
                error: system.field()?,
                last_error: system.field()?,
                factors: schemes::control_factors(settings.scheme, &control),
            }),
            None => None,
        };
        Ok(Self { rungs, controller, kernels: HashMap::new() })
    }

    /// The kernels of a move, prepared when first asked for.
    pub fn kernels(
        &mut self,
        system: &mut System,
        step: Move,
    ) -> Result<&[KernelId], BackendError> {
        if !self.kernels.contains_key(&step) {
            let kernels = match step {
                Move::Smooth { depth, arriving, measured } => {
                    self.stages(system, depth, arriving, measured)?
                }
                Move::Down { depth, arriving } => vec![self.restriction(system, depth, arriving)?],
                Move::Up { depth } => vec![self.prolongation(system, depth)?],
            };
            self.kernels.insert(step, kernels);
        }
        Ok(&self.kernels[&step])
    }

    fn stages(
        &mut self,
        system: &mut System,
        depth: usize,
        arriving: bool,
        measured: bool,
    ) -> Result<Vec<KernelId>, BackendError> {
        let (rung, stages) =
            (&mut self.rungs[depth], schemes::stages(system.problem.inner.pseudo_time.scheme));
        let looks_back = stages.iter().any(|&[_, _, c, _]| c != 0.0);
        if (looks_back || measured) && rung.start.is_none() {
            rung.start = Some(rung.level.field(&mut *system.backend)?);
        }
        let stage = |index: usize| {
            let (first, last) = (index == 0, index + 1 == stages.len());
            PseudoStage {
                level: rung.level.clone(),
                defect: Defect { registers: rung.registers, arriving: arriving && first },
                first,
                last,
                start: rung.start.filter(|_| looks_back || measured && (first || last)),
                controller: self.controller.filter(|_| depth == 0),
                measured: measured && last,
            }
        };
        (0..stages.len()).map(|index| system.prepare(stage(index))).collect()
    }

    fn restriction(
        &self,
        system: &mut System,
        depth: usize,
        arriving: bool,
    ) -> Result<KernelId, BackendError> {
        let (upper, lower) = (&self.rungs[depth], &self.rungs[depth + 1]);
        let kernel = Restrict {
            level: upper.level.clone(),
            defect: Defect { registers: upper.registers, arriving },
            restriction: per_shape_operator(&mut *system.backend, |shape| {
                lower.level.references[shape]
                    .basis
                    .transfer_from(&upper.level.references[shape].basis)
            })?,
            lower_level: lower.level.clone(),
            lower: lower.registers,
            lower_arrival: lower.arrival(),
            step_factor: step_factor(system),
        };
        system.prepare(kernel)
    }

    fn prolongation(&self, system: &mut System, depth: usize) -> Result<KernelId, BackendError> {
        let (upper, lower) = (&self.rungs[depth], &self.rungs[depth + 1]);
        let operator = per_shape_operator(&mut *system.backend, |shape| {
            upper.level.references[shape].basis.transfer_from(&lower.level.references[shape].basis)
        })?;
        let terms = [lower.registers.state, lower.arrival()];
        system.prepare(Combine {
            correction: Some((lower.level.clone(), operator)),
            ..Combine::new(&upper.level, upper.registers.state, &terms).traced()
        })
    }
}

/// The factor on Δτ for each order down.
pub(super) fn step_factor(system: &System) -> f64 {
    system.problem.inner.pseudo_time.multigrid.as_ref().map_or(1.0, |own| own.step_factor)
}

impl Rung {
    /// The level of a `lower` space, or else the system's own.
    fn new(system: &mut System, lower: Option<Space>) -> Result<Self, FlowError> {
        let System { backend, cells, problem, scales, .. } = system;
        let device = &mut **backend;
        let level = match &lower {
            Some(space) => Level::new(device, cells, problem, space, scales)?,
            None => system.level.clone(),
        };
        let mut field = || level.field::<3>(device);
        let [state, work, forcing] = match lower {
            Some(_) => [field()?, field()?, field()?],
            None => [system.state, system.work, system.forcing],
        };
        let steps = problem.inner.pseudo_time.control.map(|_| field()).transpose()?;
        let registers = Registers { state, work, forcing, frozen: field()?, steps };
        let lower = match lower {
            Some(_) => Some((field()?, BoundaryValues::new(cells, &level))),
            None => None,
        };
        // The sources act at the top order alone; they reach the others through its defect.
        let mut fluxes = |from| match lower {
            Some(_) => system.prepare(Fluxes::new(&level, from, work)),
            None => system.prepare(system.fluxes(from)),
        };
        Ok(Self { fluxes: [fluxes(state)?, fluxes(work)?], level, registers, lower, start: None })
    }

    fn arrival(&self) -> Field<3> {
        self.lower.as_ref().expect("only lower levels are arrived at").0
    }
}
