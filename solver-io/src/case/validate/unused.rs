//! Warns of the keys of a valid case that have no effect.

use solver_core::element::Shape;
use solver_core::error::Warning;
use solver_core::mesh::Mesh;
use solver_core::problem::{InnerMethod, Scheme, Stepping};

use super::space::SHAPES;
use crate::case::settings::{Context, Setting};
use crate::case::{Case, Format, Remark};

/// A remark on each key of `case` that has no effect, with the reason.
pub(super) fn remarks(case: &Case, context: &Context) -> Vec<Remark> {
    let (problem, root) = (&case.problem, &case.settings);
    let (time, space) = (&problem.time, &problem.space);
    let is_pseudo_time = problem.inner.method == InnerMethod::PseudoTime;
    let is_undivided = matches!(time.stepping, Stepping::Fixed(_)) && time.scheme != Scheme::Bdf;
    let writes_fields = case.outputs.snapshots.iter().any(|spec| spec.series.name == "fields");
    let rules = [
        (
            problem.is_steady(),
            "time.end time.step time.tolerance time.stop time.scheme filter output.fields-every \
             snapshots.*.every *.every-steps *.*.every-steps initial.steady initial.kick.mode",
            "on a steady flow",
        ),
        (!problem.is_steady(), "stability", "on a flow in time"),
        (problem.is_steady(), "inner.solver", "on a steady flow, which is solved directly"),
        (is_pseudo_time, "inner.tolerance inner.solver", "on pseudo-time"),
        (is_undivided, "time.tolerance", "on fixed steps, which only the scheme bdf divides"),
        (
            case.start_from.is_some(),
            "initial.p initial.u initial.v initial.rule initial.triangle-rule \
             initial.quadrilateral-rule",
            "beside `initial.snapshot`; `initial.kick` adds to the snapshot's fields",
        ),
        (case.geometry.is_none(), "accuracy mesh.max-triangles", "without `geometry`"),
        (problem.viscosity == 0.0, "space.bias", "without viscosity"),
        (
            space.volume_rule.is_none(),
            "space.triangle.rule space.quadrilateral.rule",
            "unless `anti-alias` asks for it",
        ),
        (space.face_rule.is_none(), "space.face.rule", "unless `anti-alias` asks for it"),
        (
            problem.filter.as_ref().is_some_and(|f| f.strength == 0.0),
            "filter",
            "at a strength of 0",
        ),
        (!writes_fields, "output.vtu", "as `fields` is false"),
    ];
    let mut unused = Vec::new();
    for (_, paths, reason) in rules.into_iter().filter(|(applies, ..)| *applies) {
        unused.extend(paths.split(' ').flat_map(|path| find(root, path)).map(|key| (key, reason)));
    }
    for table in find(root, "*.*") {
        let get = |key| table.value.as_table()?.get(key);
        let without = |key, needed| get(key).filter(|_| get(needed).is_none());
        unused.extend(without("wait", "command").map(|key| (key, "without `command`")));
        unused.extend(without("continuous", "every").map(|key| (key, "without `every`")));
        unused.extend(get("dataset").and(get("header")).map(|key| (key, "beside `dataset`")));
    }
    let is_native = case.input.format == Format::Toml;
    if is_native {
        let is_idle = |constant: &&Setting| !context.used.borrow().contains(&constant.raw_key);
        let constants = find(root, "constants.*").into_iter().filter(is_idle);
        unused.extend(constants.map(|constant| (constant, "as no expression uses it")));
        let tables = find(root, "tables.*").into_iter().filter(is_idle);
        unused.extend(tables.map(|table| (table, "as no expression calls it")));
    }
    let warn = |(key, reason): (&Setting, &str)| {
        Remark::warning(&key.origin, format!("`{}` has no effect {reason}", key.raw_key))
    };
    let mut remarks: Vec<_> = unused.into_iter().map(warn).collect();
    // Each INI case has these settings, so there they are no mistake.
    let remark = if is_native { Remark::warning } else { Remark::note };
    let text = "pseudo-time's settings have no effect on the converged solver";
    let idle = find(root, "pseudo-time").into_iter().filter(|_| !is_pseudo_time);
    remarks.extend(idle.map(|table| remark(&table.origin, text.into())));
    remarks
}

/// A warning for each table of settings for a shape of element that `mesh` lacks.
pub(in crate::case) fn on_mesh(case: &Case, mesh: &Mesh) -> Vec<Warning> {
    let absent = Shape::ALL.into_iter().filter(|&shape| mesh.elements_of(shape).is_empty());
    let tables = absent.flat_map(|shape| find(&case.settings, &format!("space.{}", SHAPES[shape])));
    let warn = |Setting { origin, raw_key, .. }: &Setting| {
        origin.warn(
            format!("`{raw_key}` has no effect, as the mesh has no such element"),
            "remove it",
        )
    };
    tables.map(warn).collect()
}

/// The settings at `path`, in which `*` stands for any key.
fn find<'a>(root: &'a Setting, path: &str) -> Vec<&'a Setting> {
    path.split('.').fold(vec![root], |tables, wanted| {
        let entries = tables.into_iter().filter_map(|table| table.value.as_table()).flatten();
        let matching = entries.filter(|(key, _)| wanted == "*" || *key == wanted);
        matching.map(|(_, setting)| setting).collect()
    })
}
