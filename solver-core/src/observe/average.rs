//! Means and standard deviations over time, at the solution points.

use super::volume::Volume;
use crate::element::PerShape;
use crate::error::BackendError;
use crate::expression::Expression;
use crate::flow::Flow;
use crate::nodal::Nodal;

/// Averages expressions in [`super::OBSERVED_VARIABLES`] by the trapezoidal rule.
#[derive(Clone, Debug)]
pub struct Averager {
    volume: Volume,
    means: Vec<Expression>,
    functions: Vec<Expression>,
    window: Option<Window>,
}

/// All that has been gathered since averaging began.
#[derive(Clone, Debug, PartialEq)]
struct Window {
    /// The times of the first and the last sample.
    span: [f64; 2],
    /// For each point and expression: the last sample, the mean, and the integral of the
    /// squared departure from the mean.
    sums: Nodal,
}

/// What a window comes to. Each point has the averaged expressions, then the functions of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Average {
    /// The times that it covers.
    pub span: [f64; 2],
    /// The values.
    pub values: Nodal,
    /// Their standard deviations. A function's is propagated as if its arguments were independent.
    pub deviations: Nodal,
}

impl Averager {
    /// For `means` in `elements`, and for `functions` whose arguments are those means.
    pub fn new(
        flow: &Flow,
        elements: Vec<u32>,
        means: Vec<Expression>,
        functions: Vec<Expression>,
    ) -> Self {
        let volume = Volume::new(flow, elements, &PerShape::default());
        Self { volume, means, functions, window: None }
    }

    /// Whether it has taken a sample.
    pub fn has_begun(&self) -> bool {
        self.window.is_some()
    }

    /// All that it has gathered, for [`Averager::resume`].
    pub fn save(&self) -> Vec<f64> {
        self.window
            .iter()
            .flat_map(|own| own.span.iter().chain(own.sums.values()))
            .copied()
            .collect()
    }

    /// Carries on from what an earlier run saved, if that has the right size.
    pub fn resume(&mut self, saved: &[f64]) {
        let mut sums = self.volume.zeros(3 * self.means.len());
        if let Some((&span, values)) = saved.split_first_chunk()
            && values.len() == sums.values().len()
        {
            sums.values_mut().copy_from_slice(values);
            self.window = Some(Window { span, sums });
        }
    }

    /// Takes in the flow's present state, which is later than the last sample.
    pub fn sample(&mut self, flow: &mut Flow) -> Result<(), BackendError> {
        let (time, samples) = (flow.time(), self.volume.values_of(flow, &self.means)?);
        match &mut self.window {
            Some(window) => window.extend(time, samples.values()),
            None => {
                let mut sums = self.volume.zeros(3 * self.means.len());
                for (sum, &sample) in
                    sums.values_mut().as_chunks_mut().0.iter_mut().zip(samples.values())
                {
                    *sum = [sample, sample, 0.0];
                }
                self.window = Some(Window { span: [time; 2], sums });
            }
        }
        Ok(())
    }

    /// Begins a new window at the last sample.
    pub fn restart(&mut self) {
        if let Some(Window { span, sums }) = &mut self.window {
            span[0] = span[1];
            sums.values_mut()
                .as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|sum| *sum = [sum[0], sum[0], 0.0]);
        }
    }

    /// The averages, once the window has some length.
    pub fn average(&self) -> Option<Average> {
        let Window { span, sums } = self.window.as_ref().filter(|own| own.span[1] > own.span[0])?;
        let (count, width) = (self.means.len(), self.means.len() + self.functions.len());
        let (mut values, mut deviations) = (self.volume.zeros(width), self.volume.zeros(width));
        let results = values.values_mut().chunks_exact_mut(width);
        let results = results.zip(deviations.values_mut().chunks_exact_mut(width));
        for ((values, deviations), sums) in results.zip(sums.values().chunks_exact(3 * count)) {
            for (i, &[_, mean, squares]) in sums.as_chunks().0.iter().enumerate() {
                (values[i], deviations[i]) = (mean, (squares / (span[1] - span[0])).sqrt());
            }
            for (i, function) in (count..).zip(&self.functions) {
                values[i] = function.evaluate(&values[..count]);
                deviations[i] = propagated(function, &mut values[..count], &deviations[..count]);
            }
        }
        Some(Average { span: *span, values, deviations })
    }
}

impl Window {
    /// Gives half the interval to each of its ends, by West's (1979) update, which does not
    /// subtract large sums from each other.
    fn extend(&mut self, time: f64, samples: &[f64]) {
        let (before, half) = (self.span[1] - self.span[0], 0.5 * (time - self.span[1]));
        let shares = [half / (before + half), half / (before + 2.0 * half)];
        let sums = self.sums.values_mut().as_chunks_mut().0;
        for ([last, mean, squares], &sample) in sums.iter_mut().zip(samples) {
            for (value, share) in [*last, sample].into_iter().zip(shares) {
                let departure = value - *mean;
                *mean += share * departure;
                *squares += half * (1.0 - share) * departure * departure;
            }
            *last = sample;
        }
        self.span[1] = time;
    }
}

/// √Σ (σᵢ ∂f/∂aᵢ)² at `means`, which are nudged and put back.
fn propagated(function: &Expression, means: &mut [f64], deviations: &[f64]) -> f64 {
    const NUDGE: f64 = 1e-4;
    let term = |(i, &deviation): (usize, &f64)| {
        let mean = means[i];
        let [below, above] = [-NUDGE, NUDGE].map(|share| {
            means[i] = mean + share * deviation;
            function.evaluate(means)
        });
        means[i] = mean;
        ((above - below) / (2.0 * NUDGE)).powi(2)
    };
    deviations.iter().enumerate().map(term).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_wave_on_a_large_mean_keeps_its_deviation() {
        let signal = |t: f64| 1e6 + 1e-3 * (std::f64::consts::TAU * t).sin();
        let mut sums = Nodal::zeros(3, [1]);
        sums.values_mut().copy_from_slice(&[signal(0.0), signal(0.0), 0.0]);
        let mut window = Window { span: [0.0; 2], sums };
        (1..=32).map(|n| f64::from(n) / 16.0).for_each(|t| window.extend(t, &[signal(t)]));
        let &[_, mean, squares] = window.sums.values() else { unreachable!() };
        assert!((mean - 1e6).abs() < 1e-8, "{mean}");
        let deviation = (squares / 2.0).sqrt();
        assert!((deviation - 1e-3 / 2f64.sqrt()).abs() < 1e-8, "{deviation}");
    }
}
