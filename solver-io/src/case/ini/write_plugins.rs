//! The outputs of a case that PyFR has plugins for, as INI text.

use std::collections::HashSet;

use solver_core::element::{PerShape, Rule, Shape};
use solver_core::observe::{Area, Figure, OBSERVED_VARIABLES, Selection, Term};

use super::space::SHAPES;
use super::text::Text;
use crate::case::names::{self, PRECISIONS};
use crate::case::{Averages, Named, Outputs, Pattern, Points, Series, Table};

/// PyFR refuses a series whose interval is no multiple of the `step`, so those are left out.
pub(super) fn write(text: &mut Text, outputs: &Outputs, step: Option<f64>) {
    let fits = |series: &Series| step.is_some_and(|step| series.fits_steps_of(step));
    for own in outputs.snapshots.iter().filter(|own| fits(&own.series)) {
        series(text, "writer", &own.series).key("write-gradients", own.gradients);
    }
    for own in outputs.averages.iter().filter(|own| fits(&own.series)) {
        averages(text, own);
    }
    let mut boundaries = HashSet::new();
    for own in outputs.pyfr_forces.iter().filter(|own| boundaries.insert(&own.boundary)) {
        text.section(&format!("soln-plugin-fluidforce-{}", own.boundary.to_lowercase()));
        let degree = own.rule.degree.or(own.rule.points.map(|points| 2 * points - 1));
        table(text, &own.table).rule("-line", Rule { degree, ..own.rule });
        text.optional("morigin", own.centre.map(point));
    }
    for own in &outputs.probes {
        let points = match &own.points {
            Points::Listed(all) => {
                format!("[{}]", all.iter().copied().map(point).collect::<Vec<_>>().join(", "))
            }
            Points::Stored(name) => name.clone(),
        };
        table(plugin(text, "sampler", &own.name), &own.table).key("samp-pts", points);
        text.key("sample-gradients", own.gradients);
    }
    for (number, own) in outputs.iterations.iter().enumerate() {
        file(plugin(text, "pseudostats", &number.to_string()), own);
    }
    for (number, own) in outputs.residuals.iter().enumerate() {
        table(plugin(text, "residual", &number.to_string()), &own.table).real("norm", own.norm);
    }
    for (number, own) in outputs.integrals.iter().enumerate() {
        table(plugin(text, "integrate", &number.to_string()), &own.table)
            .optional("norm", own.norm)
            .optional("region", own.area.as_ref().map(area));
        element_rules(text, own.rules);
        expressions(text, "int-", &own.integrands, &OBSERVED_VARIABLES);
    }
}

pub(super) fn element_rules(text: &mut Text, rules: PerShape<Option<Rule>>) {
    for shape in Shape::ALL {
        if let Some(rule) = rules[shape] {
            text.rule(&format!("-{}", SHAPES[shape]), rule);
        }
    }
}

/// Opens the section that an output called `name` came from, or would have.
fn plugin<'a>(text: &'a mut Text, kind: &str, name: &str) -> &'a mut Text {
    text.section(&plugin_section(kind, name))
}

fn plugin_section(kind: &str, name: &str) -> String {
    match name.split('-').next() {
        Some(start) if start == kind => format!("soln-plugin-{name}"),
        _ => format!("soln-plugin-{kind}-{name}"),
    }
}

impl Averages {
    /// Their section in [`crate::case::Case::to_pyfr_config`].
    pub fn pyfr_section(&self) -> String {
        plugin_section("tavg", &self.series.name)
    }
}

fn file<'a>(text: &'a mut Text, table: &Table) -> &'a mut Text {
    text.key("file", table.file.display());
    match &table.dataset {
        Some(dataset) => text.key("file-format", "hdf5").key("file-dataset", dataset),
        None => text.key("header", table.header),
    }
}

fn table<'a>(text: &'a mut Text, table: &Table) -> &'a mut Text {
    file(text, table).key("nsteps", table.every)
}

fn series<'a>(text: &'a mut Text, kind: &str, series: &Series) -> &'a mut Text {
    plugin(text, kind, &series.name)
        .optional("dt-out", series.interval)
        .key("basedir", series.folder.display())
        .key("basename", series.stem.text());
    if let Some(region) = &series.region {
        match &region.selection {
            Selection::Boundary(name) => text.key("region", name.to_lowercase()),
            Selection::Area(own) => text.key("region", area(own)),
        };
        text.key("region-type", if region.rim_only { "surface" } else { "volume" });
        text.key("region-expand", region.layers);
    } else {
        // `pyfr tavg merge` has no default for it.
        text.key("region", "*");
    }
    if let Some(command) = &series.command {
        text.optional("post-action", shlex::try_join(command.words.iter().map(Pattern::text)).ok());
        text.key("post-action-mode", if command.blocking { "blocking" } else { "non-blocking" });
    }
    text
}

fn averages(text: &mut Text, own: &Averages) {
    series(text, "tavg", &own.series)
        .key("nsteps", own.every)
        .real("tstart", own.start)
        .key("mode", if own.continuous { "continuous" } else { "windowed" })
        .key("std-mode", if own.deviations { "all" } else { "summary" })
        .key("precision", names::of(PRECISIONS, own.precision));
    expressions(text, "avg-", &own.means, &OBSERVED_VARIABLES);
    let means: Vec<_> = own.means.iter().map(|mean| mean.name.as_str()).collect();
    expressions(text, "fun-avg-", &own.functions, &means);
}

fn expressions(text: &mut Text, prefix: &str, all: &[Named], variables: &[&str]) {
    for Named { name, expression } in all {
        text.key(&format!("{prefix}{name}"), expression.to_text(variables));
    }
}

fn point([x, y]: [f64; 2]) -> String {
    format!("({x:?}, {y:?})")
}

fn area(area: &Area) -> String {
    let term = |term: &Term| {
        let figure = match term.figure {
            Figure::Rectangle { low, high } => format!("box({}, {}", point(low), point(high)),
            Figure::Circle { centre, radius } => format!("sphere({}, {radius:?}", point(centre)),
            Figure::Trapezium { axis: [a, b], radii: [at_a, at_b] } => {
                format!("conical_frustum({}, {}, {at_a:?}, {at_b:?}", point(a), point(b))
            }
        };
        let sign = if term.subtracted { '-' } else { '+' };
        match term.rotation.to_degrees() {
            0.0 => format!(" {sign} {figure})"),
            degrees => format!(" {sign} {figure}, rot={degrees:?})"),
        }
    };
    area.0.iter().map(term).collect::<String>().trim_start_matches([' ', '+']).to_owned()
}
