//! The keys in which two cases describe different flows.

use std::sync::Arc;

use solver_core::curve::Curve;
use solver_core::element::Shape;
use solver_core::expression::Expression;
use solver_core::problem::Condition::FarField;
use solver_core::problem::{Boundary, Scalar};
use solver_core::variables::{NAMES, NVARS};

use super::Case;

impl Case {
    /// The keys that make `other` a different flow. Time stepping and outputs do not count.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (a, b) = (&self.problem, &other.problem);
        let points = |shape| a.space.solution_points[shape] == b.space.solution_points[shape];
        let rule = |shape| match (&a.space.volume_rule, &b.space.volume_rule) {
            (Some(a), Some(b)) => a[shape] == b[shape],
            _ => true,
        };
        let anti_alias = [&a.space, &b.space]
            .map(|space| (space.volume_rule.is_some(), space.face_rule.is_some()));
        let face_rules = a.space.face_rule.zip(b.space.face_rule);
        let drives = [a, b]
            .map(|problem| problem.drive.as_ref().map(|drive| (&drive.flow_rate, drive.direction)));
        let motions = [a, b].map(|problem| {
            problem
                .motion
                .as_ref()
                .map(|motion| (motion.pivot, &motion.coordinates, &motion.boundaries))
        });
        let keys = [
            ("mesh.scale", self.mesh_scale == other.mesh_scale),
            ("mesh.axisymmetric", a.is_axisymmetric == b.is_axisymmetric),
            ("motion", motions[0] == motions[1]),
            ("fluid.viscosity", a.viscosity == b.viscosity),
            ("fluid.density", a.density == b.density),
            ("drive", drives[0] == drives[1]),
            ("fluid.compressibility", a.compressibility == b.compressibility),
            ("scales.speed", a.scales.speed == b.scales.speed),
            ("scales.length", a.scales.length == b.scales.length),
            ("space.order", a.space.order == b.space.order),
            ("space.bias", a.space.bias == b.space.bias),
            ("space.penalty", a.space.penalty == b.space.penalty),
            ("space.anti-alias", anti_alias[0] == anti_alias[1]),
            ("space.triangle.points", points(Shape::Triangle)),
            ("space.triangle.rule", rule(Shape::Triangle)),
            ("space.quadrilateral.points", points(Shape::Quadrilateral)),
            ("space.quadrilateral.rule", rule(Shape::Quadrilateral)),
            ("space.face.points", a.space.flux_points == b.space.flux_points),
            ("space.face.rule", face_rules.is_none_or(|(a, b)| a == b)),
        ];
        let mut changed = names_of_unequal("", keys);
        match (a.filter, b.filter) {
            (Some(a), Some(b)) => changed.extend(names_of_unequal(
                "filter.",
                [
                    ("every-steps", a.every == b.every),
                    ("strength", a.strength == b.strength),
                    ("power", a.power == b.power),
                    ("cutoff", a.cutoff == b.cutoff),
                ],
            )),
            (a, b) => changed.extend((a != b).then(|| "filter".into())),
        }
        let has_same_scalars = a.variable_names() == b.variable_names();
        changed.extend((!has_same_scalars).then(|| "scalar".into()));
        let scalars = if has_same_scalars { &a.scalars[..] } else { &[] };
        for (a, b) in scalars.iter().zip(&b.scalars) {
            let keys = [
                ("diffusivity", a.diffusivity == b.diffusivity),
                ("source", a.source == b.source),
                ("buoyancy", a.buoyancy == b.buoyancy),
                ("reference", a.reference == b.reference),
            ];
            changed.extend(names_of_unequal(&format!("scalar.{}.", a.name), keys));
        }
        changed.extend(boundary_differences(&a.boundaries, &b.boundaries, scalars));
        let sources = [&a.source, &b.source].map(|source| source.clone().unwrap_or_else(zeros));
        changed.extend(formula_differences("source.", &sources[0], &sources[1]));
        changed.extend(self.initial_differences(other));
        // A constant or a table acts through the keys that use it, but it is what the user has changed.
        if !changed.is_empty() {
            let is_changed = |(name, value): &(&String, &f64)| {
                other.constants.get(*name).is_some_and(|other| other != *value)
            };
            let constants = self.constants.iter().filter(is_changed);
            changed.extend(constants.map(|(name, _)| format!("constants.{name}")));
            let is_edited = |table: &&Arc<Curve>| {
                other.tables.iter().any(|other| other.name() == table.name() && other != *table)
            };
            changed.extend(
                self.tables
                    .iter()
                    .filter(is_edited)
                    .map(|table| format!("tables.{}", table.name())),
            );
        }
        changed
    }

    /// The keys that give `other` a different initial state.
    pub fn initial_differences(&self, other: &Self) -> Vec<String> {
        let [a, b] = [self, other].map(|case| case.start_from.as_ref());
        let [snapshot_a, snapshot_b] = [a, b].map(|from| from.map(|from| &from.snapshot));
        let mut changed = names_of_unequal("initial.", [("snapshot", snapshot_a == snapshot_b)]);
        let [a, b] = [self, other].map(|case| case.steady_start);
        let same_kick = a.unwrap_or(0.0) == b.unwrap_or(0.0);
        changed.extend(names_of_unequal(
            "initial.",
            [("steady", a.is_some() == b.is_some()), ("kick.mode", same_kick)],
        ));
        let [a, b] = [self, other].map(|case| &case.problem.initial);
        changed.extend(formula_differences("initial.", &a.values, &b.values));
        changed.extend(formula_differences("initial.kick.", &a.kick, &b.kick));
        let scalars = self.problem.scalars.iter().zip(&other.problem.scalars);
        changed.extend(
            scalars
                .filter(|(a, b)| a.initial != b.initial)
                .map(|(a, _)| format!("scalar.{}.initial", a.name)),
        );
        changed
    }
}

fn zeros() -> [Expression; NVARS] {
    NAMES.map(|_| Expression::number(0.0))
}

fn boundary_differences(a: &[Boundary], b: &[Boundary], scalars: &[Scalar]) -> Vec<String> {
    let find = |list: &[Boundary], name: &str| list.iter().position(|found| found.name == name);
    let only_in_b = b.iter().filter(|boundary| find(a, &boundary.name).is_none());
    let mut changed: Vec<_> = only_in_b.map(|new| format!("boundary.{}", new.name)).collect();
    for Boundary { name, condition, values, flow_rate, scalars: conditions, .. } in a {
        let Some(other) = find(b, name).map(|index| &b[index]) else {
            changed.push(format!("boundary.{name}"));
            continue;
        };
        let prefix = format!("boundary.{name}.");

        changed.extend(match (*condition, other.condition) {
            (
                FarField { compressibility, iterations, sharp },
                FarField { compressibility: zeta, iterations: count, sharp: is_sharp },
            ) => names_of_unequal(
                &prefix,
                [
                    ("compressibility", compressibility == zeta),
                    ("iterations", iterations == count),
                    ("sharp", sharp == is_sharp),
                ],
            ),
            (a, b) => names_of_unequal(&prefix, [("type", a == b)]),
        });
        changed.extend(formula_differences(&prefix, values, &other.values));
        let of_scalars = scalars
            .iter()
            .zip(conditions)
            .zip(&other.scalars)
            .map(|((scalar, a), b)| (scalar.name.as_str(), a == b));
        changed.extend(names_of_unequal(
            &prefix,
            of_scalars.chain([("flow-rate", *flow_rate == other.flow_rate)]),
        ));
    }
    changed
}

fn formula_differences(
    prefix: &str,
    a: &[Expression; NVARS],
    b: &[Expression; NVARS],
) -> Vec<String> {
    names_of_unequal(prefix, (0..NVARS).map(|index| (NAMES[index], a[index] == b[index])))
}

/// Each key comes with whether its values are equal.
fn names_of_unequal<'a>(
    prefix: &str,
    keys: impl IntoIterator<Item = (&'a str, bool)>,
) -> Vec<String> {
    let unequal = keys.into_iter().filter(|(_, is_equal)| !is_equal);
    unequal.map(|(key, _)| format!("{prefix}{key}")).collect()
}
