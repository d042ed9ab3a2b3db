//! The first guess at each stage, extrapolated from that stage's increments in the last two steps.

use crate::backend::Field;
use crate::device::Device;
use crate::error::Result;
use crate::implicit::{CarriedFields, Stage};
use crate::variables::COUNT;

pub(super) struct Predictor {
    /// For each stage, its increment per unit time in the last step, and in the step before.
    last: Vec<Field<COUNT>>,
    earlier: Vec<Field<COUNT>>,
    /// The state before the present stage.
    before: Field<COUNT>,
    /// How many steps' increments are known, up to 2.
    pub known_steps: usize,
}

impl Predictor {
    pub fn new(device: &mut Device, stages: usize) -> Result<Self> {
        let (last, earlier) = (device.fields(stages)?, device.fields(stages)?);
        Ok(Self { last, earlier, before: device.field()?, known_steps: 0 })
    }

    /// Moves the state on by the increment that the stage at `index` is expected to have.
    pub fn guess(&self, device: &mut Device, index: usize, stage: Stage) -> Result<()> {
        let (q, dt) = (stage.state.values, stage.step);
        let (last, earlier) = match self.known_steps {
            0 => (0.0, 0.0),
            1 => (dt, 0.0),
            _ => (2.0 * dt, -dt),
        };
        device.assign(self.before, &[q.whole()])?;
        let terms =
            [q.whole(), self.last[index].whole() * last, self.earlier[index].whole() * earlier];
        device.assign_state(stage.state, &terms)
    }

    /// Keeps the increment of the stage at `index`, which is now solved.
    pub fn learn(&self, device: &mut Device, index: usize, stage: Stage) -> Result<()> {
        let (q, by_dt) = (stage.state.values, stage.step.recip());
        device.assign(self.earlier[index], &[self.last[index].whole()])?;
        device.assign(self.last[index], &[q.whole() * by_dt, self.before.whole() * -by_dt])
    }

    pub fn carried_fields(&self) -> CarriedFields {
        let named = |prefix: &str, fields: &[_]| -> CarriedFields {
            (1..).zip(fields).map(|(stage, &field)| (format!("{prefix}-{stage}"), field)).collect()
        };
        [named("increment", &self.last), named("earlier-increment", &self.earlier)].concat()
    }
}
