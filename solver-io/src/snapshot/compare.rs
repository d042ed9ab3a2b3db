//! How far two snapshots of the same elements are apart.

use ndarray::Array2;
use solver_core::element::{Basis, Shape};
use solver_core::error::InputError;

use super::Snapshot;

/// The differences between two snapshots.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// One for each field that both hold.
    pub differences: Vec<Difference>,
    /// The fields that only one holds.
    pub unmatched: Vec<String>,
}

/// The greatest difference in one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The field's name.
    pub field: String,
    /// Its magnitude, which is infinite if a value is not finite.
    pub greatest: f64,
    /// The shape of the element that has it, and that element's row among those of its shape.
    pub element: (Shape, usize),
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
    /// Times and mesh UUIDs are left to the caller: PyFR and we give one mesh different UUIDs.
    pub fn compare(&self, other: &Snapshot) -> Result<Comparison, InputError> {
        if self.rows != other.rows {
            let cause = format!("it does not hold the same elements as {}", other.origin);
            return Err(self.origin.refuse(cause, "compare snapshots of one mesh and one region"));
        }
        let in_both = |name: &String| Some([self.column(name)?, other.column(name)?]);
        let columns: Vec<[usize; 2]> = self.names.iter().filter_map(in_both).collect();
        if columns.is_empty() {
            let cause = format!("it has no field in common with {}", other.origin);
            return Err(self
                .origin
                .refuse(cause, "compare states with states, and averages with averages"));
        }
        let none = |&[own, _]: &[usize; 2]| Difference {
            field: self.names[own].clone(),
            greatest: 0.0,
            element: (
                Shape::ALL.into_iter().find(|&s| self.rows[s].len() > 0).unwrap_or(Shape::Triangle),
                0,
            ),
        };
        let mut differences: Vec<Difference> = columns.iter().map(none).collect();

        let mut first = 0;
        for shape in Shape::ALL {
            let bases = [&self.bases[shape], &other.bases[shape]];
            let points = bases[usize::from(bases[1].order() > bases[0].order())].points();
            let matrices = bases.map(|basis: &Basis| {
                (basis.points() != points).then(|| basis.interpolation(points))
            });
            for position in 0..self.rows[shape].len() {
                let [one, two]: [Array2<f64>; 2] = [0, 1].map(|side| {
                    let values = [self, other][side].values.matrix(first + position);
                    matrices[side]
                        .as_ref()
                        .map_or_else(|| values.to_owned(), |matrix| matrix.dot(&values))
                });
                for (difference, &[i, j]) in differences.iter_mut().zip(&columns) {
                    for (a, b) in one.column(i).iter().zip(two.column(j)) {
                        let gap = if (a - b).is_nan() { f64::INFINITY } else { (a - b).abs() };
                        if gap > difference.greatest {
                            difference.greatest = gap;
                            difference.element = (shape, self.rows[shape].get(position));
                        }
                    }
                }
            }
            first += self.rows[shape].len();
        }
        let unmatched =
            self.names.iter().chain(&other.names).filter(|name| in_both(name).is_none());
        Ok(Comparison { differences, unmatched: unmatched.cloned().collect() })
    }
}
