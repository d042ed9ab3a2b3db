//! The two sides of each period of a mesh, as outputs name them.

use super::boundaries::LINKED;
use super::plane::{distance, dot, minus};
use super::{Face, Mesh, PeriodicPair};

/// Two translations are the same if they differ by less than this part of their length.
const SHIFT_TOLERANCE: f64 = 1e-2;

/// Pairs of faces, with the translation from the first of each pair to the second.
type Period = ([f64; 2], Vec<[Face; 2]>);

impl Mesh {
    /// The periodic pairs, each with one translation and with its faces in the order `l`, `r`.
    ///
    /// Sides that the file names keep their names. Those that it only links are called `x`, `y`, or
    /// by a number if the period is slanted, and `l` is the side at the lower coordinate.
    pub fn periodic_sides(&self) -> Vec<PeriodicPair> {
        let (mut sides, mut unnamed) = (Vec::new(), Vec::new());
        for pair in self.periodic.iter().filter(|pair| !pair.faces.is_empty()) {
            let is_named = pair.name != LINKED;
            let first = self.shift(pair.faces[0]);
            if is_named && pair.faces.iter().all(|&faces| self.is_shifted_by(faces, first)) {
                sides.push(pair.clone());
                continue;
            }
            match self.periods(&pair.faces).as_slice() {
                [(_, faces)] if is_named => {
                    sides.push(PeriodicPair { name: pair.name.clone(), faces: faces.clone() });
                }
                periods => unnamed.extend_from_slice(periods),
            }
        }
        unnamed.sort_by(|([ax, ay], _), ([bx, by], _)| ay.atan2(*ax).total_cmp(&by.atan2(*bx)));
        for ([x, y], faces) in unnamed {
            let axes = [("x", x, y), ("y", y, x)].into_iter();
            let along = axes.filter(|(_, along, across)| across.abs() < SHIFT_TOLERANCE * along);
            let numbers = (0..=sides.len()).map(|number| number.to_string());
            let mut names = along.map(|(axis, ..)| axis.to_owned()).chain(numbers);
            let name = names.find(|name| sides.iter().all(|side| side.name != *name));
            sides.push(PeriodicPair { name: name.unwrap_or_default(), faces });
        }
        sides
    }

    /// The translation of each period, which points mainly towards +x or +y. Sides that coincide have none.
    pub fn translations(&self) -> Vec<[f64; 2]> {
        let periods = self.periodic.iter().flat_map(|pair| self.periods(&pair.faces));
        periods
            .filter(|(_, faces)| !self.is_shifted_by(faces[0], [0.0; 2]))
            .map(|(shift, _)| shift)
            .collect()
    }

    /// Sorts `pairs` by their translation, which is taken to point mainly towards +x or +y.
    fn periods(&self, pairs: &[[Face; 2]]) -> Vec<Period> {
        let mut periods = Vec::<Period>::new();
        for &[one, other] in pairs {
            let known = periods.iter_mut().find_map(|(shift, faces)| {
                let mut orders = [[one, other], [other, one]].into_iter();
                Some((faces, orders.find(|&pair| self.is_shifted_by(pair, *shift))?))
            });
            if let Some((faces, pair)) = known {
                faces.push(pair);
                continue;
            }
            let [x, y] = self.shift([one, other]);
            let is_forward = if x.abs() >= y.abs() { x >= 0.0 } else { y >= 0.0 };
            let pair = if is_forward { [one, other] } else { [other, one] };
            periods.push((self.shift(pair), vec![pair]));
        }
        periods
    }

    /// Whether any periodic sides lie apart, as those at the cut of an O-grid do not.
    pub(crate) fn has_period(&self) -> bool {
        self.periodic
            .iter()
            .flat_map(|pair| &pair.faces)
            .any(|&faces| !self.is_shifted_by(faces, [0.0; 2]))
    }

    fn shift(&self, [from, to]: [Face; 2]) -> [f64; 2] {
        minus(self.face_ends(to)[1], self.face_ends(from)[0])
    }

    fn is_shifted_by(&self, faces: [Face; 2], shift: [f64; 2]) -> bool {
        // The second term serves sides that coincide, as at the cut of an O-grid.
        let tolerance = SHIFT_TOLERANCE * dot(shift, shift).sqrt() + self.match_tolerance(faces[0]);
        distance(self.shift(faces), shift) <= tolerance
    }
}
