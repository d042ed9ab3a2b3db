//! The report of a run or of a sweep: one self-contained HTML file that runs no script.

mod aerofoil;
mod chart;
mod contents;
mod curve;
mod figures;
mod gauges;
mod marks;
mod refinement;
mod spectrum;
mod stability;
mod sweep;
mod sweep_axis;
#[cfg(test)]
mod tests;
mod wall;

use std::fmt::{self, Display, Formatter};

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use html_escape::encode_text as text;

pub use aerofoil::Aerofoil;
use chart::{Chart, Scale};
pub use contents::{Convergence, Forces, ReportContents, reynolds_sentence};
pub use curve::{Curve, decimated};
pub use figures::{Figures, ModeFields};
pub use gauges::{Gauge, Gauges};
pub use refinement::{RefinedMesh, RefinedNumber, Refinement};
pub use stability::{Eigenvalue, Stability};
pub use sweep::{SweepColumn, SweepNumber, SweepOutcome, SweepPage, SweepQuantity, SweepRun};
pub use wall::{Wall, WallPoint, axis_limits};

/// The content security policy stops the browser from loading any external resource.
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">"#;

/// Starts each picture. [`has_pictures`] looks for it in the pages of earlier releases too.
const IMAGE_TAG: &str = "<img ";

const CD: &str = r#"C<tspan class="sub" dy="3">d</tspan>"#;
const CL: &str = r#"C<tspan class="sub" dy="3">l</tspan>"#;

/// The page, which `Display` writes.
pub struct Page<'a> {
    /// The run's data.
    pub contents: &'a ReportContents,
    /// The pictures of the run's latest state, or the reason why there are none.
    pub figures: Result<Figures, String>,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ReportContents { title, reynolds, error, warnings, refinement, .. } = self.contents;
        write_head(f, title, &self.contents.status)?;
        if !reynolds.is_empty() {
            writeln!(f, "<p class=reynolds>{}</p>", text(reynolds))?;
        }
        let errors = error.iter().map(|error| ("error", error));
        for (class, message) in errors.chain(warnings.iter().map(|warning| ("warning", warning))) {
            writeln!(f, "<pre class={class}><b>{class}:</b> {}</pre>", text(message))?;
        }
        let gauges = &self.contents.gauges;
        if let Some(refinement) = refinement {
            let pictures = self.figures.as_ref().map_or(&[][..], |figures| &figures.meshes);
            refinement::write(f, refinement, pictures)?;
        }
        gauges
            .iter()
            .filter(|gauges| gauges.lead)
            .try_for_each(|gauges| gauges::write(f, gauges))?;
        if let Some(stability) = &self.contents.stability {
            let modes = self.figures.as_ref().map_or(&[][..], |figures| &figures.modes);
            stability::write(f, stability, modes)?;
        }
        self.contents.forces.iter().try_for_each(|forces| write_forces(f, forces))?;
        gauges
            .iter()
            .filter(|gauges| !gauges.lead)
            .try_for_each(|gauges| gauges::write(f, gauges))?;
        writeln!(f, "<h2>Flow</h2>")?;
        match &self.figures {
            Ok(figures) => figures.flow.iter().try_for_each(|(title, png)| embed(f, title, png))?,
            Err(reason) => writeln!(f, "<p>There are no pictures: {}</p>", text(reason))?,
        }
        self.contents.walls.iter().try_for_each(|wall| wall::write(f, wall))?;
        self.figures.iter().try_for_each(|figures| write_resolution(f, figures))?;
        write_convergence(f, &self.contents.convergence)?;
        writeln!(f, "<h2>Run</h2>\n<table>")?;
        for (label, fact) in &self.contents.facts {
            writeln!(f, "<tr><th>{}<td>{}", text(label), text(fact))?;
        }
        writeln!(f, "</table>")?;
        write_case(f, &self.contents.case)
    }
}

fn write_head(f: &mut Formatter, title: &str, status: &str) -> fmt::Result {
    let (title, style) = (text(title), include_str!("style.css"));
    writeln!(f, "{HEAD}\n<title>{title}</title>\n<style>\n{style}</style>")?;
    writeln!(f, "<h1>{title}</h1>\n{}", status_line(status))
}

/// The case ends each page.
fn write_case(f: &mut Formatter, case: &str) -> fmt::Result {
    writeln!(f, "<h2>Case</h2>\n<pre>{}</pre>\n</html>", text(case))
}

fn write_resolution(f: &mut Formatter, figures: &Figures) -> fmt::Result {
    writeln!(
        f,
        "<h2>Resolution</h2>\n<p>{} ε estimates the velocity that an element's polynomials \
         miss, from the decay of their modes, as a share of the greatest speed; a scalar adds its own, as a share of its range. \
         <code>solver study</code> shows what that does to the results.</p>",
        text(&figures.verdict)
    )?;
    embed(f, "Resolution", &figures.resolution)
}

/// Whether the HTML `page` has pictures, and shows the same status as `contents`.
///
/// This searches the HTML, as the file may have been replaced since the run. The user's text
/// cannot imitate the tags searched for, since its `<` is escaped.
pub fn has_pictures(page: &str, contents: &ReportContents) -> bool {
    page.contains(&status_line(&contents.status)) && page.contains(IMAGE_TAG)
}

fn status_line(status: &str) -> String {
    format!("<p class=status>{}</p>", text(status))
}

fn embed(f: &mut Formatter, title: &str, png: &[u8]) -> fmt::Result {
    let (title, data) = (
        html_escape::encode_double_quoted_attribute(title),
        Base64Display::new(png, &BASE64_STANDARD),
    );
    writeln!(f, r#"{IMAGE_TAG}alt="{title}" src="data:image/png;base64,{data}">"#)
}

fn write_charts(f: &mut Formatter, charts: &[Chart]) -> fmt::Result {
    f.write_str("<div class=charts>")?;
    charts.iter().try_for_each(|chart| chart.fmt(f))?;
    f.write_str("</div>\n")
}

/// A legend of SVG symbols and their labels. Labels may be long, so it is text that can wrap.
fn write_key(f: &mut Formatter, entries: &[(String, String)]) -> fmt::Result {
    f.write_str("<p class=key>")?;
    for (symbol, label) in entries {
        write!(f, r#"<span><svg viewBox="0 0 24 10">{symbol}</svg>{}</span>"#, text(label))?;
    }
    writeln!(f, "</p>")
}

fn write_forces(f: &mut Formatter, forces: &Forces) -> fmt::Result {
    let Forces { name, verdict, numbers, window, histories, spectra } = forces;
    let ([drag, lift], [drag_spectrum, lift_spectrum]) = (histories, spectra);
    writeln!(f, "<h2>Forces on {}</h2>\n<dl>", text(name))?;
    for (label, number) in numbers {
        writeln!(f, "<div><dt>{}<dd>{}</div>", text(label), text(number))?;
    }
    let shading = if window.is_some() { " The averaging window is shaded." } else { "" };
    writeln!(f, "</dl>\n<p>{}{shading}</p>", text(verdict))?;
    let base_chart = |label, curve| Chart::new(["t", label], curve, Scale::SkippingStart);
    let history = |label, curve| Chart { window: *window, ..base_chart(label, curve) };
    let labels = ["Strouhal number, fL/U", "amplitude"];
    let mut spectrum = Chart::new(labels, lift_spectrum, Scale::Decades(5.0));
    spectrum.curves = vec![(CL, lift_spectrum), (CD, drag_spectrum)];
    write_charts(f, &[history(CD, drag), history(CL, lift), spectrum])
}

fn write_convergence(f: &mut Formatter, convergence: &Convergence) -> fmt::Result {
    let Convergence { iterations, residuals, last_step } = convergence;
    let decades = Scale::Decades(16.0);
    if iterations.len().max(last_step.len()) < 2 {
        return Ok(());
    }
    writeln!(f, "<h2>Convergence</h2>")?;
    let x_label = if iterations.len() > 1 { "iteration of the last step" } else { "iteration" };
    let charts = [
        Chart::new(["t", "iterations in a step"], iterations, Scale::Count),
        Chart::new(["t", "residual at the end of a step"], residuals, decades),
        Chart::new([x_label, "residual"], last_step, decades),
    ];
    write_charts(f, &charts)
}
