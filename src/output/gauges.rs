//! The main numbers of a flow other than forces after every step, and whether they have settled.

use solver_core::flow::Flow;
use solver_core::observe::{ForceHistory, Periods, Regime};
use solver_io::case::{Case, Gauge, Number, Passage};

use super::Reading;
use super::boundary_values::GaugeMeter;
use super::force_archive::StoredHistory;
use crate::failure::Result;

/// The speeds of a fluid at rest are judged against this share of U.
const LEAST_SPEED: f64 = 1e-2;

pub struct GaugeRecord {
    pub meter: GaugeMeter,
    /// The last measurement of the meter's numbers. It is empty before the first one.
    pub latest: Vec<Reading>,
    /// The case's main numbers, and then any others that have a tolerance.
    pub followed: Vec<Followed>,
    /// Whether the main numbers take the place of the forces.
    pub lead: bool,
    /// Whether the gauges are read after every step.
    pub is_active: bool,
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

/// How a [`GaugeRecord`] ends.
pub struct GaugeSummary {
    /// That of the slowest oscillation, if there is one.
    pub regime: Regime,
    /// For each followed number, its last value, and its statistics if the flow oscillates.
    pub numbers: Vec<(Reading, Option<Periods>)>,
}

impl GaugeSummary {
    /// Each followed number's mean if it has one, and else its last value.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.numbers.iter().map(|(latest, periods)| {
            periods.map_or(latest.value, |periods| periods.coefficients[0].mean)
        })
    }
}

impl GaugeRecord {
    pub fn new(case: &Case, flow: &Flow) -> Self {
        let (meter, main) = (GaugeMeter::new(case, flow), case.main_numbers(flow.mesh()));
        let stated =
            case.accuracy.iter().map(|(number, _)| number).filter(|number| !main.contains(number));
        let follow = |(number, is_main): (&Number, bool)| {
            let index = meter.numbers.iter().position(|other| other == number)?;
            Some(Followed {
                number: number.clone(),
                is_main,
                history: ForceHistory::default(),
                index,
            })
        };
        let all =
            main.iter().map(|number| (number, true)).chain(stated.map(|number| (number, false)));
        let followed = Vec::from_iter(all.filter_map(follow));
        let (lead, scalars) =
            (!main.is_empty() && case.is_without_body(flow.mesh()), case.problem.scalars.len());
        let sizes =
            vec![ForceHistory::default(); if lead || scalars > 0 { 1 + scalars } else { 0 }];
        let is_active = !followed.is_empty()
            || scalars > 0
            || matches!(case.outputs.boundary_values, Some((_, true)));
        Self { meter, latest: Vec::new(), followed, lead, is_active, sizes }
    }

    /// Sets `latest` from the flow's current state.
    pub fn measure(&mut self, flow: &mut Flow) -> Result<()> {
        self.latest = self.meter.read(flow)?;
        for Followed { history, index, .. } in &mut self.followed {
            history.least_size = self.latest[*index].scale;
        }
        if let Some(speeds) = self.sizes.first_mut() {
            speeds.least_size = LEAST_SPEED * flow.scales().speed;
        }
        Ok(())
    }

    /// Measures the gauges at the end of a step, and adds them to the histories.
    pub fn record(&mut self, flow: &mut Flow) -> Result<()> {
        if !self.is_active {
            return Ok(());
        }
        self.measure(flow)?;
        let followed = self
            .followed
            .iter_mut()
            .map(|followed| (&mut followed.history, self.latest[followed.index].value));
        for (history, value) in followed.chain(self.sizes.iter_mut().zip(flow.latest_sizes())) {
            if value.is_finite() {
                history.push(flow.time(), [value, 0.0, 0.0]);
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

    /// The histories that have samples.
    pub fn histories(&self) -> impl Iterator<Item = &ForceHistory> {
        let all = self.followed.iter().map(|followed| &followed.history).chain(&self.sizes);
        all.filter(|history| history.samples().next().is_some())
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
        let regime = match self.regime() {
            _ if is_steady_solution => Regime::Steady,
            // One rise and fall may be a pulse, whose mean says nothing.
            Regime::Unsettled(_) if !flow.problem().time.stops_when_settled => {
                Regime::Unsettled(None)
            }
            regime => regime,
        };
        let statistics = |followed: &Followed| {
            let period = regime.periods().map(|periods| periods.frequency().recip());
            let own = || {
                if let Regime::Periodic(periods) = followed.history.regime() {
                    Some(periods)
                } else {
                    None
                }
            };
            (
                self.latest_of(followed),
                period.and_then(|period| {
                    own().or_else(|| Some(followed.history.over_last(period)?.0))
                }),
            )
        };
        GaugeSummary { regime, numbers: self.followed.iter().map(statistics).collect() }
    }

    /// A number may oscillate too faintly for periods of its own to be found, so then its mean must be steady.
    fn regime(&self) -> Regime {
        let regimes = Vec::from_iter(self.histories().map(ForceHistory::regime));
        let slowest = |is_settled: bool| {
            let chosen =
                regimes.iter().filter(|regime| matches!(regime, Regime::Periodic(_)) == is_settled);
            chosen
                .filter_map(Regime::periods)
                .min_by(|a, b| a.frequency().total_cmp(&b.frequency()))
                .copied()
        };
        let Some(periods) = slowest(true) else {
            let is_steady =
                !regimes.is_empty() && regimes.iter().all(|regime| *regime == Regime::Steady);
            return if is_steady { Regime::Steady } else { Regime::Unsettled(slowest(false)) };
        };
        let follows = |(history, regime): (&ForceHistory, &Regime)| {
            !matches!(regime, Regime::Unsettled(_))
                || history
                    .over_last(periods.frequency().recip())
                    .is_some_and(|(_, is_steady)| is_steady)
        };
        if self.histories().zip(&regimes).all(follows) {
            Regime::Periodic(periods)
        } else {
            Regime::Unsettled(Some(periods))
        }
    }
}
