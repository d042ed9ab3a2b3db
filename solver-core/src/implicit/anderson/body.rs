//! A body on springs in a stage: each update takes as much of the response to the body's rates as balances its loads.
//!
//! The added mass is in that response, so a body of any mass converges as the flow alone does.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2};

use super::AndersonSolver;
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Body, Equations, StateField};
use crate::error::Result;
use crate::implicit::{CarriedFields, Stage};
use crate::kernel::Term;
use crate::linear::invert;
use crate::state::BodyState;
use crate::variables::{NVARS, P, U};

/// The responses are found anew once γΔt has changed by this share.
const SAME_STEP: f64 = 0.05;

/// They are differences over this share of the flow's speed.
const DIFFERENCE: f64 = 0.01;

/// The name in a checkpoint of [`Coupling::gamma_dt`].
const GAMMA_DT: &str = "response-span";

pub(super) struct Coupling {
    /// For each spring, the update that a unit of its rate causes.
    responses: Vec<Field<NVARS>>,
    /// From what the body's equations lack to the change of its rates.
    mobility: Array2<f64>,
    /// The γΔt of both, or 0 if they are yet to be found for this preconditioner.
    pub gamma_dt: f64,
    /// A candidate with its trace.
    trial: StateField,
}

impl Coupling {
    pub fn new(device: &mut Device, body: &Body) -> Result<Self> {
        let count = body.springs.len();
        Ok(Self {
            responses: device.fields(count)?,
            mobility: Array2::zeros((count, count)),
            gamma_dt: 0.0,
            trial: device.state()?,
        })
    }

    pub fn carried_fields(&self) -> CarriedFields {
        self.responses
            .iter()
            .enumerate()
            .map(|(index, &field)| (format!("response-{index}"), field))
            .collect()
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert(GAMMA_DT.into(), self.gamma_dt);
        scalars.extend(
            self.mobility
                .indexed_iter()
                .map(|((i, j), &entry)| (format!("mobility-{i}-{j}"), entry)),
        );
    }

    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        let number = |name: &str| scalars.get(name).copied().unwrap_or(0.0);
        self.gamma_dt = number(GAMMA_DT);
        self.mobility
            .indexed_iter_mut()
            .for_each(|((i, j), entry)| *entry = number(&format!("mobility-{i}-{j}")));
    }

    /// What each spring's equation lacks in a `stage`, for a `candidate` state.
    fn imbalances(
        &self,
        device: &mut Device,
        (equations, body): (&mut Equations, &Body),
        stage: Stage,
        candidate: Field<NVARS>,
    ) -> Result<Array1<f64>> {
        device.assign_state(self.trial, &[candidate.term()])?;
        let loads = equations.net_loads(device, body, self.trial, stage.time)?;
        let ([_, rates], [_, forcing]) = (device.body(candidate), device.body(stage.forcing));
        let pairs = body.springs.iter().zip(loads);
        Ok(pairs
            .map(|(&(index, spring), load)| {
                load - spring.mass * (rates[index] / stage.step - forcing[index]) / stage.diagonal
            })
            .collect())
    }
}

/// The `stage`'s body with these `changes` of its springs' rates, and the displacements that the stage makes of those.
fn advanced(
    device: &Device,
    body: &Body,
    stage: Stage,
    changes: impl Fn(usize) -> f64,
) -> BodyState {
    let ([mut displacement, mut rates], [forcing, _]) =
        (device.body(stage.state.values), device.body(stage.forcing));
    for (number, &(index, _)) in body.springs.iter().enumerate() {
        rates[index] += changes(number);
        displacement[index] = stage.step * (forcing[index] + stage.diagonal * rates[index]);
    }
    [displacement, rates]
}

impl AndersonSolver {
    /// Fits the displacements of the `stage`'s first guess to its rates, and finds the responses unless they suit it.
    pub(super) fn prepare_body(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<()> {
        let (Some(coupling), Some(body)) = (&self.coupling, &equations.body.clone()) else {
            return Ok(());
        };
        let (state, gamma_dt) = (stage.state.values, stage.diagonal * stage.step);
        let base = advanced(device, body, stage, |_| 0.0);
        device.set_body(state, base);
        if (coupling.gamma_dt / gamma_dt - 1.0).abs() < SAME_STEP {
            return Ok(());
        }
        let speed = self.preconditioner.speed.max(stage.accuracy.speed);
        let mut try_with = |device: &mut Device, moved: BodyState, slot: usize| {
            device.set_body(state, moved);
            let factors = self.preconditioner.evaluate_defect(device, equations, stage, speed)?;
            self.complete_flow(device, state, slot, &factors)?;
            device.set_body(self.candidates[slot], moved);
            device.set_body(state, base);
            coupling.imbalances(device, (equations, body), stage, self.candidates[slot])
        };
        let (at_base, mut resistance) = (try_with(device, base, 0)?, coupling.mobility.clone());
        for (number, (&(index, _), &response)) in
            body.springs.iter().zip(&coupling.responses).enumerate()
        {
            let step = DIFFERENCE * body.unit([1, index], speed);
            let moved = advanced(device, body, stage, |other| f64::from(other == number) * step);
            resistance
                .column_mut(number)
                .assign(&((&at_base - try_with(device, moved, 1)?) / step));
            device.assign(
                response,
                &[self.updates[1].term() * step.recip(), self.updates[0].term() * -step.recip()],
            )?;
        }
        // A state that has blown up gives no inverse, and its iteration then stalls.
        let mobility = invert(resistance).unwrap_or_else(|| &coupling.mobility * f64::NAN);
        self.coupling.iter_mut().for_each(|coupling| {
            (coupling.mobility, coupling.gamma_dt) = (mobility.clone(), gamma_dt)
        });
        Ok(())
    }

    /// Adds to the scratch field what balances the body in the candidate in `slot`, and gives the candidate that body.
    /// `factors` turn the scratch field into an update. Returns whether there is a body.
    pub(super) fn balance_body(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        slot: usize,
        factors: &[f64],
    ) -> Result<bool> {
        let (Some(coupling), Some(body)) = (&self.coupling, &equations.body.clone()) else {
            return Ok(false);
        };
        let candidate = self.candidates[slot];
        device.set_body(candidate, device.body(stage.state.values));
        let changes = coupling.mobility.dot(&coupling.imbalances(
            device,
            (equations, body),
            stage,
            candidate,
        )?);
        let terms = coupling.responses.iter().zip(&changes).map(|(&field, change)| Term {
            field,
            pressure: change / factors[P],
            evolving: change / factors[U],
        });
        device.assign(device.scratch, &Vec::from_iter(terms.chain([device.scratch.term()])))?;
        device.set_body(candidate, advanced(device, body, stage, |number| changes[number]));
        Ok(true)
    }
}
