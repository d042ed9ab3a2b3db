//! Compares the fields of two snapshots on the same elements.

use solver_core::element::Shape;
use solver_core::error::InputError;

use super::Snapshot;

/// The differences between two snapshots.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The difference in each field that both snapshots hold.
    pub differences: Vec<Difference>,
    /// The fields that only one snapshot holds.
    pub unmatched: Vec<String>,
}

/// The greatest difference in one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The field's name.
    pub field: String,
    /// The magnitude of the difference, which is infinite if a value is not finite.
    pub greatest: f64,
}

impl Comparison {
    /// The greatest difference in any field.
    pub fn greatest(&self) -> f64 {
        self.differences.iter().map(|difference| difference.greatest).fold(0.0, f64::max)
    }
}

impl Snapshot {
    /// Compares the fields element by element, at the solution points of the higher order.
    ///
    /// Times and mesh UUIDs are not compared: PyFR gives the same mesh a different UUID.
    pub fn compare(&self, other: &Snapshot) -> Result<Comparison, InputError> {
        if self.rows != other.rows {
            let cause = format!("it does not hold the same elements as {}", other.origin);
            return Err(self.origin.refuse(cause, "compare snapshots of one mesh and one region"));
        }
        if self.density != other.density {
            let cause =
                format!("its pressure is for another density than that of {}", other.origin);
            return Err(self.origin.refuse(cause, "compare runs with the same `fluid.density`"));
        }
        let columns_of = |name: &String| Some([self.column(name)?, other.column(name)?]);
        let columns: Vec<[usize; 2]> = self.names.iter().filter_map(columns_of).collect();
        if columns.is_empty() {
            let cause = format!("it has no field in common with {}", other.origin);
            let remedy = "compare states with states, and averages with averages";
            return Err(self.origin.refuse(cause, remedy));
        }
        let zero = |name: &String| Difference { field: name.clone(), greatest: 0.0 };
        let mut differences: Vec<_> = columns.iter().map(|&[i, _]| zero(&self.names[i])).collect();

        let mut elements = 0..;
        for shape in Shape::ALL {
            let is_other_finer = other.bases[shape].order() > self.bases[shape].order();
            let points = if is_other_finer { other } else { self }.bases[shape].points();
            let [values, other_values] = [self, other].map(|snapshot| {
                let basis = &snapshot.bases[shape];
                let interpolation = (basis.points() != points).then(|| basis.interpolation(points));
                move |element| match &interpolation {
                    Some(matrix) => matrix.dot(&snapshot.values.matrix(element)),
                    None => snapshot.values.matrix(element).to_owned(),
                }
            });
            for element in elements.by_ref().take(self.rows[shape].indices.len()) {
                let (values, other_values) = (values(element), other_values(element));
                for (difference, &[i, j]) in differences.iter_mut().zip(&columns) {
                    for (a, b) in values.column(i).iter().zip(other_values.column(j)) {
                        let error = if (a - b).is_nan() { f64::INFINITY } else { (a - b).abs() };
                        difference.greatest = difference.greatest.max(error);
                    }
                }
            }
        }
        let names = self.names.iter().chain(&other.names);
        let unmatched = names.filter(|name| columns_of(name).is_none()).cloned().collect();
        Ok(Comparison { differences, unmatched })
    }
}
