//! The amplitude spectrum of an unevenly sampled signal.

use std::f64::consts::TAU;

use super::Curve;

/// The maximum number of evenly spaced points at which a signal is resampled.
const SAMPLES: usize = 4096;
/// The length of the FFT. Zero-padding to this length interpolates the peaks smoothly.
const PADDED: usize = 16384;

/// Frequencies and amplitudes of a `signal` of at least two samples, at ascending times. The window
/// is Blackman and Harris's, whose side lobes stay below 3 × 10⁻⁵ of their peak.
pub fn spectrum(signal: &[[f64; 2]]) -> Curve {
    let (count, start) = (signal.len().min(SAMPLES), signal[0][0]);
    let step = (signal[signal.len() - 1][0] - start) / (count - 1) as f64;
    let sample = |index: usize| {
        let time = start + step * index as f64;
        let after = signal.partition_point(|&[t, _]| t < time).clamp(1, signal.len() - 1);
        let ([t0, f0], [t1, f1]) = (signal[after - 1], signal[after]);
        let phase = TAU * index as f64 / (count - 1) as f64;
        let terms = [0.35875, -0.48829, 0.14128, -0.01168].into_iter().zip(0..);
        let weight: f64 = terms.map(|(a, k)| a * (f64::from(k) * phase).cos()).sum();
        (weight, f0 + (f1 - f0) * (time - t0) / (t1 - t0))
    };
    let samples: Vec<_> = (0..count).map(sample).collect();
    let total: f64 = samples.iter().map(|(weight, _)| weight).sum();
    let mean = samples.iter().map(|(weight, value)| weight * value).sum::<f64>() / total;
    let mut padded = [0.0; PADDED];
    for (slot, (weight, value)) in padded.iter_mut().zip(samples) {
        *slot = (2.0 * weight * (value - mean) / total) as f32;
    }
    let bins = microfft::real::rfft_16384(&mut padded).iter().enumerate().skip(1);
    bins.map(|(k, bin)| [k as f64 / (PADDED as f64 * step), bin.re.hypot(bin.im).into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unevenly_sampled_waves_show_their_frequencies_and_amplitudes() {
        let times = (0..1500).map(|n| 0.04 * (f64::from(n) + 0.3 * f64::from(n).sin()));
        let wave = |t: f64| 3.0 + 0.7 * (0.2 * TAU * t).sin() + 0.01 * (0.6 * TAU * t).cos();
        let found = spectrum(&times.map(|t| [t, wave(t)]).collect::<Vec<_>>());
        let peak = |from: f64, to: f64| {
            let band = found.iter().filter(|[frequency, _]| (from..to).contains(frequency));
            *band.max_by(|[_, a], [_, b]| a.total_cmp(b)).unwrap()
        };
        for ([frequency, amplitude], exact) in
            [(peak(0.0, 0.4), [0.2, 0.7]), (peak(0.4, 9.0), [0.6, 0.01])]
        {
            assert!((frequency - exact[0]).abs() < 1e-3, "{frequency}");
            assert!((amplitude / exact[1] - 1.0).abs() < 5e-3, "{amplitude}");
        }
        assert!(peak(0.0, 0.1)[1] < 1e-4 && peak(0.3, 0.5)[1] < 1e-4);
    }
}
