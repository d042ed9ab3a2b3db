//! The observer that warns of a scalar's front that the mesh does not resolve.

use solver_core::flow::{Flow, StepReport};
use solver_core::observe::{Overshoot, OvershootMeter};

use super::describe::four_digits;
use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The most looks in a run, and the fewest steps between two, as each costs a read of the whole state.
const LOOKS: f64 = 10.0;
const INTERVAL: u64 = 32;
/// The greatest overshoot, as a share of the scalar's range.
const GREATEST_SHARE: f64 = 0.01;

pub struct FrontWatch<'a> {
    job: &'a Job<'a>,
    meter: OvershootMeter,
    /// The time and the step from which the next look is due. A sudden start has a front that no mesh resolves.
    due: (f64, u64),
    /// Each scalar's worst overshoot so far, with its time.
    worst: Vec<Option<(Overshoot, f64)>>,
}

impl<'a> FrontWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, .. }: &mut Simulation) -> Result<Self> {
        Ok(Self {
            job,
            due: next_look(flow),
            meter: OvershootMeter::new(flow)?,
            worst: vec![None; flow.problem().scalars.len()],
        })
    }
}

fn next_look(flow: &Flow) -> (f64, u64) {
    let time = flow.problem().time;
    (flow.time() + (time.end - time.start) / LOOKS, flow.steps() + INTERVAL)
}

impl Observer for FrontWatch<'_> {
    fn after_step(
        &mut self,
        Simulation { flow, .. }: &mut Simulation,
        _: &StepReport,
    ) -> Result<()> {
        // A run that is to settle is judged by its end.
        let (now, (time, step)) = (flow.time(), self.due);
        let is_due = !flow.problem().time.stops_when_settled && now >= time && flow.steps() >= step;
        if self.worst.is_empty() || !(flow.finished() || is_due) {
            return Ok(());
        }
        self.due = next_look(flow);
        for (worst, found) in self.worst.iter_mut().zip(self.meter.measure(flow)?) {
            if let Some(found) = found.filter(|found| {
                found.share > worst.map_or(GREATEST_SHARE, |(worst, _)| worst.share)
            }) {
                *worst = Some((found, now));
            }
        }
        for (scalar, worst) in
            self.job.case.problem.scalars.iter().zip(&self.worst).filter(|_| flow.finished())
        {
            let Some((Overshoot { value, position, range, share }, at)) = *worst else { continue };
            let [value, low, high] = [value, range[0], range[1]].map(|number| number as f32);
            let when = if flow.problem().is_steady() {
                String::new()
            } else {
                format!(" at t = {}", four_digits(at))
            };
            let cause = format!(
                "the mesh does not resolve a front in `{}`, which overshoots by {:.1} %: it is {value} at {}{when}, \
                 where it should lie between {low} and {high}",
                scalar.name,
                100.0 * share,
                flow.mesh().format_point(position),
            );
            let remedy = "refine the mesh there, or raise the order; a run from an outline refines it for a tighter `accuracy`";
            self.job.folder.warn_of_results(scalar.origin.warn(cause, remedy));
        }
        Ok(())
    }
}
