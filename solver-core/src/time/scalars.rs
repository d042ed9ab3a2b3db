//! The scalars' part of the error control: the scales to which their errors are relative.

use std::collections::BTreeMap;

use crate::equations::Sizes;
use crate::problem::given::{GivenValues, Spread};

/// Errors are judged against at least this share of the range of a scalar's given values.
const LEAST_OF_RANGE: f64 = 0.03;

/// The same of what a flux or a source builds up within the horizon, and of both anywhere in the run.
const LEAST_OF_SUPPLY: f64 = 1e-3;
const LEAST_OF_RUN: f64 = 1e-8;

/// A scalar often fills only a part of the mesh, so its size is its greatest value, up to this many times its r.m.s.
const GREATEST_OVER_RMS: f64 = 5.0;

pub(super) struct ScalarScales {
    /// The greatest size that each scalar has had, about its level.
    peaks: Vec<f64>,
    /// Their r.m.s. in the last state.
    pub latest: Vec<f64>,
    /// The r.m.s. of their rates of change in the last step, if the scheme tells.
    pub rates: Vec<f64>,
    of_run: Vec<f64>,
}

impl ScalarScales {
    /// For a run over this `span` of time, in a flow of this `speed`.
    pub fn new(given: &GivenValues, [start, end]: [f64; 2], speed: f64) -> Self {
        let spreads = given
            .spreads((1..=512).map(|sample| start + (end - start) * f64::from(sample) / 512.0));
        let size = |(Spread { range, rate }, time): (Spread, f64)| {
            LEAST_OF_RUN * (range + rate * time.min(end - start))
        };
        let of_run = Vec::from_iter(spreads.into_iter().zip(given.build_up_times(speed)).map(size));
        Self {
            peaks: vec![0.0; of_run.len()],
            latest: Vec::new(),
            rates: vec![0.0; of_run.len()],
            of_run,
        }
    }

    /// Takes new `given` values for the rest of the run.
    pub fn look_ahead(&mut self, given: &GivenValues, span: [f64; 2], speed: f64) {
        self.of_run = Self::new(given, span, speed).of_run;
    }

    pub fn count(&self) -> usize {
        self.peaks.len()
    }

    /// Each scalar's scale from `time` on, which may be 0.
    pub fn at(&self, given: &GivenValues, [time, horizon]: [f64; 2], speed: f64) -> Vec<f64> {
        let spreads = given.spreads((0..12).map(|halvings| time + horizon * 0.5f64.powi(halvings)));
        let scale = |(index, (Spread { range, rate }, time)): (usize, (Spread, f64))| {
            (LEAST_OF_RANGE * range + LEAST_OF_SUPPLY * rate * time.min(horizon))
                .max(self.peaks[index])
                .max(self.of_run[index])
        };
        spreads.into_iter().zip(given.build_up_times(speed)).enumerate().map(scale).collect()
    }

    /// Takes note of each scalar's `sizes`, in which it stands for the speed.
    pub fn note(&mut self, sizes: &[Sizes]) {
        for (peak, sizes) in self.peaks.iter_mut().zip(sizes) {
            *peak = peak.max(sizes.greatest_speed.min(GREATEST_OVER_RMS * sizes.rms_speed));
        }
        self.latest = sizes.iter().map(|sizes| sizes.rms_speed).collect();
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(
            self.peaks
                .iter()
                .enumerate()
                .map(|(index, &peak)| (format!("peak-scalar-{index}"), peak)),
        );
    }

    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        for (index, peak) in self.peaks.iter_mut().enumerate() {
            *peak = scalars.get(&format!("peak-scalar-{index}")).copied().unwrap_or(0.0);
        }
    }
}
