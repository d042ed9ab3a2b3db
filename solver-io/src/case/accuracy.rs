//! The numbers whose accuracy a case can ask for.

/// The names of the force coefficients.
pub const COEFFICIENTS: [&str; 3] = ["cd", "cl", "cm"];

/// One number of a run's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    /// The name of the forces, or of the boundary. It is empty for a number of the whole flow.
    pub name: String,
    /// What is measured there.
    pub measure: Measure,
}

/// What a [`Number`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A statistic of the coefficient with this index in [`COEFFICIENTS`].
    Force(usize, Statistic),
    /// The Strouhal number of the forces.
    Strouhal,
    /// The mean pressure on a boundary.
    Pressure,
    /// The flow rate out of a boundary.
    FlowRate,
    /// The r.m.s. speed of all the fluid, which stands in where a case has no other finite number.
    Speed,
    /// The growth rate of a steady flow's leading mode.
    Growth,
    /// The angular frequency of that mode.
    AngularFrequency,
    /// The value of a key at which the flow turns unstable.
    Critical,
}

/// A value that is taken from the history of a coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// At the end.
    Last,
    /// The mean over the last periods.
    Mean,
    /// The r.m.s. departure from that mean.
    Rms,
    /// The least in those periods.
    Min,
    /// The greatest in those periods.
    Max,
    /// Half the difference of those two.
    Amplitude,
    /// The least of the whole run.
    RunMin,
    /// The greatest of the whole run.
    RunMax,
}

impl Measure {
    /// All the measures of a set of forces.
    pub fn of_forces() -> impl Iterator<Item = Self> {
        use Statistic::*;
        let statistics = [Last, Mean, Rms, Min, Max, Amplitude, RunMin, RunMax].into_iter();
        let of_each = |statistic| (0..COEFFICIENTS.len()).map(move |k| Self::Force(k, statistic));
        statistics.flat_map(of_each).chain([Self::Strouhal])
    }

    /// The measures of stability.
    pub const OF_STABILITY: [Self; 3] = [Self::Growth, Self::AngularFrequency, Self::Critical];

    /// Whether it is one of [`Self::OF_STABILITY`].
    pub fn is_of_stability(self) -> bool {
        Self::OF_STABILITY.contains(&self)
    }

    /// Whether the summary keeps it under `whole_run`.
    pub fn is_of_whole_run(self) -> bool {
        matches!(self, Self::Force(_, Statistic::RunMin | Statistic::RunMax))
    }

    /// Its key in the summary.
    pub fn key(self) -> String {
        let (index, statistic) = match self {
            Self::Force(index, statistic) => (index, statistic),
            Self::Strouhal => return "strouhal".into(),
            Self::Pressure => return "pressure".into(),
            Self::FlowRate => return "flow_rate".into(),
            Self::Speed => return "rms_speed".into(),
            Self::Growth => return "growth".into(),
            Self::AngularFrequency => return "angular_frequency".into(),
            Self::Critical => return "critical".into(),
        };
        let suffix = match statistic {
            Statistic::Last => "",
            Statistic::Mean => "_mean",
            Statistic::Rms => "_rms",
            Statistic::Min | Statistic::RunMin => "_min",
            Statistic::Max | Statistic::RunMax => "_max",
            Statistic::Amplitude => "_amplitude",
        };
        format!("{}{suffix}", COEFFICIENTS[index])
    }
}
