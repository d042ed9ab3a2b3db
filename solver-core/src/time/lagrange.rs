//! Weights on the values at distinct `nodes`, from the polynomial through those values.

/// The product of `x` − node over all nodes but those `skipped`.
fn product(nodes: &[f64], x: f64, skipped: [usize; 2]) -> f64 {
    let others = nodes.iter().enumerate().filter(|(index, _)| !skipped.contains(index));
    others.map(|(_, node)| x - node).product()
}

/// For the polynomial's leading coefficient, which is the highest divided difference.
pub(crate) fn divided_difference(nodes: &[f64]) -> Vec<f64> {
    (0..nodes.len()).map(|j| product(nodes, nodes[j], [j, j]).recip()).collect()
}

/// For the value at `x`.
pub(super) fn value(nodes: &[f64], x: f64) -> Vec<f64> {
    (0..nodes.len()).map(|j| product(nodes, x, [j, j]) / product(nodes, nodes[j], [j, j])).collect()
}

/// For the derivative at `x`.
pub(super) fn slope(nodes: &[f64], x: f64) -> Vec<f64> {
    let weight = |j: usize| {
        let terms = (0..nodes.len()).filter(|&m| m != j).map(|m| product(nodes, x, [j, m]));
        terms.sum::<f64>() / product(nodes, nodes[j], [j, j])
    };
    (0..nodes.len()).map(weight).collect()
}

/// For the integral from 0 to `x`, with at most four nodes.
pub(super) fn integral(nodes: &[f64], x: f64) -> Vec<f64> {
    let [left, right] = [-1.0, 1.0].map(|side| value(nodes, 0.5 * x * (1.0 + side / 3f64.sqrt())));
    left.iter().zip(right).map(|(left, right)| 0.5 * x * (left + right)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_are_exact_for_a_cubic() {
        let (nodes, x) = ([0.0f64, -0.7, -1.1, -3.0], 0.4f64);
        let apply = |weights: Vec<f64>| {
            weights.iter().zip(nodes).map(|(w, t)| w * (2.0 * t.powi(3) + t + 1.0)).sum::<f64>()
        };
        let found =
            [divided_difference(&nodes), value(&nodes, x), slope(&nodes, x), integral(&nodes, x)]
                .map(apply);
        let exact =
            [2.0, 2.0 * x.powi(3) + x + 1.0, 6.0 * x * x + 1.0, 0.5 * x.powi(4) + 0.5 * x * x + x];
        assert!(found.iter().zip(exact).all(|(a, b)| (a - b).abs() < 1e-13), "{found:?}");
    }
}
