//! Reads the gauges: each boundary's flow rate, pressure and scalars, and what follows from those.

use solver_core::flow::Flow;
use solver_core::observe::{
    AtWall, FlowMeter, ForceMeter, NusseltScale, OnBoundary, periodic_flow_rates,
};
use solver_io::case::{Case, Gauge, Number, OfScalar, Passage, Reference};

use super::body::{BodyReading, body_meter};
use super::gauges::PAST_SHARE;
use super::readings::NEGLIGIBLE;
use super::{Reading, boundary_names};
use crate::failure::Result;

/// The scale of a scalar's fluxes is at least this share of what its range would conduct across a square.
const LEAST_CONDUCTION: f64 = 0.1;

/// The scale of a pressure drop is at least this many μU/L, as a body force may leave it 0.
const LEAST_FRICTION: f64 = 0.1;

pub struct GaugeMeter {
    /// The numbers of the whole flow, and then those of each boundary.
    pub numbers: Vec<Number>,
    pub passage: Option<Passage>,
    /// The reference length of Nusselt numbers.
    pub length: f64,
    /// One for each scalar.
    nusselt_scales: Vec<NusseltScale>,
    /// For each number, the index of its boundary in the mesh.
    places: Vec<usize>,
    /// The same for the passage's openings.
    openings: Vec<usize>,
    /// It is made when it is first needed.
    meter: Option<FlowMeter>,
    of_body: Option<ForceMeter>,
}

/// What is measured on each of the mesh's boundaries.
struct Measured {
    rates: Vec<f64>,
    pressures: Vec<f64>,
}

impl GaugeMeter {
    pub fn new(case: &Case, flow: &Flow) -> Self {
        let (passage, problem) = (case.passage(flow.mesh()), flow.problem());
        let of_flow = [
            passage.as_ref().map(|_| Gauge::PressureDrop),
            problem.drive.as_ref().map(|_| Gauge::DriveForce),
        ];
        let mut numbers = Vec::from_iter(
            of_flow
                .into_iter()
                .flatten()
                .chain(Gauge::of_body().filter(|_| problem.motion.is_some()))
                .map(|gauge| (gauge.on(""), 0)),
        );
        let openings = passage
            .iter()
            .flat_map(|passage| &passage.openings)
            .filter_map(|name| flow.mesh().boundary(name));
        let openings = Vec::from_iter(openings);
        for (place, name) in boundary_names(flow).iter().enumerate() {
            let is_read = |gauge: &Gauge| *gauge != Gauge::Share || openings.contains(&place);
            numbers.extend(
                Gauge::of_boundary(&problem.scalars)
                    .filter(is_read)
                    .map(|gauge| (gauge.on(name), place)),
            );
        }
        let (numbers, places) = numbers.into_iter().unzip();
        let Reference { length, .. } = case.described_scales(
            passage.as_ref(),
            [
                flow.scales().speed,
                if problem.scalars.is_empty() {
                    flow.scales().length
                } else {
                    problem.exact_length(flow.mesh())
                },
            ],
        );
        let mut meter = Self {
            nusselt_scales: Vec::new(),
            numbers,
            passage,
            length,
            places,
            openings,
            meter: None,
            of_body: problem.motion.as_ref().map(|_| body_meter(flow)),
        };
        meter.fit_nusselt_scales(flow);
        meter
    }

    /// Must follow a change of the scalars' boundary values.
    pub fn fit_nusselt_scales(&mut self, flow: &Flow) {
        let scalars = 0..flow.problem().scalars.len();
        self.nusselt_scales =
            scalars.map(|index| NusseltScale::new(flow, index, self.length)).collect();
    }

    /// A reading for each of the numbers. One that is undefined is NaN.
    pub fn read(&mut self, flow: &mut Flow) -> Result<Vec<Reading>> {
        let meter = self.meter.get_or_insert_with(|| FlowMeter::new(flow));
        let measured =
            Measured { rates: meter.rates(flow)?, pressures: meter.mean_pressures(flow)? };
        let (scalars, force) = (meter.scalars(flow)?, flow.drive_force()?.unwrap_or(f64::NAN));
        let scalars = Vec::from_iter(
            scalars.iter().enumerate().map(|(index, all)| self.of_scalar(flow, index, all)),
        );

        let of_body = self.read_body(flow)?;
        let (problem, speed, length) = (flow.problem(), flow.scales().speed, flow.scales().length);
        let least_stress =
            NEGLIGIBLE * problem.density() * speed * speed.max(problem.viscosity / length);
        // The flow rates of a fluid at rest are rounding errors, and have no direction and no shares.
        let (Measured { rates, pressures }, least_rate) =
            (&measured, NEGLIGIBLE * speed * length * problem.typical_depth(length));
        let outflow = self.openings.iter().map(|&place| rates[place].max(0.0)).sum::<f64>();
        let is_at_rest = outflow <= NEGLIGIBLE * least_rate;
        let (outflow, drop) = (
            if is_at_rest { f64::NAN } else { outflow },
            self.pressure_drop(&measured, is_at_rest),
        );
        let (range, greatest_rate) =
            (spread(pressures.iter().copied()).max(least_stress), greatest(rates.iter().copied()));
        let reading = |((number, &place), of_body): ((&Number, &usize), Reading)| {
            let (value, scale) = match number.gauge().expect("the meter has only gauges") {
                Gauge::Pressure => (pressures[place], range),
                Gauge::FlowRate => (rates[place], greatest_rate.max(least_rate)),
                Gauge::Share => (rates[place] / outflow, 1.0),
                Gauge::PressureDrop => (
                    drop,
                    drop.abs().max(least_stress).max(
                        LEAST_FRICTION * problem.density() * problem.viscosity * speed / length,
                    ),
                ),
                Gauge::DriveForce => (force, force.abs().max(least_stress / length)),
                Gauge::Scalar(name, what) => {
                    let index =
                        problem.scalars.iter().take_while(|scalar| scalar.name != *name).count();
                    scalars[index](place, what)
                }
                _ => return of_body,
            };
            Reading { value, drift: 0.0, scale }
        };
        Ok(self.numbers.iter().zip(&self.places).zip(of_body).map(reading).collect())
    }

    /// The same as [`Self::read`] for the numbers of a body that moves, and NaN for the rest, which cost more.
    pub fn read_body(&self, flow: &mut Flow) -> Result<Vec<Reading>> {
        let body = self.of_body.as_ref().map(|meter| BodyReading::new(meter, flow)).transpose()?;
        let reading = |number: &Number| {
            let known = body.as_ref().zip(number.gauge().filter(|gauge| gauge.is_of_body()));
            let (value, scale) =
                known.map_or((f64::NAN, f64::NAN), |(body, gauge)| body.of(gauge, flow));
            Reading { value, drift: 0.0, scale }
        };
        Ok(self.numbers.iter().map(reading).collect())
    }

    /// The mean pressure of the openings that flow as the main inlet does, less that of the others. The means are
    /// weighted by the flow rates, so the drop times the whole rate is the power that the pressure supplies.
    fn pressure_drop(
        &self,
        measured @ Measured { rates, pressures }: &Measured,
        is_at_rest: bool,
    ) -> f64 {
        let Some(&inlet) = self.openings.first() else { return f64::NAN };
        let rate = |place: usize| {
            if !is_at_rest {
                rates[place]
            } else if place == inlet {
                -1.0
            } else {
                1.0
            }
        };
        let mean = |is_upstream: bool| {
            let places = self.openings.iter().filter(|&&place| {
                (place == inlet || rate(place) * rate(inlet) > 0.0) == is_upstream
            });
            let weight = |place: usize| rate(place).abs().max(f64::MIN_POSITIVE.sqrt());
            places.clone().map(|&place| weight(place) * pressures[place]).sum::<f64>()
                / places.map(|&place| weight(place)).sum::<f64>()
        };
        // As the flow reverses, the solver's errors may let all openings flow one way.
        Some(mean(true) - mean(false))
            .filter(|drop| drop.is_finite() || is_at_rest)
            .unwrap_or_else(|| self.pressure_drop(measured, true))
    }

    /// The value and the scale of each number of the scalar at `index`, from its state on `all` boundaries.
    fn of_scalar<'a>(
        &self,
        flow: &Flow,
        index: usize,
        all: &'a [OnBoundary],
    ) -> impl Fn(usize, OfScalar) -> (f64, f64) + use<'a> {
        let (problem, scale) = (flow.problem(), &self.nusselt_scales[index]);
        let nusselt = |(place, &OnBoundary { mean, flux, area, .. })| {
            scale.number(place, AtWall { value: mean, flux: flux / area })
        };
        let nusselts = Vec::from_iter(all.iter().enumerate().map(nusselt));
        let past_size = flow.scalar_sizes().get(index).copied().unwrap_or(0.0);
        let ends = all.iter().flat_map(|on| [on.mean - on.deviation, on.mean + on.deviation]);
        let range =
            spread(ends.clone()).max(NEGLIGIBLE * greatest(ends)).max(PAST_SHARE * past_size);
        let flux = greatest(all.iter().map(|on| on.flux)).max(
            LEAST_CONDUCTION
                * problem.scalars[index].diffusivity
                * range
                * problem.typical_depth(flow.scales().length),
        );
        let nusselt = greatest(nusselts.iter().copied()).max(LEAST_CONDUCTION);
        move |place, what| match what {
            OfScalar::Mean => (all[place].mean, range),
            OfScalar::Deviation => (all[place].deviation, range),
            OfScalar::Flux => (all[place].flux, flux),
            OfScalar::Nusselt => (nusselts[place], nusselt),
        }
    }
}

/// The flow rate out of each periodic side, which is called `periodic_ID_l` or `periodic_ID_r`.
pub fn periodic_rates(flow: &mut Flow) -> Result<Vec<(String, f64)>> {
    let sides = |(id, rate): (_, f64)| {
        [('l', rate), ('r', -rate)].map(|(side, rate)| (format!("periodic_{id}_{side}"), rate))
    };
    Ok(periodic_flow_rates(flow)?.into_iter().flat_map(sides).collect())
}

fn greatest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).fold(0.0, f64::max)
}

fn spread(values: impl Iterator<Item = f64> + Clone) -> f64 {
    (values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)).max(0.0)
}
