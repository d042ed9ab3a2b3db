//! Reads numbers back from the files that a run has left, as its user would.

use std::fs;
use std::path::Path;

use serde_json::Value;

/// The folder of a finished run. What it lacks is `None`.
pub struct Results<'a>(pub &'a Path);

impl Results<'_> {
    /// A number of the summary, by its JSON pointer.
    pub fn number(&self, pointer: &str) -> Option<f64> {
        self.summary()?.pointer(pointer)?.as_f64()
    }

    /// A statistic of the forces `name`, if they have settled.
    pub fn settled(&self, name: &str, key: &str) -> Option<f64> {
        let forces = &self.summary()?["forces"][name];
        forces[key].as_f64().filter(|_| forces["settled"] == true)
    }

    /// A column of a table.
    pub fn column(&self, file: &str, name: &str) -> Option<Vec<f64>> {
        let text = fs::read_to_string(self.0.join(file)).ok()?;
        let mut lines = text.lines();
        let index = lines.next()?.split(',').position(|own| own == name)?;
        lines.map(|line| line.split(',').nth(index)?.parse().ok()).collect()
    }

    /// The entry of a column that `better` prefers to all others.
    pub fn pick(&self, file: &str, name: &str, better: fn(f64, f64) -> f64) -> Option<f64> {
        self.column(file, name)?.into_iter().reduce(better)
    }

    /// The x at which a column changes sign, rising.
    pub fn zeros(&self, file: &str, name: &str) -> Option<Vec<f64>> {
        let (places, values) = (self.column(file, "x")?, self.column(file, name)?);
        let changes =
            places.windows(2).zip(values.windows(2)).filter(|(_, f)| (f[0] < 0.0) != (f[1] < 0.0));
        let mut zeros: Vec<_> =
            changes.map(|(x, f)| x[0] + (x[1] - x[0]) * f[0] / (f[0] - f[1])).collect();
        zeros.sort_by(f64::total_cmp);
        Some(zeros)
    }

    fn summary(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.0.join("summary.json")).ok()?).ok()
    }
}
