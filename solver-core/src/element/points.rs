//! Solution points and quadrature rules.

use std::cmp::Reverse;
use std::f64::consts::PI;
use std::sync::LazyLock;

use ndarray::{Array1, Array2};

use super::modes::jacobi_with_slope;
use super::{PerShape, PointList, Shape};

/// The highest order at which solution points on triangles are tabulated.
const MAX_TABULATED_ORDER: usize = 8;

const MAX_LINE_POINTS: usize = 20;
/// Enough Newton steps to converge each point of a line rule to round-off.
const NEWTON_STEPS: usize = 10;

/// A family of point sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// On lines and quadrilaterals.
    GaussLegendre,
    /// On lines and quadrilaterals, with at least two points per side; on triangles beyond the tables.
    GaussLobatto,
    /// On triangles.
    WilliamsShunn,
    /// Quadrature rules on both shapes. Few have the number of points that a solution needs.
    WitherdenVincent,
    /// Solution points on triangles, from order 1, without weights.
    AlphaOptimised,
    /// The points that a case lists.
    Listed(&'static PointList),
}

impl Family {
    /// All families that have a name.
    pub const ALL: [Family; 5] = [
        Family::GaussLegendre,
        Family::GaussLobatto,
        Family::WilliamsShunn,
        Family::WitherdenVincent,
        Family::AlphaOptimised,
    ];

    /// The family's name in case files.
    pub fn name(self) -> &'static str {
        match self {
            Family::GaussLegendre => "gauss-legendre",
            Family::GaussLobatto => "gauss-legendre-lobatto",
            Family::WilliamsShunn => "williams-shunn",
            Family::WitherdenVincent => "witherden-vincent",
            Family::AlphaOptimised => "alpha-opt",
            Family::Listed(list) => &list.text,
        }
    }

    /// The usual solution points of `order` on `shape`.
    pub fn usual(shape: Shape, order: usize) -> Self {
        match shape {
            Shape::Triangle if order > MAX_TABULATED_ORDER => Family::GaussLobatto,
            Shape::Triangle => Family::WilliamsShunn,
            Shape::Quadrilateral => Family::GaussLegendre,
        }
    }

    /// The family's solution points of `order`, if it has them on `shape`.
    pub fn solution_points(self, shape: Shape, order: usize) -> Option<Vec<[f64; 2]>> {
        let has_size = |points: &Vec<_>| points.len() == shape.points(order);
        match (shape, self) {
            (_, Family::Listed(list)) => Some(list.in_element()?.points).filter(has_size),
            (Shape::Quadrilateral, Family::GaussLegendre | Family::GaussLobatto) => {
                Some(self.on_line(order + 1)?.tensor_product().points)
            }
            (Shape::Triangle, Family::GaussLobatto) if order > MAX_TABULATED_ORDER => {
                lobatto_grid(order)
            }
            _ => TABLES[shape]
                .iter()
                .find(|set| set.family == self && has_size(&set.rule.points))
                .map(|set| set.rule.points.clone()),
        }
    }

    /// The family's rule of `count` points on [−1, 1], if it has one.
    pub fn on_line(self, count: usize) -> Option<LineQuadrature> {
        let (points, weights) = match (self, count) {
            (Family::GaussLegendre, 1..=MAX_LINE_POINTS) => jacobi_roots(count, 0)
                .map(|x| {
                    let [_, slope] = jacobi_with_slope(count, 0, 0, x);
                    (x, (2 * count + 1) as f64 / ((1.0 - x * x) * slope * slope))
                })
                .unzip(),
            (Family::GaussLobatto, 2..=MAX_LINE_POINTS) => {
                let inner = jacobi_roots(count - 2, 1);
                let weight = |x| {
                    let [value, _] = jacobi_with_slope(count - 1, 0, 0, x);
                    (2 * count - 1) as f64 / ((count * (count - 1)) as f64 * value * value)
                };
                [-1.0].into_iter().chain(inner).chain([1.0]).map(|x| (x, weight(x))).unzip()
            }
            (Family::Listed(list), _) => {
                let points = list.on_line().filter(|line| line.points.len() == count)?.points;
                let gauss = Family::GaussLegendre.on_line(count)?;
                let weights = Array1::from(gauss.weights).dot(&lagrange(&points, &gauss.points));
                (points, weights.to_vec())
            }
            _ => return None,
        };
        Some(LineQuadrature { points, weights })
    }
}

/// The Lagrange polynomials through `nodes`, with a row for each of the points `at`.
pub(crate) fn lagrange(nodes: &[f64], at: &[f64]) -> Array2<f64> {
    Array2::from_shape_fn((at.len(), nodes.len()), |(row, node)| {
        let others = (0..nodes.len()).filter(|&other| other != node);
        others.map(|k| (at[row] - nodes[k]) / (nodes[node] - nodes[k])).product()
    })
}

/// The Lobatto grid on the triangle (Blyth and Pozrikidis, 2006).
fn lobatto_grid(order: usize) -> Option<Vec<[f64; 2]>> {
    let line = Family::GaussLobatto.on_line(order + 1)?.points;
    let point = |(i, j): (usize, usize)| {
        let [a, b, c] = [i, j, order - i - j].map(|index| line[index]);
        [(2.0 * a - b - c - 1.0) / 3.0, (2.0 * b - a - c - 1.0) / 3.0]
    };
    Some(Shape::Triangle.lattice_indices(order).map(point).collect())
}

/// The roots of P_n^(α, α), ascending and exactly symmetric, by Newton's method.
fn jacobi_roots(n: usize, alpha: usize) -> impl Iterator<Item = f64> {
    let kth_largest = move |k: usize| {
        let shift = 0.5 * alpha as f64;
        let guess = (PI * (k as f64 + 0.75 + shift) / (n as f64 + 0.5 + 2.0 * shift)).cos();
        (0..NEWTON_STEPS).fold(guess, |x, _| {
            let [value, slope] = jacobi_with_slope(n, alpha, alpha, x);
            x - value / slope
        })
    };
    (0..n).map(move |k| 0.5 * (kth_largest(n - 1 - k) - kth_largest(k)))
}

/// Points and weights on [−1, 1].
#[derive(Clone, Debug, PartialEq)]
pub struct LineQuadrature {
    /// The points, ascending.
    pub points: Vec<f64>,
    /// Their weights.
    pub weights: Vec<f64>,
}

impl LineQuadrature {
    fn tensor_product(&self) -> Quadrature {
        let line = || self.points.iter().zip(&self.weights);
        let (points, weights) =
            line().flat_map(|(&s, v)| line().map(move |(&r, w)| ([r, s], v * w))).unzip();
        Quadrature { points, weights }
    }
}

/// Points and weights on a reference element.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quadrature {
    /// The points.
    pub points: Vec<[f64; 2]>,
    /// Their weights.
    pub weights: Vec<f64>,
}

/// Requirements on a quadrature rule. They select the rule with the fewest points that meets them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    /// The family of the rule's points.
    pub family: Option<Family>,
    /// The least polynomial degree that the rule must integrate exactly.
    pub degree: Option<usize>,
    /// The exact number of points.
    pub points: Option<usize>,
}

impl Rule {
    /// Any rule that is exact to `degree`.
    pub fn of_degree(degree: usize) -> Self {
        Self { degree: Some(degree), ..Self::default() }
    }

    /// Without a degree or a point count, asks for the degree that removes aliasing at `order`.
    pub fn or_for_order(self, order: usize) -> Self {
        let has_size = self.degree.is_some() || self.points.is_some();
        Self { degree: if has_size { self.degree } else { Some(2 * order + 2) }, ..self }
    }

    /// The matching rule on a line, if there is one.
    pub fn on_line(self) -> Option<LineQuadrature> {
        match self.family {
            Some(Family::Listed(list)) => {
                list.on_line().filter(|l| self.takes_list(l.weights.len()))
            }
            _ => self.tensor_factor(1),
        }
    }

    /// The matching rule on `shape`, if there is one.
    pub fn on(self, shape: Shape) -> Option<Quadrature> {
        match (shape, self.family) {
            (_, Some(Family::Listed(list))) => {
                list.in_element().filter(|rule| self.takes_list(rule.weights.len()))
            }
            (Shape::Quadrilateral, None | Some(Family::GaussLegendre | Family::GaussLobatto)) => {
                Some(self.tensor_factor(2)?.tensor_product())
            }
            _ => TABLES[shape]
                .iter()
                .filter(|set| self.family.is_none_or(|family| family == set.family))
                .filter(|set| set.degree.is_some_and(|d| self.is_met_by(d, set.rule.points.len())))
                .min_by_key(|set| (set.rule.points.len(), Reverse(set.degree)))
                .map(|set| set.rule.clone())
                .or_else(|| self.collapsed()),
        }
    }

    /// Gauss's rule on a square that is collapsed onto the triangle, for degrees beyond the tables.
    fn collapsed(self) -> Option<Quadrature> {
        let degree = self.degree.filter(|_| self.family.is_none() && self.points.is_none())?;
        // The collapse has a Jacobian of degree 1.
        let mut rule = Self::of_degree(degree + 1).on_line()?.tensor_product();
        for ([r, s], weight) in rule.points.iter_mut().zip(&mut rule.weights) {
            let width = 0.5 * (1.0 - *s);
            (*r, *weight) = ((1.0 + *r) * width - 1.0, *weight * width);
        }
        Some(rule)
    }

    /// Whether a list with this number of weights will do. Its degree is the user's concern.
    fn takes_list(self, weights: usize) -> bool {
        weights > 0 && self.points.is_none_or(|count| count == weights)
    }

    /// The line rule whose tensor product in `dimensions` meets the requirements.
    fn tensor_factor(self, dimensions: u32) -> Option<LineQuadrature> {
        let family = self.family.unwrap_or(Family::GaussLegendre);
        // A rule of n points is exact to degree 2n − deficit.
        let deficit = if family == Family::GaussLobatto { 3 } else { 1 };
        (1..=MAX_LINE_POINTS)
            .filter(|&n| 2 * n >= deficit && self.is_met_by(2 * n - deficit, n.pow(dimensions)))
            .find_map(|n| family.on_line(n))
    }

    fn is_met_by(self, degree: usize, points: usize) -> bool {
        self.degree.is_none_or(|min| degree >= min) && self.points.is_none_or(|n| n == points)
    }
}

struct TabulatedSet {
    family: Family,
    degree: Option<usize>,
    rule: Quadrature,
}

static TABLES: LazyLock<PerShape<Vec<TabulatedSet>>> = LazyLock::new(|| PerShape {
    triangle: read_table(include_str!("../../data/triangle-points.csv")),
    quadrilateral: read_table(include_str!("../../data/quadrilateral-points.csv")),
});

fn read_table(table: &str) -> Vec<TabulatedSet> {
    let number = |text: &str| text.parse::<f64>().expect("the table holds numbers");
    let (mut sets, mut last_key) = (Vec::new(), None);
    for row in table.lines().skip(1) {
        let columns: Vec<&str> = row.split(',').collect();
        let [name, count, degree, r, s, weight] = columns[..] else { panic!("bad row: {row}") };
        if last_key.replace((name, count)) != Some((name, count)) {
            let family = *Family::ALL.iter().find(|f| f.name() == name).expect("a known family");
            let degree = degree.parse().ok();
            sets.push(TabulatedSet { family, degree, rule: Quadrature::default() });
        }
        let rule = &mut sets.last_mut().expect("a set was just begun").rule;
        rule.points.push([number(r), number(s)]);
        rule.weights.extend(weight.parse::<f64>().ok());
    }
    sets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::modes::{VALUE, mode, mode_indices};

    #[test]
    fn line_rules_integrate_powers() {
        for family in [Family::GaussLegendre, Family::GaussLobatto] {
            for degree in (0..=36).step_by(2) {
                let rule = Rule { family: Some(family), ..Rule::of_degree(degree) };
                let line = rule.on_line().unwrap();
                let terms = line.points.iter().zip(&line.weights);
                let sum: f64 = terms.map(|(x, w)| w * x.powi(degree as i32)).sum();
                assert!((sum - 2.0 / (degree + 1) as f64).abs() < 1e-13, "{rule:?}: {sum}");
            }
        }
    }

    #[test]
    fn tabulated_and_collapsed_rules_integrate_each_mode_of_their_degree() {
        let tabulated = (1..=21).map(|d| (Shape::Quadrilateral, Some(Family::WitherdenVincent), d));
        for (shape, family, degree) in tabulated.chain([21, 30].map(|d| (Shape::Triangle, None, d)))
        {
            let rule = Rule { family, ..Rule::of_degree(degree) }.on(shape).unwrap();
            for index in mode_indices(Shape::Triangle, degree).into_iter().skip(1) {
                let terms = rule.points.iter().zip(&rule.weights);
                let sum: f64 = terms.map(|(&x, w)| w * mode(shape, index, x)[VALUE]).sum();
                assert!(sum.abs() < 1e-11, "{shape:?} {degree} {index:?}: {sum}");
            }
        }
    }

    #[test]
    fn modes_are_orthonormal_under_the_rules() {
        for (shape, order) in Shape::ALL.into_iter().flat_map(|s| (0..=8).map(move |k| (s, k))) {
            let rule = Rule::of_degree(2 * order).on(shape).unwrap();
            for a in mode_indices(shape, order) {
                for b in mode_indices(shape, order) {
                    let terms = rule.points.iter().zip(&rule.weights);
                    let sum: f64 = terms
                        .map(|(&x, w)| w * mode(shape, a, x)[VALUE] * mode(shape, b, x)[VALUE])
                        .sum();
                    assert!(
                        (sum - f64::from(a == b)).abs() < 1e-11,
                        "{shape:?} {a:?} {b:?}: {sum}"
                    );
                }
            }
        }
    }
}
