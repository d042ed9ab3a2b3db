//! Means and standard deviations over time, at the solution points.

use super::volume::VolumePoints;
use crate::element::PerShape;
use crate::error::Result;
use crate::expression::Expression;
use crate::flow::Flow;
use crate::nodal::Nodal;

/// Averages expressions in [`crate::problem::Problem::observed_variables`] by the trapezoidal rule.
#[derive(Clone, Debug)]
pub struct Averager {
    volume: VolumePoints,
    means: Vec<Expression>,
    functions: Vec<Expression>,
    window: Option<AveragingWindow>,
}

/// The running sums of one expression at one point: the last sample, the mean so far, and the
/// time integral of the squared departure from that mean.
type RunningSums = [f64; 3];

/// The state of the averages over the samples so far.
#[derive(Clone, Debug, PartialEq)]
struct AveragingWindow {
    /// The times of the first and the last sample.
    span: [f64; 2],
    /// One entry for each expression at each point, with the expression varying fastest.
    sums: Vec<RunningSums>,
}

/// Averages over a span of time. Each point holds the means, then the functions of the means.
#[derive(Clone, Debug, PartialEq)]
pub struct Average {
    /// The first and the last time.
    pub span: [f64; 2],
    /// The mean values.
    pub values: Nodal,
    /// The standard deviations. A function's are propagated as if its arguments were independent.
    pub deviations: Nodal,
}

impl Averager {
    /// Averages `means` in `elements`, and evaluates `functions` whose arguments are those means.
    pub fn new(
        flow: &Flow,
        elements: Vec<u32>,
        means: Vec<Expression>,
        functions: Vec<Expression>,
    ) -> Self {
        let volume = VolumePoints::new(flow, elements, &PerShape::default());
        Self { volume, means, functions, window: None }
    }

    /// Whether a sample has been taken.
    pub fn has_begun(&self) -> bool {
        self.window.is_some()
    }

    /// The running sums and their span of time, for [`Averager::resume`].
    pub fn save(&self) -> Vec<f64> {
        let Some(AveragingWindow { span, sums }) = &self.window else { return Vec::new() };
        [span, sums.as_flattened()].concat()
    }

    /// Resumes from the result of [`Averager::save`], unless it has the wrong size.
    pub fn resume(&mut self, saved: &[f64]) {
        if let Some((&span, values)) = saved.split_first_chunk()
            && let (sums, []) = values.as_chunks()
            && sums.len() == self.volume.points().count() * self.means.len()
        {
            self.window = Some(AveragingWindow { span, sums: sums.to_vec() });
        }
    }

    /// Adds the flow's present state, which must be later than the last sample.
    pub fn sample(&mut self, flow: &mut Flow) -> Result<()> {
        let (time, samples) = (flow.time(), self.volume.values(flow, &self.means)?);
        match &mut self.window {
            Some(window) => window.extend(time, samples.values()),
            None => self.window = Some(AveragingWindow::new(time, samples.values())),
        }
        Ok(())
    }

    /// Begins a new average at the last sample.
    pub fn restart(&mut self) {
        if let Some(AveragingWindow { span: [start, end], sums }) = &mut self.window {
            *start = *end;
            for [last, mean, squares] in sums {
                (*mean, *squares) = (*last, 0.0);
            }
        }
    }

    /// The averages, once the samples span some time.
    pub fn average(&self) -> Option<Average> {
        let AveragingWindow { span, sums } = self.window.as_ref()?;
        let duration = Some(span[1] - span[0]).filter(|&duration| duration > 0.0)?;
        let (count, width) = (self.means.len(), self.means.len() + self.functions.len());
        let (mut values, mut deviations) = (self.volume.zeros(width), self.volume.zeros(width));
        let results = values.values_mut().chunks_exact_mut(width);
        let results = results.zip(deviations.values_mut().chunks_exact_mut(width));
        for ((values, deviations), sums) in results.zip(sums.chunks_exact(count)) {
            for (i, &[_, mean, squares]) in sums.iter().enumerate() {
                (values[i], deviations[i]) = (mean, (squares / duration).sqrt());
            }
            for (i, function) in (count..).zip(&self.functions) {
                values[i] = function.evaluate(&values[..count]);
                deviations[i] = deviation_of(function, &mut values[..count], &deviations[..count]);
            }
        }
        Some(Average { span: *span, values, deviations })
    }
}

impl AveragingWindow {
    fn new(time: f64, samples: &[f64]) -> Self {
        Self { span: [time; 2], sums: samples.iter().map(|&x| [x, x, 0.0]).collect() }
    }

    /// Adds the interval up to `time`, giving half its weight to the sample at each end. West's
    /// (1979) update avoids the cancellation of subtracting large sums.
    fn extend(&mut self, time: f64, samples: &[f64]) {
        let [start, end] = self.span;
        let (elapsed, weight) = (end - start, 0.5 * (time - end));
        let fractions = [weight / (elapsed + weight), weight / (elapsed + 2.0 * weight)];
        for ([last, mean, squares], &sample) in self.sums.iter_mut().zip(samples) {
            for (value, fraction) in [*last, sample].into_iter().zip(fractions) {
                let departure = value - *mean;
                *mean += fraction * departure;
                *squares += weight * (1.0 - fraction) * departure * departure;
            }
            *last = sample;
        }
        self.span = [start, time];
    }
}

/// The standard deviation of `function`, √Σ (σᵢ ∂f/∂aᵢ)², by central differences about `means`.
/// Each mean is perturbed in place and then restored.
fn deviation_of(function: &Expression, means: &mut [f64], deviations: &[f64]) -> f64 {
    const RELATIVE_STEP: f64 = 1e-4;
    let term = |(i, &deviation): (usize, &f64)| {
        let mean = means[i];
        let [below, above] = [-RELATIVE_STEP, RELATIVE_STEP].map(|fraction| {
            means[i] = mean + fraction * deviation;
            function.evaluate(means)
        });
        means[i] = mean;
        ((above - below) / (2.0 * RELATIVE_STEP)).powi(2)
    };
    deviations.iter().enumerate().map(term).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_wave_on_a_large_mean_keeps_its_deviation() {
        let signal = |t: f64| 1e6 + 1e-3 * (std::f64::consts::TAU * t).sin();
        let mut window = AveragingWindow::new(0.0, &[signal(0.0)]);
        (1..=32).map(|n| f64::from(n) / 16.0).for_each(|t| window.extend(t, &[signal(t)]));
        let [_, mean, squares] = window.sums[0];
        assert!((mean - 1e6).abs() < 1e-8, "{mean}");
        let deviation = (squares / 2.0).sqrt();
        assert!((deviation - 1e-3 / 2f64.sqrt()).abs() < 1e-8, "{deviation}");
    }
}
