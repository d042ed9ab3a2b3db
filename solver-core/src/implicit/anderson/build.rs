//! When the preconditioner is kept, and when it is built again.

use std::collections::BTreeMap;

/// Building the preconditioner costs about as much as this many iterations on the host.
const ITERATIONS_FOR_A_BUILD: f64 = 100.0;

/// The iterations that a solve takes with a new preconditioner: the direct one, and the iterative one
/// until it has shown its fewest. Up to `SCATTER` times that many are normal.
const DIRECT_ITERATIONS: f64 = 2.0;
const ITERATIVE_ITERATIONS: f64 = 12.0;
const SCATTER: f64 = 1.2;

/// Two values of γΔt count as the same within this factor.
const SAME_STEP: f64 = 1.5;

/// What the preconditioner was built for, and how it has done since.
#[derive(Clone, Copy, Debug)]
pub(super) struct Build {
    pub time: f64,
    pub gamma_dt: f64,
    /// The fewest iterations per solve that a step with this γΔt has taken.
    pub fewest: f64,
    /// The iterations that a new build might have saved.
    excess: f64,
    /// The `excess` at which it is replaced.
    patience: f64,
}

impl Build {
    /// The names of the numbers in a checkpoint, where "span" means γΔt.
    const NAMES: [&str; 5] = [
        "linearised-time",
        "linearised-span",
        "fewest-iterations",
        "excess-iterations",
        "patience",
    ];

    /// A build that replaces the `last` one, for a device with this `speed_over_host`.
    pub fn new(time: f64, gamma_dt: f64, last: Option<Self>, speed_over_host: f64) -> Self {
        // In a flow that keeps changing, each build is soon as stale as the last. So builds for one
        // γΔt come ever more rarely.
        let same = last.filter(|last| last.suits(gamma_dt));
        let cost = ITERATIONS_FOR_A_BUILD * speed_over_host;
        let patience = same.map_or(cost, |last| 2.0 * last.patience);
        Self { time, gamma_dt, fewest: f64::MAX, excess: 0.0, patience }
    }

    pub fn suits(&self, gamma_dt: f64) -> bool {
        (gamma_dt / self.gamma_dt).ln().abs() < SAME_STEP.ln()
    }

    /// Whether the iterations that it has lost have cost as much as a new build.
    pub fn is_spent(&self) -> bool {
        self.excess >= self.patience
    }

    /// Counts a step that took these `iterations` in these `solves`.
    pub fn count(&mut self, (gamma_dt, iterations, solves): (f64, usize, usize), is_direct: bool) {
        let mean = iterations as f64 / solves as f64;
        if self.suits(gamma_dt) {
            self.fewest = self.fewest.min(mean);
        }
        let fewest = if self.fewest < f64::MAX { self.fewest } else { ITERATIVE_ITERATIONS };
        let normal = if is_direct {
            DIRECT_ITERATIONS
        } else {
            (SCATTER * fewest).max(ITERATIVE_ITERATIONS)
        };
        self.excess += (mean - normal).max(0.0) * solves as f64;
    }

    pub fn saved(&self) -> impl Iterator<Item = (String, f64)> {
        let values = [self.time, self.gamma_dt, self.fewest, self.excess, self.patience];
        Self::NAMES.map(String::from).into_iter().zip(values)
    }

    pub fn restored(scalars: &BTreeMap<String, f64>) -> Option<Self> {
        let [time, gamma_dt, fewest, excess, patience] =
            Self::NAMES.map(|name| scalars.get(name).copied());
        Some(Self {
            time: time?,
            gamma_dt: gamma_dt?,
            fewest: fewest?,
            excess: excess?,
            patience: patience?,
        })
    }
}
