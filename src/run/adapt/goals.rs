//! The numbers that the loop aims at: those under `accuracy`, or else the case's main ones.

use solver_core::problem::Condition;
use solver_io::case::{Case, Gauge, Measure, Number, OfScalar, Statistic};
use solver_mesher::periodic_names;

use super::Mesher;
use crate::output::{Reading, Readings};
use crate::run::stability::Request;

/// Three digits: the default tolerance, relative to a number.
pub const THREE_DIGITS: f64 = 5e-4;
/// A number below this share of its scale gets the default tolerance of one of that size.
const LEAST_SHARE: f64 = 0.3;

/// A periodic side with less than this share of its scale has no flow worth knowing.
const LEAST_FLOW: f64 = 0.02;

/// Each number with its tolerance. One without is only reported, as the lift is beside the drag.
pub type Goals = Vec<(Number, Option<f64>)>;

/// The goals, given the `readings` of the newest run. Those tell whether forces oscillate, and how large they are.
pub fn goals(mesher: &Mesher, request: &Request, readings: &Readings) -> Goals {
    let case = &mesher.case;
    let mut goals = of_stability(case, request, readings);
    let stated = Vec::from_iter(
        case.accuracy.iter().filter(|(number, _)| !number.measure.is_of_stability()),
    );
    if stated.is_empty() && goals.is_empty() {
        let tolerance = |number: &Number| {
            let Reading { value, scale, .. } = readings.get(number)?;
            let has_arbitrary_level =
                matches!(number.gauge(), Some(Gauge::Pressure | Gauge::Scalar(_, OfScalar::Mean)));
            let size = if has_arbitrary_level { scale } else { value.abs() };
            Some(THREE_DIGITS * size.max(LEAST_SHARE * scale))
        };
        let numbers = defaults(mesher, readings).into_iter();
        return numbers
            .filter_map(|number| Some((number.clone(), Some(tolerance(&number)?))))
            .collect();
    }
    let mut add = |number: Number, tolerance: Option<f64>| match goals
        .iter_mut()
        .find(|(other, _)| *other == number)
    {
        Some((_, old)) => *old = old.iter().chain(&tolerance).copied().reduce(f64::min),
        None => goals.push((number, tolerance)),
    };
    for (number @ Number { name, measure }, tolerance) in stated {
        if matches!(measure, Measure::Force(..) | Measure::Strouhal) && !measure.is_of_whole_run() {
            of_forces(name, readings).into_iter().for_each(|number| add(number, None));
        }
        // A run that stops once it has settled ends at no particular phase.
        let measure = match *measure {
            Measure::Force(k, Statistic::Last)
                if case.problem.time.stops_when_settled && oscillates(name, readings) =>
            {
                Measure::Force(k, Statistic::Mean)
            }
            Measure::Gauge(_) if case.problem.time.stops_when_settled => {
                averaged(number, readings).measure
            }
            other => other,
        };
        add(Number { name: name.clone(), measure }, Some(*tolerance));
    }
    goals
}

/// The critical value or else the leading eigenvalue, if the command or the case asks for one. Where the
/// case gives a tolerance to only one of the two numbers, the other is just reported.
fn of_stability(case: &Case, request: &Request, readings: &Readings) -> Goals {
    let main = if request.critical.is_some() { Measure::Critical } else { Measure::Growth };
    let numbers =
        [main, Measure::AngularFrequency].map(|measure| Number { name: String::new(), measure });
    let stated = |number: &Number| {
        case.accuracy.iter().find(|(other, _)| other == number).map(|&(_, tolerance)| tolerance)
    };
    let is_stated = numbers.iter().any(|number| stated(number).is_some());
    let goal = |number: Number| {
        let default =
            readings.get(&number).map_or(THREE_DIGITS, |reading| THREE_DIGITS * reading.scale);
        let tolerance = if is_stated { stated(&number) } else { Some(default) };
        (number, tolerance)
    };
    // A real mode has no frequency to aim at.
    let is_wanted = |number: &Number| {
        let is_zero = readings.get(number).is_some_and(|reading| reading.value == 0.0);
        stated(number).is_some() || (is_stated || request.modes > 0) && !is_zero
    };
    numbers.into_iter().filter(is_wanted).map(goal).collect()
}

fn oscillates(name: &str, readings: &Readings) -> bool {
    readings.get(&Number { name: name.into(), measure: Measure::Strouhal }).is_some()
}

/// A gauge's `number` as a mean over periods, if it oscillates.
fn averaged(number: &Number, readings: &Readings) -> Number {
    Some(number.average())
        .filter(|average| readings.get(average).is_some())
        .unwrap_or(number.clone())
}

/// The main numbers of the forces `name`. The moment is one of them where it outweighs the force.
fn of_forces(name: &str, readings: &Readings) -> Vec<Number> {
    let number = |measure| Number { name: name.into(), measure };
    let statistic = if oscillates(name, readings) { Statistic::Mean } else { Statistic::Last };
    let moment = Measure::Force(2, statistic);
    let mut measures = vec![Measure::Force(0, statistic), Measure::Force(1, statistic)];
    measures.extend(
        readings.get(&number(moment)).filter(|cm| cm.value.abs() > 0.99 * cm.scale).map(|_| moment),
    );
    if statistic == Statistic::Mean {
        measures.extend([Measure::Force(1, Statistic::Amplitude), Measure::Strouhal]);
    }
    measures.into_iter().map(number).collect()
}

/// The case's main numbers that are finite, and those [`of_flow`]. A scalar with no main number gets its spread.
fn defaults(mesher: &Mesher, readings: &Readings) -> Vec<Number> {
    let (kind, problem) = (mesher.kind(), &mesher.case.problem);
    let amplitude =
        |number: &Number| (number.gauge() != Some(Gauge::Share)).then(|| number.amplitude());
    let main = kind
        .main_numbers
        .iter()
        .flat_map(|number| [Some(averaged(number, readings)), amplitude(number)])
        .flatten();
    let mut main =
        Vec::from_iter(main.filter(|number| {
            readings.get(number).is_some() && mesher.jump_beside(number).is_none()
        }));
    let is_device = problem.drive.is_some()
        || !problem.scalars.is_empty()
        || problem.boundaries.iter().any(|boundary| boundary.flow_rate.is_some());
    let mut others = if kind.is_without_body && is_device && !main.is_empty() {
        Vec::new()
    } else {
        of_flow(mesher, readings)
    };
    others.retain(|number| !main.contains(number));
    let is_comparable = main
        .iter()
        .chain(&others)
        .all(|number| !matches!(number.measure, Measure::Average(_) | Measure::Strouhal));
    for scalar in problem.scalars.iter().filter(|_| is_comparable) {
        let is_own = |number: &Number| matches!(number.gauge(), Some(Gauge::Scalar(name, _)) if *name == scalar.name);
        others.extend(
            (!main.iter().any(is_own))
                .then(|| Number { name: String::new(), measure: Measure::spread_of(scalar) }),
        );
    }
    if !kind.is_without_body {
        std::mem::swap(&mut main, &mut others);
    }
    [main, others].concat()
}

/// The forces on solids and those with reference values, and the flow through periodic sides. A case
/// with no such forces gets the pressures at its inflows and the flow through its openings.
fn of_flow(mesher: &Mesher, readings: &Readings) -> Vec<Number> {
    let is_on_solids = |name: &String| {
        mesher.is_on_solids(&Number { name: name.clone(), measure: Measure::Strouhal })
    };
    let forces = mesher
        .case
        .outputs
        .forces
        .iter()
        .filter(|set| set.reference.is_some() || is_on_solids(&set.name));
    let mut numbers: Vec<_> = forces.flat_map(|set| of_forces(&set.name, readings)).collect();
    let has_forces = !numbers.is_empty();
    // These are read at the end, which is no particular phase of an oscillation.
    let is_comparable =
        !mesher.case.outputs.forces.iter().any(|set| oscillates(&set.name, readings));
    if is_comparable {
        let of_boundaries =
            mesher.case.problem.boundaries.iter().filter(|_| !has_forces).filter_map(|boundary| {
                let gauge = match boundary.condition {
                    Condition::Inflow => Gauge::Pressure,
                    condition if condition.sets_pressure() => Gauge::FlowRate,
                    _ => return None,
                };
                Some(gauge.on(&boundary.name))
            });
        let periodic = [0, 1].map(periodic_names).map(|[_, name]| Gauge::FlowRate.on(&name));
        let has_flow = |number: &Number| {
            readings.get(number).is_some_and(|rate| rate.value.abs() > LEAST_FLOW * rate.scale)
        };
        let others = of_boundaries
            .chain(periodic.into_iter().filter(has_flow))
            .filter(|number| readings.get(number).is_some());
        numbers.extend(others.filter(|number| mesher.jump_beside(number).is_none()));
    }
    let is_informative = |number: &Number| {
        mesher.jump_beside(number).is_none()
            && (has_forces || number.gauge() != Some(Gauge::FlowRate) || is_driven(mesher))
    };
    if !numbers.iter().any(is_informative) {
        let walls = mesher.case.outputs.forces.iter().filter(|_| !is_comparable && !has_forces);
        numbers.extend(walls.flat_map(|set| of_forces(&set.name, readings)));
        numbers
            .extend(is_comparable.then(|| Number { name: String::new(), measure: Measure::Speed }));
    }
    numbers
}

/// Whether the flow rates depend on the solution, which they do not between inflows and one outlet.
fn is_driven(mesher: &Mesher) -> bool {
    let boundaries = &mesher.case.problem.boundaries;
    boundaries.iter().filter(|boundary| boundary.condition.sets_pressure()).count() != 1
}
