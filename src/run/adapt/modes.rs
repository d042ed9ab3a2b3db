//! The leading mode of a trial: its numbers, any critical value, and the errors that the mesh leaves in them.

use solver_core::flow::{Flow, greatest_speed};
use solver_core::mesh::MeshField;
use solver_core::stability::{Followed, Mode, Wanted};
use solver_io::case::{Case, Measure};
use solver_io::mesh::MeshFile;
use solver_report::picture::truncation_errors;

use super::Mesher;
use super::record::Record;
use super::trial::Trial;
use crate::failure::{Failure, Result, Status};
use crate::job::{Job, Options};
use crate::output::{Reading, Readings};
use crate::run::Beginning;
use crate::run::stability::{self, Known, Onset, Tracker};

/// The first mesh of a run that aims at a mode has its triangles doubled this often, as a wake must show the mode.
pub const FIRST_DOUBLINGS: u32 = 1;

/// A critical value is first found to this share of itself, and later to this share of a mesh's tolerance.
const FIRST_TOLERANCE: f64 = 3e-3;
const TOLERANCE_SHARE: f64 = 0.1;

/// An eigenvalue below this share of U/L gets the default tolerance of one of that size.
const LEAST_SHARE: f64 = 0.1;

/// The critical value of a `key` on first meshes, which are doubled this many times.
pub fn first_onset(mesher: &Mesher, key: &str, doublings: u32, options: &Options) -> Result<Onset> {
    let mesh_of = |case: &Case| {
        let mesher = Mesher::new(case)?;
        mesher.check(mesher.first(doublings)?.1)
    };
    let case = &mesher.case;
    let tracker = Tracker {
        case,
        key,
        mesh_of: &mesh_of,
        remeshes: true,
        tolerance: FIRST_TOLERANCE,
        options,
    };
    Ok(tracker.find_first(Beginning::Case.start(case, &mesh_of(case)?, options)?)?.0)
}

/// Searches a trial's `flow`, and adds its numbers to the `readings`. `given` is the case as the user gave it.
pub fn measure(
    job: &Job,
    flow: &mut Flow,
    [mesher, given]: [&Mesher; 2],
    record: &Record,
    readings: &mut Readings,
) -> Result<Known> {
    let (options, row) = (job.options, record.row());
    let wanted = match options.stability.modes {
        modes if record.trial == Trial::Main && record.rows.len() > 1 => Wanted::Leading(modes),
        _ if options.stability.critical.is_some() => Wanted::Growing,
        _ => Wanted::Leading(1),
    };
    let spectrum = stability::search(flow, wanted)?;
    let least = LEAST_SHARE * spectrum.rates.typical;
    let mut add = |measure, value, scale: f64, error: f64| {
        readings.add("", measure, Reading { value, drift: error * scale, scale })
    };
    let (Some(key), Some(value), Some(earlier)) =
        (&options.stability.critical, row.value, record.onset)
    else {
        if let Some(Mode { eigenvalue, .. }) = spectrum.modes.first() {
            add(Measure::Growth, eigenvalue.re, eigenvalue.norm().max(least), 0.0);
            add(Measure::AngularFrequency, eigenvalue.im, eigenvalue.norm().max(least), 0.0);
        }
        return Ok((spectrum, None));
    };
    let mesh_of = |case: &Case| -> Result<MeshFile> {
        let other = Mesher::new(&case.clone().with_order(mesher.case.problem.space.order as u8)?)?;
        if other.has_shapes_of(mesher) {
            return Ok(job.mesh.clone());
        }
        let made = other.like(row, &job.mesh.mesh);
        other.check(
            made.map_err(|obstacle| Failure::with_help(Status::Diverged, obstacle.0, obstacle.1))?
                .1,
        )
    };
    let case = &given.case.clone().with_order(job.case.problem.space.order as u8)?;
    let mut tracker = Tracker {
        case,
        key,
        mesh_of: &mesh_of,
        remeshes: false,
        tolerance: TOLERANCE_SHARE * row.tolerance,
        options,
    };
    tracker.remeshes = !given.with(key, value + 1e-3 * tracker.scale(value))?.has_shapes_of(mesher);
    let onset = tracker.find_again(value, flow, &spectrum, earlier)?;
    let Onset { value, angular_frequency, error, .. } = onset;
    add(Measure::Critical, value, tracker.scale(value), error);
    let error = if angular_frequency == 0.0 { 0.0 } else { error };
    add(Measure::AngularFrequency, angular_frequency, angular_frequency.max(least), error);
    Ok((spectrum, Some(onset)))
}

/// Each element's part in the error of the eigenvalue: the error of the mode, weighted by its adjoint, and the
/// reverse. It is relative to the greatest value of the wavemaker. A mode that does not converge gives none.
pub fn errors(flow: &mut Flow, (spectrum, onset): &Known) -> Result<Vec<f64>> {
    let at_onset =
        onset.and_then(|onset| onset.index_in(spectrum)).map(|index| &spectrum.modes[index]);
    let Some(guess) = at_onset.or(spectrum.modes.first()) else { return Ok(Vec::new()) };
    let Some(Followed { mode, sensitivity: Some(sensitivity), .. }) =
        flow.disturbances()?.follow(guess, true)?
    else {
        return Ok(Vec::new());
    };
    let greatest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    let mut errors = vec![0.0; flow.mesh().elements().len()];
    for (own, partner) in [(&mode, &sensitivity.adjoint), (&sensitivity.adjoint, &mode)] {
        let weights = partner.speeds();
        for values in &own.parts {
            let speed = greatest_speed(values);
            let relative =
                truncation_errors(MeshField { mesh: flow.mesh(), bases: flow.bases(), values });
            for (element, (total, error)) in errors.iter_mut().zip(relative).enumerate() {
                *total = f64::hypot(*total, error * speed * greatest(weights.element(element)));
            }
        }
    }
    let peak = greatest(sensitivity.wavemaker.values());
    Ok(errors.into_iter().map(|error| error / peak).collect())
}
