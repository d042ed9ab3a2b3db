//! The section on the stability of a steady flow: its verdict, eigenvalues and modes.

use std::fmt::{self, Formatter};

use html_escape::encode_text as text;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, bounds};
use super::figures::ModePictures;
use super::marks::{Mark, Series, Symbol, colour};
use super::{embed, write_charts, write_key};
use crate::ticks::format_short;

/// Frequencies below this part of the growth rates are too small to set the axis.
const REAL_RATIO: f64 = 1e-4;

/// What the eigenvalues say of a steady flow.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stability {
    /// Whether the flow is stable, or why that is not known, in sentences.
    pub verdict: String,
    /// The verdict, if there is one.
    pub is_stable: Option<bool>,
    /// A line for each headline result, such as a critical value.
    pub results: Vec<String>,
    /// The leading eigenvalues, from the least stable.
    pub eigenvalues: Vec<Eigenvalue>,
    /// The growth and the angular frequency of those that were not checked at a second order.
    pub others: Vec<[f64; 2]>,
}

/// One eigenvalue, which stands for its conjugate too.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Eigenvalue {
    /// The real part.
    pub growth: f64,
    /// The imaginary part.
    pub angular_frequency: f64,
    /// The frequency, times L/U.
    pub strouhal: f64,
    /// The distance to the eigenvalue at the second order.
    pub change: Option<f64>,
}

/// Writes the section, with the pictures of the leading `modes`.
pub(super) fn write(
    f: &mut Formatter,
    stability: &Stability,
    modes: &[ModePictures],
) -> fmt::Result {
    let class = if stability.is_stable == Some(false) { " class=unstable" } else { "" };
    writeln!(f, "<h2>Stability</h2>\n<p{class}>{}</p>", text(&stability.verdict))?;
    for result in &stability.results {
        writeln!(f, "<p class=result>{}</p>", text(result))?;
    }
    write_table(f, stability)?;
    write_spectrum(f, stability)?;
    if !modes.is_empty() {
        writeln!(
            f,
            "<p>A direct mode is the shape of a disturbance, and its adjoint shows where a force \
             excites it most; both are drawn as the vorticity of the real part. The wavemaker is \
             their overlap, where a local feedback moves the eigenvalue most.</p>"
        )?;
    }
    for (pictures, number) in modes.iter().zip(1..) {
        writeln!(f, "<h3>Mode {number}</h3>\n<div class=mode>")?;
        pictures.iter().try_for_each(|(title, png)| embed(f, title, png))?;
        writeln!(f, "</div>")?;
    }
    Ok(())
}

fn write_table(
    f: &mut Formatter,
    Stability { eigenvalues, is_stable, .. }: &Stability,
) -> fmt::Result {
    if eigenvalues.is_empty() {
        return Ok(());
    }
    f.write_str(
        "<div class=rows><table>\n<tr><th>mode<th>growth rate<th>angular frequency\
         <th>Strouhal number<th>change with the order",
    )?;
    for (eigenvalue, number) in eigenvalues.iter().zip(1..) {
        let Eigenvalue { growth, angular_frequency, strouhal, change } = *eigenvalue;
        // In a stable flow, a growth above 0 is the rounding error of a neutral mode.
        let class = if growth > 0.0 && *is_stable != Some(true) { " class=unstable" } else { "" };
        write!(f, "\n<tr{class}><td>{number}")?;
        for value in [growth, angular_frequency, strouhal] {
            write!(f, "<td>{}", format_short(value))?;
        }
        write!(f, "<td>{}", change.map_or("–".into(), |x| format!("{x:.1e}").replace('-', "−")))?;
    }
    writeln!(f, "\n</table></div>")
}

fn write_spectrum(
    f: &mut Formatter,
    Stability { eigenvalues, others, .. }: &Stability,
) -> fmt::Result {
    // The spectrum is symmetric, so a negative frequency is shown as its conjugate's.
    let mark = |[growth, frequency]: [f64; 2], symbol, tag| Mark {
        at: [frequency.abs(), growth],
        error: None,
        symbol,
        tag,
    };
    let listed = eigenvalues.iter().zip(1..).map(|(eigenvalue, number)| {
        let symbol = if eigenvalue.change.is_some() { Symbol::Filled } else { Symbol::Hollow };
        mark([eigenvalue.growth, eigenvalue.angular_frequency], symbol, Some(number))
    });
    let others = others.iter().map(|&other| mark(other, Symbol::Hollow, None));
    let is_finite = |mark: &Mark| mark.at.iter().all(|x| x.is_finite());
    let marks: Vec<_> = others.chain(listed).filter(is_finite).collect();
    let greatest = |d: usize| bounds(marks.iter().map(|mark| mark.at[d].abs())).map(|[_, x]| x);
    let (Some(frequency), Some(growth)) = (greatest(0), greatest(1)) else { return Ok(()) };
    let x_span = Some([0.0, if frequency > REAL_RATIO * growth { frequency } else { growth }]);
    let kinds = [(Symbol::Filled, "checked at a second order"), (Symbol::Hollow, "not checked")];
    let shown = kinds.iter().filter(|(symbol, _)| marks.iter().any(|mark| mark.symbol == *symbol));
    let entries = shown.map(|&(symbol, label)| (symbol.key(&colour(0, 1), false), label.into()));
    let shading = (r#"<path class="growing" d="M0 0h24v10H0z"/>"#.into(), "growing".into());
    let key: Vec<_> = entries.chain([shading]).collect();
    let series = vec![Series { marks, is_joined: false }];
    let chart = Chart::of_series(["angular frequency", "growth rate"], series);
    write_charts(f, &[Chart { x_span, is_growth: true, ..chart }])?;
    write_key(f, &key)
}
