//! Solution points and quadrature rules.

use std::f64::consts::PI;
use std::sync::LazyLock;

use super::Shape;
use super::modes::jacobi_with_slope;

/// The most points of a rule on a line.
const MAX_LINE_POINTS: usize = 20;

/// A family of point sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// On lines and quadrilaterals.
    GaussLegendre,
    /// On lines and quadrilaterals, from two points a side.
    GaussLobatto,
    /// On triangles.
    WilliamsShunn,
    /// Rules on triangles.
    WitherdenVincent,
    /// Solution points on triangles, from order 1, without weights.
    AlphaOptimised,
}

impl Family {
    /// All families.
    pub const ALL: [Family; 5] = [
        Family::GaussLegendre,
        Family::GaussLobatto,
        Family::WilliamsShunn,
        Family::WitherdenVincent,
        Family::AlphaOptimised,
    ];

    /// The name by which it is known.
    pub fn name(self) -> &'static str {
        match self {
            Family::GaussLegendre => "gauss-legendre",
            Family::GaussLobatto => "gauss-legendre-lobatto",
            Family::WilliamsShunn => "williams-shunn",
            Family::WitherdenVincent => "witherden-vincent",
            Family::AlphaOptimised => "alpha-opt",
        }
    }

    /// The family's solution points of `order`, if it has them on `shape`.
    pub fn solution_points(self, shape: Shape, order: usize) -> Option<Vec<[f64; 2]>> {
        match (shape, self) {
            (Shape::Quadrilateral, _) => Some(self.on_line(order + 1)?.squared().points),
            (Shape::Triangle, Family::WitherdenVincent) => None,
            (Shape::Triangle, _) => TRIANGLE_SETS
                .iter()
                .find(|set| set.family == self && set.rule.points.len() == shape.points(order))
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
            _ => return None,
        };
        Some(LineQuadrature { points, weights })
    }
}

/// The roots of P_n^(α, α), rising and exactly symmetric, by Newton's method.
fn jacobi_roots(n: usize, alpha: usize) -> impl Iterator<Item = f64> {
    let from_the_right = move |k: usize| {
        let shift = 0.5 * alpha as f64;
        let guess = (PI * (k as f64 + 0.75 + shift) / (n as f64 + 0.5 + 2.0 * shift)).cos();
        (0..10).fold(guess, |x, _| {
            let [value, slope] = jacobi_with_slope(n, alpha, alpha, x);
            x - value / slope
        })
    };
    (0..n).map(move |k| 0.5 * (from_the_right(n - 1 - k) - from_the_right(k)))
}

/// Points and weights on [−1, 1].
#[derive(Clone, Debug, PartialEq)]
pub struct LineQuadrature {
    /// The points, rising.
    pub points: Vec<f64>,
    /// Their weights.
    pub weights: Vec<f64>,
}

impl LineQuadrature {
    fn squared(&self) -> Quadrature {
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

/// A wish for the quadrature rule with the fewest points that meets all that is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    /// Its family.
    pub family: Option<Family>,
    /// The least degree to which it is exact.
    pub degree: Option<usize>,
    /// Its number of points.
    pub points: Option<usize>,
}

impl Rule {
    /// Any rule that is exact to `degree`.
    pub fn of_degree(degree: usize) -> Self {
        Self { degree: Some(degree), ..Self::default() }
    }

    /// The same wish, with the degree that removes aliasing at `order` if it names no size.
    pub fn or_for_order(self, order: usize) -> Self {
        let sized = self.degree.is_some() || self.points.is_some();
        Self { degree: if sized { self.degree } else { Some(2 * order + 2) }, ..self }
    }

    /// The rule on a line, if there is one.
    pub fn on_line(self) -> Option<LineQuadrature> {
        self.tensor_factor(1)
    }

    /// The rule on `shape`, if there is one.
    pub fn on(self, shape: Shape) -> Option<Quadrature> {
        match shape {
            Shape::Quadrilateral => Some(self.tensor_factor(2)?.squared()),
            Shape::Triangle => TRIANGLE_SETS
                .iter()
                .filter(|set| self.family.is_none_or(|family| family == set.family))
                .filter(|set| set.degree.is_some_and(|d| self.is_met(d, set.rule.points.len())))
                .min_by_key(|set| set.rule.points.len())
                .map(|set| set.rule.clone()),
        }
    }

    fn tensor_factor(self, dimensions: u32) -> Option<LineQuadrature> {
        let family = self.family.unwrap_or(Family::GaussLegendre);
        let lost = if family == Family::GaussLobatto { 3 } else { 1 };
        (1..=MAX_LINE_POINTS)
            .filter(|&n| 2 * n >= lost && self.is_met(2 * n - lost, n.pow(dimensions)))
            .find_map(|n| family.on_line(n))
    }

    fn is_met(self, degree: usize, points: usize) -> bool {
        self.degree.is_none_or(|least| degree >= least) && self.points.is_none_or(|n| n == points)
    }
}

struct TriangleSet {
    family: Family,
    degree: Option<usize>,
    rule: Quadrature,
}

static TRIANGLE_SETS: LazyLock<Vec<TriangleSet>> = LazyLock::new(|| {
    let table = include_str!("../../data/triangle-points.csv");
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split(',').collect()).collect();
    let number = |text: &str| text.parse::<f64>().expect("the table holds numbers");
    rows.chunk_by(|a, b| a[..2] == b[..2])
        .map(|set| TriangleSet {
            family: *Family::ALL.iter().find(|f| f.name() == set[0][0]).expect("a known family"),
            degree: set[0][2].parse().ok(),
            rule: Quadrature {
                points: set.iter().map(|row| [number(row[3]), number(row[4])]).collect(),
                weights: set.iter().filter_map(|row| row[5].parse().ok()).collect(),
            },
        })
        .collect()
});

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::modes::{degrees, mode};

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
    fn modes_are_orthonormal_under_the_rules() {
        for (shape, order) in Shape::ALL.into_iter().flat_map(|s| (0..=8).map(move |k| (s, k))) {
            let rule = Rule::of_degree(2 * order).on(shape).unwrap();
            for a in degrees(shape, order) {
                for b in degrees(shape, order) {
                    let terms = rule.points.iter().zip(&rule.weights);
                    let sum: f64 =
                        terms.map(|(&x, w)| w * mode(shape, a, x)[0] * mode(shape, b, x)[0]).sum();
                    assert!(
                        (sum - f64::from(a == b)).abs() < 1e-11,
                        "{shape:?} {a:?} {b:?}: {sum}"
                    );
                }
            }
        }
    }
}
