//! The source on a device. Its parts in x and y are evaluated once, and those in t once for each time.

use ndarray::Array2;

use crate::backend::Field;
use crate::device::Device;
use crate::discretisation::{GroupedMesh, PerGeometry};
use crate::error::Result;
use crate::expression::{Expression, Parts};
use crate::kernel::{Coefficient, EvaluateSource, Formula, Source, SourceTerm};
use crate::mesh::Pose;

/// Keeps the fields that a [`Source`] reads up to date.
pub(super) struct StoredSource {
    pub source: Source,
    steady: EvaluateSource,
    unsteady: EvaluateSource,
    /// The parts that read a table. The host evaluates them, as a kernel would try each row.
    on_host: Vec<(Field<1>, Expression)>,
    positions: PerGeometry<Array2<f64>>,
    /// The time and the pose for which the fields were last evaluated.
    last: Option<(f64, Pose)>,
}

/// A source whose parts are known by their indices.
enum Planned {
    Affine(Vec<(Result<f64, usize>, Option<usize>)>),
    General(Expression),
}

/// The affine terms of `formula`, each with a number or else with the index of a part.
fn plan_affine(formula: &Expression, parts: &mut Parts) -> Option<Planned> {
    let terms = formula
        .affine_coefficients()?
        .into_iter()
        .filter(|(_, factor)| factor.as_number() != Some(0.0));
    let plan = |(variable, factor): (_, Expression)| match factor.as_number() {
        Some(number) => Some((Ok(number), variable)),
        None => Some((Err(parts.index_of(&factor)?), variable)),
    };
    terms.map(plan).collect::<Option<_>>().map(Planned::Affine)
}

impl StoredSource {
    /// `formulas` holds the source of each variable.
    pub fn new(
        device: &mut Device,
        grouped: &GroupedMesh,
        formulas: &[Expression],
    ) -> Result<Self> {
        let mut parts = Parts::default();
        // The coefficients come first, so that they find room.
        let affine =
            Vec::from_iter(formulas.iter().map(|formula| plan_affine(formula, &mut parts)));
        let plan = |(affine, formula): (Option<_>, _)| {
            affine.unwrap_or_else(|| Planned::General(parts.extract_state_free(formula)))
        };
        let planned = Vec::from_iter(affine.into_iter().zip(formulas).map(plan));
        let (mut stored, has_table) =
            (parts.0.clone(), |part: &Expression| !part.tables().is_empty());
        for part in stored.iter_mut().filter(|part| part.depends_on_time() && !has_table(part)) {
            *part = parts.extract_steady(part);
        }
        stored.extend_from_slice(&parts.0[stored.len()..]);

        let level = device.level.clone();
        let positions = level.positions(&mut *device.backend, grouped)?;
        let fields = stored.iter().map(|_| device.field()).collect::<Result<Vec<Field<1>>>>()?;
        let formula = |expression| Formula {
            expression,
            positions,
            parts: fields.clone(),
            moves: level.moves,
        };
        let (on_host, on_device): (Vec<_>, Vec<_>) =
            fields.iter().copied().zip(stored).partition(|(_, part)| has_table(part));
        let kernel = |is_unsteady: bool| {
            let chosen = on_device.iter().filter(|(_, part)| part.depends_on_time() == is_unsteady);
            let parts = chosen.map(|(field, part)| (*field, formula(part.clone()))).collect();
            EvaluateSource { level: level.clone(), parts }
        };
        let coefficient = |factor: Result<f64, usize>| {
            factor.map_or_else(|part| Coefficient::Stored(fields[part]), Coefficient::Uniform)
        };
        let terms = planned.into_iter().map(|plan| match plan {
            Planned::Affine(terms) => SourceTerm::Affine(
                terms
                    .into_iter()
                    .map(|(factor, variable)| (coefficient(factor), variable))
                    .collect(),
            ),
            Planned::General(expression) => SourceTerm::General(formula(expression)),
        });
        Ok(Self {
            source: Source { terms: terms.collect(), moves: level.moves },
            steady: kernel(false),
            unsteady: kernel(true),
            on_host,
            positions: grouped.positions(|shape| level.references[shape].basis.points().to_vec()),
            last: None,
        })
    }

    /// Evaluates the parts that are out of date at a `time` and a `pose`, which have these launch `parameters`.
    pub fn update(
        &mut self,
        device: &mut Device,
        (time, pose): (f64, Pose),
        parameters: &[f64],
    ) -> Result<()> {
        let last = self.last.replace((time, pose));
        let is_due = [last.is_none_or(|(_, before)| before != pose), last != Some((time, pose))];
        for (field, part) in
            self.on_host.iter().filter(|(_, part)| is_due[usize::from(part.depends_on_time())])
        {
            device.backend.write(field.0, &|element, values| {
                let points = values
                    .iter_mut()
                    .zip(self.positions.points(element).map(|point| pose.place(point)));
                points.for_each(|(value, [x, y])| *value = part.evaluate(&[x, y, time]));
            })?;
        }
        for (kernel, is_due) in [&self.steady, &self.unsteady].into_iter().zip(is_due) {
            if is_due && !kernel.parts.is_empty() {
                device.launch(kernel.clone(), parameters)?;
            }
        }
        Ok(())
    }
}
