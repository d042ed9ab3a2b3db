//! Decides from the error bars whether the loop goes on, and says why a tolerance is out of reach.

use solver_core::problem::{Condition, Precision};
use solver_io::case::{Domain, Gauge, Measure, Number, Statistic};

use super::Mesher;
use super::estimate::{Bar, change, error_of_steps};
use super::goals::Goals;
use super::record::Row;
use super::trial::Trial;
use crate::output::{Estimate, label};

/// The least and the greatest factor on the triangles from one mesh to the next. With less, the
/// change between the two would be well below the error.
pub const GROWTHS: [f64; 2] = [1.5, 2.2];
/// About the power of the number of triangles by which errors fall.
pub const RATE: f64 = 3.0;
/// The share of a tolerance that the steps may take.
const STEPS_SHARE: f64 = 0.3;
/// A bar has stalled if it has not halved over this many meshes: in a steady flow, and in one in time.
const PATIENCE: [usize; 2] = [4, 2];
const MAX_MESHES: usize = 16;
const MAX_HALVINGS: i32 = 5;

/// Why a number cannot meet its tolerance, and the remedy.
#[derive(Clone)]
pub struct Obstacle(pub String, pub &'static str);

/// How a number stands after a mesh.
enum Standing {
    Met,
    Open,
    Blocked(Obstacle),
}

/// What the next mesh should be like.
pub struct Plan {
    pub growth: f64,
    /// The tightest tolerance, relative to its number's scale.
    pub tolerance: f64,
    pub halvings: i32,
    pub trusts_steps: bool,
    /// Whether all its numbers are forces on solids.
    pub is_for_solids: bool,
}

pub struct Verdict<'a> {
    pub mesher: &'a Mesher,
    pub rows: &'a [Row],
    pub goals: &'a Goals,
}

impl Verdict<'_> {
    /// The goals' values and bars on the mesh with this `index`.
    pub fn estimates(&self, index: usize) -> Vec<Option<Estimate>> {
        self.goals.iter().map(|(number, _)| self.estimate(index, number)).collect()
    }

    fn estimate(&self, index: usize, number: &Number) -> Option<Estimate> {
        let bar = self.bar(index + 1, number).filter(|_| self.mesher.jump_beside(number).is_none());
        // Where bars do not shrink, the last one may be small by luck.
        let earlier = self.bar(index, number).filter(|_| self.has_stalled(index + 1, number));
        let error = bar.map(|bar| bar.total().max(earlier.map_or(0.0, |bar| bar.total())));
        Some(Estimate { value: self.rows[index].reading(Trial::Main, number)?.value, error })
    }

    fn bar(&self, meshes: usize, number: &Number) -> Option<Bar> {
        Bar::new(&self.mesher.case.problem, &self.rows[..meshes], number)
    }

    fn has_stalled(&self, meshes: usize, number: &Number) -> bool {
        let patience = PATIENCE[usize::from(!self.mesher.case.problem.is_steady())];
        let earlier = meshes.checked_sub(patience).and_then(|meshes| self.bar(meshes, number));
        earlier
            .zip(self.bar(meshes, number))
            .is_some_and(|(earlier, bar)| bar.total() > 0.5 * earlier.total())
    }

    fn with_tolerance(&self) -> impl Iterator<Item = (&Number, f64)> {
        self.goals.iter().filter_map(|(number, tolerance)| Some((number, (*tolerance)?)))
    }

    fn standing(&self, number: &Number, tolerance: f64) -> Standing {
        let (problem, meshes) = (&self.mesher.case.problem, self.rows.len());
        let blocked = |cause: &str, remedy| Standing::Blocked(Obstacle(cause.into(), remedy));
        if meshes < 2 {
            return Standing::Open;
        } else if let Some(jump) = self.mesher.jump_beside(number) {
            let remedy = "let the value go smoothly to its neighbour's at that corner";
            return blocked(&format!("it is infinite, as {jump}"), remedy);
        }
        let is_absent =
            self.rows[meshes - 2..].iter().all(|row| row.reading(Trial::Main, number).is_none());
        let error = self.estimate(meshes - 1, number).and_then(|estimate| estimate.error);
        match self.bar(meshes, number) {
            _ if error.is_some_and(|error| error <= tolerance) => Standing::Met,
            None if is_absent && number.measure.is_of_stability() => blocked(
                "no eigenvalue converges, as the flow damps all its modes strongly",
                "come nearer to the onset, or find it with `--critical`",
            ),
            None if is_absent => blocked(
                "the forces have no periods by the end of the run",
                "give a later `time.end`, or ask for `cd` or for `whole-run.cd-max`",
            ),
            Some(bar) if bar.rounding >= bar.total() => match problem.precision {
                Precision::Single => blocked("rounding limits it", "use `--precision double`"),
                Precision::Double => blocked("rounding limits it", "ask for fewer digits"),
            },
            Some(bar)
                if self.rows[meshes - 1].has_run_out
                    && bar.drift > (0.5 * tolerance).max(0.25 * bar.total()) =>
            {
                blocked(
                    "the flow has not settled by `time.end`, and may be chaotic",
                    "give a later `time.end`, with `time.stop = \"settled\"`",
                )
            }
            _ if !self.has_stalled(meshes, number) && meshes < MAX_MESHES => Standing::Open,
            _ if problem.is_steady() => {
                blocked("finer meshes no longer make it more accurate", "ask for fewer digits")
            }
            _ if !matches!(number.measure, Measure::Force(..) | Measure::Strouhal) => blocked(
                "finer meshes do not make it more accurate, as in a chaotic flow, after a sudden start, or if it keeps drifting",
                "start the flow smoothly, check that it can settle, or ask for fewer digits",
            ),
            _ => blocked(
                "finer meshes do not make it more accurate, as in a chaotic flow or after a sudden start",
                "ask for a mean such as `cd-mean`, start the flow smoothly, or ask for fewer digits",
            ),
        }
    }

    /// The plan of the next mesh, unless no number needs one.
    pub fn plan(&self) -> Option<Plan> {
        let (problem, row) = (&self.mesher.case.problem, self.rows.last()?);
        let is_open = |&(number, tolerance): &(&Number, f64)| {
            matches!(self.standing(number, tolerance), Standing::Open)
        };
        let open: Vec<_> = self.with_tolerance().filter(is_open).collect();
        if open.is_empty() && self.rows.len() >= 2 {
            return None;
        }
        let finite = || open.iter().filter(|(number, _)| self.mesher.jump_beside(number).is_none());
        let worst = |error: &dyn Fn(&Number) -> Option<f64>| {
            finite()
                .filter_map(|&(number, tolerance)| Some(error(number)? / tolerance))
                .fold(0.0, f64::max)
        };
        let of_order =
            worst(&|number| change(number, (row, Trial::Main), (row, Trial::LowerOrder)));
        // A drift that remains once the flow has settled is the noise of uneven steps.
        let noise = |number: &Number| {
            row.reading(Trial::Main, number)
                .filter(|_| self.rows.len() > 1 && !row.has_run_out)
                .map_or(0.0, |reading| reading.drift)
        };
        let of_steps = worst(&|number| {
            Some(error_of_steps(problem, self.rows, number)?.max(0.6 * noise(number)))
        });
        let tolerance = worst(&|number| Some(row.reading(Trial::Main, number)?.scale))
            .recip()
            .min(row.tolerance.max(1e-3));
        let has_steps_error =
            |(number, _): &(Number, _)| error_of_steps(problem, self.rows, number).is_some();
        let halvings = i32::from(of_steps > STEPS_SHARE) + i32::from(of_steps > 8.0 * STEPS_SHARE);
        Some(Plan {
            growth: of_order
                .powf(RATE.recip())
                .clamp(GROWTHS[0], GROWTHS[usize::from(!row.is_inherited)]),
            tolerance,
            halvings: MAX_HALVINGS.min(row.halvings + halvings),
            // The first mesh may be too coarse to show the flow.
            trusts_steps: self.rows.len() > 1
                && halvings == 0
                && self.goals.iter().all(has_steps_error),
            is_for_solids: open.iter().all(|(number, _)| {
                number.measure.is_of_stability() || self.mesher.is_on_solids(number)
            }),
        })
    }

    /// A warning for each tolerance that is missed. The `limit` is why there is no further mesh.
    pub fn warnings(&self, limit: Option<&Obstacle>) -> Vec<String> {
        let warning = |(number, tolerance): (&Number, f64)| {
            let Obstacle(cause, remedy) = match self.standing(number, tolerance) {
                Standing::Met => return None,
                Standing::Open => limit?.clone(),
                Standing::Blocked(obstacle) => obstacle,
            };
            Some(format!(
                "{} misses its tolerance of {tolerance:.0e}: {cause}\n  help: {remedy}",
                label(number)
            ))
        };
        self.with_tolerance().filter_map(warning).collect()
    }

    /// A warning for each main number and each set of forces that is infinite, and has no warning among those above.
    pub fn infinite_numbers(&self) -> Vec<String> {
        let sets = self.mesher.case.outputs.forces.iter().filter(|set| {
            !self.with_tolerance().any(|(number, _)| {
                number.name == set.name && matches!(number.measure, Measure::Force(..))
            })
        });
        let warning = |name: &String| {
            let jump = self.mesher.jump_beside(&Number {
                name: name.clone(),
                measure: Measure::Force(0, Statistic::Last),
            })?;
            Some(format!(
                "the forces on `{name}` are infinite, as {jump}: their values \
                 grow with each mesh, and mean nothing\n  help: if you need them, let the velocity go smoothly to its neighbour's there"
            ))
        };
        let of_gauge = |number: &Number| {
            let is_shown = self.rows.last()?.reading(Trial::Main, number).is_some()
                && !self.with_tolerance().any(|(goal, _)| goal.average() == number.average());
            let jump = self.mesher.jump_beside(number).filter(|_| is_shown)?;
            let remedy = match number.gauge() {
                Some(Gauge::PressureDrop) => {
                    "give the inflow a `flow-rate`, or a profile that ends at the wall's velocity"
                }
                _ => {
                    "if you need it, let the value go smoothly to its neighbour's there, or put a short insulated piece between them"
                }
            };
            Some(format!(
                "{} is infinite, as {jump}: its value grows slowly with each mesh\n  help: {remedy}",
                label(number)
            ))
        };
        self.mesher
            .kind()
            .main_numbers
            .iter()
            .filter_map(of_gauge)
            .chain(sets.filter_map(|set| warning(&set.name)))
            .collect()
    }

    /// What the bars leave out.
    pub fn caveat(&self) -> String {
        let problem = &self.mesher.case.problem;
        let is_cut_off = problem.boundaries.iter().any(|boundary| {
            boundary.condition.sets_pressure() || boundary.condition == Condition::Inflow
        });
        let domain = match self.mesher.geometry.domain {
            Domain::Open { .. } => "the far boundary (about 1e-3 of a force or less) and ",
            Domain::Given(_) if is_cut_off => "the size of the domain and ",
            Domain::Given(_) => "",
        };
        format!("{domain}3D effects")
    }
}
