//! Random numbers that are the same on every machine.

/// The SplitMix64 generator.
pub struct Random(u64);

impl Random {
    /// A stream for each case, so that a case does not depend on those before it.
    pub fn new(seed: u64, index: usize) -> Self {
        Self(Self(Self(seed).bits() ^ index as u64).bits())
    }

    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() as f64 / u64::MAX as f64)
    }

    /// Log-uniform, except that about one draw in twenty is at each end of the range.
    pub fn decades(&mut self, low: f64, high: f64) -> f64 {
        (low * (high / low).powf(self.uniform(-0.05, 1.05))).clamp(low, high)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform(0.0, 1.0) < probability
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.bits() % choices.len() as u64) as usize]
    }
}
