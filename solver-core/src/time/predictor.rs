//! The first guess at each stage, extrapolated from that stage's increments in the last two steps.

use std::collections::BTreeMap;

use crate::backend::Field;
use crate::device::Device;
use crate::error::Result;
use crate::implicit::{CarriedFields, Stage};
use crate::variables::NVARS;

/// The default has no stages, and so leaves each stage to start from the one before.
#[derive(Default)]
pub(super) struct Predictor {
    stages: Vec<Increments>,
    /// How many steps' increments are known, up to 2.
    known_steps: usize,
}

/// The change in the state over one stage, divided by Δt.
struct Increments {
    last_step: Field<NVARS>,
    earlier_step: Field<NVARS>,
    /// The state from which the next increment is measured. All stages share this field.
    before: Field<NVARS>,
}

impl Predictor {
    pub fn new(device: &mut Device, stages: usize) -> Result<Self> {
        let before = device.variables()?;
        let new = |_| {
            Ok(Increments {
                last_step: device.variables()?,
                earlier_step: device.variables()?,
                before,
            })
        };
        Ok(Self { stages: (0..stages).map(new).collect::<Result<_>>()?, known_steps: 0 })
    }

    /// Adds the extrapolated increment of the stage at `index` to the state.
    pub fn guess(&self, device: &mut Device, index: usize, stage: Stage) -> Result<()> {
        let Some(increments) = self.stages.get(index) else { return Ok(()) };
        let (q, dt) = (stage.state.values, stage.step);
        // No extrapolation, a constant increment, or a linear trend in the increments.
        let (last, earlier) = [(0.0, 0.0), (dt, 0.0), (2.0 * dt, -dt)][self.known_steps];
        device.assign(increments.before, &[q.term()])?;
        let terms = [
            q.term(),
            increments.last_step.term() * last,
            increments.earlier_step.term() * earlier,
        ];
        device.assign_state(stage.state, &terms)
    }

    /// Keeps the increment of the stage at `index`, which is now solved.
    pub fn record_increment(&self, device: &mut Device, index: usize, stage: Stage) -> Result<()> {
        let Some(increments) = self.stages.get(index) else { return Ok(()) };
        let (q, inv_dt) = (stage.state.values, stage.step.recip());
        device.assign(increments.earlier_step, &[increments.last_step.term()])?;
        device
            .assign(increments.last_step, &[q.term() * inv_dt, increments.before.term() * -inv_dt])
    }

    /// Counts a step. `keep_history` is false for a failed or first step, which clears the history.
    pub fn end_step(&mut self, keep_history: bool) {
        self.known_steps = if keep_history { 2.min(self.known_steps + 1) } else { 0 };
    }

    pub fn carried_fields(&self) -> CarriedFields {
        let named = |(stage, increments): (usize, &Increments)| {
            let name = format!("increment-{stage}");
            [(format!("earlier-{name}"), increments.earlier_step), (name, increments.last_step)]
        };
        (1..).zip(&self.stages).flat_map(named).collect()
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("increments".into(), self.known_steps as f64);
    }

    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.known_steps = scalars.get("increments").map_or(0, |&steps| 2.min(steps as usize));
    }
}
