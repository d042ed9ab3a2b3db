//! Time averages: when they take their samples, and the files that they write.

use solver_core::element::Shape;
use solver_core::flow::Flow;
use solver_core::nodal::Nodal;
use solver_core::observe::{Average, Averager};
use solver_core::problem::Problem;
use solver_io::case::Averages;

use super::field_files::{FieldFile, FieldWriter, Values};
use super::series::Series;
use super::{EarlierRun, OutputState};
use crate::console;
use crate::failure::Result;
use crate::job::Job;

/// One series of averages.
pub struct AverageRecord<'a> {
    pub series: Series<'a>,
    spec: &'a Averages,
    averager: Averager,
    /// The key of the averaging window in [`OutputState`].
    key: String,
}

impl<'a> AverageRecord<'a> {
    pub fn new(spec: &'a Averages, job: &'a Job, flow: &Flow) -> Result<Self> {
        let series = Series::new("averages", &spec.series, spec.start, job)?;
        let all_elements = || (0..flow.mesh().elements().len() as u32).collect();
        let elements = series.elements.clone().unwrap_or_else(all_elements);
        let [means, functions] = [&spec.means, &spec.functions]
            .map(|list| list.iter().map(|item| item.expression.clone()).collect());
        let averager = Averager::new(flow, elements, means, functions);
        Ok(Self { series, spec, averager, key: window_key(spec, flow.problem()) })
    }

    /// Resumes the files and the averaging window of the `earlier` run, if it took the same averages.
    pub fn resume(&mut self, earlier: &EarlierRun, flow: &Flow) {
        self.series.resume(&earlier.state);
        let window = earlier.state.get(&self.key);
        match window
            .filter(|_| earlier.continues_averages(self.spec, flow.mesh(), flow.problem().density))
        {
            Some(window) => self.averager.resume(window),
            None if self.spec.start < flow.time() => {
                let (name, time) = (&self.spec.series.name, flow.time());
                console::note(format!(
                    "the averages `{name}` are new or changed, and begin at t = {time}"
                ));
            }
            None => {}
        }
    }

    /// The start time of the averaging or, once that has begun, the next output time after `now`.
    pub fn next_time(&self, now: f64) -> f64 {
        if self.averager.has_begun() { self.series.next_time(now) } else { self.spec.start }
    }

    /// Takes the first sample once the start time is reached, within `tolerance`. Returns whether
    /// this call took that sample.
    pub fn begin(&mut self, flow: &mut Flow, tolerance: f64) -> Result<bool> {
        let is_due = !self.averager.has_begun() && flow.time() + tolerance >= self.spec.start;
        if is_due {
            self.averager.sample(flow)?;
        }
        Ok(is_due)
    }

    /// After the step from `start`, takes a sample and writes a file, each if due or at the end.
    pub fn record(&mut self, flow: &mut Flow, start: f64, writer: &mut FieldWriter) -> Result<()> {
        if !self.averager.has_begun() {
            return Ok(());
        }
        let is_file_due = self.series.is_due(start, flow.time());
        let is_sample_due = is_file_due || flow.steps().is_multiple_of(self.spec.every);
        // An extra sample at the end goes into a copy, so that a restart with a later end time
        // continues from the regular samples alone.
        let mut copy = (!is_sample_due && flow.finished()).then(|| self.averager.clone());
        let averager = copy.as_mut().unwrap_or(&mut self.averager);
        if is_sample_due || flow.finished() {
            averager.sample(flow)?;
        }
        if (is_file_due || flow.finished())
            && let Some(average) = averager.average()
        {
            self.write(&average, flow, writer)?;
        }
        if is_file_due && !self.spec.continuous {
            self.averager.restart();
        }
        Ok(())
    }

    /// Adds the list of files and the averaging window to `stored`.
    pub fn save(&self, stored: &mut OutputState) {
        self.series.save(stored);
        stored.insert(self.key.clone(), self.averager.save());
    }

    /// Writes `average` with the field names and the statistics that PyFR's `tavg` writes.
    fn write(&mut self, average: &Average, flow: &Flow, writer: &mut FieldWriter) -> Result<()> {
        let (spec, path) = (self.spec, self.series.add_file(flow.time())?);
        let (mut names, mut parts) = (field_names(spec, "avg-", "fun-avg-"), vec![&average.values]);
        if spec.deviations {
            names.extend(field_names(spec, "std-", "std-fun-avg-"));
            parts.push(&average.deviations);
        }
        let ([from, to], section) = (average.span, spec.pyfr_section());
        let mut stats = format!("\n[tavg]\ncfg-section = {section}\n");
        stats += &format!("range = [({from:?}, {to:?})]\n");
        let (deviations, width) = (average.deviations.values(), average.deviations.width());
        for (index, name) in field_names(spec, "", "fun-").iter().enumerate() {
            let column = deviations.iter().skip(index).step_by(width);
            let max = column.clone().fold(0.0, |max, &value| value.max(max));
            let mean = column.clone().sum::<f64>() / column.len() as f64;
            stats += &format!("max-std-{name} = {max:?}\navg-std-{name} = {mean:?}\n");
        }
        let file = FieldFile {
            values: Values::Averages { names, values: join_columns(&parts) },
            elements: self.series.elements.clone(),
            time: to,
            frame: None,
            stats,
            precision: spec.precision,
            checkpoint: None,
            vtu: spec.series.vtu,
            index: self.series.index(),
        };
        writer.write(&path, file, flow)?;
        self.series.run_command(flow.time(), &path, writer)
    }
}

/// The key of a saved window. It lists the settings that must be unchanged for a restart to use it.
fn window_key(Averages { series, means, start, .. }: &Averages, problem: &Problem) -> String {
    let (space, variables) = (&problem.space, problem.observed_variables());
    let texts = means.iter().map(|mean| mean.expression.to_text(&variables));
    let points = Shape::ALL.map(|shape| space.solution_points[shape].name()).join(" and ");
    let texts = texts.collect::<Vec<_>>().join("; ");
    format!("window {} of {texts} from {start} at {points} {}", series.name, space.order)
}

fn field_names(spec: &Averages, mean_prefix: &str, function_prefix: &str) -> Vec<String> {
    let means = spec.means.iter().map(|mean| format!("{mean_prefix}{}", mean.name));
    let functions = spec.functions.iter().map(|item| format!("{function_prefix}{}", item.name));
    means.chain(functions).collect()
}

/// Puts the columns of `parts`, which have the same width, side by side.
fn join_columns(parts: &[&Nodal]) -> Nodal {
    let (first, width) = (parts[0], parts[0].width());
    let points = (0..first.elements()).map(|element| first.element(element).len() / width);
    let mut joined = Nodal::zeros(width * parts.len(), points);
    for (index, part) in parts.iter().enumerate() {
        let slots = joined.values_mut().chunks_exact_mut(width).skip(index).step_by(parts.len());
        for (slot, values) in slots.zip(part.values().chunks_exact(width)) {
            slot.copy_from_slice(values);
        }
    }
    joined
}
