//! Points that a case lists one by one, in place of a family's name.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use super::{LineQuadrature, Quadrature};

/// Points on a face or in an element, perhaps with weights. The text identifies the list.
#[derive(Debug)]
pub struct PointList {
    /// The list as PyFR writes it: `[(r, s), (r, s), ...]`.
    pub(super) text: String,
    rows: Vec<Vec<f64>>,
}

impl PartialEq for PointList {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for PointList {}

impl Hash for PointList {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl PointList {
    /// The list of `rows`, each of which holds a point's coordinates and then any weight. Lists are
    /// interned, so that the settings that name them can be copied.
    pub fn new(rows: Vec<Vec<f64>>) -> &'static Self {
        static KNOWN: Mutex<Vec<&PointList>> = Mutex::new(Vec::new());
        let tuples = format!("{rows:?}").replace('[', "(").replace(']', ")");
        let list = Self { text: format!("[{}]", &tuples[1..tuples.len() - 1]), rows };
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) = known.iter().find(|other| ***other == list) {
            return same;
        }
        let list = Box::leak(Box::new(list));
        known.push(list);
        list
    }

    /// The points in `D` dimensions, if all rows have that many numbers or all have a weight too.
    fn points<const D: usize>(&self) -> Option<(Vec<[f64; D]>, Vec<f64>)> {
        let has_width = |width: usize| self.rows.iter().all(|row| row.len() == width);
        let points = self.rows.iter().filter_map(|row| row.first_chunk().copied()).collect();
        let weights = self.rows.iter().filter_map(|row| row.get(D).copied()).collect();
        (has_width(D) || has_width(D + 1)).then_some((points, weights))
    }

    /// The points in an element. The weights may be missing.
    pub(super) fn in_element(&self) -> Option<Quadrature> {
        self.points().map(|(points, weights)| Quadrature { points, weights })
    }

    /// The points on a face, if they are distinct, and symmetric so that both sides share them.
    pub(super) fn on_line(&self) -> Option<LineQuadrature> {
        const ROUND_OFF: f64 = 1e-10;
        let (points, weights) = self.points::<1>()?;
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by(|&a, &b| points[a][0].total_cmp(&points[b][0]));
        let weights = order.iter().filter_map(|&index| weights.get(index).copied()).collect();
        let points: Vec<f64> = order.iter().map(|&index| points[index][0]).collect();
        let mirrored = points.iter().zip(points.iter().rev());
        let is_symmetric = mirrored.into_iter().all(|(a, b)| (a + b).abs() < ROUND_OFF);
        let is_usable = is_symmetric && points.is_sorted_by(|a, b| a < b);
        is_usable.then_some(LineQuadrature { points, weights })
    }
}
