//! The numbers whose accuracy a case can ask for.

use solver_core::problem::{COORDINATES, Scalar};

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
    /// What a gauge reads at the end.
    Gauge(Gauge),
    /// Its mean over the last periods.
    Average(Gauge),
    /// Half its range over those periods.
    Amplitude(Gauge),
    /// The r.m.s. of a scalar about its mean, which stands in where the scalar has no other finite number.
    Spread(ScalarName),
    /// The r.m.s. speed of all the fluid, which stands in where a case has no other finite number.
    Speed,
    /// The growth rate of a steady flow's leading mode.
    Growth,
    /// The angular frequency of that mode.
    AngularFrequency,
    /// The value of a key at which the flow turns unstable.
    Critical,
}

/// The name of a scalar.
pub type ScalarName = arrayvec::ArrayString<24>;

fn name_of(scalar: &Scalar) -> ScalarName {
    ScalarName::from(&scalar.name).expect("the case has checked its names")
}

/// A number, other than a force, that is read from the boundaries of one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    /// The mean pressure on a boundary.
    Pressure,
    /// The flow rate out of a boundary.
    FlowRate,
    /// That as a share of all that passes through a [`super::Passage`].
    Share,
    /// The fall in pressure through a passage.
    PressureDrop,
    /// The force that holds a set flow rate.
    DriveForce,
    /// The coordinate of a moving body with this index in [`COORDINATES`].
    Displacement(usize),
    /// Its rate.
    Rate(usize),
    /// The fluid's force along it, or moment about the pivot.
    Load(usize),
    /// The power of the fluid on that body.
    Power,
    /// A number of a scalar on a boundary.
    Scalar(ScalarName, OfScalar),
}

/// What is measured of a scalar on a boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfScalar {
    /// Its mean, which on an opening is the mixed mean.
    Mean,
    /// Its standard deviation about that.
    Deviation,
    /// The whole diffusive flux into the fluid.
    Flux,
    /// The mean Nusselt number.
    Nusselt,
}

impl Gauge {
    /// A number of `scalar`.
    pub fn of(scalar: &Scalar, what: OfScalar) -> Self {
        Self::Scalar(name_of(scalar), what)
    }

    /// All the gauges of a boundary, in a case with these `scalars`.
    pub fn of_boundary(scalars: &[Scalar]) -> impl Iterator<Item = Self> {
        let all = [OfScalar::Mean, OfScalar::Deviation, OfScalar::Flux, OfScalar::Nusselt];
        [Self::Pressure, Self::FlowRate, Self::Share]
            .into_iter()
            .chain(scalars.iter().flat_map(move |scalar| all.map(|what| Self::of(scalar, what))))
    }

    /// All the gauges of a moving body.
    pub fn of_body() -> impl Iterator<Item = Self> {
        [Self::Displacement, Self::Rate, Self::Load]
            .into_iter()
            .flat_map(|gauge| (0..COORDINATES.len()).map(gauge))
            .chain([Self::Power])
    }

    /// Whether it is one of [`Self::of_body`].
    pub fn is_of_body(self) -> bool {
        Self::of_body().any(|other| other == self)
    }

    /// Its number on the boundary `name`, or with no name that of the whole flow.
    pub fn on(self, name: &str) -> Number {
        Number { name: name.into(), measure: Measure::Gauge(self) }
    }

    fn key(self) -> String {
        match self {
            Self::Pressure => "pressure".into(),
            Self::FlowRate => "flow_rate".into(),
            Self::Share => "share".into(),
            Self::PressureDrop => "pressure_drop".into(),
            Self::DriveForce => "force".into(),
            Self::Displacement(index) => COORDINATES[index].into(),
            Self::Rate(index) => ["u", "v", "angular_velocity"][index].into(),
            Self::Load(index) => ["fx", "fy", "moment"][index].into(),
            Self::Power => "power".into(),
            Self::Scalar(name, what) => format!("{name}_{}", format!("{what:?}").to_lowercase()),
        }
    }
}

impl Number {
    /// Its gauge, if it has one.
    pub fn gauge(&self) -> Option<Gauge> {
        if let Measure::Gauge(gauge) | Measure::Average(gauge) | Measure::Amplitude(gauge) =
            self.measure
        {
            Some(gauge)
        } else {
            None
        }
    }

    /// The same number as a mean over periods, if it is a gauge's.
    pub fn average(&self) -> Self {
        Self {
            name: self.name.clone(),
            measure: self.gauge().map_or(self.measure, Measure::Average),
        }
    }

    /// The same number as an amplitude, if it is a gauge's.
    pub fn amplitude(&self) -> Self {
        Self {
            name: self.name.clone(),
            measure: self.gauge().map_or(self.measure, Measure::Amplitude),
        }
    }

    /// Its whole key in the summary, such as `forces.wing.cd`.
    pub fn dotted_key(&self) -> String {
        [self.path(), vec![&self.measure.key()]].concat().join(".")
    }

    /// The keys of the summary's table that holds it.
    pub fn path(&self) -> Vec<&str> {
        match (self.measure, self.gauge()) {
            (measure, _) if measure.is_of_whole_run() => vec!["forces", &self.name, "whole_run"],
            (measure, _) if measure.is_of_stability() => vec!["stability"],
            (Measure::Force(..) | Measure::Strouhal, _) => vec!["forces", &self.name],
            (_, Some(Gauge::DriveForce)) => vec!["drive"],
            (_, Some(gauge)) if gauge.is_of_body() => vec!["motion"],
            (_, None | Some(Gauge::PressureDrop)) => Vec::new(),
            _ => vec!["boundaries", &self.name],
        }
    }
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

    /// The [`Self::Spread`] of `scalar`.
    pub fn spread_of(scalar: &Scalar) -> Self {
        Self::Spread(name_of(scalar))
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
            Self::Gauge(gauge) => return gauge.key(),
            Self::Average(gauge) => return gauge.key() + "_average",
            Self::Amplitude(gauge) => return gauge.key() + "_amplitude",
            Self::Spread(name) => return format!("{name}_spread"),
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
