//! The main numbers of a flow other than forces after every step, and whether they have settled.

use solver_core::flow::Flow;
use solver_core::observe::{ForceHistory, PeriodStatistics, Regime};
use solver_io::case::{Case, Gauge, Number, OfScalar, Passage};

use super::Reading;
use super::boundary_values::GaugeMeter;
use super::force_archive::StoredHistory;
use crate::failure::Result;

/// The speeds of a fluid at rest are judged against this share of U.
const LEAST_SPEED: f64 = 1e-2;
/// A number that has died away is judged against this share of its range in the run.
pub const PAST_SHARE: f64 = 0.1;
/// A slow scalar is not steady while its present drift would move it by this share within its time of diffusion.
const MAX_CREEP: f64 = 3e-4;
/// An oscillating flow has a net rate if that is this share of its r.m.s.
const LEAST_NET_FLOW: f64 = 1e-3;

pub struct GaugeRecord {
    pub meter: GaugeMeter,
    /// The last measurement of the meter's numbers. It is empty before the first one.
    pub latest: Vec<Reading>,
    /// The case's main numbers, and then any others that have a tolerance, and the openings' flow rates.
    pub followed: Vec<Followed>,
    /// Whether the main numbers take the place of the forces.
    pub lead: bool,
    /// Whether the gauges are read after every step.
    pub is_active: bool,
    /// Whether the case has a use for the values on its boundaries.
    pub shows_boundaries: bool,
    /// The r.m.s. of the speed and of each scalar. They show a change that has yet to reach a boundary.
    sizes: Vec<ForceHistory>,
}

/// A number with its history, in which it stands as the first of three values.
pub struct Followed {
    pub number: Number,
    pub is_main: bool,
    pub history: ForceHistory,
    /// Its place among the meter's numbers.
    index: usize,
}

impl Followed {
    pub fn is_of_body(&self) -> bool {
        self.number.gauge().is_some_and(Gauge::is_of_body)
    }
}

/// How a [`GaugeRecord`] ends.
pub struct GaugeSummary {
    /// That of the slowest oscillation, if there is one.
    pub regime: Regime,
    /// For each followed number, its last value, and its statistics if the flow oscillates.
    pub numbers: Vec<(Reading, Option<PeriodStatistics>)>,
}

impl GaugeSummary {
    /// Each followed number's mean if it has one, and else its last value.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.numbers.iter().map(|(latest, statistics)| {
            statistics.map_or(latest.value, |statistics| statistics.mean)
        })
    }
}

impl GaugeRecord {
    pub fn new(case: &Case, flow: &Flow) -> Self {
        let (meter, main) = (GaugeMeter::new(case, flow), case.main_numbers(flow.mesh()));
        let openings = meter
            .passage
            .iter()
            .flat_map(|passage| &passage.openings)
            .map(|name| Gauge::FlowRate.on(name));
        let mut others = Vec::new();
        for number in case
            .accuracy
            .iter()
            .filter_map(|(number, _)| Some(number.gauge()?.on(&number.name)))
            .chain(openings)
        {
            others.extend((!main.contains(&number) && !others.contains(&number)).then_some(number));
        }
        let follow = |(number, is_main): (&Number, bool)| {
            let index = meter.numbers.iter().position(|other| other == number)?;
            Some(Followed {
                number: number.clone(),
                is_main,
                history: ForceHistory::default(),
                index,
            })
        };
        let all = main
            .iter()
            .map(|number| (number, true))
            .chain(others.iter().map(|number| (number, false)));
        let followed = Vec::from_iter(all.filter_map(follow));
        let (lead, scalars) =
            (!main.is_empty() && case.is_without_body(flow.mesh()), case.problem.scalars.len());
        let sizes =
            vec![ForceHistory::default(); if lead || scalars > 0 { 1 + scalars } else { 0 }];
        let shows_boundaries = followed.iter().any(|followed| !followed.is_of_body())
            || scalars > 0
            || matches!(case.outputs.boundary_values, Some((_, true)));
        let is_active = shows_boundaries || case.problem.motion.is_some();
        Self { meter, latest: Vec::new(), followed, lead, is_active, shows_boundaries, sizes }
    }

    /// Sets `latest` from the flow's current state.
    pub fn measure(&mut self, flow: &mut Flow) -> Result<()> {
        self.meter.read(flow).map(|readings| self.set_latest(readings))
    }

    fn set_latest(&mut self, readings: Vec<Reading>) {
        self.latest = readings;
        // A number varies against its scale, whatever its level.
        self.followed.iter_mut().for_each(|followed| {
            followed.history.hydrostatic[0] = self.latest[followed.index].value
        });
    }

    /// Measures the gauges at the end of a step, and adds them to the histories.
    pub fn record(&mut self, flow: &mut Flow) -> Result<()> {
        if !self.is_active {
            return Ok(());
        }
        let readings =
            if self.shows_boundaries { self.meter.read(flow) } else { self.meter.read_body(flow) };
        self.set_latest(readings?);
        let followed = self
            .followed
            .iter_mut()
            .map(|followed| (&mut followed.history, self.latest[followed.index].value));
        for (history, value) in followed.chain(self.sizes.iter_mut().zip(flow.latest_sizes())) {
            if value.is_finite() {
                history.push_since(flow.last_start(), flow.time(), [value, 0.0, 0.0]);
            }
        }
        Ok(())
    }

    /// The last measurement of each number that is defined.
    pub fn defined(&self) -> impl Iterator<Item = (&Number, Reading)> {
        self.meter
            .numbers
            .iter()
            .zip(self.latest.iter().copied())
            .filter(|(_, reading)| reading.value.is_finite())
    }

    /// The last measurement of a followed number, which is NaN before the first.
    pub fn latest_of(&self, followed: &Followed) -> Reading {
        self.latest.get(followed.index).copied().unwrap_or(Reading {
            value: f64::NAN,
            drift: 0.0,
            scale: f64::NAN,
        })
    }

    /// The passage, if the flow is one. Where pressures drive it, its supply is the last that was measured.
    pub fn passage(&self) -> Option<Passage> {
        let passage = self.meter.passage.clone()?;
        let rate =
            self.defined().find(|(number, _)| **number == Gauge::FlowRate.on(&passage.openings[0]));
        let measured = rate.map(|(_, rate)| rate.value.abs()).filter(|rate| rate.is_normal());
        Some(Passage { supply: passage.supply.or(measured), ..passage })
    }

    /// The histories that have samples, each with the size against which it varies. Shares follow from the flow rates.
    pub fn histories(&self, flow: &Flow) -> Vec<(&ForceHistory, f64)> {
        let followed =
            self.followed.iter().filter(|followed| followed.number.gauge() != Some(Gauge::Share));
        let least = [LEAST_SPEED * flow.scales().speed].into_iter().chain(flow.scalar_sizes());
        let sizes = self.sizes.iter().zip(least).map(|(history, least)| {
            (history, history.samples().last().map_or(0.0, |(_, [last, ..])| least.max(last)))
        });
        let all = followed
            .map(|followed| (&followed.history, self.latest_of(followed).scale))
            .chain(sizes);
        let known = all.filter(|(history, _)| history.samples().next().is_some());
        known
            .map(|(history, size)| (history, size.max(PAST_SHARE * history.late_ranges()[0])))
            .collect()
    }

    /// The number of histories that a snapshot stores.
    pub fn count(&self) -> usize {
        self.followed.len() + self.sizes.len()
    }

    /// Each history, with how a snapshot stores it.
    pub fn stored(
        &mut self,
        flow: &Flow,
    ) -> impl Iterator<Item = (StoredHistory, &mut ForceHistory)> {
        let header = vec![self.meter.length, flow.problem().density()];
        let names = ["speed"]
            .into_iter()
            .chain(flow.problem().scalars.iter().map(|scalar| scalar.name.as_str()));
        let sizes = names.map(|name| format!("r.m.s. {name}")).zip(&mut self.sizes);
        let followed = self
            .followed
            .iter_mut()
            .map(|Followed { number, history, .. }| (number.dotted_key(), history));
        followed.chain(sizes).map(move |(name, history)| {
            (StoredHistory { key: format!("gauge {name}"), name, header: header.clone() }, history)
        })
    }

    pub fn summary(&self, flow: &Flow) -> GaugeSummary {
        let is_steady_solution = flow.problem().is_steady() && flow.finished();
        let regime = match self.regime(flow) {
            _ if is_steady_solution => Regime::Steady,
            // One rise and fall may be a pulse, whose mean says nothing.
            Regime::Unsettled(_)
                if !flow.problem().time.stops_when_settled
                    && flow.problem().springs().next().is_none() =>
            {
                Regime::Unsettled(None)
            }
            regime => regime,
        };
        let numbers = self.followed.iter().map(|followed| {
            (
                self.latest_of(followed),
                regime.periods().and_then(|periods| self.statistics(followed, periods.span)),
            )
        });
        GaugeSummary { regime, numbers: numbers.collect() }
    }

    /// Those of a number over a `span`. The mean of a share is that of the volume, and so is an opening's mean of a scalar.
    pub fn statistics(
        &self,
        Followed { number, history, .. }: &Followed,
        span: [f64; 2],
    ) -> Option<PeriodStatistics> {
        let rates = |name: &str| {
            self.followed
                .iter()
                .find(|other| other.number == Gauge::FlowRate.on(name))
                .map(|other| &other.history)
        };
        let net_rate = |name: &str| {
            rates(name)?
                .over(span)
                .filter(|rate| rate.mean.abs() > LEAST_NET_FLOW * rate.rms)
                .map(|rate| rate.mean)
        };
        let (plain, net) = (history.over(span)?, net_rate(&number.name));
        let mean = match (number.gauge(), net) {
            (Some(Gauge::Share), _) => {
                let all = self
                    .meter
                    .passage
                    .iter()
                    .flat_map(|passage| &passage.openings)
                    .filter_map(|name| net_rate(name));
                net.unwrap_or(0.0) / all.map(|rate| rate.max(0.0)).sum::<f64>()
            }
            (Some(Gauge::Scalar(_, OfScalar::Mean)), Some(net)) => {
                let mut carried = ForceHistory::default();
                for ((time, [value, ..]), (_, [rate, ..])) in
                    history.samples().zip(rates(&number.name)?.samples())
                {
                    carried.push(time, [rate * (value - plain.mean), 0.0, 0.0]);
                }
                plain.mean + carried.over(span)?.mean / net
            }
            _ => plain.mean,
        };
        Some(PeriodStatistics { mean, ..plain })
    }

    /// A number may oscillate too faintly for periods of its own to be found, so then its mean must be steady.
    fn regime(&self, flow: &Flow) -> Regime {
        let histories = self.histories(flow);
        let regimes = Vec::from_iter(histories.iter().map(|&(history, size)| {
            match history.regime_against(size) {
                Regime::Steady if history.creep(diffusion_time(flow)) > MAX_CREEP * size => {
                    Regime::Unsettled(None)
                }
                regime => regime,
            }
        }));
        let slowest = |is_settled: bool| {
            let chosen =
                regimes.iter().filter(|regime| matches!(regime, Regime::Periodic(_)) == is_settled);
            chosen
                .filter_map(Regime::periods)
                .min_by(|a, b| a.frequency().total_cmp(&b.frequency()))
                .copied()
        };
        let Some(periods) = slowest(true) else {
            let is_steady = flow
                .scalar_drifts()
                .into_iter()
                .zip(flow.scalar_sizes())
                .all(|(drift, size)| drift <= MAX_CREEP * size)
                && !regimes.is_empty()
                && regimes.iter().all(|regime| *regime == Regime::Steady);
            return if is_steady { Regime::Steady } else { Regime::Unsettled(slowest(false)) };
        };
        let follows = |(&(history, size), regime): (&(&ForceHistory, f64), &Regime)| {
            !matches!(regime, Regime::Unsettled(_))
                || history.has_steady_mean(periods.frequency().recip(), size)
        };
        if histories.iter().zip(&regimes).all(follows) {
            Regime::Periodic(periods)
        } else {
            Regime::Unsettled(Some(periods))
        }
    }
}

/// The longest time in which a scalar diffuses across the mesh, or 0 if there is none.
pub fn diffusion_time(flow: &Flow) -> f64 {
    let times = flow
        .problem()
        .scalars
        .iter()
        .map(|scalar| flow.mesh().extent().longer_side().powi(2) / scalar.diffusivity);
    times.fold(0.0, f64::max)
}
