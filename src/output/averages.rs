//! When a time average takes its samples, and when it is written.

use solver_core::element::Shape;
use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::observe::{Averager, OBSERVED_VARIABLES};
use solver_core::problem::Space;
use solver_io::case::{Averages, NamedExpression};

use super::OutputState;
use super::archive::Archive;
use super::folder::Folder;
use super::series::Series;
use crate::failure::Failure;

/// One series of averages.
pub struct AverageRecord {
    pub series: Series,
    wanted: Averages,
    averager: Averager,
    key: String,
}

impl AverageRecord {
    /// It carries on the window in `stored`, if that is of the same expressions.
    pub fn new(
        wanted: &Averages,
        flow: &Flow,
        folder: &Folder,
        stored: &OutputState,
    ) -> Result<Self, InputError> {
        let series = Series::new("averages", &wanted.series, wanted.start, flow, folder, stored)?;
        let all = || (0..flow.mesh().elements().len() as u32).collect();
        let expressions =
            |named: &[NamedExpression]| named.iter().map(|own| own.expression.clone()).collect();
        let (means, functions) = (expressions(&wanted.means), expressions(&wanted.functions));
        let mut averager =
            Averager::new(flow, series.elements.clone().unwrap_or_else(all), means, functions);
        let key = key(wanted, &flow.problem().space);
        if let Some(saved) = stored.get(&key) {
            averager.resume(saved);
        }
        Ok(Self { series, wanted: wanted.clone(), averager, key })
    }

    /// The first time after `now` at which it needs a step to end.
    pub fn next_time(&self, now: f64) -> f64 {
        if self.averager.has_begun() { self.series.next_time(now) } else { self.wanted.start }
    }

    /// Takes the first sample, if its time has come within `slack`. It returns whether it did.
    pub fn begin(&mut self, flow: &mut Flow, slack: f64) -> Result<bool, Failure> {
        let is_due = !self.averager.has_begun() && flow.time() + slack >= self.wanted.start;
        if is_due {
            self.averager.sample(flow)?;
        }
        Ok(is_due)
    }

    /// Takes in the step from `before`, and writes a file if one is due or the run is at its end.
    pub fn record(
        &mut self,
        flow: &mut Flow,
        before: f64,
        archive: &mut Archive,
        folder: &Folder,
    ) -> Result<(), Failure> {
        let (time, is_due) = (flow.time(), self.series.is_due(before, flow.time()));
        let samples = is_due || flow.steps().is_multiple_of(self.wanted.every);
        if !self.averager.has_begun() {
            return Ok(());
        }
        // The end is no part of the rhythm, which a restart with a later end takes up again.
        let mut copy = (!samples && flow.finished()).then(|| self.averager.clone());
        let averager = copy.as_mut().unwrap_or(&mut self.averager);
        if samples || flow.finished() {
            averager.sample(flow)?;
        }
        if (is_due || flow.finished())
            && let Some(average) = averager.average()
        {
            let file = self.series.add(time, folder)?;
            let elements = self.series.elements.as_deref();
            archive.write_average(&file, &self.wanted, elements, &average, flow, folder)?;
            self.series.publish(time, &file, archive, folder)?;
        }
        if is_due && !self.wanted.continuous {
            self.averager.restart();
        }
        Ok(())
    }

    /// Adds its files and its window to `stored`.
    pub fn save(&self, stored: &mut OutputState) {
        self.series.save(stored);
        stored.insert(self.key.clone(), self.averager.save());
    }
}

/// The name of a window in [`OutputState`], which tells it from one of other quantities or points.
fn key(Averages { series, means, start, .. }: &Averages, space: &Space) -> String {
    let texts = means.iter().map(|own| own.expression.to_text(&OBSERVED_VARIABLES));
    let points = Shape::ALL.map(|shape| space.solution_points[shape].name()).join(" and ");
    let texts = texts.collect::<Vec<_>>().join("; ");
    format!("window {} of {texts} from {start} at {points} {}", series.name, space.order)
}
