//! Writes the outputs of a case as PyFR's plugin sections, where PyFR has such a plugin.

use std::collections::HashSet;

use solver_core::element::{PerShape, Rule, Shape};
use solver_core::observe::{Area, AreaTerm, Figure, Selection};

use super::writer::IniWriter;
use crate::case::names::{self, PRECISIONS, PYFR_SHAPES};
use crate::case::{Averages, NamedExpression, Outputs, Pattern, Points, Series, Table};

/// Leaves out each series whose interval is not a multiple of `step`, which PyFR would refuse.
pub(super) fn write(ini: &mut IniWriter, outputs: &Outputs, variables: &[&str], step: Option<f64>) {
    let fits = |series: &Series| step.is_some_and(|step| series.is_multiple_of_step(step));
    for snapshots in outputs.snapshots.iter().filter(|output| fits(&output.series)) {
        write_series(ini, "writer", &snapshots.series).key("write-gradients", snapshots.gradients);
    }
    for averages in outputs.averages.iter().filter(|output| fits(&output.series)) {
        write_tavg(ini, averages, variables);
    }
    let mut seen = HashSet::new();
    for forces in outputs.pyfr_forces.iter().filter(|forces| seen.insert(&forces.boundary)) {
        ini.section(&format!("soln-plugin-fluidforce-{}", forces.boundary.to_lowercase()));
        let degree = forces.rule.degree.or(forces.rule.points.map(|points| 2 * points - 1));
        write_table(ini, &forces.table).rule("-line", Rule { degree, ..forces.rule });
        ini.optional("morigin", forces.centre.map(to_tuple));
    }
    for probes in &outputs.probes {
        let points = match &probes.points {
            Points::Listed(points) => {
                let points: Vec<_> = points.iter().copied().map(to_tuple).collect();
                format!("[{}]", points.join(", "))
            }
            Points::Stored(name) => name.clone(),
        };
        write_table(start_plugin(ini, "sampler", &probes.name), &probes.table);
        ini.key("samp-pts", points).key("sample-gradients", probes.gradients);
    }
    for (number, iterations) in outputs.iterations.iter().enumerate() {
        write_file_keys(start_plugin(ini, "pseudostats", &number.to_string()), iterations);
    }
    for (number, residuals) in outputs.residuals.iter().enumerate() {
        start_plugin(ini, "residual", &number.to_string());
        write_table(ini, &residuals.table).real("norm", residuals.norm);
    }
    for (number, integrals) in outputs.integrals.iter().enumerate() {
        write_table(start_plugin(ini, "integrate", &number.to_string()), &integrals.table)
            .optional("norm", integrals.norm)
            .optional("region", integrals.area.as_ref().map(format_area));
        write_rules(ini, integrals.rules);
        write_expressions(ini, "int-", &integrals.integrands, variables);
    }
}

pub(super) fn write_rules(ini: &mut IniWriter, rules: PerShape<Option<Rule>>) {
    for shape in Shape::ALL {
        if let Some(rule) = rules[shape] {
            ini.rule(&format!("-{}", PYFR_SHAPES[shape]), rule);
        }
    }
}

/// Starts the plugin section of the output `name`, under its original header if it came from INI.
fn start_plugin<'a>(ini: &'a mut IniWriter, kind: &str, name: &str) -> &'a mut IniWriter {
    ini.section(&plugin_section(kind, name))
}

fn plugin_section(kind: &str, name: &str) -> String {
    match name.split('-').next() {
        Some(start) if start == kind => format!("soln-plugin-{name}"),
        _ => format!("soln-plugin-{kind}-{name}"),
    }
}

impl Averages {
    /// The section of these averages in [`crate::case::Case::to_pyfr_config`].
    pub fn pyfr_section(&self) -> String {
        plugin_section("tavg", &self.series.name)
    }
}

fn write_file_keys<'a>(ini: &'a mut IniWriter, table: &Table) -> &'a mut IniWriter {
    ini.key("file", table.file.display());
    match &table.dataset {
        Some(dataset) => ini.key("file-format", "hdf5").key("file-dataset", dataset),
        None => ini.key("header", table.header),
    }
}

fn write_table<'a>(ini: &'a mut IniWriter, table: &Table) -> &'a mut IniWriter {
    write_file_keys(ini, table).key("nsteps", table.every)
}

fn write_series<'a>(ini: &'a mut IniWriter, kind: &str, series: &Series) -> &'a mut IniWriter {
    start_plugin(ini, kind, &series.name)
        .optional("dt-out", series.interval)
        .key("basedir", series.folder.display())
        .key("basename", series.stem.text());
    if let Some(region) = &series.region {
        match &region.selection {
            Selection::Boundary(name) => ini.key("region", name.to_lowercase()),
            Selection::Area(figures) => ini.key("region", format_area(figures)),
        };
        ini.key("region-type", if region.outline_only { "surface" } else { "volume" });
        ini.key("region-expand", region.layers);
    } else {
        // `pyfr tavg merge` has no default for `region`.
        ini.key("region", "*");
    }
    if let Some(command) = &series.command {
        ini.optional("post-action", shlex::try_join(command.words.iter().map(Pattern::text)).ok());
        ini.key("post-action-mode", if command.blocking { "blocking" } else { "non-blocking" });
    }
    ini
}

fn write_tavg(ini: &mut IniWriter, averages: &Averages, variables: &[&str]) {
    write_series(ini, "tavg", &averages.series)
        .key("nsteps", averages.every)
        .real("tstart", averages.start)
        .key("mode", if averages.continuous { "continuous" } else { "windowed" })
        .key("std-mode", if averages.deviations { "all" } else { "summary" })
        .key("precision", names::of(PRECISIONS, averages.precision));
    write_expressions(ini, "avg-", &averages.means, variables);
    let means: Vec<_> = averages.means.iter().map(|mean| mean.name.as_str()).collect();
    write_expressions(ini, "fun-avg-", &averages.functions, &means);
}

fn write_expressions(ini: &mut IniWriter, prefix: &str, list: &[NamedExpression], names: &[&str]) {
    for NamedExpression { name, expression } in list {
        ini.key(&format!("{prefix}{name}"), expression.to_text(names));
    }
}

fn to_tuple([x, y]: [f64; 2]) -> String {
    format!("({x:?}, {y:?})")
}

fn format_area(Area(terms): &Area) -> String {
    let text: String = terms.iter().map(format_term).collect();
    text.trim_start_matches([' ', '+']).to_owned()
}

fn format_term(term: &AreaTerm) -> String {
    let figure = match term.figure {
        Figure::Rectangle { low, high } => format!("box({}, {}", to_tuple(low), to_tuple(high)),
        Figure::Group(ref area) => format!("({}", format_area(area)),
        Figure::Circle { centre, radius } => format!("sphere({}, {radius:?}", to_tuple(centre)),
        Figure::Trapezium { axis: [a, b], radii: [r_a, r_b] } => {
            format!("conical_frustum({}, {}, {r_a:?}, {r_b:?}", to_tuple(a), to_tuple(b))
        }
    };
    let sign = if term.subtracted { '-' } else { '+' };
    match term.rotation.to_degrees() {
        0.0 => format!(" {sign} {figure})"),
        degrees => format!(" {sign} {figure}, rot={degrees:?})"),
    }
}
