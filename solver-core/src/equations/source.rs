//! The source on a device. Its parts in x and y are evaluated once, and those in t once for each time.

use crate::backend::Field;
use crate::device::Device;
use crate::discretisation::GroupedMesh;
use crate::error::Result;
use crate::expression::{Expression, Parts};
use crate::kernel::{Arguments, EvaluateSource, Formula, Source, SourceTerm};
use crate::variables::NVARS;

/// Keeps the fields that a [`Source`] reads up to date.
pub(super) struct StoredSource {
    pub source: Source,
    steady: EvaluateSource,
    unsteady: EvaluateSource,
    /// The time for which the fields were last evaluated.
    time: Option<f64>,
}

impl StoredSource {
    pub fn new(
        device: &mut Device,
        grouped: &GroupedMesh,
        formulas: &[Expression; NVARS],
    ) -> Result<Self> {
        let mut parts = Parts::default();
        // The coefficients come first, so that they all find room.
        let mut index_of =
            |part| parts.index_of(&part).expect("there is room for each coefficient");
        let affine = formulas.each_ref().map(|formula| {
            let coefficients = formula.affine_coefficients()?;
            Some(coefficients.map(|c| c.filter(|c| c.as_number() != Some(0.0)).map(&mut index_of)))
        });
        let general: [_; NVARS] = std::array::from_fn(|variable| {
            affine[variable].is_none().then(|| parts.extract_state_free(&formulas[variable]))
        });
        let mut stored = parts.0.clone();
        for part in stored.iter_mut().filter(|part| part.depends_on_time()) {
            *part = parts.extract_steady(part);
        }
        stored.extend_from_slice(&parts.0[stored.len()..]);

        let level = device.level.clone();
        let positions = level.positions(&mut *device.backend, grouped)?;
        let fields = stored.iter().map(|_| device.field()).collect::<Result<Vec<Field<1>>>>()?;
        let formula = |expression| Formula::new(expression, positions, &fields);
        let kernel = |is_unsteady: bool| {
            let all = fields.iter().zip(&stored);
            let chosen = all.filter(|(_, part)| part.depends_on_time() == is_unsteady);
            let parts = chosen.map(|(&field, part)| (field, formula(part.clone()))).collect();
            EvaluateSource { level: level.clone(), parts }
        };
        let terms = affine.into_iter().zip(general).map(|(indices, general)| {
            let [constant, factors @ ..] = indices.unwrap_or_default().map(|i| Some(fields[i?]));
            general.map(formula).map_or(SourceTerm::Affine(constant, factors), SourceTerm::General)
        });
        let source = Source(terms.collect());
        Ok(Self { source, steady: kernel(false), unsteady: kernel(true), time: None })
    }

    /// Evaluates the parts that are out of date at the time of `arguments`.
    pub fn update(&mut self, device: &mut Device, arguments: Arguments<f64>) -> Result<()> {
        let last = self.time.replace(arguments.time);
        let is_due = [last.is_none(), last != Some(arguments.time)];
        for (kernel, is_due) in [&self.steady, &self.unsteady].into_iter().zip(is_due) {
            if is_due && !kernel.parts.is_empty() {
                device.launch(kernel.clone(), &arguments.values())?;
            }
        }
        Ok(())
    }
}
