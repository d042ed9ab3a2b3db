//! A column of a table in time, between its rows.

/// The nodes of the three-point Gauss rule on [0, 1], and their weights.
const GAUSS: [[f64; 2]; 3] =
    [[0.1127016653792583, 5.0 / 18.0], [0.5, 8.0 / 18.0], [0.8872983346207417, 5.0 / 18.0]];

/// The rows through which the interpolant passes. Its degree is above that of any time scheme.
const STENCIL: usize = 6;

/// Values at ascending times, which need not be equally spaced.
pub struct History {
    pub times: Vec<f64>,
    pub values: Vec<f64>,
}

impl History {
    /// The value at `time`, unless there are too few rows.
    pub fn at(&self, time: f64) -> Option<f64> {
        let last_start = self.times.len().checked_sub(STENCIL)?;
        let first = self
            .times
            .partition_point(|&other| other < time)
            .saturating_sub(STENCIL / 2)
            .min(last_start);
        let times = &self.times[first..][..STENCIL];
        let weight = |own: f64| -> f64 {
            times
                .iter()
                .filter(|&&other| other != own)
                .map(|other| (time - other) / (own - other))
                .product()
        };
        Some(times.iter().zip(&self.values[first..]).map(|(&own, value)| weight(own) * value).sum())
    }

    /// The integral over a `span` of the value times a `weight`.
    pub fn integral(&self, [from, to]: [f64; 2], weight: impl Fn(f64) -> f64) -> Option<f64> {
        let inside = self.times.iter().copied().filter(|&time| from < time && time < to);
        let ends = Vec::from_iter([from].into_iter().chain(inside).chain([to]));
        let term = |ends: &[f64], [node, share]: [f64; 2]| {
            let time = ends[0] + node * (ends[1] - ends[0]);
            Some(share * (ends[1] - ends[0]) * weight(time) * self.at(time)?)
        };
        ends.windows(2).flat_map(|ends| GAUSS.map(|point| term(ends, point))).sum()
    }

    /// The times at which the value changes sign, by straight lines between the rows.
    pub fn zeros(&self) -> Vec<f64> {
        let intervals = self.times.windows(2).zip(self.values.windows(2));
        let crossings = intervals.filter(|(_, f)| (f[0] < 0.0) != (f[1] < 0.0));
        crossings.map(|(t, f)| t[0] + (t[1] - t[0]) * f[0] / (f[0] - f[1])).collect()
    }
}
