//! The section on a sequence of adapted meshes, and on how the results converge over them.

use std::fmt::{self, Formatter};

use html_escape::encode_text as text;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, Scale};
use super::marks::COLOURS;
use super::{Curve, embed, write_charts, write_key};
use crate::ticks::format_short;

/// The results of an adaptive run, and the meshes that led to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refinement {
    /// A line for each result, such as "wing: Cd = 0.12477 ± 0.00002".
    pub results: Vec<String>,
    /// What the error bars leave out.
    pub caveat: String,
    /// The numbers to which the meshes are adapted.
    pub numbers: Vec<RefinedNumber>,
    /// The meshes, from the first.
    pub meshes: Vec<RefinedMesh>,
}

/// A number whose error is controlled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RefinedNumber {
    /// Its name.
    pub label: String,
    /// The error that is allowed, in the units of the number. It is finite.
    pub tolerance: f64,
}

/// The outcome on one mesh.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RefinedMesh {
    /// The size of the mesh.
    pub triangles: usize,
    /// The value of each of [`Refinement::numbers`].
    pub values: Vec<Option<f64>>,
    /// The estimated error of each.
    pub errors: Vec<Option<f64>>,
}

impl RefinedMesh {
    fn value_and_error(&self, number: usize) -> [Option<f64>; 2] {
        let entry = |list: &[Option<f64>]| list.get(number).copied().flatten();
        [entry(&self.values), entry(&self.errors)].map(|x| x.filter(|x| x.is_finite()))
    }
}

/// Writes the section, with the title and the PNG file of each of the `pictures` of meshes.
pub(super) fn write(
    f: &mut Formatter,
    refinement: &Refinement,
    pictures: &[(String, Vec<u8>)],
) -> fmt::Result {
    writeln!(f, "<h2>Meshes and convergence</h2>")?;
    for result in &refinement.results {
        writeln!(f, "<p class=result>{}</p>", text(result))?;
    }
    writeln!(f, "<p>{}</p>", text(&refinement.caveat))?;
    write_table(f, refinement)?;
    write_errors(f, refinement)?;
    f.write_str("<div class=meshes>")?;
    for (title, png) in pictures {
        writeln!(f, "<figure><figcaption>{}</figcaption>", text(title))?;
        embed(f, "Mesh", png)?;
        f.write_str("</figure>")?;
    }
    writeln!(f, "</div>")
}

fn write_table(f: &mut Formatter, Refinement { numbers, meshes, .. }: &Refinement) -> fmt::Result {
    f.write_str("<div class=rows><table>\n<tr><th>mesh<th>triangles")?;
    numbers.iter().try_for_each(|number| write!(f, "<th>{}<th>error", text(&number.label)))?;
    for (mesh, count) in meshes.iter().zip(1..) {
        write!(f, "\n<tr><td>{count}<td>{}", mesh.triangles)?;
        for [value, error] in (0..numbers.len()).map(|number| mesh.value_and_error(number)) {
            let cells = [value.map(|x| format_value(x, error)), error.map(|e| format!("{e:.1e}"))];
            for cell in cells {
                write!(f, "<td>{}", cell.map_or("–".into(), |cell| cell.replace('-', "−")))?;
            }
        }
    }
    writeln!(f, "\n</table></div>")
}

/// `value`, down to the second digit of its `error`.
fn format_value(value: f64, error: Option<f64>) -> String {
    let Some(error) = error.filter(|&error| error > 0.0) else { return format_short(value) };
    let decade = |x: f64| x.abs().log10().floor();
    let last = (decade(error) - 1.0).max(decade(value) - 15.0);
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        format!("{value:.*}", (-last).min(20.0) as usize)
    } else {
        format!("{value:.*e}", (decade(value) - last) as usize)
    }
}

fn write_errors(f: &mut Formatter, Refinement { numbers, meshes, .. }: &Refinement) -> fmt::Result {
    let numbers = &numbers[..numbers.len().min(COLOURS)];
    let curve = |number: usize| -> Curve {
        let point = |mesh: &RefinedMesh| {
            let [_, error] = mesh.value_and_error(number);
            Some([mesh.triangles.max(1) as f64, error.filter(|&error| error > 0.0)?])
        };
        meshes.iter().filter_map(point).collect()
    };
    let curves = Vec::from_iter((0..numbers.len()).map(curve));
    let Some(first) = curves.iter().find(|curve| !curve.is_empty()) else { return Ok(()) };
    let chart = Chart {
        curves: curves.iter().map(|curve| ("", curve)).collect(),
        levels: numbers.iter().map(|number| number.tolerance).collect(),
        is_against_sizes: true,
        ..Chart::new(["triangles", "estimated error"], first, Scale::Decades(20.0))
    };
    write_charts(f, &[chart])?;
    let line = |classes: &str| format!(r#"<path class="{classes}" d="M0 5h24"/>"#);
    let entry = |index: usize| (line(&format!("line{index}")), numbers[index].label.clone());
    let tolerance = (line("level"), "tolerance".into());
    write_key(f, &Vec::from_iter((0..numbers.len()).map(entry).chain([tolerance])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_end_at_the_second_digit_of_their_error() {
        assert_eq!(format_value(5.579_535_23, Some(3e-6)), "5.5795352");
        assert_eq!(format_value(1234.56, Some(700.0)), "1235");
        assert_eq!(format_value(1.234_56e-9, Some(2e-12)), "1.2346e-9");
        assert_eq!(format_value(1e-9, Some(1.0)), "1e-9");
        assert_eq!(format_value(0.25, None), "0.25");
    }
}
